"""Labels that come apart from the readings, and may not name their line.

A *seed* is a labelled reading with `"predict": false` among them. It is for every station.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from streambayes.errors import InputError
from streambayes.formats.messages import Message, Refused, line_name
from streambayes.formats.model_file import model_digest
from streambayes.formats.shapes import MessageShape
from streambayes.line.intake.values import read_id
from streambayes.service.counters import Counters
from streambayes.service.registry import LineRegistry

_OWN = MessageShape()


def read_labels(registry: LineRegistry, data: bytes | None) -> Iterator[tuple[Message | Refused, int | None, bytes]]:
    """A message's labels and seeds, each with its place in an array and its bytes. Ids and lines are text."""
    try:
        decoded = registry.shape.decode_label(data, registry.settings.max_message_bytes)
    except Refused as refused:
        decoded = refused.with_traceback(None)  # type: ignore[assignment]
    if isinstance(decoded, list):
        for element, (label, own) in enumerate(zip(decoded, registry.shape.element_bytes(data or b""), strict=True)):
            yield _tidied(registry, label, own), element, own
    else:
        yield _tidied(registry, decoded, data or b""), None, data or b""


def _tidied(registry: LineRegistry, label: Message | Refused, data: bytes) -> Message | Refused:
    try:
        if b'"predict"' in data and (seed := _seed(registry, data)):
            return Message(line=line_name(seed.line), x=seed.x, y=seed.y, predict=False)
        if isinstance(label, Refused):
            return label
        if (name := read_id(label.id)) is None:
            raise InputError("the label's id is empty. Give the id of its reading")
        named = label.line is not None and str(label.line).strip()
        return Message(id=name, line=line_name(label.line) if named else None, y=label.y)
    except InputError as error:
        return Refused(str(error))


def _seed(registry: LineRegistry, data: bytes) -> Message | None:
    for decode in (_OWN.decode, registry.shape.decode):
        with suppress(Refused):
            seed = decode(data, registry.settings.max_message_bytes)
            if isinstance(seed, Message) and seed.predict is False and seed.x is not None:
                return seed
    return None


def reading_ids(registry: LineRegistry, messages: Iterable[bytes | None]) -> Iterator[tuple[str, str]]:
    """The line and the id of each sound reading that has one."""
    for data in messages:
        with suppress(InputError):
            decoded = registry.shape.decode(data, registry.settings.max_message_bytes)
            for each in decoded if isinstance(decoded, list) else [decoded]:
                if isinstance(each, Message) and each.x is not None and (name := read_id(each.id)):
                    yield line_name(each.line), name


def holders(registry: LineRegistry, labels: Sequence[Message]) -> list[list[str]]:
    """For each label, the lines that hold its reading, to be labelled or corrected."""
    lines = {label.line for label in labels}
    found = registry.waiting.holders({str(label.id) for label in labels}, None if None in lines else lines)
    return [[line for line in found.get(str(label.id), ()) if label.line in (None, line)] for label in labels]


def teach(registry: LineRegistry, counters: Counters, labels: Sequence[Message]) -> dict[int, str]:
    """Gives labels and seeds to the lines that they name. Returns the cause of each refusal, by its place."""
    names = [str(label.line) for label in labels]
    before = {name: registry.lines[name].label_count if name in registry.lines else 0 for name in set(names)}
    seeded = {name for name, label in zip(names, labels, strict=True) if label.x is not None}
    common = {name for name in seeded if is_as_it_started(registry, name)}
    causes = {}
    for place, (name, label) in enumerate(zip(names, labels, strict=True)):
        line = registry.lines.get(name)
        try:
            if label.x is None:
                registry.lines[name].submit_label(label.id, label.y)
            else:
                (line or registry.open(name, registry.start_of(name))).submit(label.x, label.y, predict=False)
                counters.readings += 1
        except InputError as error:
            causes[place] = str(error)
            if line is None and name in registry.lines:
                registry.close(name)
    for name in sorted(before.keys() & registry.lines.keys()):
        registry.lines[name].flush()
        counters.labels += registry.lines[name].label_count - before[name]
        if name in common:  # Every partition has learned the same, and a merge must count that once.
            registry.note_origin(name, registry.keep(registry.lines[name].model))
    return causes


def is_as_it_started(registry: LineRegistry, name: str) -> bool:
    """Whether a line has had nothing of its own, so that it is the same in any station."""
    line = registry.lines.get(name)
    return line is None or not line.counts()["rows"] or model_digest(line.model) == registry.origins[name]
