"""What changes a station apart from its own messages. A transport keeps these in a journal, to run them again."""

from typing import NamedTuple

import msgspec

from streambayes.formats.messages import Message, encode
from streambayes.formats.state import pack, restoring, unpack
from streambayes.service.commands import Command, Report


class Entry(msgspec.Struct, omit_defaults=True):
    """Its parts are applied in this order."""

    labels: list[Message] = []
    """Each names its line."""
    refusals: list[str] = []
    """The causes of dead letters that reached no line."""
    alarms: list[tuple[str, bool, str]] = []
    """The station's own alarms: the kind, whether it is now active, and the message."""
    command: Command | None = None


class Applied(NamedTuple):
    causes: dict[int, str]
    """For each label that its line refused, by its place in the entry."""
    report: Report | None


def entry_bytes(offset: int, entry: Entry, model: bytes) -> bytes:
    """`offset` is that of the station's next message."""
    return pack("entry", {"offset": offset, "entry": encode(entry), "model": model})


def entry_from(data: bytes) -> tuple[int, Entry, bytes]:
    tree = unpack("entry", data, name := "an entry of the journal")
    with restoring(name):
        return int(tree["offset"]), msgspec.json.decode(tree["entry"], type=Entry), tree["model"]
