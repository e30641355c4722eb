"""What a model has learned, as data and as tables in a terminal."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streambayes.formats.text import printable
from streambayes.line.intake.values import label_text

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_MOST_ROWS = 40
_MOST_CATEGORIES = 3
_COLUMN_WIDTH = 22


def description(model: BayesClassifier) -> dict[str, Any]:
    """All that can be read of a model, ready for JSON. What its kind lacks is empty."""
    numeric = list(model.numeric_features)
    return plain(
        {
            "model": model.kind,
            "settings": model._get_params(),
            "classes": model.classes,
            "features": model.features,
            "counts": model.counts,
            "trust": model.trust,
            "importances": model.importances,
            "numeric_features": numeric,
            "means": model.means,
            "covariances": {label: matrix.tolist() for label, matrix in model.covariances.items()},
            "tables": model.tables,
        }
    )


def print_description(learned: Mapping[str, Any]) -> None:
    console = Console(highlight=False)
    settings = ", ".join(f"{name}={value}" for name, value in learned["settings"].items() if value is not None)
    console.print(Text(printable(f"Model: {learned['model']}" + (f" ({settings})" if settings else "")), "bold"))
    for name, value in {"digest": learned["digest"], **learned["origin"]}.items():
        title = "made" if name == "time" else name.replace("_", " ")
        console.print(Text(printable(f"{title.capitalize()}: {_in_words(value)}")), soft_wrap=True)
    counts = learned["counts"]
    if not counts:
        console.print("It has learned nothing yet.")
        return
    total = sum(counts.values())
    console.print(f"Classes: {len(counts):,}. Features: {len(learned['features']):,}. Weight learned: {total:,.0f}.")
    rows = [(name, f"{count:,.1f}", f"{count / (total or 1):.1%}") for name, count in _largest_first(counts)]
    show_table(console, "Classes", ("class", "weight", "share"), rows)
    for title, heading, key in (
        ("Views that it trusts", "view", "trust"),
        ("Features that drive its predictions", "feature", "importances"),
    ):
        rows = [(name, f"{share:.1%}", "#" * round(share * 20)) for name, share in _largest_first(learned[key])]
        show_table(console, title, (heading, "share", ""), rows)

    classes = [name for name, _ in _largest_first(counts)][:_MOST_ROWS]
    across = max(1, console.width // _COLUMN_WIDTH - 1)
    for first in range(0, len(classes), across):
        shown = classes[first : first + across]
        numbers = [
            (feature, *(_spread(learned, name, feature, place) for name in shown))
            for place, feature in enumerate(map(label_text, learned["numeric_features"]))
        ]
        show_table(console, "Mean ± standard deviation", ("feature", *shown), numbers)
        categories = [
            (feature, *(_commonest(table.get(name, {})) for name in shown))
            for feature, table in learned["tables"].items()
        ]
        show_table(console, "Commonest categories", ("feature", *shown), categories)


def show_table(console: Console, title: str, headings: Sequence[str], rows: Sequence[Iterable[str]]) -> None:
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, safe_box=True)
    for heading in headings:
        table.add_column(Text(printable(heading)), overflow="fold")
    for row in rows[:_MOST_ROWS]:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console.print(Text(f"\n{printable(title)}", "bold"), table)
    if len(rows) > _MOST_ROWS:
        console.print(f"... and {len(rows) - _MOST_ROWS:,} more. --json has them all.")


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_in_words(each)}" for name, each in value.items())
    if isinstance(value, list):
        more = f" and {len(value) - _MOST_ROWS:,} more" if len(value) > _MOST_ROWS else ""
        return ", ".join(map(_in_words, value[:_MOST_ROWS])) + more
    return str(value)


def _spread(learned: Mapping[str, Any], name: str, feature: str, place: int) -> str:
    mean, variance = learned["means"][name].get(feature), learned["covariances"][name][place][place]
    return "not seen" if mean is None or variance is None else f"{mean:.5g} ± {max(variance, 0) ** 0.5:.3g}"


def _commonest(counts: Mapping[str, float]) -> str:
    total = sum(counts.values())
    common = _largest_first(counts)[:_MOST_CATEGORIES]
    return ", ".join(f"{category} {count / total:.0%}" for category, count in common if count) or "not seen"


def _largest_first(amounts: Mapping[str, float]) -> list[tuple[str, float]]:
    return sorted(amounts.items(), key=lambda entry: -entry[1])


def plain(value: Any) -> Any:
    """With text for keys, and null for what is not finite."""
    if isinstance(value, Mapping):
        return {label_text(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
