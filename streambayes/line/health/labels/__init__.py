"""Checks on the labels: bursts that contradict the model, and labels that are no fair sample of the belt."""
