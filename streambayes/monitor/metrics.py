"""A service's figures in Prometheus's text format. However many lines and classes it has, the series are bounded."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streambayes.line.health.alarms import KINDS
from streambayes.line.scoring.estimates import belt_scores, recent_estimates
from streambayes.line.scoring.scores import shares_of
from streambayes.monitor.status import Service
from streambayes.service.alarms import TITLES

if TYPE_CHECKING:
    from streambayes.line.line import Line

MOST_LINES = 50
MOST_CLASSES = 200
MOST_ALARMS = 100

_HELP = {
    "ready": "1 once the service has compiled and restored its state.",
    "loop_silence_seconds": "Time since the service's loop last came round.",
    "messages_total": "Messages handled.",
    "readings_total": "Readings taken.",
    "labels_total": "Labels taken.",
    "labels_seen_total": "Labels read from the labels topic. Every partition reads them all.",
    "labels_taken_total": "Labels from the labels topic that this partition took.",
    "labels_pending": "Labels from the labels topic whose readings may yet come.",
    "dead_letters_total": "Messages, or parts of one, that were refused.",
    "waiting_readings": "Readings that wait for a label.",
    "lag_messages": "Messages in the readings topic that are not yet handled.",
    "lines": "Lines held, including those past the limit of lines with series of their own.",
    "lines_silent": "Lines whose readings have stopped, and that do not rest.",
    "lines_frozen": "Lines that do not learn.",
    "alarms_total": "Alarms raised, on all lines.",
    "alarms_active": "Alarms that have not cleared, on all lines.",
    "service_alarm_active": "1 while an alarm about a whole partition has not cleared.",
    "line_alarm": "1 for each alarm that has not cleared, and 0 once it is acknowledged or while its line rests.",
    "line_readings_total": "Readings taken, predicted or only learned.",
    "line_scored_total": "Predictions that were scored against a label.",
    "line_correct_total": "Scored predictions that were right.",
    "line_foreign_total": "Readings flagged as foreign objects.",
    "line_invalid_values_total": "Values that could not be used, and counted as missing.",
    "line_corrections_total": "Labels that replaced an earlier one.",
    "line_doubted_labels_total": "Labels that came in a burst which contradicted the model.",
    "line_evicted_total": "Readings that stopped waiting for a label, for lack of memory.",
    "line_silence_seconds": "Time since the line's last reading, or since this process took the line.",
    "line_resting": "1 while the line's silence is expected: after a changeover, an acknowledgement or a day.",
    "line_frozen": "1 while the line does not learn.",
    "line_revision": "The revision of the line's model, as in its answers.",
    "line_accuracy_ratio": "Estimated accuracy of all readings, over the whole run.",
    "line_recent_accuracy_ratio": "Estimated accuracy of all readings, over the recent window.",
    "line_expected_accuracy_ratio": "Accuracy that the probabilities expect, over the whole run. It needs no labels.",
    "line_recent_baseline_ratio": "Accuracy that a rule with no sensors has over the recent window.",
    "line_decisions_total": "Readings that got a decision.",
    "class_recent_purity_ratio": "Estimated share of the recent readings in a class's bin that belong there.",
    "class_recent_yield_ratio": "Estimated share of a class's recent readings that reached its bin.",
}


class _Families(Collector):
    def __init__(self) -> None:
        self._families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}

    def add(self, name: str, value: float | None, labels: dict[str, object]) -> None:
        """A figure that is not known yet has no series."""
        if value is None:
            return
        if name not in self._families:
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            self._families[name] = kind(f"streambayes_{name}", _HELP[name], labels=list(labels))
        self._families[name].add_metric([str(label) for label in labels.values()], value)

    def collect(self) -> Iterator[Metric]:
        return iter(self._families.values())


def liveness_metrics(ready: bool, silence: float) -> bytes:
    """The figures that need no help from the loop, and so stay true when it is stuck."""
    families = _Families()
    families.add("ready", ready, {})
    families.add("loop_silence_seconds", silence, {})
    return generate_latest(families)


def service_metrics(service: Service) -> bytes:
    families = _Families()
    for partition in service.stations:
        _add_partition(families, service, partition)
    spares = service.spares()
    lines = [(partition, name, line) for partition, name, line in service.lines() if (partition, name) not in spares]
    active = [
        (
            "acknowledged" in alarm or service.clock.pace(partition, name).resting,
            {"partition": partition, "line": name, "kind": kind, "sensor": feature or ""},
        )
        for partition, name, line in lines
        for (kind, feature), alarm in line.watch.log.active.items()
    ]
    for quiet, labels in sorted(active, key=lambda pair: pair[0])[:MOST_ALARMS]:
        families.add("line_alarm", not quiet, labels)
    lines.sort(key=lambda each: not each[2].answer_count or service.clock.pace(*each[:2]).resting)
    _add_lines(families, service, lines[:MOST_LINES])
    return generate_latest(families)


def _add_partition(families: _Families, service: Service, partition: int) -> None:
    station = service.stations[partition]
    labels: dict[str, object] = {"partition": partition}
    for name, count in station.counters.counts().items():
        families.add(f"{name}_total", count, labels)
    for name in ("seen_total", "taken_total", "pending"):
        families.add(f"labels_{name}", station.labels_topic.get(name.removesuffix("_total")), labels)
    families.add("waiting_readings", len(station.waiting), labels)
    families.add("lag_messages", (service.lag or {}).get(partition), labels)
    families.add("lines", len(station.lines), labels)
    families.add("lines_silent", sum(service.clock.pace(partition, name).silent for name in station.lines), labels)
    families.add("lines_frozen", sum(line.frozen for line in station.lines.values()), labels)
    for kind in TITLES:
        families.add("service_alarm_active", kind in station.alarms, labels | {"kind": kind})
    logs = [line.watch.log for line in station.lines.values()]
    active = [kind for log in logs for kind, _ in log.active]
    for kind in KINDS:
        families.add("alarms_total", sum(log.raised[kind] for log in logs), labels | {"kind": kind})
        families.add("alarms_active", active.count(kind), labels | {"kind": kind})


def _add_lines(families: _Families, service: Service, lines: list[tuple[int, str, Line]]) -> None:
    room = decision_room = MOST_CLASSES
    for partition, name, line in lines:
        labels: dict[str, object] = {"partition": partition, "line": name}
        counts, pace = line.counts(), service.clock.pace(partition, name)
        board, actions = line.stages.board, line.stages.actions
        recent = shares_of(board.recent(), line.stages.classes)
        belt, estimated = belt_scores(board.strata, actions), recent_estimates(board, actions)
        figures = {
            "readings_total": counts["rows"],
            "scored_total": counts["scored"],
            "correct_total": board.totals.right,
            "foreign_total": counts["foreign"],
            "invalid_values_total": counts["invalid_values"],
            "corrections_total": counts["corrections"],
            "doubted_labels_total": counts["doubted_labels"],
            "evicted_total": counts["evicted"],
            "silence_seconds": pace.quiet_seconds if line.answer_count else None,
            "resting": pace.resting,
            "frozen": line.frozen,
            "revision": line.revision,
            "accuracy_ratio": belt["estimated"]["accuracy"],
            "recent_accuracy_ratio": estimated["accuracy"],
            "expected_accuracy_ratio": belt["expected_accuracy"],
        }
        for figure, value in figures.items():
            families.add(f"line_{figure}", value, labels)
        for baseline, value in recent["baselines"].items():
            families.add("line_recent_baseline_ratio", value, labels | {"baseline": baseline})
        for decision, count in islice(belt["decisions"].items(), decision_room):
            families.add("line_decisions_total", count, labels | {"decision": decision})
            decision_room -= 1
        for label, shares in islice(recent["per_class"].items(), room):
            # A cost table may give a class no bin. Its precision and recall then stand in.
            own = estimated["actions"].get(label, {"purity": shares["precision"], "yield": shares["recall"]})
            families.add("class_recent_purity_ratio", own["purity"], labels | {"class": label})
            families.add("class_recent_yield_ratio", own["yield"], labels | {"class": label})
            room -= 1
