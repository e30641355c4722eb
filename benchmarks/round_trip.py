"""How long an answer takes through a running pipe, saves included, and through Mosquitto and back.

Readings come at random times at a mean rate, whether or not the answers keep up. Each waits for a label, and is
followed by the label of an earlier one. They are simulated, with 16 features and 7 classes.
"""

import json
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from benchmarks.pipe import OURS, messages
from tests.cli.mosquitto import SESSIONS, Mosquitto, blocks, is_installed

TARGET = 2
"""Milliseconds, at the 99th percentile."""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "bufsize": 0}


class Case(NamedTuple):
    rate: int
    """Readings a second."""
    waiting: int = 500
    lines: int = 1
    seconds: int = 12

    def __str__(self) -> str:
        return f"{self.rate:,}/s, {self.waiting:,} waiting" + (f", {self.lines:,} lines" if self.lines > 1 else "")


CASES = Case(100, seconds=20), Case(2000), Case(1000, 100_000), Case(1000, 20_000, 1000, 60)


def prepared(case: Case, state: Path) -> list[bytes]:
    """Writes the state to start from. Gives each later reading, with the label that follows it."""
    before, timed = case.waiting + max(5000, 40 * case.lines), case.rate * case.seconds + 1
    lines = [
        json.dumps(each).encode() + b"\n" for each in messages(before + timed, lines=case.lines, delay=case.waiting)
    ]
    subprocess.run([*OURS, "--state", state], input=b"".join(lines[: -2 * timed]), capture_output=True, check=True)
    return [reading + label for reading, label in zip(lines[-2 * timed :: 2], lines[1 - 2 * timed :: 2], strict=True)]


def delays(sink: IO[bytes], source: IO[bytes], sent: list[bytes], rate: int) -> np.ndarray:
    """Milliseconds from writing each reading to reading its answer. The first only waits for the start."""
    sink.write(sent.pop(0))
    source.readline()
    os.set_blocking(sink.fileno(), False)
    clock, unsent = time.perf_counter, bytearray()
    due = (clock() + np.random.default_rng(0).exponential(1 / rate, len(sent)).cumsum()).tolist()
    began: list[float] = []
    ended: list[float] = []
    while len(ended) < len(sent):
        while len(began) < len(sent) and due[len(began)] <= clock():
            unsent += sent[len(began)]
            began.append(clock())
        if unsent:
            del unsent[: sink.write(unsent) or 0]
        pause = max(due[len(began)] - clock(), 0) if len(began) < len(sent) else 30
        readable, writable, _ = select.select([source], [sink] if unsent else [], [], pause)
        answers = source.read(1 << 20) if readable else None
        if answers == b"" or (pause == 30 and not (readable or writable)):
            raise RuntimeError(f"only {len(ended):,} of {len(sent):,} readings were answered")
        ended += [clock()] * (answers or b"").count(b"\n")
    return 1000 * (np.array(ended) - began)


def through_the_pipe(case: Case, folder: Path) -> np.ndarray:
    sent = prepared(case, folder / "state")
    with subprocess.Popen([*OURS, "--state", folder / "state"], **PIPES) as pipe:
        return delays(pipe.stdin, pipe.stdout, sent, case.rate)


@contextmanager
def how_to(folder: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The how-to's script. Mosquitto's own clients stand in for the gateway and the ejector."""
    with Mosquitto(folder).serving() as broker:
        broker.run(blocks("sh")[0] + SESSIONS)
        address = *broker.address, "-q", "1"
        with (
            broker.running("./sort.sh", stderr=subprocess.DEVNULL),
            broker.running("mosquitto_pub", *address, "-t", "belt/readings", "-l", **PIPES) as gateway,
            broker.running("mosquitto_sub", *address, "-c", "-i", "ejector", "-t", "belt/answers", **PIPES) as ejector,
        ):
            yield gateway.stdin, ejector.stdout


def through_mosquitto(case: Case, folder: Path) -> np.ndarray:
    sent = prepared(case, folder / "belt.state")
    with how_to(folder) as (gateway, ejector):
        return delays(gateway, ejector, sent, case.rate)


def main(parts: tuple[str, ...] = ("pipe", "mqtt")) -> None:
    runs = [("pipe", through_the_pipe, case) for case in CASES]
    if is_installed():
        runs += [("mqtt", through_mosquitto, case) for case in (Case(100), Case(1000))]
    else:
        print("mqtt: skipped, since mosquitto or its clients are not installed")
    for name, measure, case in (run for run in runs if run[0] in parts):
        with tempfile.TemporaryDirectory() as folder:
            median, high, most = np.percentile(measure(case, Path(folder)), [50, 99, 100])
        verdict = f"  target {TARGET} ms {'met' if high < TARGET else 'MISSED'}" if name == "pipe" else ""
        print(
            f"{name + ', round trip':<20} {case!s:<40} median {median:5.2f} ms  99 % {high:5.2f} ms"
            f"  most {most:5.1f} ms{verdict}",
            flush=True,
        )


if __name__ == "__main__":
    main(tuple(sys.argv[1:]) or ("pipe", "mqtt"))
