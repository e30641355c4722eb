"""The dashboard, the metrics and the probes, over HTTP.

Only the service's loop touches its lines. A request leaves a question, and the loop answers at its next beat. The loop
never waits for a request, and rests after each answer, so any number of browsers take a fixed small share of its time.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qsl

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from streambayes.monitor.clock import Clock
from streambayes.monitor.listener import Listener, Reply
from streambayes.monitor.metrics import liveness_metrics, service_metrics
from streambayes.monitor.page import live_page
from streambayes.monitor.status import Service, status

if TYPE_CHECKING:
    from streambayes.service.station import Station

STUCK_AFTER = 60.0
"""Seconds without a beat."""
COMPUTING_FOR = 3600.0
"""The same while the process keeps a processor busy. One large message of slow readings can take minutes."""
STARTING_FOR = 300.0
"""Seconds before the first beat, while the service compiles and restores."""
_SHARE = 0.02
_PATIENCE = 2.0
_REMEMBERED = 16

log = logging.getLogger("streambayes.monitor")


class _Question(NamedTuple):
    metrics: bool
    line: str | None = None
    partition: int | None = None


class Monitor:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.url = ""
        self._now = clock
        self._ready = self._started = False
        self._beaten = self._next_sample = self._rested = clock()
        self._cpu_at_beat = time.process_time()
        self._clock = Clock()
        self._answered = threading.Condition()
        self._questions: dict[_Question, None] = {}
        self._answers: dict[_Question, tuple[float, bytes]] = {}

    def beat(
        self,
        stations: Mapping[int, Station],
        ready: bool = True,
        lag: Mapping[int, int] | None = None,
        partitioned: bool = False,
    ) -> None:
        """For the loop to call between batches, and several times a second while idle. The keys are partitions."""
        now = self._beaten = self._now()
        self._ready, self._started, self._cpu_at_beat = ready, True, time.process_time()
        if now >= self._next_sample or stations != self._clock.stations:
            self._next_sample = now + 1
            self._clock.sample(stations, now)
        if self._questions and now >= self._rested:
            began = time.thread_time()
            self._answer(Service(stations, ready, lag, partitioned, self._clock))
            self._rested = now + (time.thread_time() - began) / _SHARE

    def reply(self, path: str, query: str) -> Reply:
        """For the threads that serve requests."""
        silence = self._now() - self._beaten
        computing = time.process_time() - self._cpu_at_beat > silence / 10
        alive = silence < (COMPUTING_FOR if computing else STUCK_AFTER if self._started else STARTING_FOR)
        if path == "/":
            return Reply(200, live_page(), "text/html; charset=utf-8")
        if path in ("/healthz", "/readyz"):
            if not alive:
                return Reply(503, f"stuck: the loop has not come round for {silence:.0f} s\n".encode())
            if path == "/readyz" and not self._ready:
                return Reply(503, b"not ready: compiling, restoring or waiting for the broker\n")
            return Reply(200, b"ok\n")
        if path == "/metrics":
            _, body = self._ask(_Question(True)) or (0, b"")
            return Reply(200, liveness_metrics(self._ready and alive, silence) + body, CONTENT_TYPE_PLAIN_0_0_4)
        if path == "/api/status":
            return self._status(dict(parse_qsl(query)))
        return Reply(404, b"not found: try /, /api/status, /metrics, /healthz or /readyz\n")

    def _status(self, asked: dict[str, str]) -> Reply:
        partition = asked.get("partition")
        if partition is not None and not (partition.isdecimal() and len(partition) < 10):
            return Reply(400, b"the partition must be a whole number\n")
        if not self._started:
            return Reply(200, msgspec.json.encode(status(Service())), "application/json")
        answer = self._ask(_Question(False, asked.get("line"), None if partition is None else int(partition)))
        if answer is None:
            return Reply(503, b"the service is too busy to answer: ask again\n")
        return Reply(200, answer[1], "application/json", age=int(self._now() - answer[0]))

    def _ask(self, question: _Question) -> tuple[float, bytes] | None:
        """A new answer if one comes soon, or else the last one, each with the time that it was given."""
        with self._answered:
            if self._started and len(self._questions) < _REMEMBERED:
                last = self._answers.get(question)
                self._questions[question] = None
                self._answered.wait_for(lambda: self._answers.get(question) is not last, _PATIENCE)
            return self._answers.get(question)

    def _answer(self, service: Service) -> None:
        with self._answered:
            question = next(iter(self._questions))
            del self._questions[question]
        try:
            if question.metrics:
                body = service_metrics(service)
            else:
                body = msgspec.json.encode(status(service, question.line, question.partition))
        except Exception:  # A fault in the monitor must not stop the belt.
            log.exception("The monitor could not describe the service.")
            return
        with self._answered:
            self._answers.pop(question, None)
            self._answers[question] = self._now(), body
            if len(self._answers) > _REMEMBERED:
                del self._answers[next(iter(self._answers))]
            self._answered.notify_all()


@contextmanager
def serve(address: str, clock: Callable[[], float] = time.monotonic) -> Iterator[Monitor]:
    """Serves at `HOST:PORT`, or on loopback if only a port is given. The port 0 picks a free one."""
    monitor = Monitor(clock)
    with Listener(address, monitor.reply) as listener:
        monitor.url = listener.url
        threading.Thread(target=listener.serve_forever, args=(0.2,), name="monitor", daemon=True).start()
        log.info("Dashboard at %s", monitor.url)
        try:
            yield monitor
        finally:
            listener.shutdown()
