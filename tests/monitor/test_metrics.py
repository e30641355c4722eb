import json
import re
import subprocess
import tracemalloc
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from streambayes.monitor.metrics import MOST_CLASSES, MOST_LINES, service_metrics
from streambayes.monitor.status import Service
from tests.monitor.serving import NAMES, SCRIPT, awkward, fish, get, serving, station

DEPLOY = Path(__file__).parents[2] / "deploy"
LINE = 'a "b" \\ {c}'


@pytest.fixture(scope="module")
def served():
    made = station([*fish(900), *awkward(LINE), b"{"])
    made.labels_topic = {"seen": 7, "taken": 4, "pending": 2}
    return made


@pytest.fixture(scope="module")
def scraped(served):
    with serving({2: served}, lag={2: 9}, partitioned=True) as monitor:
        return get(monitor.url + "metrics")[1]


def series(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def check(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr


def queries():
    panels = json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]
    return [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]


def test_the_metrics_equal_the_scores_and_names_stay_text(served, scraped):
    found = {(sample.name, *sorted(sample.labels.items())): sample.value for sample in series(scraped)}

    def value(name, **labels):
        return found["streambayes_" + name, *sorted({"partition": "2", **labels}.items())]

    scores = served.scores()[LINE]
    assert all(name.startswith("streambayes_") for name, *_ in found)
    assert (value("lag_messages"), value("dead_letters_total"), value("messages_total")) == (9, 1, 1901)
    assert (value("labels_seen_total"), value("labels_taken_total"), value("labels_pending")) == (7, 4, 2)
    assert value("line_accuracy_ratio", line=LINE) == scores["accuracy"]
    assert value("line_scored_total", line=LINE) == scores["scored"]
    for name in NAMES:
        assert (
            value("class_recent_yield_ratio", line=LINE, **{"class": name})
            == scores["recent"]["per_class"][name]["recall"]
        )
    assert value("line_alarm", line=LINE, kind="sensor_stuck", sensor=SCRIPT) == 1
    assert value("alarms_total", kind="sensor_stuck") == value("alarms_active", kind="sensor_stuck") == 1


def test_the_series_are_bounded():
    def count(lines):
        messages = [{"line": f"belt {n}", "x": {"a": y}, "y": y} for n in range(lines) for y in [*range(10)] * 2]
        return len(series(service_metrics(Service({0: station(messages)})).decode()))

    assert count(MOST_LINES) == count(2 * MOST_LINES) <= 70 + 17 * MOST_LINES + 3 * MOST_CLASSES


def test_a_scrape_builds_no_table_of_class_by_class():
    served = Service({0: station([{"x": {"a": y}, "y": y} for y in range(256)])})
    tracemalloc.start()
    served.stations[0].scores()
    with_tables = tracemalloc.get_traced_memory()[1]
    tracemalloc.reset_peak()
    service_metrics(served)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < with_tables / 2


def test_the_rules_the_dashboard_and_the_manual_name_real_metrics(scraped):
    real = {sample.name for sample in series(scraped)}
    used = (DEPLOY / "prometheus-rules.yml").read_text() + " ".join(queries())
    assert set(re.findall(r"streambayes_\w+", used)) <= real
    manual = (DEPLOY.parent / "docs" / "monitoring.md").read_text()
    assert [name for name in real if f"`{name.removeprefix('streambayes_')}`" not in manual] == []


def test_promtool_accepts_the_metrics(promtool, scraped):
    check(promtool, "check", "metrics", text=scraped)


def test_promtool_accepts_the_rules_and_they_fire_when_they_should(promtool):
    check(promtool, "check", "rules", DEPLOY / "prometheus-rules.yml")
    check(promtool, "test", "rules", Path(__file__).with_name("rule_cases.yml"))


def test_promtool_accepts_the_dashboards_queries(promtool, tmp_path):
    rules = [{"record": f"query_{n}", "expr": query} for n, query in enumerate(queries())]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "queries", "rules": rules}]}))
    check(promtool, "check", "rules", tmp_path / "rules.yml")
