"""The readings that wait for a label."""
