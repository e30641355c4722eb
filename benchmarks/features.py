"""What each feature of a line costs, through each interface, beside that interface's peer on the same stream.

The peers have none of these features: they only predict, and learn the labels that come. Small inputs are timed with
their start-up. Each row is one round, unless `--rounds` asks for more.
"""

import argparse
import io
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from unittest import mock

import msgspec
import numpy as np
import polars as pl
from river import forest, naive_bayes  # noqa: F401  The plain loop's model is loaded before any timing.

from benchmarks import harness
from benchmarks.pipe import PEER as PLAIN_LOOP
from benchmarks.pipe import plain_loop
from benchmarks.scenarios import CLASSES, SCENARIOS, Scenario, Stream

COMMAND = [sys.executable, "-m", "streambayes"]
SMALL = 2000
LARGE = {"library": 30_000, "replay": 200_000, "pipe": 80_000, "worker": 60_000}
WIDE_FEWER = 8
"""Spectra get this many times fewer rows."""
ON_WORKER = ("plain", "label_budget", "2 % corrections")
"""The worker runs the pipe's code, and also stores the readings that these keep."""


def cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Bench:
    def __init__(self, folder: Path, scenarios: dict[str, Scenario], clock: Callable[[], float], rounds: int) -> None:
        self._folder, self._scenarios, self._clock = folder, scenarios, clock
        self._compare = partial(harness.compare, rounds=rounds)

    def library(self) -> None:
        SCENARIOS["plain"].line().classify({})  # Loads the compiled code.
        for name, scenario in self._scenarios.items():
            small, large = self._streams(scenario, "library")
            peer = partial(self._seconds, partial(_forest, list(small.messages(for_peer=True))), len(small.labels))
            for stream in small, large:
                ours = partial(self._seconds, partial(_line, scenario, list(stream.messages())), len(stream.labels))
                self._compare("Line.classify", _case(name, stream), ours, peer, peer_name="river ARFClassifier")

    def replay(self) -> None:
        """Vowpal Wabbit pairs all features, to match the default model, except those of spectra."""
        table, labels, bare, theirs = (self._folder / name for name in ("all.csv", "lab.csv", "bare.csv", "all.vw"))
        for name, scenario in self._scenarios.items():
            for stream in self._streams(scenario, "replay") if not scenario.corrected else ():
                rows, frame = len(stream.labels), _frame(stream)
                frame.write_csv(table)
                _write_examples(stream, theirs)
                pairs = ["-q", "::"] if scenario.features <= 16 else []
                wabbit = [sys.executable, "-m", "vowpalwabbit", "--quiet", "--oaa", len(CLASSES), *pairs, "-d", theirs]
                cases: dict[str, tuple[list, list]] = {name: ([table, *scenario.flags()], [])}
                if name == "plain":
                    frame.with_row_index("id").drop("label").write_csv(bare)
                    frame.with_row_index("id").select("id", "label").reverse().write_csv(labels)
                    written = self._folder / "out"
                    cases["--report"] = [table, "--report", written], []
                    cases["--predictions"] = (
                        [table, "--predictions", written],
                        ["-p", written, "--probabilities", "--loss_function=logistic"],
                    )
                    cases["--labels FILE"] = [bare, "--labels", labels], []
                for case, (arguments, more) in cases.items():
                    ours = partial(self._process, [*COMMAND, "replay", *arguments, "--json"], rows)
                    peer = partial(self._process, wabbit + more, rows)
                    self._compare(
                        "replay", _case(case, stream), ours, peer, peer_name=" ".join(["Vowpal Wabbit", *pairs])
                    )

    def pipe(self) -> None:
        """The peer's loop is timed in this process, on the small input. Large inputs leave out both start-ups."""
        source = self._folder / "messages.jsonl"
        source.write_bytes(b'{"id": 0, "x": {"a": 1}, "y": "b"}\n')
        starts = [min(self._process(each, 1, source) for _ in range(2)) for each in ([*COMMAND, "pipe"], PLAIN_LOOP)]
        for name, scenario in self._scenarios.items():
            small, large = self._streams(scenario, "pipe")
            loop = partial(_plain_loop, _lines(small.messages(for_peer=True)).decode())
            for stream, our_start, peer_start in (small, 0, -starts[1]), (large, starts[0], 0):
                source.write_bytes(_lines(stream.messages()))
                command = [*COMMAND, "pipe", *scenario.flags()]
                ours = partial(self._process, command, len(stream.labels), source, our_start)
                peer = partial(self._seconds, loop, len(small.labels), peer_start)
                self._compare("pipe", _case(name, stream), ours, peer, peer_name="json + river GaussianNB")

    def worker(self) -> None:
        """With confluent and 100 readings a message, by the wall clock. The peer has the plain stream."""
        from benchmarks import worker
        from tests.kafka.broker import Broker

        with Broker() as broker, worker.service(broker.address) as plain:
            plain.send(worker.messages(list(SCENARIOS["plain"].stream(worker.PEER_READINGS).messages()), 1))
            warming = worker.started(plain)  # A new broker is slow until its own compiler has run.
            plain.drain()
            warming.kill()
            for name in filter(self._scenarios.__contains__, ON_WORKER):
                stream = SCENARIOS[name].stream(rows := LARGE["worker"])
                sent = worker.messages(list(stream.messages()), 100)

                def ours(name: str = name, sent: list[bytes] = sent, rows: int = rows) -> float:
                    with worker.service(broker.address, client="confluent") as plant:
                        worker.started(plant, *SCENARIOS[name].flags())
                        return worker.backlog_seconds(plant, sent) / rows

                peer = partial(worker.peer_seconds, plain)
                self._compare("worker", _case(name, stream), ours, peer, peer_name="confluent + GaussianNB")

    def _streams(self, scenario: Scenario, interface: str) -> list[Stream]:
        fewer = WIDE_FEWER if scenario.features > 16 else 1
        return [scenario.stream(rows // fewer) for rows in (SMALL, LARGE[interface])]

    def _seconds(self, work: Callable[[], object], rows: int, start_up: float = 0) -> float:
        began = self._clock()
        work()
        return (self._clock() - began - start_up) / rows

    def _process(self, command: Sequence[object], rows: int, source: Path | None = None, start_up: float = 0) -> float:
        with open(source or "/dev/null", "rb") as stdin, (self._folder / "stdout").open("wb") as stdout:
            run = partial(
                subprocess.run, list(map(str, command)), stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, check=True
            )
            return self._seconds(run, rows, start_up)


def _case(name: str, stream: Stream) -> str:
    return f"{name}, {len(stream.labels):,} rows"


def _line(scenario: Scenario, messages: list[dict]) -> None:
    line = scenario.line()
    for message in messages:
        if "x" in message:
            line.classify(message["x"], message.get("y"), message["id"])
        else:
            line.label(message["id"], message["y"])
    if scenario.alarm and not line.watch.log.raised[scenario.alarm]:
        raise RuntimeError(f"the scenario raised no {scenario.alarm}, so it does not measure what it says")


def _forest(messages: list[dict]) -> None:
    model, waiting = forest.ARFClassifier(seed=1), {}
    for message in messages:
        if "x" in message:
            model.predict_proba_one(waiting.setdefault(message["id"], message["x"]))
        if "y" in message:
            model.learn_one(waiting.pop(message["id"]), message["y"])


def _lines(messages: Iterable[dict]) -> bytes:
    return b"\n".join(map(msgspec.json.encode, messages))


def _plain_loop(text: str) -> None:
    with mock.patch("sys.stdin", io.StringIO(text)), redirect_stdout(io.StringIO()):
        plain_loop()


def _frame(stream: Stream) -> pl.DataFrame:
    labels = pl.Series("label", [*CLASSES, None]).gather(stream.labels)
    return pl.DataFrame(stream.numbers, schema=stream.names, orient="row").with_columns(labels)


def _write_examples(stream: Stream, path: Path) -> None:
    """In Vowpal Wabbit's format. Under a budget it gets as many labels, at random."""
    comes = np.random.default_rng(0).random(len(stream.labels)) < stream.scenario.settings.get("label_budget", 1)
    texts = pl.Series([*map(str, range(1, len(CLASSES) + 1)), ""]).gather(np.where(comes, stream.labels, -1))
    pairs = [pl.format(name + ":{}", name) for name in stream.names]
    examples = _frame(stream).select(pl.concat_str(texts, pl.lit("|"), *pairs, separator=" "))
    examples.write_csv(path, include_header=False, quote_style="never")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("interfaces", nargs="*", choices=list(LARGE))
    parser.add_argument("--only", metavar="WORD", default="", help="the scenarios whose name has this word")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--cpu", action="store_true", help="count processor time, for a machine that is not idle")
    options = parser.parse_args()
    scenarios = {name: scenario for name, scenario in SCENARIOS.items() if options.only in name}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), scenarios, cpu_time if options.cpu else time.perf_counter, options.rounds)
        for interface in options.interfaces or LARGE:
            getattr(bench, interface)()


if __name__ == "__main__":
    main()
