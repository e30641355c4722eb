"""`feed` gives the service what replay plays, and replay plays a dump as the service would."""

import csv
import itertools
import json
import subprocess

import pytest

from streambayes.cli import feed
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from tests.cli.running import COMMAND, call
from tests.recordings.tables import HEADER, as_csv, changed, save, table

GAPPY = changed("tilt", lambda _: "inf", changed("colour", lambda _: "?", table(300), only=3), only=8)
EXPORT = changed("species", lambda _: "", sorted(GAPPY, key=lambda row: row[-1]), only=20)
SCORES = ["rows", "scored", "accuracy", "kappa_t", "log_loss", "confusion", "invalid_values", "classes"]


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path, as_csv([HEADER, *EXPORT]))


def output(capfd, *arguments):
    status, out, err = call(capfd, *arguments)
    assert status == 0, err
    return out


def replayed(capfd, *arguments):
    result = json.loads(output(capfd, "replay", *arguments, "--json", "--predictions", "out.csv"))
    with open("out.csv", newline="") as file:
        return result, list(csv.DictReader(file))


@pytest.mark.parametrize(
    "options", [[], ["--delay", 1], ["--delay", 25, "--label-fraction", 0.5], ["--delay", 1000, "--shuffle", 7]]
)
def test_replay_the_service_and_a_replayed_dump_agree(export, capfd, tmp_path, options):
    result, rows = replayed(capfd, export, *options)
    dump = output(capfd, "feed", export, "--stdout", *options)
    station = Station(ServiceSettings())
    handled = station.handle(dump.encode().splitlines())
    answers = list(map(json.loads, handled.answers))
    assert not handled.refusals
    assert [(each["id"], each["prediction"] or "", each["proba"].get("salmon", 0)) for each in answers] == [
        (int(row["row"]), row["prediction"], float(row["p_salmon"] or 0)) for row in rows
    ]
    again, dumped = replayed(capfd, save(tmp_path, dump, "dump"))
    for scores in (station.scores()["default"], again):
        assert [scores[key] for key in SCORES] == [result[key] for key in SCORES]
    assert [(row["id"], row["y"], row["prediction"]) for row in dumped] == [
        (row["row"], row["y"], row["prediction"]) for row in rows
    ]


def test_a_dump_with_two_lines_arrays_and_bad_messages(export, capfd, tmp_path):
    one, two = (
        output(capfd, "feed", export, "--stdout", "--line", name, "--delay", delay).splitlines()
        for name, delay in (("one", 0), ("two", 9))
    )
    lines = [
        "not json",
        *one[:100],
        f"[{','.join(two)}, [1]]",
        '{"id": "gone", "line": "one", "y": "salmon"}',
        *one[100:],
    ]
    dump = save(tmp_path, "\n".join(lines), "dump")
    result, rows = replayed(capfd, dump)
    assert (result["rows"], len(rows), result["dead_letters"]) == (600, 600, 3)
    assert result["accuracy"] == pytest.approx(
        sum(row["y"] == row["prediction"] != "" for row in rows) / result["scored"]
    )
    assert result["lines"]["two"]["log_loss"] == replayed(capfd, export, "--delay", 9)[0]["log_loss"]
    assert (
        replayed(capfd, dump, "--line", "two", "--save", "model")[0]["log_loss"] == result["lines"]["two"]["log_loss"]
    )
    assert "dump, line 1: the message is not valid JSON" in call(capfd, "replay", dump)[2]
    assert "Choose with --line" in call(capfd, "replay", dump, "--save", "model")[2]
    assert "Drop --delay" in call(capfd, "replay", dump, "--delay", 5)[2]
    assert output(capfd, "feed", dump, "--stdout").splitlines() == lines


def test_codes_are_pointed_out_since_a_message_cannot_mark_them(export, capfd):
    assert "'count' are codes" in call(capfd, "feed", export, "--stdout", "--categorical", "count")[2]


@pytest.mark.parametrize("rate", [2, 1000])
def test_the_rate_counts_readings_and_not_labels(export, capfd, monkeypatch, rate):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    monkeypatch.setattr(feed, "time", clock := Clock())
    assert len(output(capfd, "feed", export, "--stdout", "--delay", 5, "--rate", rate).splitlines()) == 599
    assert clock.now == pytest.approx(300 / rate)
    assert "--rate is 0" in call(capfd, "feed", export, "--rate", 0)[2]


def test_the_simulated_line_runs_until_its_reader_leaves():
    command = [*COMMAND, "feed", "simulated", "--stdout", "--line", "belt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        messages = list(map(json.loads, itertools.islice(process.stdout, 6000)))
        process.stdout.close()
        assert process.stderr.read() == b""
    assert {message["line"] for message in messages} == {"belt"}
    assert {"x" in message for message in messages} == {True, False}
