"""The long runs, each on a broker of its own: `make soak`, or `make soak ARGS="faults --client confluent"`.

faults    kills and broker restarts under load, with half the late labels on the labels topic, and then the verifier
strain    a stretch of slow readings and one under a producer quota, each with a kill, and then the verifier
resume    how soon answers come again after kill -9, with the default settings of worker and broker
flat      memory, restore time and the state topic's size as readings mount up
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import count, islice, product
from pathlib import Path

import msgspec
from confluent_kafka import TopicPartition

from streambayes.service.settings import ServiceSettings
from tests.kafka.broker import Broker
from tests.kafka.plant import CLIENTS, Plant, logged
from tests.kafka.verifier import Feeder, JournalTap, flowing, stored_station, traffic, verify, wide
from tests.monitor.serving import get
from tests.waiting import until

NAMES = ("first", "second", None)


@contextmanager
def plant_on(broker, name, **given):
    with tempfile.TemporaryDirectory() as folder, closing(Plant(broker.address, name, Path(folder), given)) as plant:
        try:
            yield plant
        except BaseException:
            for process in plant.processes[-4:]:
                status = process.poll()
                process.send_signal(signal.SIGABRT)  # It then logs where each of its threads stands.
                process.wait()
                print(f"--- {process.log.name} ({status})\n{process.log.read_text()[-3000:]}")
            raise


class Crew:
    """Three workers, two of them with stable ids."""

    def __init__(self, plant, model="adaptive"):
        self.model = model
        self.plant, self.feed = plant, Feeder(plant, 4, apart=0.5, delay=500)
        self.journal = JournalTap(plant)
        self.workers = {name: self.started(name) for name in NAMES}

    def started(self, name):
        return self.plant.process("--model", self.model, "--http", "0", **({"worker_id": name} if name else {}))

    def ready(self, names):
        for name, worker in self.workers.items():
            if worker.poll() is not None:  # As a supervisor would, for one that started with no broker there.
                assert not logged(worker, "Joining"), f"a worker ended by itself: {worker.log.read_text()[-2000:]}"
                self.workers[name] = self.started(name)
        return all(logged(self.workers[name], "Ready") for name in names)

    def wait_until_working(self, names):
        until(lambda: self.ready(names), 180)
        before = self.plant.committed()
        until(lambda: self.ready(names) and self.plant.committed() != before, 180)

    def kill(self, name):
        self.workers[name].kill()
        self.workers[name].wait()
        self.workers[name] = self.started(name)

    def owner(self):
        """The name of the worker that last took partition 0."""
        taken = [
            (entry["time"], name)
            for name in NAMES
            for entry in logged(self.workers[name], "Ready")
            if "0" in entry["offsets"]
        ]
        return max(taken, key=lambda each: each[0])[1]

    def watch(self, done):
        """Waits for `done`. All the while partition 0 must move on, and its worker must stay healthy."""
        worker = self.workers[self.owner()]
        probe = logged(worker, "Dashboard")[0]["message"].split()[-1] + "healthz"
        began = moved = time.monotonic()
        offset, longest, interruptions = None, 0, logged(worker, "Interrupted")
        while not done():
            assert get(probe)[0] == 200
            now, before, offset = time.monotonic(), offset, self.plant.committed().get(0, offset)
            longest, moved = max(longest, now - moved), moved if offset == before else now
            assert longest < 15, "answers stopped"
            time.sleep(0.1)
        assert logged(worker, "Interrupted") == interruptions
        return f"{time.monotonic() - began:.0f} s, with at most {longest:.1f} s between commits"

    def finish(self, readings):
        until(lambda: self.ready(NAMES), 180)
        while self.feed.sent < 1.72 * readings:  # Seven labels come apart for each ten readings.
            self.feed(5000)
        self.plant.drain(900)
        until(lambda: self.plant.labels_taken() == len(self.feed.labels), 300)
        for worker in self.workers.values():
            worker.terminate()
        assert [worker.wait(60) for worker in self.workers.values()] == [0, 0, 0]
        self.plant.work(service := ServiceSettings(model=self.model))
        totals = verify(self.plant, service, journal=self.journal)
        assert sorted(self.journal.labels()) == sorted(self.feed.labels)
        assert totals["readings"] >= readings
        return dict(totals, labels_apart=len(self.feed.labels))


def faults(clients, options):
    """Each client has a service of its own. They share the broker, and each blow falls on both."""
    chance, began = random.Random(options.seed), time.monotonic()
    events = ["kill"] * options.kills + ["broker"] * options.restarts
    chance.shuffle(events)
    with Broker() as broker, ExitStack() as stack:
        hurried = {"session_seconds": 4, "snapshot_seconds": 2}
        crews = {each: Crew(stack.enter_context(plant_on(broker, each, client=each, **hurried))) for each in clients}
        with ExitStack() as flows:
            for crew in crews.values():
                flows.enter_context(flowing(crew.feed, 80))
            for number, event in enumerate(events, 1):
                name = chance.choice(NAMES)
                if chance.random() < 0.8:  # Otherwise the blow falls on a start, a rebalance or a restore.
                    for crew in crews.values():
                        crew.wait_until_working([name])
                time.sleep(chance.random())
                print(f"{number} of {len(events)}: {event}, at {time.monotonic() - began:.0f} s", file=sys.stderr)
                if event == "broker":
                    broker.kill()
                    broker.restart()
                else:
                    for crew in crews.values():
                        crew.kill(name)
        for client, crew in crews.items():
            totals = crew.finish(options.readings)
            print(f"faults, {client}: {options.kills} kills, {options.restarts} broker restarts. Verified {totals}")


def strain(clients, options):
    for client in clients:
        given = {"client": client, "client_settings": {"client.id": client}}
        with Broker() as broker, plant_on(broker, client, **given) as plant:
            crew = Crew(plant, "gaussian")
            until(lambda: crew.ready(NAMES), 180)  # noqa: B023
            with flowing(crew.feed, 10):
                _slow_stretch(crew, options.slow)
                _throttled_stretch(crew)
            print(f"strain, {client}: verified {crew.finish(0)}")


def _slow_stretch(crew, readings):
    plant, slow = crew.plant, wide(1)

    def backlog(count):
        plant.send(islice(slow, count))
        end = plant.ends(plant.topics.readings)[0]
        return lambda: plant.committed().get(0, 0) >= end

    plant.send(islice(wide(0, labelled=True), 14))
    _settled(crew)
    print(f"slow: {readings:,} readings of 500 sensors, half absent, in {crew.watch(backlog(readings))}")
    done = backlog(readings // 4)
    time.sleep(2)
    crew.kill(crew.owner())
    until(done, 600)


def _throttled_stretch(crew):
    """The wide line grows to 13 classes, which makes its model 25 MB or more."""
    plant, lessons = crew.plant, wide(2, labelled=True, classes=13)

    def snapshot_of_a_change():
        plant.send(islice(lessons, 26))
        end, start = plant.ends(plant.topics.readings)[0], plant.ends(plant.topics.state)[0]
        consumer = stack.enter_context(closing(plant.consumer()))
        consumer.assign([TopicPartition(plant.topics.state, 0, start)])
        return lambda: any(
            each.key() == b"snapshot" and msgspec.json.decode(each.value())["offset"] >= end
            for each in consumer.consume(1000, 0)
        )

    with ExitStack() as stack:
        _settled(crew)
        plant.throttle(1_000_000)
        took = crew.watch(snapshot_of_a_change())
        size = sum(map(len, stored_station(plant, 0)[1].parts.values()))
        print(f"throttled: a snapshot of {size / 1e6:.0f} MB at 1 MB/s in {took}")
        assert logged(crew.workers[crew.owner()], "Kafka throttles")
        done = snapshot_of_a_change()
        crew.kill(crew.owner())  # The next owner takes a snapshot at once, and is killed halfway through it.
        _settled(crew)
        time.sleep(3)
        crew.kill(crew.owner())
        until(done, 600)
        plant.throttle(None)


def _settled(crew):
    """Waits until the three workers share the four partitions, and partition 0 moves."""

    def shared():
        return (
            crew.ready(NAMES) and sum(len(logged(each, "Ready")[-1]["offsets"]) for each in crew.workers.values()) == 4
        )

    until(shared, 180)
    before = crew.plant.committed().get(0)
    until(lambda: crew.plant.committed().get(0, before) != before, 180)


def resume(clients, _options):
    with Broker(properties={}) as broker:
        for client, (limit, given) in product(clients, [(30, {}), (10, {"worker_id": "stable"})]):
            with (
                plant_on(broker, f"{client}-{limit}", client=client, **given) as plant,
                flowing(Feeder(plant), 50),
                closing(plant.consumer()) as consumer,
            ):
                consumer.assign([TopicPartition(plant.topics.predictions, 0, 0)])
                seconds = [_resumes_in(plant, consumer) for _ in range(3)][1:]
            print(f"resume, {client}, {given or 'default'}: {', '.join(f'{each:.1f}' for each in seconds)} s")
            assert max(seconds) < limit


def _resumes_in(plant, consumer):
    """Starts a worker in the last one's place, and kills it with a transaction open, which is the worst case."""
    killed = time.time()
    worker = plant.process("SIGKILL", "answers", "offsets sent", module="tests.kafka.tripwire")
    until(lambda: any(each.timestamp()[1] > killed * 1000 for each in consumer.consume(50_000, 0.05)), 120)
    seconds = time.time() - killed
    worker.wait(60)
    return seconds


