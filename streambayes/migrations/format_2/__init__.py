"""From format 1 to format 2."""

from collections.abc import Callable
from typing import Any

from streambayes.migrations.format_2 import models

STEPS: dict[str, Callable[[Any], Any]] = {"model": models.model}
