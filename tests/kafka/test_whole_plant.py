"""A simulated plant's day on a real broker, with its gateway's own messages, while workers are killed."""

import json
import random
from collections import Counter

from streambayes import AdaptiveBayes, save
from streambayes.service.settings import ServiceSettings
from streambayes.service.sources import read_settings
from tests.kafka.plant import CLIENTS, logged
from tests.kafka.verifier import JournalTap, stored_station, verify
from tests.waiting import until

CONFIG = """
id_field = "item_id"
line_field = ["recipe", "belt"]
x_field = "sensors"
y_field = "lab.result"
carry = "ts"
label_budget = 0.2
fallback = "reject"
load = "rice.model"

[lines.beans]
load = "beans.model"
classes = ["whole", "split"]
"""
BELTS = ("B1", "B2", "B3")
CLASSES = {"rice": ("long", "round"), "beans": ("whole", "split")}


def measured(draw, product):
    kind = draw.randrange(2)
    sensors = {"nir": [draw.gauss(4 * kind, 1), draw.gauss(0, 1)], "color": {"r": draw.gauss(len(product) - kind, 1)}}
    return sensors, CLASSES[product][kind]


def commissioned(draw, product):
    model = AdaptiveBayes()
    for sensors, y in (measured(draw, product) for _ in range(60)):
        model.learn_one({"nir.0": sensors["nir"][0], "nir.1": sensors["nir"][1], "color.r": sensors["color"]["r"]}, y)
    return model


class Day:
    def __init__(self, plant, config):
        self.plant, self.config, self.draw = plant, config, random.Random(7)
        self.truth, self.labels, self.changed_over = {}, [], False
        self.workers = [self.started(0), self.started(1)]

    def started(self, number):
        return self.plant.process("--config", self.config, client=CLIENTS[number], worker_id=f"worker-{number}")

    def kill(self, number):
        """In the middle of what was just sent, and perhaps before its snapshot."""
        self.workers[number].kill()
        self.workers[number].wait()
        self.workers[number] = self.started(number)

    def belts_run(self, count):
        for number, belt in enumerate(BELTS):
            messages = []
            for _ in range(count):
                beans, id = self.changed_over and belt == "B3", f"{belt}-{len(self.truth)}"
                sensors, self.truth[id] = measured(self.draw, "beans" if beans else "rice")
                recipe = {"recipe": "beans"} if beans else {}
                messages.append({"ts": len(self.truth), "item_id": id, "belt": belt, "sensors": sensors} | recipe)
            self.plant.send([json.dumps(each).encode() for each in messages], number, belt.encode())

    def asked(self):
        self.plant.drain(180)
        answers, done = self.plant.values(self.plant.topics.predictions), dict(self.labels)
        return [each["id"] for each in answers if each.get("ask") and each["id"] not in done]

    def lab_reports(self, ids):
        for id in ids:
            message = json.dumps({"item_id": id, "lab": {"result": self.truth[id], "bench": 2}}).encode()
            self.plant.send([message], self.draw.randrange(2), b"bench-2", self.plant.topics.labels)
            self.labels.append((id, self.truth[id]))

    def control(self, *arguments):
        until(lambda: all(logged(each, "Ready") for each in self.workers), 120)
        done = self.plant.command("control", *arguments, "--json", "--wait", 150)
        assert done.returncode == 0, done.stdout + done.stderr
        return [each for each in json.loads(done.stdout)["reports"] if each["outcome"] == "done"]


def test_a_day_with_a_late_lab_a_wrong_sheet_a_rollback_and_a_changeover(plant, tmp_path):
    for product in CLASSES:
        save(commissioned(random.Random(1), product), tmp_path / f"{product}.model")
    (config := tmp_path / "plant.toml").write_text(CONFIG)
    plant.admin.create_topics({plant.topics.labels: {"num_partitions": 2, "replication_factor": 1}})
    plant.create(3)
    plant.given["snapshot_seconds"] = 4
    journal, day = JournalTap(plant), Day(plant, config)

    day.belts_run(1500)
    asked = day.asked()
    day.belts_run(300)
    day.lab_reports(asked)
    day.kill(0)
    [before] = day.control("status", "--line", "B2")

    wrong = [id for id in day.truth if id.startswith("B2") and id not in asked][:400]
    swapped = [(id, "long" if day.truth[id] == "round" else "round") for id in wrong]
    (tmp_path / "sheet.csv").write_text("Item;Result\n" + "".join(f"{id};{y}\n" for id, y in swapped))
    assert plant.command("feed", "--labels", tmp_path / "sheet.csv").returncode == 0
    day.labels += swapped
    day.kill(1)
    [spoiled] = day.control("status", "--line", "B2")
    day.belts_run(100)
    [mended] = day.control("rollback", "--line", "B2", "--to", before["revision"])
    day.kill(0)
    day.kill(1)

    day.changed_over = True
    day.belts_run(400)
    day.lab_reports(day.asked())
    day.kill(0)
    day.control("status", "--line", "beans")
    for worker in day.workers:
        worker.terminate()
    assert [worker.wait(60) for worker in day.workers] == [0, 0]
    service = read_settings(ServiceSettings, {"config": config})
    plant.work(service, service.starting_models(), worker_id="worker-0")

    answers = plant.values(plant.topics.predictions)
    assert Counter(each["id"] for each in answers) == Counter(day.truth.keys())
    assert all(each["carried"]["ts"] == int(each["id"][3:]) + 1 for each in answers)
    assert plant.values(plant.topics.dead_letters) == []
    assert sorted(journal.labels()) == sorted(day.labels)
    assert sum(stored_station(plant, number)[0].counters.labels for number in range(3)) == len(day.labels) > 1000

    def accuracy(line, low, high=10**9):
        own = [each for each in answers if each["line"] == line and low <= each["revision"] < high]
        return sum(each["prediction"] == day.truth[each["id"]] for each in own) / len(own)

    assert accuracy("B2", spoiled["revision"], mended["revision"]) < 0.7
    assert min(accuracy("B2", mended["revision"]), accuracy("beans", 0)) > 0.9
    audit = [each for each in plant.values(plant.topics.metrics) if each.get("command") == "rollback"]
    assert sorted(each["outcome"] for each in audit) == ["done", "skipped", "skipped"]
    verify(plant, service, service.starting_models(), journal=journal)
