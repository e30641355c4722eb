"""A least purity and a label budget, through replay, feed and the service."""

import json

import pytest

from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from tests.cli.running import call

FLAGS = ["river:ImageSegments", "--label-budget", "0.1", "--min-purity", "0.9", "--fallback", "reject"]


def output(capfd, *arguments):
    status, out, err = call(capfd, *arguments)
    assert status == 0, err
    return out


@pytest.mark.parametrize("delay", ["0", "40"])
def test_feed_gives_the_service_the_labels_that_replay_gets(capfd, delay):
    replayed = json.loads(output(capfd, "replay", *FLAGS, "--delay", delay, "--json"))
    station = Station(ServiceSettings(label_budget=0.1, min_purity=0.9, fallback="reject"))
    messages = output(capfd, "feed", *FLAGS, "--delay", delay, "--stdout").encode().splitlines()
    answers = [json.loads(answer) for answer in station.handle(messages).answers]
    labelled = [message["id"] for message in map(json.loads, messages) if message.get("y") is not None]
    assert labelled == [answer["id"] for answer in answers if answer.get("ask")]
    assert 220 < len(labelled) <= 231
    served = station.scores()["default"]
    for key in ("labels", "log_loss", "decisions", "estimated"):
        assert served[key] == replayed[key]
    assert replayed["accuracy"] < replayed["all_rows"]["accuracy"] - 0.05


def test_the_summary_shows_the_trade_off_and_what_the_budget_bought(capfd):
    rows = [" ".join(row.split()) for row in output(capfd, "replay", *FLAGS, "--train", "200").splitlines()]
    assert any(row.startswith("The line got") for row in rows) and "bin true purity true yield" in rows
    rows = [" ".join(row.split()) for row in output(capfd, "replay", FLAGS[0]).splitlines()]
    assert "bin 90 % 95 % 98 % 99 % 99.5 %" in rows
    yields = json.loads(output(capfd, "replay", FLAGS[0], "--json"))["trade_off"]["window"]
    assert yields["0.9"] > yields["0.95"] > yields["0.995"]


def test_a_table_of_targets_is_read_and_a_misspelled_bin_is_named(capfd):
    status, _, err = call(capfd, "replay", FLAGS[0], "--min-purity", '{"skyy": 0.9}', "--fallback", "reject")
    assert status == 0 and "skyy" in err
    status, _, err = call(capfd, "replay", FLAGS[0], "--min-purity", "98", "--fallback", "reject")
    assert status != 0 and "less than 1" in err
