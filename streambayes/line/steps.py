"""The operations that a line adds to a model's (see `models/steps.py`)."""

from streambayes.models.steps import LEARN, REMEMBERED

SCORE = 8
"""The step brings the label of a reading that was predicted, in this step or an earlier one."""
MISSED = 16
"""A label came for a reading that had been evicted. The step's row and label mean nothing."""
IF_ASKED = 64
"""The step is skipped unless the line asked for its row's label."""
LABELLED = SCORE | LEARN | REMEMBERED
CORRECTED = 32
"""With LEARN: the label replaces an earlier one, so there is nothing new to count."""
