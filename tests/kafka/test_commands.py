"""`feed`, `worker`, `export` and `reset`, as a user runs them."""

import csv
import json
import re
import shlex
import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from streambayes import GaussianBayes, load, save
from streambayes.recordings.simulator import fish_line
from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka.sending import partition_of, send
from tests.kafka.broker import free_port, java
from tests.kafka.plant import logged, served
from tests.kafka.verifier import BAD, Feeder, stored_station, verify
from tests.waiting import until

GAUSSIAN = ServiceSettings(model="gaussian")


def labelled(line, rows, seed):
    chance = np.random.default_rng(seed)
    return [{"line": line, "x": {"a": chance.normal(n % 2), "b": chance.normal()}, "y": n % 2} for n in range(rows)]


def encoded(messages):
    return [json.dumps(message).encode() for message in messages]


def test_dry_bean_through_feed_and_worker_equals_replay_and_pipe(plant, shared, tmp_path):
    """With late labels, bad messages mixed in, a kill halfway and a clean stop at the end."""
    recording, options = shared / "data" / "dry_bean.csv", ("--delay", 20)
    replayed = plant.command("replay", recording, *options, "--json", "--predictions", tmp_path / "replay.csv")
    worker, bad = plant.process(worker_id="stable"), [each for each in BAD if each and not each.startswith(b"[")]
    until(lambda: logged(worker, "Ready"))
    feeding = [*plant.launcher, "feed", str(recording), *map(str, options), "--rate", "3000"]
    with subprocess.Popen(feeding, env=plant.environment()) as feed:
        until(lambda: plant.committed().get(0, 0) > 2000)
        plant.send(bad)
        until(lambda: plant.committed().get(0, 0) > 13_611)
        worker.kill()
        plant.send(bad)
        worker = plant.process(worker_id="stable")
    assert feed.returncode == 0
    plant.drain()
    worker.terminate()
    assert worker.wait(30) == 0
    assert verify(plant)["dead_letters"] == 2 * len(bad)

    answers = [each for each in plant.values(plant.topics.predictions) if "error" not in each]
    with open(tmp_path / "replay.csv") as file:
        rows = {int(row["row"]): row for row in csv.DictReader(file)}
    assert sorted(answer["id"] for answer in answers) == sorted(rows) == list(range(1, 13_612))
    for answer in answers:
        row = rows[answer["id"]]
        assert (answer["prediction"] or "") == row["prediction"]
        assert answer["proba"] == pytest.approx({name: float(row[f"p_{name}"]) for name in answer["proba"]}, abs=1e-12)

    lines = plant.command("feed", recording, *options, "--stdout").stdout
    piped = plant.command("pipe", "--scores", tmp_path / "pipe.json", stdin=lines)
    assert list(map(json.loads, piped.stdout.splitlines())) == answers

    scores = [each for each in plant.values(plant.topics.metrics) if each["type"] == "scores"][-1]
    for other in json.loads(replayed.stdout), json.loads((tmp_path / "pipe.json").read_text())["default"]:
        for name in "rows", "scored", "accuracy", "balanced_accuracy", "kappa", "kappa_t", "log_loss", "confusion":
            assert scores[name] == other[name]
    assert scores["accuracy"] > 0.91


def test_probes_status_alarms_and_the_log(plant):
    plant.create()
    plant.send([*encoded(islice(fish_line(), 30_000)), b"not json"])
    worker = plant.process("--http", "127.0.0.1:0")
    [entry] = until(lambda: logged(worker, "Dashboard"))
    url = entry["message"].split()[-1].rstrip("/")
    plant.drain()
    assert served(f"{url}/healthz") and served(f"{url}/readyz") and served(f"{url}/metrics", "streambayes_lag")
    assert json.loads(served(f"{url}/api/status", "default"))["partitions"] == [0]
    worker.terminate()
    assert worker.wait(30) == 0

    assert verify(plant)["alarms"]
    entries = list(map(json.loads, worker.log.read_text().splitlines()))
    assert all({"time", "level", "message"} <= entry.keys() for entry in entries)
    alarms = [each["message"] for each in plant.values(plant.topics.metrics) if each["type"] == "alarm"]
    assert [entry["message"] for entry in entries if "alarm" in entry] == alarms
    assert "JSON" in logged(worker, "Dead letters")[-1]["latest"]


