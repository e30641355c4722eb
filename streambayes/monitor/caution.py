"""The sentence that leads a replay's summary and report when the order of the labels does the work."""

from collections.abc import Mapping
from typing import Any

_CLEAR_GAP = 0.03


def order_caution(scores: Mapping[str, Any]) -> str | None:
    """`None` unless the sensors alone score at least 3 points lower, and below the accuracy's 95 % interval."""
    accuracy, alone = scores["accuracy"], scores["sensors_alone_accuracy"]
    if alone is None or alone > accuracy - _CLEAR_GAP or alone >= scores["accuracy_interval"][0]:
        return None
    return (
        f"The accuracy is {100 * accuracy:.1f} %, but {100 * alone:.1f} % from the sensors alone. The rest comes from "
        "the order of the labels: the classes come in runs or in turn, so the latest labels give the next one away. "
        "Expect the lower figure unless the line's items come in such an order, with labels as prompt as here."
    )
