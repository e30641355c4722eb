"""The worker on a real broker: throughput beside a plain confluent-kafka loop round river, and latency."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import msgspec
import numpy as np
from confluent_kafka import Consumer, Producer, TopicPartition
from river.naive_bayes import GaussianNB

from benchmarks.harness import compare, simulated
from tests.kafka.broker import Broker, free_port
from tests.kafka.plant import CLIENTS, Plant, logged
from tests.waiting import until

FEATURES, CLASSES = 16, 7
READINGS, PEER_READINGS = 200_000, 10_000
TARGETS = {("kafka-python", 1): 3, ("confluent", 1): 10, ("kafka-python", 100): 12, ("confluent", 100): 12}


def readings(rows: int) -> list[dict]:
    numbers, labels = simulated(rows, FEATURES, CLASSES)
    names = [f"f{n}" for n in range(FEATURES)]
    return [
        {"id": n, "x": dict(zip(names, row, strict=True)), "y": f"c{label}"}
        for n, (row, label) in enumerate(zip(numbers.round(4).tolist(), labels.tolist(), strict=True))
    ]


def messages(items: list[dict], size: int) -> list[bytes]:
    groups = items if size == 1 else (items[n : n + size] for n in range(0, len(items), size))
    return list(map(msgspec.json.encode, groups))


@contextmanager
def service(address: str, partitions: int = 1, **given):
    """With the default settings."""
    name = f"bench-{uuid.uuid4().hex[:8]}"
    with tempfile.TemporaryDirectory() as folder, closing(Plant(address, name, Path(folder), given)) as plant:
        plant.create(partitions)
        yield plant


def started(plant: Plant, *arguments: str, partitions: int = 1) -> subprocess.Popen:
    worker = plant.process(*arguments)
    until(lambda: any(len(entry["offsets"]) == partitions for entry in logged(worker, "Ready")), 120)
    return worker


def backlog_seconds(plant: Plant, sent: list[bytes]) -> float:
    """The time that running workers take for these messages, shared over the partitions, to the last commit.

    They are sent in one transaction, so the workers see none until all are there.
    """
    topic, partitions = plant.topics.readings, plant.partitions(plant.topics.readings)
    producer = Producer(plant.quiet | {"transactional.id": topic, "queue.buffering.max.messages": 0, "linger.ms": 50})
    producer.init_transactions(30)
    producer.begin_transaction()
    for n, message in enumerate(sent):
        producer.produce(topic, message, b"default", n % len(partitions))
    producer.flush()
    ends = plant.ends(topic)
    producer.commit_transaction(30)
    began = time.perf_counter()
    while any(plant.committed().get(n, 0) < end for n, end in ends.items()):
        time.sleep(0.02)
    return time.perf_counter() - began


def peer_seconds(plant: Plant) -> float:
    """A plain loop with no guarantee, on a topic that is already full. The clock starts at its first message."""
    topics, model, done, began = plant.topics, GaussianNB(), 0, None
    producer = Producer(plant.quiet)
    producer.list_topics(topics.predictions, timeout=30)
    with closing(Consumer(plant.quiet | {"group.id": "peer"})) as consumer:
        consumer.assign([TopicPartition(topics.readings, 0, 0)])
        while done < PEER_READINGS:
            for message in consumer.consume(500, 0.1):
                began = began or time.perf_counter()
                reading = json.loads(message.value())
                proba = model.predict_proba_one(reading["x"])
                answer = {"id": reading["id"], "prediction": max(proba, key=proba.get, default=None), "proba": proba}
                producer.produce(topics.predictions, json.dumps(answer).encode(), message.key())
                model.learn_one(reading["x"], reading["y"])
                done += 1
            producer.poll(0)
        producer.flush()
        return (time.perf_counter() - began) / done


def throughput(address: str, items: list[dict]) -> None:
    with service(address) as peer:
        peer.send(messages(items[:PEER_READINGS], 1))
        for client in CLIENTS:
            with service(address, client=client) as plant:
                started(plant)
                backlog_seconds(plant, messages(items[:20_000], 1))  # Warms the broker's own compiler.
                for size in 1, 100:
                    rows = len(items) // (2 if (client, size) == ("kafka-python", 1) else 1)
                    sent = messages(items[:rows], size)
                    compare(
                        f"worker, {client}",
                        f"{FEATURES} x {CLASSES}, {size} a message",
                        lambda: backlog_seconds(plant, sent) / rows,  # noqa: B023
                        partial(peer_seconds, peer),
                        peer_name="confluent + GaussianNB",
                        target=TARGETS[client, size],
                    )


def scaling(address: str, items: list[dict]) -> None:
    sent = messages(items, 100) * 2
    with service(address, 2, client="confluent") as plant:
        for workers in 1, 2:
            started(plant, partitions=2 // workers)
            seconds = np.median([backlog_seconds(plant, sent) for _ in range(3)])
            print(
                f"{workers} worker(s), confluent, 100 a message: {2 * len(items) / seconds:,.0f} readings/s", flush=True
            )


def dashboard(address: str, items: list[dict]) -> None:
    """An open page asks for the status once a second.

    Backlogs differ by more than that costs, so the worker's processor time for a request is measured too.
    """
    sent, port, watching, done = messages(items, 100), free_port(), threading.Event(), threading.Event()

    def ask() -> None:
        urlopen(f"http://127.0.0.1:{port}/api/status").read()

    def watch() -> None:
        while not done.wait(1):
            if watching.is_set():
                ask()

    def busy(work: Callable[[], object], seconds: float = 20) -> tuple[float, int]:
        """The worker's processor time while `work` is repeated, and how often it was."""
        times, before, end = 0, processor_seconds(worker), time.monotonic() + seconds
        while time.monotonic() < end:
            work()
            times += 1
        return processor_seconds(worker) - before, times

    with service(address, client="confluent") as plant:
        worker = started(plant, "--http", str(port))
        (watcher := threading.Thread(target=watch)).start()
        seconds: dict[bool, list[float]] = {False: [], True: []}
        for watched in (False, True, True, False) * 3:
            (watching.set if watched else watching.clear)()
            seconds[watched].append(backlog_seconds(plant, sent))
        done.set()
        watcher.join()
        time.sleep(5)  # For the last snapshot.
        (idle, _), (asked, requests) = busy(partial(time.sleep, 0.1)), busy(ask)
    for watched, name in (False, "closed"), (True, "open"):
        low, middle, high = np.quantile(seconds[watched], [0, 0.5, 1])
        print(f"a backlog with the dashboard {name}: {middle:.2f} s, from {low:.2f} to {high:.2f}", flush=True)
    print(f"an open dashboard takes {(asked - idle) / requests:.2%} of a processor from the worker", flush=True)


