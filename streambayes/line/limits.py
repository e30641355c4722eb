"""The most that one line takes. A reading past a limit is refused."""

FEATURES = 1024
CLASSES = 256
CATEGORIES = 10_000
"""In each categorical feature."""

LARGEST_NUMBER = 1e150
"""A number beyond this, on either side of zero, counts as missing."""

WAITING_BYTES = 128 << 20
"""The default budget for readings that wait for their labels."""
MEMORY_BYTES = 4 << 30
"""The default budget for models and scores."""
