"""The budget that the models of several lines share."""

from streambayes.errors import InputError
from streambayes.line.intake import limits


class Memory:
    """Each line claims the bytes that its model and scores need, before it grows.

    A claim is worked out from counts of features, classes and categories, never measured, so the same readings
    are refused on every machine and after every restore.
    """

    def __init__(self, budget_bytes: int = limits.MEMORY_BYTES) -> None:
        self.budget_bytes = budget_bytes
        self.used_bytes = 0

    def resize(self, budget_bytes: int) -> None:
        """Lines keep what they have, even past a smaller budget. They only cannot grow."""
        self.budget_bytes = budget_bytes

    def check(self, more_bytes: int, growth: str) -> None:
        if more_bytes > 0 and self.used_bytes + more_bytes > self.budget_bytes:
            raise InputError(
                f"{growth} would take the models past their memory budget of {self.budget_bytes / 2**20:,.0f} MiB: "
                "raise the budget, ignore some features or choose a smaller model"
            )
