"""Checks on the sensors and the labels, and the alarms that they raise."""
