"""The labels topic and the control topic, on a real broker."""

import json

import pytest

from streambayes import GaussianBayes, load, save
from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka import orders
from tests.kafka.verifier import Feeder, JournalTap, flowing, stored_station, verify
from tests.service.streams import encoded, labelled
from tests.waiting import until

GAUSSIAN = ServiceSettings(model="gaussian")


def readings(ids, line="belt"):
    return encoded({"id": id, "line": line, "x": each["x"]} for id, each in zip(ids, labelled(len(ids)), strict=True))


def lab(plant, *labels, partition=0):
    plant.send(encoded(labels), partition, b"lab", plant.topics.labels)


def reports(plant, kind):
    return [each for each in plant.values(plant.topics.metrics) if each["type"] == kind]


def model_file(path, only):
    model = GaussianBayes()
    model.learn_one({"tail": 1.0, "light": 1.0}, only)
    save(model, path)
    return path


def test_labels_find_their_readings_on_any_partition_and_mistakes_are_named(each_plant):
    plant = each_plant
    plant.admin.create_topics({plant.topics.labels: {"num_partitions": 2, "replication_factor": 1}})
    plant.create(2)
    journal = JournalTap(plant)
    plant.send(readings(["a1", "a2", "same"], "a"), 0)
    plant.send(readings(["b1", "same"], "b"), 1)
    lab(plant, {"id": "a1", "y": "cod"}, {"id": "same", "y": "cod"}, {"id": "early", "y": "bass"}, b"junk")
    lab(
        plant,
        [{"id": "b1", "y": "cod"}, {"id": "typo", "y": "cod"}, 7],
        {"id": "same", "line": "b", "y": "cod"},
        partition=1,
    )
    worker = plant.thread(GAUSSIAN, early_label_seconds=4)
    until(lambda: plant.labels_taken() == 3)
    plant.send(readings(["early"], "b"), 1)
    lab(plant, {"id": "a1", "y": "bass"})
    [alarm] = until(lambda: [each for each in reports(plant, "alarm") if each["kind"] == "labels_unmatched"])
    until(lambda: len(plant.values(plant.topics.dead_letters)) == 4)
    worker.stop()

    assert "found no reading" in alarm["message"]
    assert sorted(journal.labels()) == [
        ("a1", "bass"),
        ("a1", "cod"),
        ("b1", "cod"),
        ("early", "bass"),
        ("same", "cod"),
    ]
    letters = {each["bytes"]: each for each in plant.values(plant.topics.dead_letters)}
    assert "2 readings have the id 'same'" in letters['{"id": "same", "y": "cod"}']["cause"]
    typo = letters['{"id": "typo", "y": "cod"}']
    assert typo["origin"] == {"topic": plant.topics.labels, "partition": 1, "offset": 0, "element": 1}
    assert "no reading with the id 'typo'" in typo["cause"]
    assert stored_station(plant, 0)[0].scores()["a"]["corrections"] == 1
    verify(plant, GAUSSIAN, journal=journal)


def test_two_workers_take_each_label_once_and_refuse_those_with_no_reading_or_with_two(plant):
    feed, journal = Feeder(plant, 2, apart=1), JournalTap(plant)
    with flowing(feed):
        workers = [plant.thread(client=client, early_label_seconds=1) for client in ("kafka-python", "confluent")]
        until(lambda: all(len(worker.stations) == 1 for worker in workers) and plant.labels_taken())
    until(lambda: plant.labels_taken() == len(feed.labels))
    assert not [each for each in reports(plant, "alarm") if each["line"] is None]
    lab(plant, {"id": "nobody's", "y": "c0"})
    [alarm] = until(lambda: [each for each in reports(plant, "alarm") if each["line"] is None])
    assert alarm["message"].startswith(f"At least 1 of the {len(feed.labels) + 1:,} labels")
    until(lambda: sum("nobody's" in each["cause"] for each in plant.values(plant.topics.dead_letters)) == 1)

    for number in range(2):
        plant.send(readings([f"cup-{each}" for each in range(100)], f"belt-{number}"), number)
    plant.drain()
    lab(plant, {"id": "cup-50", "y": "c0"})
    until(lambda: any("ids repeat" in each["cause"] for each in plant.values(plant.topics.dead_letters)))
    plant.drain()
    for worker in workers:
        worker.stop()
    assert sorted(journal.labels()) == sorted(feed.labels)
    verify(plant, journal=journal)


