"""Runs each part of the plant benchmark."""

from importlib import import_module

from benchmarks import sets

PARTS = ["mishaps", "sensors", "recalibration", "healthy", "labels", "purity", "asking", "estimates"]

if __name__ == "__main__" and sets.available():
    for part in PARTS:
        import_module(f"benchmarks.plant.{part}").main()
