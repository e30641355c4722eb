import re
from pathlib import Path

from streambayes.line.intake import limits, values

PAGE = (Path(__file__).parents[2] / "docs" / "line.md").read_text(encoding="utf-8")


def test_the_page_states_the_limits_in_force():
    counts = [limits.FEATURES, limits.QUADRATIC_FEATURES, limits.CLASSES, limits.CATEGORIES]
    counts.append(values.LONGEST_TEXT)
    assert re.findall(r"\| ([\d,]+) \|", PAGE) == [f"{count:,}" for count in counts]
    assert f"{limits.WAITING_BYTES >> 20} MiB" in PAGE and f"{limits.MEMORY_BYTES >> 30} GiB" in PAGE
