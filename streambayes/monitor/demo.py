"""The service on the simulated fish line, with its scores in the terminal."""

import itertools
import json
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from streambayes.formats.text import printable
from streambayes.monitor.server import Monitor
from streambayes.monitor.summary import class_counts, class_table, print_summary, share
from streambayes.recordings.simulator import ROUND, SCRIPT, fish_line
from streambayes.service.station import Station

SECONDS_A_ROUND = 60.0
_FASTEST = 15_000
_TICK = 0.05
_SCORES_EVERY = 2_500
_LINE = "fish"


class Demo:
    """A run shorter than a round is sped up, so that it still goes through the whole script."""

    def __init__(self, station: Station, monitor: Monitor) -> None:
        self._station, self._monitor = station, monitor
        self._console = Console(highlight=False)
        self._messages = fish_line()
        self._readings = 0

    def run(self, seconds: float) -> None:
        """Runs for that long, or until Ctrl-C, and prints a summary. A terminal gets live scores, and a file a log."""
        rate = min(_FASTEST, ROUND / min(seconds, SECONDS_A_ROUND))
        self._say(f"A simulated fish line, at {rate:,.0f} readings a second. Watch it at {self._monitor.url}", "bold")
        with ExitStack() as stack:
            stopped = stack.enter_context(_stop_requests())
            live = None
            if self._console.is_interactive:
                live = stack.enter_context(Live(console=self._console, transient=True, auto_refresh=False))
            began = time.monotonic()
            for tick in itertools.count():
                elapsed = min(time.monotonic() - began, seconds)
                self._advance(min(round(elapsed * rate), self._readings + _FASTEST), logged=live is None)
                self._monitor.beat({0: self._station})
                if live is not None and tick % 5 == 0:
                    live.update(self._panel(), refresh=True)
                if stopped or self._readings >= seconds * rate - 0.5:
                    break
                time.sleep(_TICK)
        if _LINE in self._station.lines:
            line = self._station.lines[_LINE]
            self._console.print()
            print_summary({line.model.kind: line}, source="Simulated fish line")

    def _advance(self, until: int, logged: bool) -> None:
        while self._readings < until:
            if event := SCRIPT.get(self._readings % ROUND):
                self._say(f"{self._readings:>7,}  {event}", "cyan")
            stop = min(until, (self._readings // 100 + 1) * 100)
            self._station.handle(list(self._take(stop)))
            for alarm in self._station.take_alarms(time.time()):
                word, style = ("ALARM", "bold yellow") if alarm["state"] == "raised" else ("clear", "green")
                self._say(f"{alarm['reading']:>7,}    {word}  {alarm['message']}", style)
            if logged and stop % _SCORES_EVERY == 0:
                self._say(f"{stop:>7,}    {self._accuracy()}")

    def _take(self, stop: int) -> Iterator[bytes]:
        while self._readings < stop:
            message = next(self._messages)
            self._readings += "x" in message
            yield json.dumps(message | {"line": _LINE}).encode()

    def _accuracy(self) -> str:
        if _LINE not in self._station.lines:
            return "No reading yet."
        scores = self._station.lines[_LINE].scores()
        lately, overall = (share(each["estimated"]["accuracy"]) for each in (scores["recent"], scores))
        return f"Accuracy {lately} lately, {overall} overall; guessing gets {share(scores['baselines']['majority'])}."

    def _panel(self) -> Group:
        counts = self._station.counts()
        recent = {name: scores | scores["recent"] for name, scores in self._station.scores().items()}
        return Group(
            Text(f"\n{self._accuracy()}", "bold"),
            Text(f"{counts['readings']:,} readings, {counts['labels']:,} labels, {counts['waiting']:,} waiting.\n"),
            class_table(recent, class_counts(recent.values())),
            Text(f"\nDashboard: {self._monitor.url}   Ctrl-C ends the demo.", "dim"),
        )

    def _say(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """Collects the signals to stop, so that none lands in the middle of a batch."""
    received: list[int] = []
    earlier = {
        number: signal.signal(number, lambda number, _frame: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
