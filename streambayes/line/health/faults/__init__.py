"""Finds out which sensors are at fault from unlabelled readings, by how well they fit the classes. All is NumPy."""
