"""`streambayes replay` beside Vowpal Wabbit, as whole processes, on the same simulated readings.

Each reads its own text format, predicts each row and then learns it. Replay also keeps its scores, probabilities,
foreign flags and alarms. Both may use a second core for parsing. Files are read from the page cache.
"""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import compare, simulated, timed, write_bytecode

FEATURES, CLASSES = 16, 7
CASES = [("gaussian", []), ("adaptive", ["-q", "::"])]
PART = 500_000


def write(folder: Path, rows: int) -> tuple[Path, Path]:
    """The same readings as CSV and in Vowpal Wabbit's format, with short names and four decimals."""
    ours, theirs = folder / f"{rows}.csv", folder / f"{rows}.vw"
    numbers, labels = simulated(rows, FEATURES, CLASSES)
    names = [f"f{column}" for column in range(FEATURES)]
    with ours.open("wb") as csv, theirs.open("wb") as vw:
        for start in range(0, rows, PART):
            frame = pl.DataFrame(numbers[start : start + PART].round(4), schema=names, orient="row")
            frame = frame.with_columns(label=labels[start : start + PART] + 1)
            frame.write_csv(csv, include_header=not start)
            pairs = [pl.format(name + ":{}", name) for name in names]
            example = pl.concat_str("label", pl.lit("|"), *pairs, separator=" ")
            frame.select(example).write_csv(vw, include_header=False, quote_style="never")
    return ours, theirs


def seconds(arguments: Sequence[object], rows: int) -> float:
    command = [sys.executable, "-m", *map(str, arguments)]
    return timed(partial(subprocess.run, command, capture_output=True, check=True), rows)


def main() -> None:
    write_bytecode()
    with tempfile.TemporaryDirectory() as folder:
        for rows in (10_000, 5_000_000):
            ours, theirs = write(Path(folder), rows)
            for model, options in CASES:
                replay = partial(seconds, ["streambayes", "replay", ours, "--model", model, "--json"], rows)
                peer = partial(seconds, ["vowpalwabbit", "--quiet", "--oaa", CLASSES, *options, "-d", theirs], rows)
                large = rows > PART
                if not large:
                    replay()  # The first run ever also compiles.
                compare(
                    f"replay, {model}",
                    f"{rows:,} rows of {FEATURES} x {CLASSES}",
                    replay,
                    peer,
                    peer_name=" ".join(["Vowpal Wabbit", *options]),
                    target=1.5 if large else None,
                    rounds=2 if large and options else 3,
                )


if __name__ == "__main__":
    main()
