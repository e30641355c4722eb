"""Replay and feed read a gateway's messages as the service does."""

import csv
import json

import pytest

from streambayes.cli import feed
from streambayes.formats.mapping import ShapeSettings
from streambayes.formats.shapes import MessageShape
from tests.cli.running import call

FLAGS = "--id-field item_id --line-field belt --x-field sensors --y-field lab.result --carry ts"
MESSAGES = [
    message
    for n in range(30)
    for message in (
        {"ts": n, "item_id": f"i{n}", "belt": "B2", "sensors": {"nir": [n % 2 + n / 99, n % 7 / 3], "mass": n % 5 / 4}},
        {"item_id": f"i{n}", "belt": "B2", "lab": {"result": "ab"[n % 2]}},
    )
]
FORMS = {
    "lines": "\n".join(map(json.dumps, MESSAGES)),
    "after a heartbeat": "\r\n".join(map(json.dumps, [{"status": "alive"}, *MESSAGES])),
    "an array": json.dumps(MESSAGES),
    "an indented array": json.dumps(MESSAGES, indent=2),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("form", FORMS)
def test_replay_suggests_the_paths_and_then_plays_the_file(capfd, folder, form):
    (folder / "in.json").write_text(FORMS[form])
    status, _, error = call(capfd, "replay", "in.json")
    assert status != 0
    assert FLAGS in error
    more = "--model gaussian --json --predictions out.csv"
    status, out, error = call(capfd, "replay", "in.json", *FLAGS.split(), *more.split())
    assert status == 0, error
    assert (json.loads(out)["features"], json.loads(out)["scored"]) == (["nir.0", "nir.1", "mass"], 29)
    rows = list(csv.DictReader((folder / "out.csv").read_text().splitlines()))
    assert [(row["id"], row["y"], row["carried.ts"]) for row in rows] == [
        (f"i{n}", "ab"[n % 2], str(n)) for n in range(30)
    ]


def test_a_path_for_a_table_is_refused(capfd, folder):
    (folder / "in.csv").write_text("a,kind\n1,b\n2,c\n")
    assert "--x-field is for JSON messages" in call(capfd, "replay", "in.csv", "--x-field", "a")[2]


def test_feed_keys_by_the_mapped_line_and_sends_a_table_in_the_shape(capfd, folder):
    shape = MessageShape(ShapeSettings(line_field=["belt"], x_field=["sensors"]))
    assert feed._as_it_is(json.dumps(MESSAGES[0]).encode(), shape).line == "B2"
    (folder / "in.csv").write_text("a,kind\n1.5,b\n2.5,c\n")
    _, out, _ = call(capfd, "feed", "in.csv", "--stdout", "--keep-order", "--line", "B", *FLAGS.split())
    assert json.loads(out.splitlines()[0]) == {"item_id": 1, "belt": "B", "sensors": {"a": 1.5}, "lab.result": "b"}


def test_flat_rows_with_their_labels_apart_are_not_taken_for_a_table(capfd, folder):
    rows = [
        row for n in range(9) for row in ({"serial": n, "a": n / 3, "b": n % 2}, {"serial": n, "grade": "ab"[n % 2]})
    ]
    (folder / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert "try: --id-field serial --x-field . --y-field grade" in call(capfd, "replay", "in.jsonl")[2]
