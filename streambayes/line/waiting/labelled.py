"""One line's labelled readings, kept so that a second label can correct the first.

They take their room and leave a page at a time, so that one reading costs next to no Python.
"""

from collections import deque
from dataclasses import dataclass, field
from itertools import repeat

OVERHEAD = 200
"""About the bytes that Python needs for a reading beside its record and its id's characters."""


@dataclass(slots=True, eq=False)
class Page:
    size: int
    """The bytes that it takes of the budget, however full it is."""
    room: int
    ids: list[str] = field(default_factory=list)
    records: list[bytes] = field(default_factory=list)
    """One for each id, once the line has run its queue."""
    number: int | None = None
    """Of the segment that stores it, or None if it has changed since."""


class Labelled:
    __slots__ = ("index", "pages")

    def __init__(self) -> None:
        self.pages: deque[Page] = deque()  # Oldest first.
        self.index: dict[str, Page] = {}

    def find(self, name: str) -> bytes:
        page = self.index[name]
        return page.records[-1 - page.ids[::-1].index(name)]

    def forget(self, name: str) -> None:
        self.index.pop(name).number = None

    def current_ids(self, page: Page) -> list[str]:
        """A page's ids, with "" for each that a later reading has taken."""
        return [name if self.index.get(name) is page else "" for name in page.ids]

    def drop_oldest(self) -> Page:
        page, index = self.pages.popleft(), self.index
        found = list(map(index.pop, page.ids, repeat(page)))
        if found.count(page) < len(found):  # Later readings have taken some of its ids.
            index.update((name, its) for name, its in zip(page.ids, found, strict=True) if its is not page)
        return page