def processor_seconds(process: subprocess.Popen) -> float:
    """On Linux."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def latency(address: str, items: list[dict], seconds: float = 12) -> None:
    """1,000 readings a second with 100,000 waiting. Each new reading waits too, and an old one gets its label."""
    unlabelled = [{"id": each["id"], "x": each["x"]} for each in items]
    labels = messages([{"id": each["id"], "y": each["y"]} for each in items[2000:]], 1)
    first, total = 102_000, int(seconds * 1000)
    paced = messages(unlabelled[first : first + total], 1)
    for client in CLIENTS:
        with service(address, client=client) as plant, closing(plant.consumer({"fetch.wait.max.ms": 100})) as consumer:
            plant.send(messages(items[:2000] + unlabelled[2000:first], 100))
            started(plant)
            plant.drain()
            topic = plant.topics.predictions
            consumer.assign([TopicPartition(topic, 0, plant.ends(topic)[0])])
            consumer.poll(1)
            sent, delays = [], []

            def send() -> None:
                began = time.perf_counter()
                for n, message in enumerate(paced):
                    time.sleep(max(0, began + n / 1000 - time.perf_counter()))
                    sent.append(time.perf_counter())  # noqa: B023
                    plant.producer.produce(plant.topics.readings, message)
                    plant.producer.produce(plant.topics.readings, labels[n])

            (sender := threading.Thread(target=send)).start()
            while len(delays) < total:
                answer = json.loads(consumer.poll(30).value())
                delays.append(time.perf_counter() - sent[answer["id"] - first])
            sender.join()
        middle, high, top = np.percentile(delays, [50, 99, 100]) * 1000
        verdict = "met" if high < 100 else "MISSED"
        print(
            f"latency, {client}: median {middle:.0f} ms, p99 {high:.0f} ms, most {top:.0f} ms  target 100 ms {verdict}"
        )


def main(arguments: list[str] | None = None) -> None:
    parts = {"throughput": throughput, "scaling": scaling, "dashboard": dashboard, "latency": latency}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--broker", metavar="HOST:PORT", help="the default starts one")
    options, items = parser.parse_args(arguments or []), readings(READINGS)
    with ExitStack() as stack:
        address = options.broker or stack.enter_context(Broker()).address
        for name in [options.part] if options.part else parts:
            parts[name](address, items)


if __name__ == "__main__":
    main(sys.argv[1:])
