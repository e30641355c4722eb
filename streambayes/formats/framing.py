"""Messages that are not JSON: Schema Registry's framing, and what a transport found wrong with one.

A station is given bytes. A transport that cannot turn a message into JSON puts the cause before it, so that the dead
letter has that cause and the original bytes, in a run and in every re-run.
"""

import re

PREFIX_BYTES = {0: 5, 1: 17}
"""By its first byte, the length of the prefix: that byte, and then a schema's id or its GUID."""
_MARK = b"\xffstreambayes refused\xff"
_TEXT = re.compile(rb"\xff\xfe|\xfe\xff|\0[{[]\0|[{[]\0")
"""JSON in UTF-16."""
_CONTROL = re.compile(rb"[\0-\x08]")
_REMEDY = "The worker reads these: install streambayes with its extra [schemas], and give it --schema-registry-url"


def marked(data: bytes, cause: str) -> bytes:
    """
    >>> unmarked(marked(b"\\0", "it is cut short"))
    ('it is cut short', b'\\x00')
    """
    return b"%s%s\xff%s" % (_MARK, cause.encode(errors="replace"), data)


def unmarked(data: bytes) -> tuple[str | None, bytes]:
    """The cause, if the message has one, and its own bytes."""
    if not data.startswith(_MARK):
        return None, data
    cause, _, original = data.removeprefix(_MARK).partition(b"\xff")
    return cause[:1000].decode(errors="replace"), original


def unreadable(data: bytes) -> str | None:
    """For a message that is not JSON, the cause if it is a binary format."""
    if cause := unmarked(data)[0]:
        return cause
    if data.startswith(b"Obj\x01"):
        return "the message is an Avro container file. Send each record as a message, with a Schema Registry serializer"
    size = PREFIX_BYTES.get(data[0], 0) if data else 0
    if _TEXT.match(data) or data[size:].startswith((b'{"', b"[{")):
        return None
    if not 0 < size <= len(data):
        binary = _CONTROL.search(data, 0, 1000)
        return binary and f"the message is binary, not JSON. It may be Avro or Protobuf. {_REMEDY}"
    schema = int.from_bytes(data[1:size]) if data[0] == 0 else data[1:size].hex()
    return f"the message is Avro or Protobuf, with the schema {schema} of a Schema Registry. {_REMEDY}"
