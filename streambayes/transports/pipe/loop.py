"""The pipe's loop: read, answer, and now and then save."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from streambayes.errors import StreambayesError
from streambayes.formats.answers import dead_letter
from streambayes.formats.text import printable
from streambayes.service.batch import Handled
from streambayes.service.station import Station
from streambayes.transports.pipe.platform import require_posix
from streambayes.transports.pipe.reader import LineReader
from streambayes.transports.pipe.state_file import StateFile

_POLL_SECONDS = 0.2
_BATCH = 20_000
_STOP_SECONDS = 5

log = logging.getLogger(__name__)


@dataclass
class Pipe:
    """The state is saved only between batches, so the file always reflects the input up to the end of a line."""

    station: Station
    answers: BinaryIO
    dead_letters: BinaryIO
    state: StateFile | None = None
    beat: Callable[[], None] | None = None
    stopped_by: int | None = None
    """The signal that ended the run."""
    _lines_read: int = 0
    _writing: bool = False

    def __post_init__(self) -> None:
        require_posix()

    def run(self, descriptor: int) -> None:
        """Serves until the input ends or a signal asks it to stop. What has been read by then is answered."""
        reader = LineReader(descriptor, self.station.settings.max_message_bytes)
        with self._stopping_on_signals():
            while not reader.ended and self.stopped_by is None:
                if self.beat is not None:
                    self.beat()
                lines = reader.read(_POLL_SECONDS)
                for first in range(0, len(lines), _BATCH):
                    self._serve(lines[first : first + _BATCH])
                if self.state is not None:
                    self.state.save_if_due(self.station)
            self._save()

    def _serve(self, lines: list[bytes]) -> None:
        numbers = [number for number, line in enumerate(lines, self._lines_read + 1) if line and not line.isspace()]
        self._lines_read += len(lines)
        if len(numbers) < len(lines):
            lines = [line for line in lines if line.strip()]
        while lines:
            taken, handled = self.station.handle_some(lines)
            self._answer(handled, numbers)
            lines, numbers = lines[taken:], numbers[taken:]

    def _answer(self, handled: Handled, numbers: list[int]) -> None:
        answers, _, refusals = handled
        for alarm in self.station.take_alarms(time.time()):
            level = logging.INFO if alarm["state"] == "cleared" else logging.WARNING
            where = printable(alarm["line"] or "the service")
            log.log(level, "Alarm %s on %s: %s", alarm["state"], where, printable(alarm["message"]))
        letters = [dead_letter(each, {"input_line": numbers[each.source]}) for each in refusals]
        try:
            self._write(self.dead_letters, letters)
            self._write(self.answers, answers)
        except OSError, StreambayesError:
            self._save()
            raise

    def _write(self, file: BinaryIO, lines: list[bytes]) -> None:
        if not lines:
            return
        rest = memoryview(b"\n".join([*lines, b""]))
        self._writing = True
        try:
            while rest:
                rest = rest[file.write(rest) :]
        finally:
            self._writing = False

    def _save(self) -> None:
        if self.state is not None:
            self.state.save(self.station)

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        def stop(number: int, _frame: object) -> None:
            self.stopped_by = number
            signal.alarm(_STOP_SECONDS)

        def give_up(_number: int, _frame: object) -> None:
            if self._writing:
                raise StreambayesError("nothing is reading the output, so the pipe stopped with answers unwritten")
            signal.alarm(_STOP_SECONDS)

        handlers = {signal.SIGTERM: stop, signal.SIGINT: stop, signal.SIGHUP: stop, signal.SIGALRM: give_up}
        if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # As under nohup.
            del handlers[signal.SIGHUP]
        earlier = {number: signal.signal(number, handler) for number, handler in handlers.items()}
        try:
            yield
        finally:
            signal.alarm(0)
            for number, handler in earlier.items():
                signal.signal(number, handler)