def test_kafkas_console_clients_follow_the_docs(plant):
    manual = (Path(__file__).parents[2] / "docs" / "operations.md").read_text()
    [(message, producer)] = re.findall(r"echo '([^']+)' \|\s+kafka-console-producer.sh (.+)", manual)
    [consumer] = re.findall(r"kafka-console-consumer.sh (.+)", manual)

    def console(main, written, *more, **options):
        written = written.replace("127.0.0.1:9092", plant.address).replace("streambayes", plant.given["name"])
        command = java(f"org.apache.kafka.tools.{main}", *shlex.split(written), *more)
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True, **options).stdout

    worker = plant.thread()
    until(lambda: worker.ready)
    console("ConsoleProducer", producer, "--compression-codec", "zstd", input=message + "\n")
    printed = console("consumer.ConsoleConsumer", consumer, "--max-messages", 2)
    first, second = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    assert (first["prediction"], second["prediction"]) == (None, "salmon")


def test_each_line_goes_to_the_partition_that_java_would_pick(each_plant):
    assert [partition_of(key, 1 << 31) for key in (b"21", b"foobar")] == [1173551340, 1357151166]
    batch = [(f"belt-{n % 5}", b"%d" % n) for n in range(20)]
    assert send(each_plant.settings(partitions=3), "readings", [batch, []])[0] == 20
    for number, records in each_plant.read(each_plant.topics.readings).items():
        assert {partition_of(record.key(), 3) for record in records} == {number}
        for key in {record.key() for record in records}:
            assert [each.value() for each in records if each.key() == key] == [v for k, v in batch if k.encode() == key]


def test_export_merges_partitions_and_counts_the_loaded_model_once(plant, run, tmp_path):
    start, whole = GaussianBayes(), GaussianBayes()
    shares = [labelled("belt", 50, seed) for seed in range(4)]
    for message in shares[3]:
        start.learn_one(message["x"], message["y"])
    for message in (message for share in shares for message in share):
        whole.learn_one(message["x"], message["y"])
    save(start, tmp_path / "start")
    plant.create(4)
    for number in range(3):
        plant.send(encoded(shares[number]), number)
    plant.process("--load", tmp_path / "start", snapshot_seconds=1000)
    plant.drain()

    status, out, _ = run("export", tmp_path / "model", "--line", "belt", "--json")
    assert (status, json.loads(out)["offsets"]) == (0, {"0": 50, "1": 50, "2": 50})
    merged = load(tmp_path / "model")
    assert merged.counts == whole.counts
    for label in 0, 1:
        np.testing.assert_allclose(merged.covariances[label], whole.covariances[label], atol=1e-12)
    assert "offset 50 of partition 2" in run("export", tmp_path / "model", "--line", "belt")[1]
    status, _, error = run("export", tmp_path / "other")
    assert status == 1
    assert "'belt'" in error
    assert not (tmp_path / "other").exists()


