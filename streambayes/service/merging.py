"""One model of a line that is spread over partitions."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import TYPE_CHECKING, NamedTuple

from streambayes.errors import InputError
from streambayes.formats.model_file import model_bytes
from streambayes.service.labels import is_as_it_started
from streambayes.service.station import Station

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_NAMES_SHOWN = 20


class Share(NamedTuple):
    """What one partition has of a line."""

    model: BayesClassifier
    start: BayesClassifier | None
    idle: bool
    """Whether it has only what a load or seeds gave to every partition."""


def share_of(station: Station, line: str) -> Share:
    registry = station.registry
    start = None if (origin := registry.origins[line]) is None else registry.starting_model(origin)
    return Share(station.lines[line].model, start, is_as_it_started(registry, line))


def merged_model(shares: Iterable[Share], line: str) -> BayesClassifier:
    """What all partitions have learned of a line. A saved model that several of them started from counts once."""
    shares = list(shares)
    models: dict[bytes | None, list[BayesClassifier]] = {}
    starts: dict[bytes | None, BayesClassifier | None] = {}
    for model, start, _ in [each for each in shares if not each.idle] or shares[:1]:
        key = None if start is None else model_bytes(start)  # Not its origin: that differs between formats.
        starts[key] = start
        models.setdefault(key, []).append(model)
    try:
        return reduce(_merged, [reduce(partial(_merged, common=starts[key]), each) for key, each in models.items()])
    except ValueError as error:
        raise InputError(f"the partitions' models of the line {line!r} cannot be merged: {error}") from None


def no_such_line(line: str | None, names: Iterable[str], option: str = "--line") -> str:
    """The error for a line that is not among `names`."""
    known = sorted(names)
    if not known:
        return f"there is no line{f' {line!r}, nor any other' if line else ''}: no reading has been stored yet"
    more = f" and {len(known) - _NAMES_SHOWN:,} more" if len(known) > _NAMES_SHOWN else ""
    return f"there is no line {line!r}. Give {option} one of {', '.join(map(repr, known[:_NAMES_SHOWN]))}{more}"


def _merged(one: BayesClassifier, other: BayesClassifier, common: BayesClassifier | None = None) -> BayesClassifier:
    return one.merge(other, common=common)
