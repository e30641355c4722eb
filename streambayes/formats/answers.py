"""The messages that the service gives: answers and dead letters."""

import base64
import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from streambayes.formats.messages import Id, encode
from streambayes.line.intake.values import Label, label_text

if TYPE_CHECKING:
    from streambayes.line.predictions import Predictions

LARGEST_ANSWER = 900_000
"""Bytes. It leaves room for a key within Kafka's default of 1 MB."""
KEPT_BYTES = 1 << 16
"""Of a refused message, in its dead letter."""

_MANY = 64
_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')


class Answer(msgspec.Struct, omit_defaults=True, gc=False):
    """What a reading gets back. Only a refused reading has an `error`."""

    id: Id | None
    line: str | None
    prediction: Label | None
    proba: Any
    """An object with the probability of each class."""
    decision: Label | None
    foreign: bool
    error: str | None = None


class Refusal(NamedTuple):
    """The makings of a dead letter: which message of a batch, why, which of its elements, and their bytes."""

    source: int
    cause: str
    element: int | None
    data: bytes


def encoded_answers(ids: Iterable[Id | None], line: str, made: "Predictions") -> Iterator[bytes]:
    """The answers to a line's readings."""
    return map(encode, map(Answer, ids, repeat(line), made.prediction, _proba(made), made.decision, made.foreign))


def as_arrays(answers: Iterable[bytes]) -> Iterator[bytes]:
    """Encoded answers in one array, or in as many as keep each within `LARGEST_ANSWER`."""
    held: list[bytes] = []
    size = 1
    for answer in answers:
        if held and size + len(answer) >= LARGEST_ANSWER:
            yield b"[%s]" % b",".join(held)
            held, size = [], 1
        held.append(answer)
        size += len(answer) + 1
    if held:
        yield b"[%s]" % b",".join(held)


def dead_letter(refusal: Refusal, origin: Mapping[str, object]) -> bytes:
    """A refusal as JSON in plain ASCII, which is safe to show in a terminal."""
    kept, truncated = refusal.data[:KEPT_BYTES], len(refusal.data) > KEPT_BYTES
    try:
        text, encoding = codecs.getincrementaldecoder("utf-8")().decode(kept, final=not truncated), "utf-8"
    except UnicodeDecodeError:
        text, encoding = base64.b64encode(kept).decode(), "base64"
    where = dict(origin) if refusal.element is None else {**origin, "element": refusal.element}
    letter = {"origin": where, "cause": refusal.cause, "bytes": text, "encoding": encoding, "truncated": truncated}
    return json.dumps(letter).encode()


def _proba(made: "Predictions") -> Iterable[object]:
    """A struct is encoded as a dict would be, and takes a third of the time to build and encode."""
    keys = tuple(map(label_text, made.classes))
    if len(made) >= _MANY and made.known.min() == len(keys) and (struct := _struct_with(keys)):
        return map(struct, *made.probabilities.T.tolist())
    rows = zip(made.probabilities.tolist(), made.known.tolist(), strict=True)
    return [dict(zip(keys, row[:known], strict=False)) for row, known in rows]


@lru_cache(64)
def _struct_with(keys: tuple[str, ...]) -> type | None:
    if not keys or len(set(keys)) < len(keys) or any(map(_NEEDS_ESCAPING.search, keys)):
        return None
    fields = {f"p{code}": key for code, key in enumerate(keys)}
    return msgspec.defstruct("Proba", fields, rename=fields, gc=False)
