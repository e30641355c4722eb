"""The most that one line takes. A reading past a limit is refused."""

FEATURES = 1024
CLASSES = 256
CATEGORIES = 10_000
"""In each categorical feature."""
