"""Runs the benchmarks that are named, or all of them, each in a process of its own."""

import subprocess
import sys

ALL = (
    "models",
    "latency",
    "startup",
    "replay",
    "pipe",
    "shapes",
    "worker",
    "lab",
    "features",
    "accuracy",
    "plant",
    "tuning",
)

if __name__ == "__main__":
    failed = []
    for name in sys.argv[1:] or ALL:
        print(f"\n== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
            failed.append(name)
    sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