def flat(clients, options):
    for client in clients:
        _flat(client, options)


def _flat(client, options):
    """Three readings in ten never get a label, so the waiting readings fill their budget early."""
    pool = [each for each in islice(traffic(0, features=16, classes=7), 100_000) if each and each.count(b'"y":"c') == 1]
    pool = [
        (msgspec.json.encode(each["x"]), each["y"].encode()) for each in map(msgspec.json.decode, pool) if "x" in each
    ]

    def arrays():
        for first in count(0, 100):
            ids = range(first, first + 100)
            readings = [b'{"id":%d,"x":%s}' % (n, pool[n % len(pool)][0]) for n in ids]
            labels = [b'{"id":%d,"y":"%s"}' % (n - 500, pool[(n - 500) % len(pool)][1]) for n in ids if n % 10 < 7]
            yield b"[" + b",".join(readings + labels * (first >= 500)) + b"]"

    with Broker(properties={}) as broker, plant_on(broker, "flat", client=client, worker_id="stable") as plant:
        plant.create()
        stream, sent, rows = arrays(), 0, []
        worker = plant.process()
        for millions in 1, 2, 5, 10:
            while sent < millions * options.readings:
                plant.send(islice(stream, 1000))
                sent += 100_000
                until(lambda: plant.committed().get(0, 0) >= sent // 100 - 1000, 300)  # noqa: B023
            plant.drain(300)
            memory = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(worker.pid)])) / 1024
            stored = _state_mib(plant)
            until(lambda: stored_station(plant, 0)[1].snapshot.offset == sent // 100, 120)  # noqa: B023
            seconds = _restore_seconds(plant)
            rows.append((memory, seconds, stored))
            print(
                f"flat, {client}: {sent:,} readings, {memory:.0f} MiB, restore {seconds:.1f} s, state {stored:.0f} MiB"
            )
        assert rows[-1][0] < 1.25 * rows[0][0], "memory grew"
        # These two rise and fall with compaction and snapshots. Growth would make them ten times as large.
        assert rows[-1][1] < 3 * max(rows[0][1], rows[1][1]), "restoring took longer"
        assert rows[-1][2] < 3 * rows[0][2], "the state topic grew"


def _restore_seconds(plant):
    """Beside the running worker, whose memory is being watched."""
    began = time.monotonic()
    stored_station(plant, 0, plant.given["client"])
    return time.monotonic() - began


def _state_mib(plant):
    [found] = plant.admin.describe_log_dirs({plant.topics.state: [0]})
    return (
        sum(
            part["partition_size"]
            for each in found["log_dirs"]
            for topic in each["topics"]
            for part in topic["partitions"]
        )
        / 2**20
    )


def main():
    runs = {"faults": faults, "strain": strain, "resume": resume, "flat": flat}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", nargs="?", choices=runs)
    parser.add_argument("--client", choices=CLIENTS)
    for name, default in {"readings": 1_000_000, "kills": 50, "restarts": 3, "slow": 3000, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    os.environ["PYTHONFAULTHANDLER"] = "1"
    for run in [options.run] if options.run else runs:
        runs[run]([options.client] if options.client else CLIENTS, options)


if __name__ == "__main__":
    main()
