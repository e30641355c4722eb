"""From format 1 to format 2."""

from collections.abc import Callable
from typing import Any

from streambayes.migrations.format_2 import lines, models

STEPS: dict[str, Callable[[Any], Any]] = {"model": models.model, "line": lines.line, "waiting": lines.waiting}