def test_a_load_reaches_every_partition_and_commands_report_what_they_did(each_plant, run, tmp_path, monkeypatch):
    plant = each_plant
    monkeypatch.setattr(orders, "PART_BYTES", 1000)
    plant.create(3)
    journal = JournalTap(plant)
    plant.send(readings(range(5)), 0)
    worker = plant.thread(GAUSSIAN)
    until(lambda: worker.ready)
    status, out, _ = run("control", "load", model_file(tmp_path / "new.model", "plaice"), "--line", "belt")
    assert (status, out.count("new.model")) == (0, 2)
    for number in range(3):
        plant.send(readings([f"later-{number}"]), number)
    assert "Give --from one of 'belt'" in run("control", "copy", "--from", "blet", "--line", "next")[2]
    assert run("control", "copy", "--from", "belt", "--line", "next")[0] == 0
    assert run("control", "FREEZE", "--line", "belt")[1].startswith("Partitions 0, 1, 2: The line is frozen")
    assert "frozen" in run("control", "status", "--line", "belt", "--partition", 1)[1]
    assert run("control", "resume", "--line", "belt")[0] == 0
    assert run("control", "recalibrated", "--line", "belt", "--sensor", "tail")[0] == 0
    assert run("control", "recalibrated", "--line", "belt", "--sensor", "nose")[0] == 1
    assert run("control", "acknowledge", "--line", "belt", "--kind", "sensor_stuck")[0] == 1
    assert run("control", "rollback", "--line", "blet")[:2] == (1, "Partitions 0, 1, 2: There is no line 'blet'.\n")
    assert run("export", tmp_path / "all", "--all")[0] == 0
    assert [load(path).classes for path in sorted((tmp_path / "all").iterdir())] == [["plaice"]] * 2
    forgotten = json.loads(run("control", "forget", "--line", "next", "--json")[1])
    plant.send([b'{"command": "explode", "line": "belt"}'], topic=plant.topics.control)
    until(lambda: plant.values(plant.topics.dead_letters))
    worker.stop()

    later = [each for each in plant.values(plant.topics.predictions) if str(each["id"]).startswith("later")]
    assert [each["prediction"] for each in later] == ["plaice"] * 3
    audit = [each for each in reports(plant, "command") if each["id"] == forgotten["id"]]
    assert sorted((each["partition"], each["outcome"]) for each in audit) == [(0, "done"), (1, "done"), (2, "done")]
    assert [each["command"] for each in stored_station(plant, 2)[0].commands][:3] == ["load", "copy", "freeze"]
    verify(plant, GAUSSIAN, journal=journal)


def test_a_command_waits_for_a_worker_keeps_its_place_and_is_not_repeated_by_a_reset(plant, run, tmp_path):
    plant.create()
    plant.send(readings(range(300)))
    status, out, _ = run("control", "load", model_file(tmp_path / "model", "plaice"), "--line", "belt")
    assert (status, out) == (0, "No worker runs. The command waits for one.\n")
    plant.send(readings(range(300, 600)))
    plant.work(GAUSSIAN)
    assert [each["prediction"] for each in plant.values(plant.topics.predictions)] == [None] * 300 + ["plaice"] * 300
    assert run("reset", "--all")[0] == 0
    plant.send(readings([600]))
    plant.work(GAUSSIAN)
    assert plant.values(plant.topics.predictions)[-1]["prediction"] is None
    assert [(each["command"], each["offset"]) for each in reports(plant, "command")] == [("load", 300), ("reset", 600)]


def test_seeds_reach_every_partition_and_an_export_counts_them_once(plant, run, tmp_path):
    rows = "".join(f"{each['x']['tail']},{each['x']['light']},{each['y']}\n" for each in labelled(60))
    (tmp_path / "seeds.csv").write_text("tail,light,class\n" + rows)
    assert run("feed", tmp_path / "seeds.csv", "--seed", "--line", "belt")[0] == 0
    plant.create(3)
    for number in range(3):
        plant.send(encoded(labelled(10, number + 1, line="belt")), number)
    plant.work(GAUSSIAN)
    answers = plant.values(plant.topics.predictions)
    assert len(answers) == 30
    assert all(len(each["proba"]) == 3 for each in answers)
    assert run("export", tmp_path / "model", "--line", "belt")[0] == 0
    assert sum(load(tmp_path / "model").counts.values()) == 90


def test_a_challenger_starts_at_the_end_of_both_topics_and_a_forgotten_flag_is_noticed(plant, run, tmp_path):
    plant.given["labels_topic"] = f"{plant.given['name']}.lab"
    plant.create()
    plant.send(readings(["old"]))
    lab(plant, {"id": "old", "y": "cod"})
    plant.given["start"] = "latest"
    worker = plant.thread(GAUSSIAN)
    until(lambda: worker.ready)
    plant.send(readings(["new"]))
    (tmp_path / "sheet.csv").write_text("item;result\nnew;bass\n")
    assert f"to {plant.topics.labels}" in run("feed", "--labels", tmp_path / "sheet.csv")[2]
    until(lambda: plant.labels_taken() == 1)
    worker.stop()
    assert [each["id"] for each in plant.values(plant.topics.predictions)] == ["new"]
    assert stored_station(plant, 0)[1].cursors.tally.read == 1
    assert "Give --labels-topic" in str(plant.refusal(labels_topic=None))


def test_a_labels_topic_that_grows_or_is_made_anew_is_followed(plant):
    plant.create()
    plant.send(readings(range(3)))
    worker = plant.thread(GAUSSIAN)
    lab(plant, {"id": 0, "y": "cod"})
    until(lambda: plant.labels_taken() == 1)
    plant.admin.create_partitions({plant.topics.labels: 2})
    plant.reconnect()
    until(lambda: len(plant.partitions(plant.topics.labels)) == 2)
    lab(plant, {"id": 1, "y": "cod"}, partition=1)
    until(lambda: plant.labels_taken() == 2)
    plant.remake(plant.topics.labels)
    lab(plant, {"id": 2, "y": "cod"})
    until(lambda: plant.labels_taken() == 3)
    worker.stop()
    assert plant.values(plant.topics.dead_letters) == []


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["load"], "load needs MODEL"),
        (["copy"], "copy needs --from"),
        (["freeze", "--to", 3], "--to is for rollback"),
        (["load", __file__], "not a streambayes model"),
        (["freeze"], "no worker has run there"),
    ],
)
def test_a_mistaken_command_gets_one_message(plant, run, arguments, advice):
    status, _, error = run("control", *arguments)
    assert (status, advice in error) == (1, True), error
