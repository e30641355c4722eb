"""The messages that the service gives: answers and dead letters."""

import base64
import codecs
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

import msgspec

from streambayes.formats.framing import unmarked
from streambayes.formats.messages import Id, Refused, encode
from streambayes.line.intake.values import Label, label_text
from streambayes.line.predictions import REASONS, REFUSED, Answer, Predictions

LARGEST_ANSWER = 900_000
"""Bytes. It leaves room for a key within Kafka's default of 1 MB."""
KEPT_BYTES = 1 << 16
"""Of a refused message, in its dead letter."""

_FEW, _MANY = 16, 64
"""Of a line's answers in one batch. Columns pay off from the first on, and a struct from the second."""
_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')


AnswerMessage: Any = msgspec.defstruct(
    "AnswerMessage",
    [
        *("id", "line"),
        *(
            (name, Any, Answer._field_defaults[name]) if name in Answer._field_defaults else name
            for name in Answer._fields
        ),
        ("carried", Any, None),
        ("error", Any, None),
    ],
    omit_defaults=True,
    gc=False,
)
"""What a reading gets back: its address and the fields of `Answer`. Only a refused reading has an `error`."""


class Refusal(NamedTuple):
    """A refused message: its index in the batch, the cause, which of its elements, and their bytes."""

    source: int
    cause: str
    element: int | None
    data: bytes


def encoded_answers(
    ids: Iterable[Id | None], line: str, answers: Predictions, carried: Iterable[object] = ()
) -> Iterable[bytes]:
    """The answers to a line's readings. `carried` is empty, or has each one's carried fields."""
    keys, carried = tuple(map(label_text, answers.classes)), carried or repeat(None)
    if len(answers) < _FEW:
        rows = zip(ids, range(len(answers)), carried)  # noqa: B905 (a keyword is slow)
        return [encode(AnswerMessage(id, line, *answers.fields(row, keys), own)) for id, row, own in rows]
    columns = [_proba(answers, keys) if name == "proba" else getattr(answers, name) for name in Answer._fields]
    return map(encode, map(AnswerMessage, ids, repeat(line), *columns, carried))


def refused_answer(refused: Refused, fallback: Label | None) -> Any:
    verdict: tuple[Any, ...] = None, {}, fallback, False, REASONS[REFUSED]
    return AnswerMessage(refused.id, refused.line, *verdict, carried=refused.carried, error=str(refused))


def as_arrays(answers: list[bytes]) -> Iterator[bytes]:
    """Encoded answers in one array, or in as many as keep each within `LARGEST_ANSWER`."""
    if answers and sum(map(len, answers)) + len(answers) < LARGEST_ANSWER:
        yield b"[%s]" % b",".join(answers)
        return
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
    data = unmarked(refusal.data)[1]
    kept, truncated = data[:KEPT_BYTES], len(data) > KEPT_BYTES
    try:
        text, encoding = codecs.getincrementaldecoder("utf-8")().decode(kept, final=not truncated), "utf-8"
    except UnicodeDecodeError:
        text, encoding = base64.b64encode(kept).decode(), "base64"
    where = dict(origin) if refusal.element is None else {**origin, "element": refusal.element}
    letter = {"origin": where, "cause": refusal.cause, "bytes": text, "encoding": encoding, "truncated": truncated}
    return json.dumps(letter).encode()


def _proba(answers: Predictions, keys: tuple[str, ...]) -> Iterable[object]:
    """A struct is encoded as a dict would be, and takes a third of the time to build and encode."""
    known = answers.known
    whole = known.count(len(keys)) == len(known)
    if whole and len(known) >= _MANY and (struct := _struct_with(keys)):
        return map(struct, *answers.probabilities.T.tolist(), strict=False)
    names = repeat(keys) if whole else [keys[:count] for count in known]
    return map(dict, map(zip, names, answers.probabilities.tolist(), strict=False))


@lru_cache(64)
def _struct_with(keys: tuple[str, ...]) -> type | None:
    if not keys or len(set(keys)) < len(keys) or any(map(_NEEDS_ESCAPING.search, keys)):
        return None
    fields = {f"p{code}": key for code, key in enumerate(keys)}
    return msgspec.defstruct("Proba", fields, rename=fields, gc=False)
