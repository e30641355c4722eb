"""A line's earlier models, spaced ever wider, in the part of the memory budget that no line needs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from streambayes.line.intake.memory import Memory

KEPT = 5
_SHORTEST, _LONGEST = 512, 16_384
"""Of the gap between two checkpoints, in readings plus labels."""


class Checkpoint(NamedTuple):
    """An earlier model of a line: its revision, and the line's counts of readings and labels at that time."""

    revision: int
    rows: int
    labels: int


@dataclass
class Saved:
    """It never changes, so a snapshot need write it only once."""

    checkpoint: Checkpoint
    ledger: dict[str, Any]
    model: Callable[[], dict[str, Any]]
    """Gives the model's state."""
    written: bool = False


def next_due(time: int) -> int:
    """Young models change fast, and get checkpoints more often."""
    return time + min(max(time // 2, _SHORTEST), _LONGEST)


class Checkpoints:
    """The room is borrowed when the line grows. If another line needs it, all the checkpoints go.

    So what is kept does not depend on the order in which lines run their queues.
    """

    def __init__(self, memory: Memory, name: str) -> None:
        self.name = name
        self._memory = memory
        self._places = 0
        self._saved: list[Saved] = []  # Oldest first.

    def __iter__(self) -> Iterator[Saved]:
        return iter(self._saved)

    def fit(self, model_bytes: int) -> None:
        """Borrows room for models of this size."""
        self._memory.repay(self)
        self._places = min(KEPT, self._memory.spare_bytes // model_bytes)
        self._memory.lend(self, self._places * model_bytes)
        self._thin()

    def give_up(self) -> None:
        self._memory.repay(self)
        self._places, self._saved = 0, []

    def add(self, checkpoint: Checkpoint, ledger: dict[str, Any], model: Callable[[], dict[str, Any]]) -> None:
        if self._places and not (self._saved and self._saved[-1].checkpoint.revision == checkpoint.revision):
            state = model()
            self._saved.append(Saved(checkpoint, ledger, lambda: state))
            self._thin()

    def _thin(self) -> None:
        """Drops those whose neighbours are closest in the ratio of their ages. The newest goes last."""
        while len(self._saved) > self._places:
            times = [0, *(saved.checkpoint.rows + saved.checkpoint.labels for saved in self._saved)]
            ages = [next_due(times[-1]) - time for time in times]
            del self._saved[min(range(len(times) - 2), key=lambda at: ages[at] / ages[at + 2], default=0)]

    def state(self, models: bool) -> dict[str, Any]:
        saved = [
            {**each.checkpoint._asdict(), "ledger": each.ledger, **({"model": each.model()} if models else {})}
            for each in self._saved
        ]
        return {"places": self._places, "saved": saved}

    def restore(
        self, state: Mapping[str, Any], model_bytes: int, models: Callable[[int], Callable[[], dict[str, Any]]] | None
    ) -> None:
        """`models` gives, by revision, those that were stored apart."""
        self._places = min(max(int(state["places"]), 0), KEPT)
        for each in state["saved"]:
            checkpoint = Checkpoint(*(int(each[name]) for name in Checkpoint._fields))
            model = models(checkpoint.revision) if models else each["model"].copy
            self._saved.append(Saved(checkpoint, each["ledger"], model, written=True))
        self._memory.repay(self)
        self._memory.lend(self, self._places * model_bytes)
