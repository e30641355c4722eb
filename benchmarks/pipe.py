"""`streambayes pipe` beside a plain json and river loop, as whole processes on simulated messages.

Each reads a file on stdin and writes its answers to another. The time that it takes on a single message, its
start-up, is subtracted, except in the last row.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.harness import compare, simulated, timed

OURS = [sys.executable, "-m", "streambayes", "pipe"]
PEER = [sys.executable, "-c", "from benchmarks.pipe import plain_loop; plain_loop()"]
READINGS = 200_000
PEER_READINGS = 8_000
"""The peer is slow, so it gets fewer, except in the last row."""


def plain_loop() -> None:
    """What a river user would write. It checks nothing, keeps no scores, and leaves its output buffered."""
    from river.naive_bayes import GaussianNB

    models: dict[str, GaussianNB] = defaultdict(GaussianNB)
    waiting = {}
    for text in sys.stdin:
        message = json.loads(text)
        line = message.get("line", "default")
        if "x" in message:
            proba = models[line].predict_proba_one(message["x"])
            prediction = max(proba, key=proba.__getitem__, default=None)
            print(json.dumps({"id": message["id"], "line": line, "prediction": prediction, "proba": proba}))
            waiting[message["id"]] = message["x"]
        if "y" in message:
            models[line].learn_one(waiting.pop(message["id"]), message["y"])


def messages(count: int, features: int = 16, classes: int = 7, lines: int = 1, delay: int = 0) -> Iterator[dict]:
    numbers, codes = simulated(count, features, classes)
    names = [f"sensor_{column}" for column in range(features)]

    def address(row: int) -> dict:
        return {"id": f"r{row}"} | ({"line": f"belt-{row % lines}"} if lines > 1 else {})

    for row, values in enumerate(numbers.round(4).tolist()):
        reading = address(row) | {"x": dict(zip(names, values, strict=True))}
        if not delay:
            yield reading | {"y": f"class_{codes[row]}"}
            continue
        yield reading
        if row >= delay:
            yield address(row - delay) | {"y": f"class_{codes[row - delay]}"}


def seconds(command: Sequence[str], source: Path) -> float:
    with source.open("rb") as stdin, source.with_suffix(".out").open("wb") as stdout:
        return timed(
            partial(subprocess.run, command, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, check=True), 1
        )


def runner(command: Sequence[str], source: Path, readings: int, start_up: float, **shape: int) -> Callable[[], float]:
    """Writes the input, and returns what gives the seconds a reading."""
    with source.open("w") as file:
        file.writelines(json.dumps(message) + "\n" for message in messages(readings, **shape))
    return lambda: (seconds(command, source) - start_up) / readings


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = Path(name, "ours.jsonl"), Path(name, "peer.jsonl")
        ours.write_text(json.dumps(next(messages(1))))
        our_start, peer_start = (min(seconds(command, ours) for _ in range(3)) for command in (OURS, PEER))
        row = partial(compare, "pipe", peer_name="json + river GaussianNB", target=10)
        for case, shape in [
            ("16 x 7", {}),
            ("2 x 2", {"features": 2, "classes": 2}),
            ("16 x 7, labels 500 late", {"delay": 500}),
        ]:
            mine = runner(OURS, ours, READINGS, our_start, **shape)
            row(case, mine, runner(PEER, theirs, PEER_READINGS, peer_start, **shape))

        early = READINGS // 5  # By then nearly every line has met every class.
        our_early, peer_early = (
            runner(command, source, early, start, lines=1000)() * early
            for command, source, start in [(OURS, ours, our_start), (PEER, theirs, peer_start)]
        )
        row("1,000 new lines, 40 each", lambda: our_early / early, lambda: peer_early / early, rounds=1, target=8)
        our_all = runner(OURS, ours, READINGS, our_start, lines=1000)() * READINGS
        later = (our_all - our_early) / (READINGS - early)
        row("1,000 lines, after those", lambda: later, lambda: peer_early / early, rounds=1)

        whole = runner(OURS, ours, READINGS, 0), runner(PEER, theirs, READINGS, 0)
        row(f"16 x 7, {READINGS:,}, with start-up", *whole, rounds=1, target=None)


if __name__ == "__main__":
    main()
