"""Lines from a file descriptor: each as soon as it comes, and many at once when many are there."""

import codecs
import os
import select
import time

_BATCH_BYTES = 8 << 20
_FULL_READ = 4096
_REFILL_SECONDS = 0.002
_GATHER_SECONDS = 0.02
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class LineReader:
    """Of a line longer than `largest` bytes it keeps only enough to be refused, so memory stays bounded."""

    def __init__(self, descriptor: int, largest: int) -> None:
        self.ended = False
        self._descriptor = descriptor
        self._largest = largest
        self._unfinished = bytearray()
        self._after_return = False
        self._opened = False
        self._utf16: codecs.IncrementalDecoder | None = None

    def read(self, timeout: float) -> list[bytes]:
        """The lines that are whole by now, without their ends. Waits up to `timeout` seconds for input."""
        data = self._in_utf8(self._gather(timeout))
        lines = data.splitlines()
        if data:
            if self._after_return and data.startswith(b"\n"):
                del lines[0]
            self._after_return = data.endswith(b"\r")
        rest = lines.pop() if lines and not data.endswith((b"\n", b"\r")) else b""
        if lines:
            lines[0] = bytes(self._unfinished) + lines[0]
            self._unfinished.clear()
        self._unfinished += rest[: self._largest + 1 - len(self._unfinished)]
        if self.ended and self._unfinished:
            lines.append(bytes(self._unfinished))
        return lines

    def _gather(self, timeout: float) -> bytes:
        """After a large read that ends inside a line, the writer is refilling the pipe, and gets a moment to do so."""
        chunks: list[bytes] = []
        room, deadline = _BATCH_BYTES, None
        while room > 0 and not self.ended and select.select([self._descriptor], [], [], timeout)[0]:
            chunks.append(os.read(self._descriptor, room))
            self.ended = not chunks[-1]
            room -= len(chunks[-1])
            timeout = _REFILL_SECONDS if len(chunks[-1]) >= _FULL_READ and chunks[-1][-1] not in b"\n\r\0" else 0
            deadline = deadline or time.monotonic() + _GATHER_SECONDS
            if time.monotonic() > deadline:
                break
        return b"".join(chunks)

    def _in_utf8(self, data: bytes) -> bytes:
        if data and not self._opened:
            self._opened = True
            if data.startswith(_UTF16_MARKS):
                self._utf16 = codecs.getincrementaldecoder("utf-16")("replace")
            data = data.removeprefix(codecs.BOM_UTF8)
        return data if self._utf16 is None else self._utf16.decode(data).encode()
