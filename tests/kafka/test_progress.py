"""Slow readings, a producer quota and a stalled log: the worker goes on, and says what holds it up."""

import threading
import time
from contextlib import closing
from itertools import islice

from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from streambayes.transports.kafka import pacing, partition, processor, stalls, store
from streambayes.transports.kafka.clients.contract import Interrupted, Records
from streambayes.transports.kafka.restore import Restorer
from tests.kafka.tripwire import with_parts
from tests.kafka.verifier import Feeder, flowing, stored_station, verify, wide
from tests.waiting import until

GAUSSIAN = ServiceSettings(model="gaussian")


def test_slow_readings_are_answered_and_caught_up_in_short_steps(each_plant, monkeypatch):
    """By their bytes they would be one piece and one transaction."""
    plant = each_plant
    monkeypatch.setattr(partition, "PIECE_SECONDS", 1e-5)
    monkeypatch.setattr(processor, "STEP_SECONDS", 1e-5)
    plant.create()
    plant.send([*islice(wide(0, labelled=True, sensors=200), 14), *islice(wide(1, sensors=200), 20)])
    worker = plant.thread(GAUSSIAN, snapshot_seconds=1000)
    plant.drain()
    offsets = [each.offset() for each in plant.records(plant.topics.predictions)]
    assert offsets[-1] - offsets[0] >= len(offsets) + 10, "each transaction leaves a marker"

    settings, reached = plant.settings(), []
    with closing(plant.client.Admin(settings)) as admin, closing(plant.client.Reader(settings)) as reader:
        restored, stored = Restorer(settings, GAUSSIAN, admin, reader).load(0)
        Restorer(settings, GAUSSIAN, admin, reader, lambda: reached.append(restored.offset)).catch_up(restored, stored)
    assert len({offset for offset in reached if offset > 14}) >= 10
    worker.stop()
    verify(plant, GAUSSIAN)


def test_other_threads_run_while_one_slow_message_is_handled(kernels):
    """kafka-python's heartbeats and the probes are Python threads."""
    station, longest = Station(GAUSSIAN), 0
    station.handle(list(islice(wide(0, labelled=True), 14)))
    thread = threading.Thread(target=station.handle, args=([b"[%s]" % b",".join(islice(wide(1), 40))],))
    began = seen = time.process_time()
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        longest, seen = max(longest, time.process_time() - seen), time.process_time()
    assert longest < (seen - began) / 2


def test_answers_go_on_while_a_quota_slows_a_large_snapshot(each_plant, caplog):
    """A quota lets the first ten seconds' worth through at once.

    A snapshot may take as long as the step before it did, so this one begins well after the slow lessons.
    """
    plant, feed = each_plant, Feeder(each_plant)
    plant.given["snapshot_seconds"] = 6
    plant.throttle(1_000_000)
    plant.send(islice(wide(0, labelled=True, sensors=440), 14))
    with flowing(feed, 5):
        worker = plant.thread(GAUSSIAN, client_settings={"client.id": plant.given["name"]}, session_seconds=10)
        until(lambda: "producer_byte_rate" in caplog.text)
        until(lambda: any(b'"generation":1' in (each.value() or b"") for each in plant.records(plant.topics.state)))
    plant.throttle(None)
    plant.drain()
    worker.stop()
    keys = [each.key() for each in plant.records(plant.topics.state)]
    staged = [place for place, key in enumerate(keys) if key.startswith(b"part@1/")]
    during = keys[staged[0] : keys.index(store.SNAPSHOT, staged[0])]
    assert len(during) * store.CHUNK > 10e6
    assert during.count(store.POSITION) >= 3
    verify(plant, GAUSSIAN)


def test_a_failure_halfway_through_a_large_snapshot_loses_nothing(plant):
    """The first failure falls in the snapshot of a new partition's starting model, and the second among answers."""
    taught = Station(GAUSSIAN)
    taught.handle(list(islice(wide(0, labelled=True, sensors=200), 14)))
    start, failures = taught.lines["wide"].model, {b"/start/", b"/line/"}

    class Writer(plant.client.Writer):
        def send(self, records):
            super().send(records)
            for part in list(failures):
                if part in (key := records.keys[0] or b"") and key.endswith(b"/7"):
                    failures.remove(part)
                    raise Interrupted("injected")

    plant.create()
    plant.send(islice(wide(1, labelled=True, sensors=200), 5))
    worker = plant.thread(GAUSSIAN, start, adapter=with_parts(plant.client, Writer=Writer))
    until(lambda: worker.error or (not failures and worker.pauses and worker.ready))
    plant.drain()
    worker.stop()
    verify(plant, GAUSSIAN, start)
    stored = stored_station(plant, 0)[1]
    assert not stored.part_index.abandoned

    end = plant.ends(plant.topics.state)[0]
    plant.work(GAUSSIAN, start)
    assert plant.ends(plant.topics.state)[0] == end + 3, "a restart writes its position, cursors and a marker"


def test_the_limit_on_a_transaction_follows_the_broker():
    paced = pacing.Pacing()
    assert paced.failed(30 << 20, False, now=0) == ""
    assert paced.limit < 8 << 20
    for now in range(1, 9):
        paced.committed(paced.limit, True, now, now + 0.5)
    assert paced.limit == pacing.THROTTLED_BYTES
    assert paced.seconds_for(25_000_000, 100) > 25
    assert "quota" in paced.failed(1000, False, now=10)
    assert paced.limit < pacing.THROTTLED_BYTES
    for now in range(11, 200):
        paced.committed(1000, False, now, now + 0.01)
    assert paced.limit == pacing.MOST_BYTES


def test_a_last_stable_offset_that_does_not_move_is_reported(each_plant, caplog, monkeypatch):
    """A transaction that is left open looks the same as one whose marker the broker lost."""
    plant, feed = each_plant, Feeder(each_plant)
    monkeypatch.setattr(stalls, "CHECK_SECONDS", 0.1)
    monkeypatch.setattr(stalls, "GRACE_SECONDS", 1 - plant.given["session_seconds"])
    with closing(plant.client.Writer(plant.settings(), "hanging", 120)) as other:
        other.begin()
        other.send(Records(plant.topics.predictions, 0, [None], [b"never committed"]))
        other.flush()
    feed(50)
    worker = plant.thread()
    until(lambda: f"partition 0 of {plant.topics.predictions} has stayed at 0" in caplog.text and worker.pauses)
    assert "KAFKA-20734" in caplog.text
    plant.client.Writer(plant.settings(), "hanging", 30).close()
    until(lambda: worker.ready)
    plant.drain()
    worker.stop()
    verify(plant)
