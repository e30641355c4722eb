"""Scores and alarms as tables in a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from streambayes.formats.text import printable
from streambayes.line.health.alarms import KINDS
from streambayes.line.health.log import Alarm
from streambayes.line.scoring.estimates import is_corrected
from streambayes.monitor.caution import order_caution

if TYPE_CHECKING:
    from streambayes.line.line import Line

Scores = Mapping[str, Any]

_MOST_NAMES = 24
_MOST_CLASSES = 40
_ALARMS_AT_EACH_END = 6
_MOST_MIX_UPS = 8


def print_summary(
    lines: Mapping[str, Line],
    *,
    source: str,
    roles: Mapping[str, Sequence[str]] | None = None,
    notes: Sequence[str] = (),
    all_rows: Mapping[str, Scores] | None = None,
) -> None:
    """`lines` is by the columns' titles. Those of one name had the same readings. `roles` names each kind's columns.

    `all_rows` has, by title, the true scores of a line that got only the labels that it asked for.
    """
    console = Console(highlight=False)
    scores = {name: line.scores() for name, line in lines.items()}
    distinct = {line.name: scores[title] for title, line in lines.items()}.values()
    rows, scored = (sum(each[count] for each in distinct) for count in ("rows", "scored"))
    classes = class_counts(distinct)
    heading = f"{source}: {rows:,} rows, {scored:,} scored, {_counted(len(classes), 'class')}"
    console.print(_text(heading, "bold"), soft_wrap=True)
    for title, one in scores.items():
        if caution := order_caution(one):
            console.print(_text(f"{title}: {caution}" if len(scores) > 1 else caution, "bold yellow"), soft_wrap=True)
    for role, names in (roles or {}).items():
        if names:
            console.print(
                _text(f"{role}{f' ({len(names)})' if len(names) > 1 else ''}: {_listed(names)}"), soft_wrap=True
            )
    for note in notes:
        console.print(_text(note), soft_wrap=True)
    if any(each["scored"] for each in scores.values()):
        for part in (score_table(scores), class_table(scores, classes), *_one_model_tables(scores, console.width)):
            console.print("", part)
        if any(each["scored"] and each["estimated"]["accuracy"] is None for each in scores.values()):
            console.print("\nThe accuracy is not known, since some decisions have had no label.", soft_wrap=True)
    else:
        console.print("\nNothing was scored: no labelled row was predicted after the model began to learn.")
        if any(each["expected_accuracy"] is not None for each in scores.values()):
            title, cells = _expected_row(scores.values())
            console.print("", _table(("", *scores), [(title, *cells)]))
            for one in scores.values() if len(scores) == 1 else ():
                console.print("", _decision_table(one))
    for name, line in lines.items():
        subject = f" with {name}" if len(lines) > 1 else ""
        if all_rows and name in all_rows:
            console.print("", _text(_budget_heading(scores[name], all_rows[name], subject), "bold"), sep="\n")
            console.print(_true_table(all_rows[name]))
        if len(lines) == 1 and (table := _trade_off_table(line.trade_off())):
            console.print("", _text("The most yield at each least purity, in hindsight:", "bold"), sep="\n")
            console.print(table)
        console.print()
        for text in alarm_lines(line, subject):
            console.print(text, soft_wrap=True)


def share(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f} %"


def score_table(scores: Mapping[str, Scores]) -> Table:
    """A column for each line or model."""
    each = list(scores.values())
    windows = {one["recent"]["scored"] for one in each}
    window = f"{max(windows):,}{' or fewer' if len(windows) > 1 else ''}"
    rows = [
        ("Accuracy", [share(one["estimated"]["accuracy"]) for one in each]),
        ("  95 % interval", [_interval(one["estimated"]["accuracy_interval"]) for one in each]),
        (f"  over the last {window} scored", [share(one["recent"]["estimated"]["accuracy"]) for one in each]),
    ]
    if any(map(is_corrected, each)):
        rows += [_expected_row(each), ("Of the scored rows alone, accuracy", [share(one["accuracy"]) for one in each])]
    rows += [
        ("  from the sensors alone", [share(one["sensors_alone_accuracy"]) for one in each]),
        ("  of always the commonest class", [share(one["baselines"]["majority"]) for one in each]),
        ("  of repeating the last label", [share(one["baselines"]["repeat_last"]) for one in each]),
        ("Balanced accuracy", [share(one["balanced_accuracy"]) for one in each]),
    ]
    figures = {
        "kappa": "Kappa (0 is chance, 1 is perfect)",
        "kappa_m": "Kappa-M (0 is the commonest class)",
        "kappa_t": "Kappa-T (0 is the last label)",
        "log_loss": "Log loss (lower is better)",
        "mean_cost": "Mean cost",
    }
    for key, title in figures.items():
        if any(one[key] is not None for one in each):
            rows.append((title, ["-" if one[key] is None else f"{one[key]:.3f}" for one in each]))
    counts = {"foreign": "Foreign objects", "invalid_values": "Unusable values", "evicted": "Gave up waiting"}
    counts |= {"doubted_labels": "Doubted labels", "corrections": "Corrected labels"}
    rows += [
        (title, [f"{one[key]:,}" for one in each]) for key, title in counts.items() if any(one[key] for one in each)
    ]
    return _table(("", *scores), ((title, *cells) for title, cells in rows))


def _expected_row(scores: Iterable[Scores]) -> tuple[str, list[str]]:
    return "Accuracy that the probabilities expect", [share(one["expected_accuracy"]) for one in scores]


def class_counts(scores: Iterable[Scores]) -> Counter[str]:
    """How many readings of each class were scored, on all these lines together."""
    counts: Counter[str] = Counter()
    for one in scores:
        counts.update({label: figures["count"] for label, figures in one["per_class"].items()})
    return counts


def class_table(scores: Mapping[str, Scores], classes: Counter[str]) -> Table:
    """Each bin's purity and yield. Where decisions are not predictions, the scored rows' precision and recall."""
    shown = dict(classes.most_common(_MOST_CLASSES))
    plain = any(map(_decisions_differ, scores.values()))
    keys = ("precision", "recall") if plain else ("purity", "yield")
    headings = [f"{name} {key}" if len(scores) > 1 else key for name in scores for key in keys]

    def cells(label: str) -> Iterator[str]:
        for one in scores.values():
            figures = (one["per_class"] if plain else one["estimated"]["actions"]).get(label, {})
            yield from (share(figures.get(key)) for key in keys)

    rows = [(label, f"{classes[label]:,}", *cells(label)) for label in classes if label in shown]
    if len(shown) < len(classes):
        rows.append((f"and {len(classes) - len(shown)} rarer",))
    return _table(("class", "scored", *headings), rows)


def alarm_lines(line: Line, subject: str = "") -> Iterator[Text]:
    """The first alarms kept and the last. Those of one kind that came at the same reading share a row."""
    raised, alarms = sum(line.watch.log.raised.values()), line.watch.alarms
    if not raised:
        yield _text(f"No alarms{subject}.")
        return
    kept = f", of which the last {len(alarms)} are kept" if len(alarms) < raised else ""
    yield _text(f"{_counted(raised, 'alarm')}{subject}{kept}:", "bold")
    groups = [list(group) for _, group in groupby(alarms, lambda alarm: (alarm["reading"], alarm["kind"]))]
    width = len(f"{alarms[-1]['reading']:,}")
    rows = [_alarm_row(group, width) for group in groups]
    if len(rows) > 2 * _ALARMS_AT_EACH_END + 1:
        between = slice(_ALARMS_AT_EACH_END, -_ALARMS_AT_EACH_END)
        rows[between] = [_text(f"  ... and {sum(map(len, groups[between]))} more, which replay's --report shows")]
    yield from rows


def _alarm_row(group: Sequence[Alarm], width: int) -> Text:
    first = group[0]
    message = first["message"]
    if len(group) > 1:
        message = f"{KINDS[first['kind']].title}: {_listed([alarm['feature'] for alarm in group])}."
    active = any(alarm["cleared"] is None for alarm in group)
    end = "" if active else f" Cleared at {max(alarm['cleared'] for alarm in group):,}."
    return _text(f"  at reading {first['reading']:>{width},}  {message}{end}", "yellow" if active else "")


def _one_model_tables(scores: Mapping[str, Scores], width: int) -> Iterator[RenderableType]:
    if len(scores) > 1:
        return
    [one] = scores.values()
    classes = list(one["per_class"])
    confusion = one["confusion"]
    cell = len(f"{one['scored']:,}")
    names = [len(label) for label in classes]
    if max(18, *names) + sum(max(cell, name) + 2 for name in names) <= width:
        rows = [(true, *(f"{confusion[true][label]:,}" for label in classes)) for true in classes]
        yield _table(("true \\ predicted", *classes), rows)
    else:
        cells = [(count, true, label) for true, row in confusion.items() for label, count in row.items()]
        worst = sorted((cell for cell in cells if cell[0] and cell[1] != cell[2]), key=lambda cell: -cell[0])
        if worst:
            mix_ups = [(f"{true} taken for {label}", f"{count:,}") for count, true, label in worst[:_MOST_MIX_UPS]]
            yield _table(("commonest mistakes", "times"), mix_ups)
    if _decisions_differ(one):
        yield _decision_table(one)


def _decisions_differ(scores: Scores) -> bool:
    return scores["mean_cost"] is not None or not scores["decisions"].keys() <= scores["per_class"].keys()


def _decision_table(scores: Scores) -> Table:
    decisions = scores["decisions"]
    total = max(sum(decisions.values()), 1)
    rows = [
        (
            action,
            share(decisions.get(action, 0) / total),
            share(figures["purity"]),
            _interval(figures["purity_interval"]),
            share(figures["yield"]),
        )
        for action, figures in scores["estimated"]["actions"].items()
    ]
    return _table(("decision", "share", "purity", "95 % interval", "yield"), rows)


def _budget_heading(scores: Scores, truth: Scores, subject: str) -> str:
    return (
        f"The line got {_counted(scores['labels'], 'label')}{subject}. By all {truth['scored']:,} labels of the rows "
        f"that it predicted, its accuracy is {share(truth['accuracy'])}:"
    )


def _true_table(truth: Scores) -> Table:
    bins = [(name, figures) for name, figures in truth["actions"].items() if figures["yield"] is not None]
    rows = [(name, share(figures["purity"]), share(figures["yield"])) for name, figures in bins[:_MOST_CLASSES]]
    return _table(("bin", "true purity", "true yield"), rows)


def _trade_off_table(yields: Mapping[str, Mapping[str, float | None]]) -> Table | None:
    known = [(name, row) for name, row in yields.items() if None not in row.values()][:_MOST_CLASSES]
    if not known:
        return None
    headings = [f"{100 * float(purity):.10g} %" for purity in known[0][1]]
    return _table(("bin", *headings), [(name, *map(share, row.values())) for name, row in known])


def _table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        table.add_column(_text(heading), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    return table


def _text(text: object, style: str = "") -> Text:
    return Text(printable(text), style)


def _interval(ends: Sequence[float] | None) -> str:
    return "-" if ends is None else f"{100 * ends[0]:.1f} to {share(ends[1])}"


def _listed(names: Sequence[object]) -> str:
    more = f", and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(map(str, names[:_MOST_NAMES])) + more


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")
