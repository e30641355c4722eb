"""A command on the control topic. The parts of its model go first, each in a record of its own."""

import re
from typing import Annotated

import msgspec

from streambayes.errors import InputError
from streambayes.formats.messages import encode, line_name
from streambayes.service.commands import Command

PART_BYTES = 900_000
LARGEST_MODEL = 256 << 20
_PART_KEY = re.compile(rb"([0-9a-f]{1,64})/part/\d{1,9}")


class Order(Command, kw_only=True):
    """A command, and where it stands among the readings and the labels."""

    after_readings: dict[int, int] = msgspec.field(default_factory=dict)
    after_labels: dict[int, int] = msgspec.field(default_factory=dict)
    """The ends of those topics' partitions when it was given. Where one is absent, when it was fetched."""
    partition: Annotated[int, msgspec.Meta(ge=0)] | None = None
    """The only partition that it is for."""

    def plain(self) -> Command:
        return Command(**{name: getattr(self, name) for name in Command.__struct_fields__})


def records_of(order: Order, model: bytes) -> dict[bytes, bytes]:
    if len(model) > LARGEST_MODEL:
        raise InputError(
            f"the model takes {len(model) >> 20:,} MiB, and the limit is {LARGEST_MODEL >> 20}. Stop the workers, and "
            f"use `streambayes reset --line NAME --load MODEL`"
        )
    starts = enumerate(range(0, len(model), PART_BYTES))
    parts = {f"{order.id}/part/{number}".encode(): model[start : start + PART_BYTES] for number, start in starts}
    return {**parts, order.id.encode(): encode(order)}


def part_of(key: bytes | None) -> str | None:
    """The id of the command whose model has a part under this key."""
    match = _PART_KEY.fullmatch(key or b"")
    return match[1].decode() if match else None


def order_from(data: bytes | None) -> Order:
    try:
        order = msgspec.json.decode(data or b"", type=Order)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not a command ({error!s:.200}). Send commands with `streambayes control`") from None
    order.line = line_name(order.line)
    return order
