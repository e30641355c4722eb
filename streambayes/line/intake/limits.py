"""The most that one line takes. A reading past a limit is refused."""

from streambayes.models.steps import LARGEST

FEATURES = 4096
QUADRATIC_FEATURES = 1024
"""For a model that keeps a covariance of all its features."""
CLASSES = 256
CATEGORIES = 10_000
"""In each categorical feature."""

LARGEST_NUMBER = LARGEST
"""A number beyond this, on either side of zero, counts as missing."""

WAITING_BYTES = 224 << 20
"""The default budget for readings that wait for their labels: 100,000 of 16 features, with up to 40 classes."""
MEMORY_BYTES = 4 << 30
"""The default budget for models and scores."""
