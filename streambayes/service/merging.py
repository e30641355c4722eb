"""One model of a line that is spread over partitions."""

from collections.abc import Iterable
from functools import partial, reduce
from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.formats.model_file import model_bytes
from streambayes.service.station import Station

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_NAMES_SHOWN = 20


def merged_model(stations: Iterable[Station], line: str) -> BayesClassifier:
    """What all partitions have learned of a line. A saved model that several of them started from counts once."""
    names: set[str] = set()
    models: dict[bytes | None, list[BayesClassifier]] = {}
    starts: dict[bytes | None, BayesClassifier] = {}
    for station in stations:
        names.update(station.lines)
        if line in station.lines:
            key = None
            if (origin := station.registry.origins[line]) is not None:
                start = station.registry.starting_model(origin)
                key = model_bytes(start)  # Not `origin`: one model has another digest in each format.
                starts[key] = start
            models.setdefault(key, []).append(station.lines[line].model)
    if not models:
        raise InputError(no_such_line(line, names))
    try:
        return reduce(_merged, [reduce(partial(_merged, common=starts.get(key)), each) for key, each in models.items()])
    except ValueError as error:
        raise InputError(f"the partitions' models of the line {line!r} cannot be merged: {error}") from None


def no_such_line(line: str, names: Iterable[str]) -> str:
    """The error for a line that is not among `names`."""
    known = sorted(names)
    if not known:
        return f"there is no line {line!r}, nor any other: no reading has been stored yet"
    more = f" and {len(known) - _NAMES_SHOWN:,} more" if len(known) > _NAMES_SHOWN else ""
    return f"there is no line {line!r}. Give --line one of {', '.join(map(repr, known[:_NAMES_SHOWN]))}{more}"


def _merged(one: BayesClassifier, other: BayesClassifier, common: BayesClassifier | None = None) -> BayesClassifier:
    return one.merge(other, common=common)
