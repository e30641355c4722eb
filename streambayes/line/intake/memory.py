"""The budget that the models of several lines share."""

from typing import Protocol

from streambayes.errors import InputError
from streambayes.line.intake import limits

ADMITTED_SHARE = 0.9
"""New lines stop at this share of the budget. The rest is for new features and categories on those that exist."""


class Borrower(Protocol):
    name: str

    def give_up(self) -> None:
        """Frees what it has borrowed, and repays."""


class Memory:
    """Each line claims the bytes that its model and scores need, before it grows.

    A claim is worked out from counts of features, classes and categories, never measured, so the same readings
    are refused on every machine and after every restore.
    """

    def __init__(self, budget_bytes: int = limits.MEMORY_BYTES) -> None:
        self.budget_bytes = budget_bytes
        self.used_bytes = 0
        self.reserved_bytes = 0
        """What the lines are expected to need once they have met all their classes."""
        self._loans: dict[Borrower, tuple[int, str]] = {}  # The size, and the name that breaks a tie.
        self._lent_bytes = 0
        self._called_in: set[str] = set()

    @property
    def spare_bytes(self) -> int:
        return max(self.budget_bytes - self.used_bytes - self._lent_bytes, 0)

    def lend(self, borrower: Borrower, size: int) -> None:
        """Lends room that no line has claimed. The largest loans are called in once lines need it."""
        if size:
            self._loans[borrower] = size, borrower.name
            self._lent_bytes += size
        while self._loans and self.used_bytes + self._lent_bytes > self.budget_bytes:
            largest = max(self._loans, key=self._loans.__getitem__)
            largest.give_up()
            self._called_in.add(largest.name)

    def take_called_in(self) -> set[str]:
        """The borrowers that have had to give up since this was last asked. Their state has changed."""
        names, self._called_in = self._called_in, set()
        return names

    def repay(self, borrower: Borrower) -> None:
        self._lent_bytes -= self._loans.pop(borrower, (0,))[0]

    def resize(self, budget_bytes: int) -> None:
        """Lines keep what they have, even past a smaller budget. They only cannot grow."""
        self.budget_bytes = budget_bytes

    def check_new_line(self, reserve: int, own: int, growth: str) -> None:
        """Leaves room for the other lines to grow. `own` is the new line's part of `reserved_bytes` so far."""
        others = self.reserved_bytes - own
        if others and others + reserve > self.budget_bytes * ADMITTED_SHARE:
            raise InputError(
                f"{growth} would leave the other lines no room to grow in the memory budget of "
                f"{self.budget_bytes / 2**20:,.0f} MiB: check the line's name, or raise the budget"
            )

    def check(self, more_bytes: int, growth: str) -> None:
        if more_bytes > 0 and self.used_bytes + more_bytes > self.budget_bytes:
            raise InputError(
                f"{growth} would take the models past their memory budget of {self.budget_bytes / 2**20:,.0f} MiB: "
                "raise the budget, ignore some features or choose a smaller model"
            )
