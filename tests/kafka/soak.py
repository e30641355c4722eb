"""The long runs, each on a broker of its own: `make soak`, or `make soak ARGS="faults --client confluent"`.

faults    kills and broker restarts under load, and then the verifier
resume    how soon answers come again after kill -9, with the default settings of worker and broker
flat      memory, restore time and the state topic's size as readings mount up
"""

import argparse
import random
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import count, islice
from pathlib import Path

import msgspec

from tests.kafka.broker import Broker
from tests.kafka.plant import CLIENTS, Plant, logged, until
from tests.kafka.verifier import Feeder, flowing, stored_station, traffic, verify


@contextmanager
def plant_on(broker, name, **given):
    with tempfile.TemporaryDirectory() as folder, closing(Plant(broker.address, name, Path(folder), given)) as plant:
        try:
            yield plant
        except BaseException:
            for process in plant.processes[-4:]:
                print(f"--- {process.log.name} ({process.poll()})\n{process.log.read_text()[-3000:]}")
            raise


def faults(client, options):
    chance, began = random.Random(options.seed), time.monotonic()
    events = ["kill"] * options.kills + ["broker"] * options.restarts
    chance.shuffle(events)
    with Broker() as broker, plant_on(broker, "faults", client=client, session_seconds=4, snapshot_seconds=2) as plant:
        feed, names = Feeder(plant, 4, features=16, classes=7, delay=500), ["first", "second", None]

        def start(name):
            return plant.process(**({"worker_id": name} if name else {}))

        def alive(name):
            if workers[name].poll() is not None:  # As a supervisor would, for one that started with no broker there.
                assert not logged(workers[name], "Joining"), (
                    f"a worker ended by itself: {workers[name].log.read_text()}"
                )
                workers[name] = start(name)
            return workers[name]

        workers = {name: start(name) for name in names}
        with flowing(feed, 60):
            for event in events:
                name, before = chance.choice(names), plant.committed()
                if chance.random() < 0.8:  # Otherwise the blow falls on a start, a rebalance or a restore.
                    until(lambda: all(map(alive, names)) and logged(workers[name], "Ready"), 180)  # noqa: B023
                    until(lambda: all(map(alive, names)) and plant.committed() != before, 180)  # noqa: B023
                time.sleep(chance.random() * 2)
                if event == "broker":
                    broker.kill()
                    broker.restart()
                else:
                    alive(name).kill()
                    workers[name] = start(name)
            until(lambda: all(logged(alive(name), "Ready") for name in names), 180)
        while feed.sent < 1.75 * options.readings:  # Seven labels come apart for each ten readings.
            feed(5000)
        plant.drain(900)
        for worker in workers.values():
            worker.terminate()
        assert [worker.wait(60) for worker in workers.values()] == [0, 0, 0]
        plant.work()
        totals = verify(plant)
        assert totals["readings"] >= options.readings
        interruptions = sum(len(logged(process, "Interrupted")) for process in plant.processes)
    print(
        f"faults, {client}: {options.kills} kills, {options.restarts} broker restarts, {interruptions} other failures "
        f"in {time.monotonic() - began:.0f} s. Equal to the offline run: {dict(totals)}"
    )


def resume(client, _options):
    with Broker(properties={}) as broker:
        for limit, given in (30, {}), (10, {"worker_id": "stable"}):
            with plant_on(broker, f"resume-{limit}", client=client, **given) as plant, flowing(Feeder(plant), 85):
                with closing(plant.consumer()) as consumer:
                    consumer.subscribe([plant.topics.predictions])
                    seconds = [_resumes_in(plant, consumer) for _ in range(4)][1:]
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


def flat(client, options):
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
    runs = {"faults": faults, "resume": resume, "flat": flat}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", nargs="?", choices=runs)
    parser.add_argument("--client", choices=CLIENTS)
    for name, default in {"readings": 1_000_000, "kills": 50, "restarts": 3, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    for run in [options.run] if options.run else runs:
        for client in [options.client] if options.client else CLIENTS:
            runs[run](client, options)


if __name__ == "__main__":
    main()
