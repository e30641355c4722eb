"""A text file as blocks of whole lines in UTF-8, whatever its encoding and line ends."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from streambayes.errors import InputError
from streambayes.recordings.table import Note

LONGEST_LINE = 16 << 20
_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NUL_LINES = re.compile(rb"(?<![^\r\n])\0+")
_OTHER_SCRIPTS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "cp950"]


class Block(NamedTuple):
    data: bytes
    """Lines that each end in a line feed."""
    first: int
    """The number of its first line."""
    height: int

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Its lines that are not blank, with their numbers."""
        return ((number, line) for number, line in enumerate(self.data.split(b"\n"), self.first) if line.strip())


def blocks(chunks: Iterable[bytes], name: str, encoding: str | None, note: Note) -> Iterator[Block]:
    rest, first = b"", 1
    for chunk, following in pairwise(chain(filter(None, _as_utf8(iter(chunks), name, encoding, note)), [b""])):
        if b"\0" in chunk:  # A logger that loses power leaves NUL bytes in place of its last lines.
            whole = rest + chunk
            chunk, rest = _NUL_LINES.sub(b"", whole if following else whole.rstrip(b"\0\r\n\x1a")), b""
            if chunk.count(b"\0") < whole.count(b"\0"):
                note(f"{name}: NUL bytes between the lines or at the end are skipped. Rows may have been lost there.")
        if not following:
            chunk = chunk.rstrip(b"\r\n\x1a") + b"\n"
        if b"\r" in chunk or rest.endswith(b"\r"):
            chunk, rest = _with_line_feeds(rest + chunk), b""
        if end := chunk.rfind(b"\n") + 1:
            data, rest = b"".join([rest, memoryview(chunk)[:end]]), chunk[end:]
            block = Block(data, first, _count_lines(data))
            first += block.height
            yield block
        else:
            rest += chunk
        if len(rest) > LONGEST_LINE:
            raise InputError(f"{name}, line {first:,} is longer than {LONGEST_LINE >> 20} MiB. Give each row a line")


def refuse_binary(data: bytes, name: str, encoding: str | None = None) -> None:
    head = data[:4096]
    controls = re.search(rb"[\x01-\x08]", head)
    if not controls and (run := head.find(bytes(65))) >= 0:
        line = head.count(b"\n", 0, run) + 1
        raise InputError(f"{name}, line {line} has a run of NUL bytes, as a power cut leaves. Mend or delete the line")
    if controls or head.count(b"\0") > 64:
        remedy = f". If it is text, it is not in {encoding}" if encoding else ""
        if not encoding and not controls:
            remedy = ". If it is text, give --encoding"
        raise InputError(
            f"{name} is not in a format that can be read: CSV, JSON Lines, Parquet, xlsx, ARFF or MATLAB{remedy}"
        )


def _with_line_feeds(data: bytes) -> bytes:
    """A last carriage return stays, as its line feed may be in the next chunk."""
    last = b"\r" if data.endswith(b"\r") else b""
    return data.removesuffix(last).replace(b"\r\n", b"\n").replace(b"\r", b"\n") + last


def _count_lines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # Several times as fast as bytes.count.


def _as_utf8(chunks: Iterator[bytes], name: str, encoding: str | None, note: Note) -> Iterator[bytes]:
    """ASCII reads alike in nearly every encoding, so the first chunk that holds anything else settles it."""
    for index, chunk in enumerate(chunks):
        wide = index == 0 and b"\0" in chunk[:4]
        if encoding or wide or not chunk.isascii():
            break
        yield chunk
    else:
        return
    remedy = "Check that name" if encoding else "Name its encoding with --encoding"
    encoding = encoding or _encoding_of(chunk, wide, name, note)
    try:
        "".encode(encoding)
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Try utf-8, utf-16 or cp1252") from None
    try:
        yield decoder.decode(chunk).removeprefix("\ufeff").encode()
        for chunk in chunks:
            yield decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError as error:
        raise InputError(f"{name} is not all in {encoding}: {error}. {remedy}, or save it as UTF-8") from None


def _encoding_of(chunk: bytes, wide: bool, name: str, note: Note) -> str:
    """`wide` says that the file starts with a character of several bytes, one of them NUL."""
    for mark, encoding in _MARKS.items():
        if chunk.startswith(mark):
            return encoding
    if wide:
        return "utf-16-be" if chunk[0] == 0 else "utf-16-le"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(chunk)
        return "utf-8"
    except UnicodeDecodeError:
        refuse_binary(chunk, name)
    from charset_normalizer import from_bytes

    # A few accents among numbers are too little to tell Latin code pages apart. Words in another script are enough.
    words = dict.fromkeys(re.findall(rb"[\x80-\xff][\x40-\xff][\x80-\xff][\x40-\xff]+", chunk[: 1 << 20]))
    foreign = [word for word in words if re.search(rb"[\x80-\xff]{3}|\x83[\x40-\x96]\x83", word)]
    guess = from_bytes(b" ".join(foreign[:500]), cp_isolation=_OTHER_SCRIPTS).best() if foreign else None
    encoding = guess.encoding if guess else "cp1252"
    note(f"{name} is not UTF-8, and is read as {encoding}. If names look wrong, give --encoding.")
    return encoding
