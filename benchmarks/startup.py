"""How long the commands take to start, with and without compiled code in the cache."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.harness import timed, write_bytecode


def seconds(cache: str, *arguments: str) -> float:
    command = [sys.executable, "-m", "streambayes", *arguments]
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    return timed(partial(subprocess.run, command, env=environment, check=True, capture_output=True), 1)


def main() -> None:
    write_bytecode()
    with tempfile.TemporaryDirectory() as cache:
        for case, arguments, rounds, target in [
            ("first replay, compiling", ("replay", "river:ImageSegments"), 1, 20),
            ("warm replay", ("replay", "river:ImageSegments"), 5, None),
            ("warm reproduce", ("reproduce",), 5, 1.5),
            ("--help", ("--help",), 5, 0.3),
        ]:
            taken = statistics.median(seconds(cache, *arguments) for _ in range(rounds))
            verdict = "" if target is None else f"  target {target} s {'met' if taken < target else 'MISSED'}"
            print(f"{case:<30} {taken:6.2f} s{verdict}", flush=True)


if __name__ == "__main__":
    main()
