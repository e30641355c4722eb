"""From format 1 to format 2."""

from collections.abc import Callable
from typing import Any

STEPS: dict[str, Callable[[Any], Any]] = {}
