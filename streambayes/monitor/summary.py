"""Scores and alarms as tables in a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streambayes.formats.text import printable
from streambayes.line.health.alarms import KINDS
from streambayes.line.health.log import Alarm
from streambayes.line.scoring.estimates import is_corrected
from streambayes.line.scoring.scores import decisions_differ
from streambayes.monitor.caution import order_caution
from streambayes.monitor.experiment import Experiment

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
    experiment: Experiment | None = None,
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
    for text in _experiment_lines(experiment) if experiment else ():
        console.print(text, soft_wrap=True)
    for role, names in (roles or {}).items():
        if names:
            console.print(
                _text(f"{role}{f' ({len(names)})' if len(names) > 1 else ''}: {_listed(names)}"), soft_wrap=True
            )
    for note in notes:
        console.print(_text(note), soft_wrap=True)
    deciding = [title for title, line in lines.items() if decisions_differ(scores[title], line.settings)]
    if any(each["scored"] for each in scores.values()):
        for title in deciding:
            heading = f"What went to each bin{f' with {title}' if len(lines) > 1 else ''}:"
            console.print("", _text(heading, "bold"), _decision_table(scores[title]), sep="\n")
            for table in _mix_ups(scores[title]["decision_confusion"], "decision", "sent to", console.width):
                console.print("", table)
        if deciding:
            console.print("", _text("The predictions, before they became decisions:", "bold"), sep="\n")
        console.print("", score_table(scores), "", class_table(scores, classes, predictions=bool(deciding)))
        for one in scores.values() if len(scores) == 1 else ():
            for table in _mix_ups(one["confusion"], "predicted", "taken for", console.width):
                console.print("", table)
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
        if len(lines) == 1 and (yields := _trade_off_table(line.trade_off())):
            console.print("", _text("The most yield at each least purity, in hindsight:", "bold"), sep="\n")
            console.print(yields)
        console.print()
        for text in alarm_lines(line, subject):
            console.print(text, soft_wrap=True)


def _experiment_lines(experiment: Experiment) -> Iterator[Text]:
    yield _text(f"{experiment.title}. ", "bold") + _text(experiment.description)
    options = " ".join(experiment.options) or "the default options"
    yield _text(f"Run on {experiment.date} by streambayes {experiment.version}, with {options}")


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
        "mean_cost": "Mean cost of the decisions",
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


def class_table(scores: Mapping[str, Scores], classes: Counter[str], predictions: bool = False) -> Table:
    """Each bin's purity and yield, or the precision and recall of the scored rows' `predictions`."""
    shown = dict(classes.most_common(_MOST_CLASSES))
    keys = ("precision", "recall") if predictions else ("purity", "yield")
    headings = [f"{name} {key}" if len(scores) > 1 else key for name in scores for key in keys]

    def cells(label: str) -> Iterator[str]:
        for one in scores.values():
            figures = (one["per_class"] if predictions else one["estimated"]["actions"]).get(label, {})
            yield from (share(figures.get(key)) for key in keys)

    rows = [(label, f"{classes[label]:,}", *cells(label)) for label in classes if label in shown]
    if len(shown) < len(classes):
        rows.append((f"and {len(classes) - len(shown)} rarer",))
    return _table(("class", "scored", *headings), rows)


def alarm_lines(line: Line, subject: str = "") -> Iterator[Text]:
    """The first alarms kept and the last. Those of one kind that came at the same reading share a row."""
    raised, alarms, earlier = line.watch.log.total, line.watch.alarms, line.watch.log.earlier
    if not raised:
        yield _text(f"No alarms{subject}.")
        return
    yield _text(f"{_counted(raised, 'alarm')}{subject}:", "bold")
    if earlier:
        kinds = sum((Counter(stretch["kinds"]) for stretch in earlier), Counter[str]())
        span = f"readings {earlier[0]['first']:,} to {max(stretch['last'] for stretch in earlier):,}"
        counts = ", ".join(f"{KINDS[kind].title} ({count:,})" for kind, count in kinds.most_common())
        yield _text(f"  {kinds.total():,} in {span} are no longer kept: {counts}.")
    groups = [list(group) for _, group in groupby(alarms, lambda alarm: (alarm["reading"], alarm["kind"]))]
    width = len(f"{alarms[-1]['reading']:,}")
    rows = [_alarm_row(group, width) for group in groups]
    if len(rows) > 2 * _ALARMS_AT_EACH_END + 1:
        between = slice(_ALARMS_AT_EACH_END, -_ALARMS_AT_EACH_END)
        hidden = [alarm for group in groups[between] for alarm in group]
        active = sum(alarm["cleared"] is None for alarm in hidden)
        still = f" ({active} still active)" if active else ""
        rows[between] = [_text(f"  ... and {len(hidden)} more{still}, which replay's --report shows")]
    yield from rows


def _alarm_row(group: Sequence[Alarm], width: int) -> Text:
    first = group[0]
    message = first["message"]
    if len(group) > 1:
        message = f"{KINDS[first['kind']].title}: {_listed([alarm['feature'] for alarm in group])}."
    active = any(alarm["cleared"] is None for alarm in group)
    end = "" if active else f" Cleared at {max(alarm['cleared'] for alarm in group):,}."
    return _text(f"  at reading {first['reading']:>{width},}  {message}{end}", "yellow" if active else "")


def _mix_ups(counts: Mapping[str, Mapping[str, int]], columns: str, verb: str, width: int) -> Iterator[Table]:
    """The scored rows by their true class: a matrix if it fits, or else the commonest mistakes, if there are any."""
    names = list(next(iter(counts.values()), {}))
    cells = [(count, true, name) for true, row in counts.items() for name, count in row.items()]
    cell = len(f"{max(cells, default=[0])[0]:,}")
    if max([18, *map(len, counts)]) + sum(max(cell, len(name)) + 2 for name in names) <= width:
        down = sorted(counts, key=lambda true: names.index(true) if true in names else len(names))
        rows = [(true, *(f"{count:,}" for count in counts[true].values())) for true in down]
        yield _table((f"true \\ {columns}", *names), rows)
    elif worst := sorted((cell for cell in cells if cell[0] and cell[1] != cell[2]), key=lambda cell: -cell[0]):
        mistakes = [(f"{true} {verb} {name}", f"{count:,}") for count, true, name in worst[:_MOST_MIX_UPS]]
        yield _table(("commonest mistakes", "times"), mistakes)


def _decision_table(scores: Scores) -> Table:
    """Of all rows, labelled or not."""
    decisions, bins = Counter[str](scores["decisions"]), scores["estimated"]["actions"]
    shown = sorted(bins, key=lambda action: -decisions[action])[:_MOST_CLASSES]
    rows: list[Sequence[str]] = [
        (
            action,
            f"{decisions[action]:,}",
            share(decisions[action] / max(decisions.total(), 1)),
            share(figures["purity"]),
            _interval(figures["purity_interval"]),
            share(figures["yield"]),
        )
        for action, figures in bins.items()
        if action in shown
    ]
    if len(shown) < len(bins):
        rows.append((f"and {len(bins) - len(shown)} rarer",))
    return _table(("decision", "items", "share", "purity", "95 % interval", "yield"), rows)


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
