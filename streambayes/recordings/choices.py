"""What a user can say about a recording. What is `None` is inferred from the file."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streambayes.formats.mapping import ShapeSettings


@dataclass(frozen=True)
class Choices:
    label: str | None = None
    """A column's name or its number from 1. The default is the last column."""
    labelled: bool = True
    needs_labels: bool = False
    """Whether the recording is of no use without labels, so that --no-labels is no remedy."""
    label_from_name: bool = False
    labels: str | None = None
    """A file that has the labels. `label` then names a column of that file."""
    join: str | None = None
    """The column that both files have, or the two columns as READINGS=LABELS. Commas separate several."""
    classes: tuple[int | str, ...] | None = None
    """The allowed classes."""
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    """Features, though they look like timestamps, row numbers or ids, or give the label away."""
    known: Mapping[str, bool] = field(default_factory=dict)
    """The features of a saved model, and whether each is categorical."""
    categories: Mapping[str, Container[object]] = field(default_factory=dict)
    """The categories that the saved model has for each feature."""
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    variable: str | None = None
    shuffle: int | None = None
    keep_order: bool = False
    label_fraction: float = 1.0
    shape: ShapeSettings | None = None
    """Where JSON messages have their parts. The default is our own shape."""
    offered_separator: str | None = None
    """The readings' separator, as one more to try on the file of their labels."""
    results: bool = False
    """Whether the file holds a lab's results, so that JSON labels make it a file of messages."""

    @property
    def fewest_columns(self) -> int:
        """A table needs a feature and a label, unless its labels are elsewhere."""
        return 1 if self.label_from_name or self.labels else 2


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name that is meant: itself, or else one that differs only in letter case, spaces or underscores."""
    names = list(names)
    if wanted in names:
        return wanted
    return next((name for name in names if _folded(name) == _folded(wanted)), None)


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    """The column with this name, or else with this number from 1."""
    by_number = {str(position): name for position, name in enumerate(names, 1)}
    return find_name(wanted, names) or by_number.get(wanted.strip())


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message."""
    quoted = [f"{name!r:.60}" for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def _folded(name: str) -> str:
    return "".join(name.replace("_", " ").casefold().split())
