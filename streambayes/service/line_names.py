"""Finds the table of settings that is meant for a line, although people type its name in other ways."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from streambayes.line.intake.values import plain_text

_SEPARATORS = re.compile(r"[ _-]+")
_NUMBERING = re.compile(r"\d+|\b\w\b")
_SHORTEST = 4
"""In a shorter name, one other letter usually makes another word."""

_Variant = tuple[str, tuple[str, ...]]


class LineNames:
    """Letter case does not count, and a space, `-` and `_` are alike, unless that would fit several tables.

    >>> names = LineNames(["Long grain", "belt-1"])
    >>> names.table("long_grain"), names.table("lnog grain"), names.similar("lnog grain"), names.similar("belt-2")
    ('Long grain', None, 'Long grain', None)
    """

    def __init__(self, tables: Iterable[str]) -> None:
        self._tables = dict.fromkeys(tables)
        self._by_key: dict[str, str | None] = {}
        for table in self._tables:
            self._by_key[_key(table)] = None if _key(table) in self._by_key else table

    def table(self, line: str) -> str | None:
        if line in self._tables:
            return line
        return self._by_key.get(_key(line)) if self._tables else None

    def similar(self, line: str) -> str | None:
        """For a line with no table, one whose name is a typing error away. `belt-2` is no error for `belt-1`."""
        if not self._tables or self.table(line) is not None:
            return None
        return next((self._near[each] for each in _shortened(line) if each in self._near), None)

    @cached_property
    def _near(self) -> dict[_Variant, str]:
        return {each: table for table in reversed(self._tables) for each in _shortened(table)}


def _key(name: str) -> str:
    return _SEPARATORS.sub(" ", plain_text(name).casefold())


def _shortened(name: str) -> Iterator[_Variant]:
    """The name, whole and without each character in turn. Names that are one slip apart share one."""
    key = _key(name)
    numbering = tuple(each.lstrip("0") for each in _NUMBERING.findall(key))
    yield key, numbering
    for at in range(len(key) if len(key) >= _SHORTEST else 0):
        yield key[:at] + key[at + 1 :], numbering
