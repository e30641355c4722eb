"""Numbers and names as alarms give them."""

from collections.abc import Sequence
from typing import Any

_NAMES_SHOWN = 5


def listed(names: Sequence[Any]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(str, names[:_NAMES_SHOWN])) + more


def percent(share: float) -> str:
    return f"{100 * share:.{0 if 0.1 <= share <= 0.9 else 1}f} %"


def apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, with enough digits to show how they differ."""
    digits = 3
    while digits < 15 and 0 < abs(first - second) < abs(second) * 10.0 ** (2 - digits):
        digits += 1
    shown = [f"{float(f'{number:.{digits}g}'):.15g}" for number in (first, second)]
    return shown[0], shown[1]
