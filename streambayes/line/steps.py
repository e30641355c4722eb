"""What the line adds to the model's steps and to its record of a prediction (see `models/steps.py`)."""

# Bits of a step's OPERATIONS.
SCORE = 8
"""The step brings the label of a reading whose prediction is in `made`."""
MISSED = 16
"""A label came for a reading that had left. The step does nothing else, and its row and label mean nothing."""

# Columns of `made`.
DECISION = 4
"""The code of the action."""
FOREIGN = 5
"""1 for a foreign object, else 0."""
MAJORITY = 6
"""The most frequent class so far, when the prediction was made; -1 before any label."""
LAST = 7
"""The latest label, when the prediction was made; -1 before any label."""
