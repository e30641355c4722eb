"""Whatever happens to workers or the broker, what is committed equals one uninterrupted run."""

import itertools
import random
import signal
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka.clients.contract import Interrupted
from tests.kafka.plant import CLIENTS, logged
from tests.kafka.tripwire import KINDS, STEPS, wired, with_parts
from tests.kafka.verifier import Feeder, flowing, stored_station, verify
from tests.waiting import until

TRIPWIRE = "tests.kafka.tripwire"


def advances(plant):
    """Waits until every partition has moved on."""
    before, count = plant.committed(), len(plant.partitions(plant.topics.readings))
    until(lambda: sum(offset > before.get(n, 0) for n, offset in plant.committed().items()) == count)


def test_a_failure_at_each_step_of_a_commit(each_plant):
    """A failure after the commit is an unknown outcome."""
    plan = list(itertools.product(KINDS, STEPS))

    def trip(*step):
        if thread.ready and plan and step == plan[0]:
            raise Interrupted(f"injected at {plan.pop(0)}")

    with flowing(Feeder(each_plant, 2)):
        thread = each_plant.thread(adapter=wired(each_plant.client, trip))
        until(lambda: not plan or thread.error, 120)
    each_plant.drain()
    thread.stop()
    assert verify(each_plant)["dead_letters"]


def test_kill_at_each_step_of_a_commit(plant):
    """The clients take turns, so each also takes over the other's state and open transaction."""
    with flowing(Feeder(plant, 2)):
        for (kind, step), client in zip(itertools.product(KINDS, STEPS), itertools.cycle(CLIENTS)):
            worker = plant.process("SIGKILL", kind, step, module=TRIPWIRE, client=client, worker_id="stable")
            assert worker.wait(90) == -signal.SIGKILL, worker.log.read_text()
    plant.work(worker_id="stable")
    verify(plant)


def test_kills_at_random_moments_while_workers_join_and_leave(plant):
    chance = random.Random(4)
    with flowing(Feeder(plant, 4)):
        workers = [plant.process(client=client) for client in CLIENTS]
        for turn, ending in enumerate([signal.SIGKILL, signal.SIGTERM, signal.SIGKILL]):
            until(lambda: all(logged(worker, "Ready") for worker in workers))
            time.sleep(chance.random())
            leaver = workers.pop(0)
            leaver.send_signal(ending)
            assert leaver.wait(30) == (0 if ending == signal.SIGTERM else -ending)
            workers.append(plant.process(client=CLIENTS[turn % 2]))
        until(lambda: len(logged(workers[-1], "Ready")) and len(logged(workers[-1], "Ready")[-1]["offsets"]) == 2)
        advances(plant)
    plant.drain()
    for worker in workers:
        worker.terminate()
        assert worker.wait(30) == 0
    verify(plant)


@pytest.mark.parametrize(
    ("client", "step"), [("kafka-python", "begun"), ("kafka-python", "offsets sent"), ("confluent", "all sent")]
)
def test_a_worker_paused_past_its_session_commits_nothing(plant, client, step):
    with flowing(Feeder(plant, 2)):
        zombie = plant.process("SIGSTOP", "answers", step, module=TRIPWIRE, client=client)
        until(lambda: logged(zombie, "Ready"))
        heir = plant.thread()
        until(lambda: len(heir.stations) == 2)
        advances(plant)
        zombie.send_signal(signal.SIGCONT)
        until(lambda: logged(zombie, "Interrupted"))
        until(lambda: len(heir.stations) == 1 and len(logged(zombie, "Ready")) > 1)
        advances(plant)
    plant.drain()
    zombie.terminate()
    assert zombie.wait(30) == 0
    heir.stop()
    verify(plant)


def test_workers_that_stop_one_after_another_leave_a_last_snapshot(each_plant):
    """The first to leave starts a rebalance, and the second is stopped in the middle of it."""
    feed = Feeder(each_plant, 2)
    first, second = workers = [each_plant.thread(snapshot_seconds=1000) for _ in range(2)]
    until(lambda: all(len(worker.stations) == 1 for worker in workers))
    feed(300)
    each_plant.drain()

    def stop_on_losing_its_partition(_stations, ready, *_):
        if not ready:
            second.worker.stop()

    second.worker.beat = stop_on_losing_its_partition
    first.stop()
    assert second.outcome() is None
    verify(each_plant)


