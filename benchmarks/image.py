"""The image's kernels beside those compiled for this very processor, and on an emulated older one.

It runs the image's own scripts outside a container. The older processor needs Debian's qemu-user.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from benchmarks.harness import compare, simulated

DEPLOY = Path(__file__).parents[1] / "deploy"
SHAPES = (16, 7), (64, 10)


def measure(features: int, classes: int, rows: int) -> None:
    """Prints the default model's least CPU seconds for a labelled reading, and a checksum of its answers."""
    from streambayes import Line

    numbers, labels = simulated(rows, features, classes)
    readings = [{f"f{n}": value for n, value in enumerate(row)} for row in numbers.round(3).tolist()]
    seconds = []
    for _ in range(3):
        line, began = Line(), time.process_time()
        for x, y in zip(readings, labels.tolist(), strict=True):
            line.submit(x, y)
        answers = line.flush()
        seconds.append((time.process_time() - began) / rows)
    print(min(seconds), zlib.crc32(answers.probabilities.tobytes()))


def main() -> None:
    os.environ.pop("OPENBLAS_CORETYPE", None)  # It would hold NumPy to one kind of processor.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for script in DEPLOY.glob("*.sh"):
            shutil.copy(script, folder)

        def program(name: str, command: str) -> None:
            (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / name).chmod(0o755)

        def run(script: str, cache: str, *arguments: int) -> subprocess.CompletedProcess[str]:
            variables = {"PATH": f"{folder}:{os.environ['PATH']}", "NUMBA_CACHE_DIR": str(folder / cache)}
            command = [str(folder / script), *map(str, arguments)]
            return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True)

        program("streambayes", f"{sys.executable} -m streambayes")
        run("compile-kernels.sh", "unused")
        program("streambayes", f"{sys.executable} -m benchmarks.image")
        level = run("cpu-levels.sh", "unused").stdout.split()[0]
        for shape in SHAPES:
            compare(
                f"image, {level}",
                "AdaptiveBayes in a line, {} x {}".format(*shape),
                lambda: float(run("entrypoint.sh", "image", *shape, 20_000).stdout.split()[0]),  # noqa: B023
                lambda: float(run("streambayes", "native", *shape, 20_000).stdout.split()[0]),  # noqa: B023
                peer_name="native kernels",
                target=0.9,
            )
        if not shutil.which("qemu-x86_64"):
            print("The older processors were not checked: install qemu-user.")
            return
        expected, loader = run("streambayes", "native", *SHAPES[0], 200).stdout.split()[1], shutil.which("ld.so")
        for processor in "Haswell", "Nehalem":
            program("ld.so", f"qemu-x86_64 -cpu {processor} {loader}")
            program("streambayes", f"qemu-x86_64 -cpu {processor} {sys.executable} -m benchmarks.image")
            done = run("entrypoint.sh", processor, *SHAPES[0], 200)
            print(
                f"Emulated {processor}: runs the {run('cpu-levels.sh', 'unused').stdout.split()[0]} kernels, "
                f"{'after' if 'Compiling' in done.stderr else 'without'} compiling, with "
                f"{'the same' if done.stdout.split()[1] == expected else 'other'} last digits."
            )


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:])) if sys.argv[1:] else main()