def test_reset_and_replace_a_line_without_harming_the_rest(plant, run, tmp_path):
    feed = Feeder(plant, 2)
    feed(200)
    worker = plant.thread(GAUSSIAN)
    plant.drain()
    status, _, error = run("reset", "--all", "--session-seconds", 1)
    assert status == 1
    assert "Stop them all first" in error
    worker.stop()
    before = [stored_station(plant, number)[0].scores() for number in (0, 1)]

    status, out, _ = run("reset", "--line", "spread")
    assert (status, out.count("Forgot the line")) == (0, 2)
    audit = [each for each in plant.values(plant.topics.metrics) if each["type"] == "command"]
    assert sorted((each["command"], each["partition"]) for each in audit) == [("forget", 0), ("forget", 1)]
    assert "'belt-0', 'belt-1'" in run("reset", "--line", "spread")[2]
    model = GaussianBayes()
    model.learn_one({"f0": 1.0}, "only")
    save(model, tmp_path / "model")
    assert run("reset", "--line", "belt-1", "--load", tmp_path / "model", "--client", "confluent")[0] == 0
    kept = stored_station(plant, 0)[0].scores()
    assert (list(kept), kept["belt-1"]["rows"]) == (["belt-0", "belt-1"], 0)
    assert kept["belt-0"]["confusion"] == before[0]["belt-0"]["confusion"]

    answered = len(plant.read(plant.topics.predictions)[1])
    plant.send(encoded([{"line": "belt-1", "x": {"f0": 2}}]), 1)
    plant.work(GAUSSIAN)
    [new] = plant.read(plant.topics.predictions)[1][answered:]
    assert json.loads(new.value())["prediction"] == "only"


def test_readings_go_on_waiting_for_the_lab_when_their_lines_model_is_replaced(each_plant, run, tmp_path):
    """The new model has its features and classes in another order."""
    plant, messages, model = each_plant, labelled("belt", 60, 0), GaussianBayes()
    for message in labelled("belt", 21, 1)[1:]:
        model.learn_one(dict(reversed(message["x"].items())), message["y"])
    save(model, tmp_path / "model")
    plant.create()
    late = dict(enumerate(messages[10:]))
    plant.send(encoded(messages[:10] + [{"id": n, "line": "belt", "x": each["x"]} for n, each in late.items()]))
    plant.work(GAUSSIAN)
    assert run("reset", "--line", "belt", "--load", tmp_path / "model")[0] == 0
    plant.send(encoded({"id": n, "line": "belt", "y": each["y"]} for n, each in late.items()))
    plant.work(GAUSSIAN)
    assert plant.values(plant.topics.dead_letters) == []
    for each in late.values():
        model.learn_one(each["x"], each["y"])
    learned = stored_station(plant, 0)[0].lines["belt"].model
    assert learned.counts == model.counts
    for label in 0, 1:
        assert learned.means[label] == pytest.approx(model.means[label])


def test_reset_all_goes_on_or_starts_from_the_beginning(plant, run):
    feed = Feeder(plant)
    feed(200)
    plant.work(GAUSSIAN)
    first = [record.value() for record in plant.records(plant.topics.predictions)]
    assert run("reset", "--all")[:2] == (0, "Partition 0 is empty, and goes on from offset 200.\n")
    plant.work(ServiceSettings(model="categorical"))
    assert stored_station(plant, 0)[0].lines == {}
    assert run("reset", "--keep-snapshot")[1] == "No partition needed that.\n"
    assert "no partition 3" in run("reset", "--partition", 3)[2]
    assert "Up to 200 messages will be answered again" in run("reset", "--all", "--from-beginning")[1]
    plant.work(GAUSSIAN)
    assert [record.value() for record in plant.records(plant.topics.predictions)] == first * 2


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["reset"], "say what to reset"),
        (["reset", "--all", "--line", "a"], "say what to reset"),
        (["reset", "--all", "--load", "model"], "--load needs --line"),
        (["reset", "--line", "a", "--from-beginning"], "--from-beginning needs"),
        (["reset", "--all"], "no worker has run there"),
        (["export", "model"], "no worker has run there"),
    ],
)
def test_mistakes_get_one_message_and_change_nothing(plant, run, arguments, advice):
    status, _, error = run(*arguments)
    assert status == 1
    assert advice in error
    assert not set(plant.topics) & set(plant.admin.list_topics())


@pytest.mark.parametrize("command", [["worker"], ["feed", "simulated", "--client", "confluent"]])
def test_an_unreachable_broker_gets_one_message(plant, command):
    address = f"127.0.0.1:{free_port()}"
    done = plant.command(*command, bootstrap_servers=[address], timeout_seconds=1)
    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert message.startswith(f"Error: cannot reach Kafka at {address}")
