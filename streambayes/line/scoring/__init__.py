"""Counts, scores and their history."""
