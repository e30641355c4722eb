"""The public data sets, in the order in which `replay` takes their rows."""

import functools
from pathlib import Path
from typing import Any

from streambayes.line.readings import Readings
from streambayes.recordings.feeding import as_messages
from streambayes.recordings.recording import Choices, Recording

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"
TIME_ORDERED = ("occupancy", "electricity", "insects", "outdoor")
ELEVEN = (
    *("rice", "dry_bean", "steel_plates"),
    *("river:ImageSegments", "river:Phishing", "river:Bananas", "river:Shuttle"),
    *TIME_ORDERED,
)
SPECTRA = ("milk_powder", "strawberry")
SKEWED = ("spambase", "river:ImageSegments", "dry_bean", "steel_plates", "pendigits")
MIXED = ("adult", "mushroom")


def available() -> bool:
    if not FOLDER.is_dir():
        print(f"Skipped: there are no data sets in {FOLDER}. docs/benchmarks.md says where to get them.")
    return FOLDER.is_dir()


@functools.cache
def _batches(name: str) -> list[Any]:
    path = name if name.startswith("river:") else str(FOLDER / f"{name}.csv")
    return list(Recording([path], Choices(shuffle=0) if name in MIXED else None).batches())


def readings(name: str) -> list[Readings]:
    return [batch.readings for batch in _batches(name)]


@functools.cache
def samples(name: str) -> list[tuple[dict[str, Any], Any]]:
    """The same rows as river takes them. A missing value is an absent key."""
    return [
        ({name: value for name, value in message.x.items() if value is not None and value == value}, message.y)
        for message in as_messages(_batches(name), None, 0)
    ]
