"""What the summary and the report say of how their figures were made."""

from typing import NamedTuple


class Experiment(NamedTuple):
    title: str
    description: str
    options: list[str]
    """Each as it would be typed."""
    date: str
    version: str
