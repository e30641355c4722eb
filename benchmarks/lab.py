"""The labels topic, a lab's sheet and the commands, on a real broker with simulated readings."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from confluent_kafka import Producer

from benchmarks.harness import compare, timed
from benchmarks.worker import PEER_READINGS, messages, peer_seconds, readings, service, started
from streambayes import AdaptiveBayes, save
from tests.kafka.broker import Broker
from tests.kafka.plant import CLIENTS, Plant

PLAIN_SHEET = """
import csv, json, sys
for row in csv.DictReader(open(sys.argv[1])):
    print(json.dumps({"id": row["id"], "y": row["result"]}))
"""


def labelled_seconds(plant: Plant, items: list[dict], every: int) -> float:
    """The time for a backlog of readings and their labels, which are sent in one transaction and name no line."""
    topics, before = plant.topics, plant.labels_taken() or 0
    first, partitions = sum(plant.ends(topics.readings).values()), len(plant.partitions(topics.readings))
    sent = messages([{"id": first + n, "x": each["x"]} for n, each in enumerate(items)], 1)
    labels = messages([{"id": first + n, "y": each["y"]} for n, each in enumerate(items) if n % every == 0], 1)
    producer = Producer(plant.quiet | {"transactional.id": topics.labels, "queue.buffering.max.messages": 0})
    producer.init_transactions(30)
    producer.begin_transaction()
    for n, message in enumerate(sent):
        producer.produce(topics.readings, message, partition=n % partitions)
        if n % every == 0:
            producer.produce(topics.labels, labels[n // every])
    producer.flush()
    ends = plant.ends(topics.readings)
    producer.commit_transaction(30)
    began = time.perf_counter()
    while (plant.labels_taken() or 0) < before + len(labels) or any(plant.committed()[n] < ends[n] for n in ends):
        time.sleep(0.02)
    return (time.perf_counter() - began) / len(items)


def labels_topic(address: str, items: list[dict]) -> None:
    with service(address) as peer:
        peer.send(messages(items[:PEER_READINGS], 1))
        for client, partitions in (*((each, 1) for each in CLIENTS), ("confluent", 3)):
            with service(address, partitions, client=client) as plant:
                started(plant, partitions=partitions)
                labelled_seconds(plant, items[:10_000], 1)  # Warms the broker's own compiler.
                for rows, every in (5000, 1), (len(items), 1), (len(items), 50):
                    compare(
                        f"labels topic, {client}",
                        f"{rows:,} readings, {1 / every:.0%} labelled, {partitions} partition(s)",
                        partial(labelled_seconds, plant, items[:rows], every),
                        partial(peer_seconds, peer),
                        peer_name="confluent + GaussianNB",
                    )


def commands(address: str, items: list[dict], folder: Path) -> None:
    model = AdaptiveBayes()
    for each in items[:2000]:
        model.learn_one(each["x"], each["y"])
    save(model, folder / "belt.model")
    with service(address, 3) as plant:
        started(plant, partitions=3)
        for arguments in ("control", "load", folder / "belt.model"), ("control", "freeze"), ("export", folder / "out"):
            seconds = [timed(lambda: plant.command(*arguments).check_returncode(), 1) for _ in range(3)]  # noqa: B023
            print(f"{arguments[0]} {arguments[1] if arguments[0] == 'control' else '':<8}{np.median(seconds):.1f} s")


def sheets(folder: Path) -> None:
    def seconds(rows: int, *arguments: object) -> float:
        command = [sys.executable, *map(str, arguments)]
        return timed(
            partial(subprocess.run, command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True), rows
        )

    for rows in 100, 500_000:
        (sheet := folder / "sheet.csv").write_text("id,result\n" + "".join(f"B2-{n},c{n % 7}\n" for n in range(rows)))
        compare(
            "feed --labels --stdout",
            f"{rows:,} rows, whole process",
            partial(seconds, rows, "-m", "streambayes", "feed", "--labels", sheet, "--stdout"),
            partial(seconds, rows, "-c", PLAIN_SHEET, sheet),
            peer_name="csv + json, no checks",
        )


def main() -> None:
    items = readings(60_000)
    with tempfile.TemporaryDirectory() as folder, Broker() as broker:
        sheets(Path(folder))
        labels_topic(broker.address, items)
        commands(broker.address, items, Path(folder))


if __name__ == "__main__":
    main()
