"""Simulated inputs, and the timing of ours and a peer in turn."""

import compileall
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np


def simulated(rows: int, features: int, classes: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Readings and class codes: overlapping Gaussian classes, each with its own correlations."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    numbers = random.normal(size=(rows, features))
    for label in range(classes):
        mixing = np.eye(features) + random.normal(size=(features, features)) * 0.5 / features**0.5
        centre = random.normal(size=features) * 2.5 / features**0.5
        numbers[labels == label] = numbers[labels == label] @ mixing + centre
    return numbers, labels


def write_bytecode() -> None:
    """As an install does. Under `PYTHONDONTWRITEBYTECODE`, each process would otherwise compile our source again."""
    compileall.compile_dir(Path(__file__).parents[1] / "streambayes", quiet=1)


def timed(work: Callable[[], object], readings: int) -> float:
    """The seconds that `work` takes for each reading."""
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) / readings


def compare(
    interface: str,
    case: str,
    ours: Callable[[], float],
    peer: Callable[[], float],
    *,
    peer_name: str,
    target: float | None = None,
    rounds: int = 3,
) -> float:
    """Runs both in turn, prints the median ratio with its spread, and returns it. Each gives seconds a reading."""
    pairs = [(ours(), peer()) for _ in range(rounds)]
    ratios = [theirs / mine for mine, theirs in pairs]
    ratio = statistics.median(ratios)
    mine, theirs = (statistics.median(seconds) * 1e6 for seconds in zip(*pairs, strict=True))
    verdict = "" if target is None else f"  target {target:g}x {'met' if ratio >= target else 'MISSED'}"
    print(
        f"{interface:<32} {case:<44} {mine:8.2f} us  {peer_name:<24} {theirs:8.2f} us"
        f"  {ratio:6.1f}x ({min(ratios):.1f} to {max(ratios):.1f}){verdict}",
        flush=True,
    )
    return ratio