def test_the_broker_is_killed_and_restarted(own_broker, plant):
    feed = Feeder(plant, 4)
    workers = [plant.thread(client=client, timeout_seconds=2) for client in CLIENTS]
    leaver = plant.thread(timeout_seconds=2)
    until(lambda: all(worker.stations for worker in [*workers, leaver]))
    with flowing(feed):
        advances(plant)
        own_broker.kill()
        try:
            until(lambda: not any(worker.ready for worker in workers))
            leaver.stop()
        finally:
            own_broker.restart()
        until(lambda: all(len(worker.stations) == 2 for worker in workers), 90)
        advances(plant)
    plant.drain()
    for worker in workers:
        worker.stop()
    verify(plant)


def test_a_crash_and_then_other_settings(plant):
    """What was answered before the crash is learned again under the old settings, not the new."""
    old, new = ServiceSettings(), ServiceSettings(ignore=("f0",), ranges={"f1": (-1, 1)}, fallback="reject")
    feed = Feeder(plant)
    feed(500)
    worker = plant.process(snapshot_seconds=1000, worker_id="stable")
    plant.drain()
    worker.kill()
    _, stored = stored_station(plant, 0)
    assert (stored.snapshot.offset, stored.position.offset) == (0, 500)
    feed(500)
    plant.work(new, worker_id="stable")
    verify(plant, old, changes={500: new})
    [report] = [each for each in plant.values(plant.topics.metrics) if each["type"] == "command"]
    assert (report["command"], report["offset"]) == ("settings", 500)
    assert {"line": None, "setting": "fallback", "old": None, "new": "reject"} in report["changes"]


def held_in_restore(plant, entered, released):
    """A client whose reader stalls, as it would on a long log."""

    class Reader(plant.client.Reader):
        def read(self, seconds):
            entered.set()
            return super().read(seconds) if released.wait(seconds) else []

    return with_parts(plant.client, Reader=Reader)


def test_a_stop_and_a_rebalance_during_a_restore(each_plant):
    plant, feed = each_plant, Feeder(each_plant, 2)
    feed(300)
    plant.work()
    feed(300)
    before, entered, released = plant.ends(plant.topics.state), threading.Event(), threading.Event()
    stopped = plant.thread(adapter=held_in_restore(plant, entered, released))
    assert entered.wait(60)
    stopped.stop()
    assert plant.ends(plant.topics.state) == before

    entered.clear()
    slow = plant.thread(adapter=held_in_restore(plant, entered, released))
    assert entered.wait(60)
    other = plant.thread()
    until(lambda: len(other.stations) == 1)
    assert not slow.ready
    released.set()
    plant.drain()
    slow.stop()
    other.stop()
    verify(plant)


def test_a_member_that_never_joins_is_replaced(plant):
    members = iter([SimpleNamespace(poll=lambda: time.sleep(0.05), close=lambda: None)])
    adapter = with_parts(plant.client, Member=lambda settings: next(members, None) or plant.client.Member(settings))
    plant.create()
    worker = plant.thread(adapter=adapter, timeout_seconds=3)
    assert until(lambda: worker.stations).keys() == {0}


def test_two_workers_with_one_id_do_not_fight_for_ever(each_plant):
    with flowing(Feeder(each_plant)):
        twins = [each_plant.thread(worker_id="twin") for _ in range(2)]
        errors = until(lambda: [twin.error for twin in twins if twin.error], 120)
    assert "--worker-id of its own" in str(errors[0])
    while each_plant.threads:
        twin = each_plant.threads.pop()
        twin.worker.stop()
        twin.outcome()
    each_plant.work(worker_id="twin")
    verify(each_plant)


def test_an_idle_worker_that_is_displaced_once_takes_its_place_again(each_plant):
    worker = each_plant.thread(worker_id="stable")
    until(lambda: worker.ready)
    with closing(each_plant.client.Member(each_plant.settings(worker_id="stable"))) as intruder:
        until(intruder.poll)
        until(lambda: worker.pauses)
    until(lambda: worker.ready)
    worker.stop()
