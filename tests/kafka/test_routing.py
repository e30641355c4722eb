"""Labels and commands among the readings, with topics in memory and a clock that the test moves."""

import json
import random
from types import SimpleNamespace

import msgspec
import pytest

from streambayes import AdaptiveBayes
from streambayes.service.commands import Command
from streambayes.service.entries import Entry, entry_from
from streambayes.service.station import Station
from streambayes.transports.kafka import inbox, routing, store
from streambayes.transports.kafka.bulletins import Bulletin
from streambayes.transports.kafka.clients.contract import Fetched, GroupOffset, Topic
from streambayes.transports.kafka.cursors import ROLES, Tally
from streambayes.transports.kafka.gaps import GapWatch
from streambayes.transports.kafka.inbox import Inbox
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.restore import Journal
from streambayes.transports.kafka.settings import KafkaSettings
from tests.service.streams import command, fish, labelled, send, station

SETTINGS = KafkaSettings()
TOPICS = SETTINGS.topics


class Cluster:
    """Logs of (timestamp, value), and each partition's committed state. It is also the admin client."""

    def __init__(self, partitions=1, label_partitions=1, **settings):
        self.counts = {TOPICS.readings: partitions, TOPICS.labels: label_partitions, TOPICS.control: 1}
        self.logs = {(topic, n): [] for topic, count in self.counts.items() for n in range(count)}
        self.ids = dict.fromkeys(self.counts, "first")
        self.group = {}
        self.state, self.entries = [{} for _ in range(partitions)], [[] for _ in range(partitions)]
        self.settings, self.now, self.letters, self.reports = {"model": "gaussian"} | settings, 0.0, [], []

    def send(self, topic, message, partition=0):
        self.logs[topic, partition].append((int(1000 * self.now), json.dumps(message).encode()))

    def command(self, name, line="default", **more):
        ends = {f"after_{role}": self.offsets(getattr(TOPICS, role)) for role in ("readings", "labels")}
        self.send(TOPICS.control, {"command": name, "line": line, **ends, **more})

    def offsets(self, topic, _partitions=(), bound="end"):
        return {n: 0 if bound == "start" else len(self.logs[topic, n]) for n in range(self.counts[topic])}

    def group_offsets(self):
        return dict(self.group)

    def describe(self, topics):
        return {topic: Topic(self.counts[topic], "delete") for topic in topics}

    def identity(self, topic):
        return self.ids[topic]

    def fetch(self, topic, number, start, most=10**9):
        rows = self.logs[topic, number][start : start + most]
        offsets, (times, values) = list(range(start, start + len(rows))), zip(*rows, strict=True) if rows else ((), ())
        return Fetched(number, offsets, [None] * len(rows), list(values), start + len(rows), times)

    def reader(self):
        at = SimpleNamespace()

        def read(_seconds):
            batches = [self.fetch(at.topic, number, start, 500) for number, start in at.offsets.items()]
            at.offsets = {batch.partition: batch.end for batch in batches}
            return [batch for batch in batches if batch.offsets]

        return SimpleNamespace(
            assign=lambda topic, offsets: vars(at).update(topic=topic, offsets=dict(offsets)), read=read
        )

    def taken(self):
        return [(each.id, each.y) for entries in self.entries for _, entry, _ in entries for each in entry.labels]


class Worker:
    """Restores some partitions as the real one does. Dropping it is a crash."""

    def __init__(self, cluster, numbers=(0,)):
        self.cluster, self.partitions = cluster, [self._restored(cluster, number) for number in numbers]
        self.inbox = Inbox(
            SETTINGS, cluster, {role: cluster.reader() for role in ROLES}, self.partitions, cluster.counts
        )
        self.router = self.inbox.router
        self.router._clock = lambda: cluster.now
        self.snapshot()

    @staticmethod
    def _restored(cluster, number):
        source = store.Source(TOPICS.readings, "", cluster.counts[TOPICS.readings])
        if not cluster.state[number]:
            return Partition(number, station(**cluster.settings), 0, source)
        stored = store.assemble(cluster.state[number])
        start, end = stored.snapshot.offset, stored.position.offset
        partition = Partition(number, Station.restore(stored.parts), start, source, stored.part_index)
        partition.cursors, journal = stored.cursors, Journal(stored.journal)
        list(partition.handle(cluster.fetch(TOPICS.readings, number, start, end - start), journal.interleave))
        journal.apply(partition, end)
        assert partition.station.counts() == stored.position.counts
        return partition

    def step(self, most=10**9, only=None):
        self.inbox.check()
        self.inbox.fetch()
        for each in self.partitions if only is None else [self.partitions[only]]:
            list(
                each.handle(self.cluster.fetch(TOPICS.readings, each.number, each.offset, most), self.router.interleave)
            )
        self.router.advance()
        self.inbox.store()
        for each in self.partitions:
            self.inbox.peers.publish(each)
            self._commit(each, each.position())
            self.cluster.group[TOPICS.readings, each.number] = GroupOffset(each.offset, tally=each.bulletin)
        self.cluster.letters += [cause for outcome in self.router.outcomes for _, cause in outcome.refused]
        self.cluster.reports += [outcome.report for outcome in self.router.outcomes if outcome.report]
        self.router.outcomes.clear()
        return self

    def snapshot(self):
        for each in self.partitions:
            self._commit(
                each, each.part_index.snapshot(*each.take_changes(), each.offset, each.source)[1] | each.position()
            )

    def line(self, name="default"):
        return self.partitions[0].station.lines[name]

    def _commit(self, partition, records):
        new = [value for key, value in records.items() if key.startswith(b"journal/") and value]
        self.cluster.entries[partition.number] += map(entry_from, new)
        merged = self.cluster.state[partition.number] | records
        self.cluster.state[partition.number] = {key: value for key, value in merged.items() if value is not None}


def item(cluster, id, draw, partition=0, **more):
    x, y = fish(draw)
    cluster.send(TOPICS.readings, {"id": id, "x": x, **more}, partition)
    return y


@pytest.mark.parametrize("seed", range(6))
def test_each_label_and_command_counts_once_through_crashes_and_rebalances(seed):
    draw, cluster = random.Random(seed), Cluster(3, 2)
    workers, owed, sent, commands = [], [], [], 0
    for number in range(500):
        cluster.now += 0.02
        x, y = fish(draw)
        place = draw.randrange(3)
        reading = (TOPICS.readings, {"id": number, "line": f"belt-{place}", "x": x}, place)
        label = (TOPICS.labels, {"id": number, "y": y}, draw.randrange(2))
        first, second = (label, reading) if draw.random() < 0.2 else (reading, label)
        cluster.send(*first)
        owed.append(second)
        sent.append((str(number), y))
        if len(owed) > 20:
            cluster.send(*owed.pop(draw.randrange(5)))
        if draw.random() < 0.02:
            cluster.command("resume", "belt-0")
            commands += 1
        if not workers or draw.random() < 0.04:
            workers = [Worker(cluster, part) for part in draw.choice([[(0, 1, 2)], [(0,), (1, 2)], [(0, 2), (1,)]])]
        if draw.random() < 0.3:
            draw.choice(workers).step(draw.randrange(30))
        if draw.random() < 0.03:
            draw.choice(workers).snapshot()
    for message in owed:
        cluster.send(*message)
    for _ in range(4):
        for worker in workers:
            worker.step()
        cluster.now += 10

    assert (sorted(cluster.taken()), cluster.letters) == (sorted(sent), [])
    assert len(cluster.reports) == 3 * commands
    last = Worker(cluster, (0, 1, 2))
    assert not last.step().router.items
    assert [(each.cursors.tally.read, each.cursors.tally.finished) for each in last.partitions] == [(500, 500)] * 3
    for partition in last.partitions:
        whole, done = station(model="gaussian"), 0
        values = [value for _, value in cluster.logs[TOPICS.readings, partition.number]]
        for offset, entry, model in cluster.entries[partition.number]:
            whole.handle(values[done:offset])
            whole.apply(entry, model)
            done = offset
        whole.handle(values[done:])
        assert partition.station.scores() == whole.scores()


def test_a_worker_that_is_behind_keeps_the_order_in_which_things_happened():
    """Cups carry the ids 0 to 49 again and again, and the waiting budget is far smaller than the backlog."""
    draw, cluster, classes = random.Random(1), Cluster(waiting_mib=1), []
    for number in range(4000):
        cluster.now += 0.02
        classes.append(item(cluster, number % 50, draw))
        if number >= 10:
            cluster.send(TOPICS.labels, {"id": (number - 10) % 50, "y": classes[-11]})
    cluster.logs[TOPICS.labels, 0][7] = (2**62, cluster.logs[TOPICS.labels, 0][7][1])  # One has a wrong timestamp.
    scores = Worker(cluster).step().line().scores()
    assert (scores["labels"], scores["corrections"], scores["reused_ids"], cluster.letters) == (3990, 0, 0, [])
    assert scores["accuracy"] > 0.75


def test_a_label_waits_for_its_reading_for_a_while_and_a_correction_stays_behind_it():
    draw, cluster = random.Random(0), Cluster()
    worker = Worker(cluster)
    for id in ("early", "never"):
        cluster.send(TOPICS.labels, {"id": id, "y": "cod"})
    worker.step()
    cluster.now += 0.01
    item(cluster, "early", draw)
    cluster.send(TOPICS.labels, {"id": "early", "y": "bass"})
    worker.step()
    assert (cluster.taken(), cluster.letters) == ([("early", "cod"), ("early", "bass")], [])
    cluster.now += SETTINGS.early_label_seconds
    assert worker.step().line().counts()["unknown_labels"] == 1
    assert ["no reading with the id 'never'" in cause for cause in cluster.letters] == [True]


def test_a_label_with_no_line_is_refused_if_a_partition_that_is_behind_has_its_id_too():
    draw, cluster = random.Random(0), Cluster(2)
    for place in (0, 1):
        item(cluster, 17, draw, place, line=f"belt-{place}")
    cluster.now += 1
    cluster.send(TOPICS.labels, {"id": 17, "y": "cod"})
    worker = Worker(cluster, (0, 1)).step(only=0)
    cluster.now += 1
    worker.step()
    assert cluster.taken() == []
    assert ["2 readings have the id '17'" in cause for cause in cluster.letters] == [True]


def test_a_command_stands_between_the_labels_before_and_after_it_whatever_their_clocks_say():
    draw, cluster = random.Random(0), Cluster()
    classes = [item(cluster, number, draw) for number in range(20)]
    for number, y in enumerate(classes):
        cluster.now = 3600 if number < 12 else 0
        if number == 12:
            cluster.command("freeze")
        cluster.send(TOPICS.labels, {"id": number, "y": y})
    line = Worker(cluster).step().line()
    assert (line.counts()["labels"], sum(line.model.counts.values())) == (20, 12)


def test_other_workers_labels_do_not_hold_up_a_full_window(monkeypatch):
    monkeypatch.setattr(routing, "WINDOW", 100)
    draw, cluster = random.Random(0), Cluster(2)
    worker = Worker(cluster)
    for number in range(2000):
        cluster.now += 0.001
        cluster.send(TOPICS.labels, {"id": number, "y": item(cluster, number, draw, number % 2)})
        if number % 20 == 0:
            assert len(worker.step().router.items) < 250
    for _ in range(5):
        cluster.now += 0.2
        worker.step()
    assert len(cluster.taken()) == 1000


def test_a_mirror_of_the_control_topic_repeats_no_command():
    cluster = Cluster()
    cluster.now = 1
    cluster.command("forget")
    Worker(cluster).step()
    cluster.ids[TOPICS.control], cluster.now = "mirror", 2
    cluster.command("freeze")
    Worker(cluster).step()
    assert [(each["command"], "earlier control" in each["message"]) for each in cluster.reports] == [
        ("forget", False),
        ("forget", True),
        ("freeze", False),
    ]


def test_a_gap_must_last_to_raise_an_alarm_and_clears_on_labels_that_match():
    partition = Worker(Cluster(2)).partitions[0]
    watch = GapWatch(partition, "labels")

    def active(*tallies, checks=3):
        for _ in range(checks):
            watch.check([Tally(*each) for each in tallies])
        return [alarm["kind"] for alarm in partition.station.alarms.active()]

    assert active((10, 10, 0), (10, 10, 0), checks=2) == active((10, 6, 4), (10, 10, 6)) == []
    assert active((12, 12, 4), (12, 12, 6)) == active((20, 20, 12), (20, 20, 6)) == ["labels_unmatched"]
    assert active((40, 40, 22), (40, 40, 16)) == []
    assert active((50, 50, 32), (50, 50, 26)) == ["labels_ambiguous"]


def test_a_journal_that_lacks_an_entry_is_damage_and_a_snapshot_clears_it():
    cluster = Cluster()
    worker = Worker(cluster)
    worker.partitions[0].apply(Entry(command=Command(command="forget", line="a")))
    records = worker.step().cluster.state[0]
    with pytest.raises(store.Damaged, match="journal"):
        store.assemble({key: value for key, value in records.items() if not key.startswith(b"journal/")})
    cursors = msgspec.json.decode(records[store.CURSORS])
    cursors["labels"]["pending"] = "AAAA"
    with pytest.raises(store.Damaged, match="cursors"):
        store.assemble(records | {store.CURSORS: msgspec.json.encode(cursors)})
    worker.snapshot()
    assert not [key for key in cluster.state[0] if key.startswith(b"journal/")]


def settle(cluster, workers, rounds=5):
    for _ in range(rounds):
        for worker in workers:
            worker.step()
        cluster.now += 10


def belts(cluster, *ranges):
    draw = random.Random(0)
    for place, ids in enumerate(ranges):
        for id in ids:
            item(cluster, id, draw, place, line=f"belt-{place}")
    cluster.now += 1


@pytest.mark.parametrize("parts", [[(0,), (1,)], [(1,), (0,)], [(0, 1)]])
@pytest.mark.parametrize(("first", "backlog"), [(1, True), (1, False), (30, False)])
def test_where_each_belt_counts_its_own_items_a_label_needs_its_line(parts, first, backlog):
    cluster = Cluster(2)
    belts(cluster, range(1, 700), range(first, 600))
    workers = [Worker(cluster, part) for part in parts]
    settle(cluster, [] if backlog else workers, 3)
    for label in ({"id": 40}, {"id": 550}, {"id": 41, "line": "belt-1"}):
        cluster.send(TOPICS.labels, label | {"y": "cod"})
    settle(cluster, workers)
    assert cluster.taken() == [("41", "cod")]
    assert len(cluster.letters) >= 2
    assert all("Send it again with its line" in cause for cause in cluster.letters)


def test_belts_that_count_their_own_items_under_one_line_name_get_no_label():
    draw, cluster = random.Random(0), Cluster(2)
    for number in range(200):
        item(cluster, number // 2, draw, number % 2)
    settle(cluster, workers := [Worker(cluster, (0,)), Worker(cluster, (1,))], 1)
    cluster.send(TOPICS.labels, {"id": 50, "line": "default", "y": "cod"})
    settle(cluster, workers)
    assert (cluster.taken(), "ids repeat" in cluster.letters[0]) == ([], True)


def test_readings_that_were_sent_twice_to_other_partitions_cost_no_later_label():
    draw, cluster = random.Random(0), Cluster(2)
    workers = [Worker(cluster, (0,)), Worker(cluster, (1,))]
    for place, ids in ((0, range(30)), (1, range(30, 60)), (0, range(50, 60)), (1, range(60, 70)), (0, range(70, 80))):
        for id in ids:
            item(cluster, id, draw, place)
        settle(cluster, workers, 2)
    cluster.send(TOPICS.labels, {"id": 20, "y": "cod"})
    settle(cluster, workers, 1)
    assert cluster.taken() == [("20", "cod")]


def test_a_scanners_word_for_no_code_costs_only_its_own_label():
    cluster = Cluster(2)
    belts(cluster, [*range(50), "NOREAD"], [*range(50, 100), "NOREAD"])
    settle(cluster, workers := [Worker(cluster, (0,)), Worker(cluster, (1,))])
    for id in ("NOREAD", 7, 77):
        cluster.send(TOPICS.labels, {"id": id, "y": "cod"})
    settle(cluster, workers)
    assert cluster.taken() == [("7", "cod"), ("77", "cod")]


@pytest.mark.parametrize("lines", [1, 2])
def test_cups_that_come_round_get_their_own_labels_though_another_partition_is_behind(lines):
    draw, cluster, classes = random.Random(1), Cluster(2), []
    for number in range(1000):
        cluster.now += 0.02
        classes.append(item(cluster, number % 50, draw, number % 2, line=f"belt-{number % lines}"))
        if number >= 10:
            cluster.send(TOPICS.labels, {"id": (number - 10) % 50, "y": classes[-11]})
    counts = Worker(cluster, (0, 1)).step().line("belt-0").counts()
    assert (counts["labels"], counts["corrections"], counts["reused_ids"], cluster.letters) == (495, 0, 0, [])


@pytest.mark.parametrize("seed", range(4))
def test_a_label_that_no_worker_holds_gets_one_dead_letter_through_crashes_and_rebalances(seed):
    draw, cluster, workers = random.Random(seed), Cluster(3, 2), []
    for number in range(300):
        cluster.now += 0.5
        y = item(cluster, number, draw, number % 3)
        cluster.send(TOPICS.labels, {"id": number if number % 10 else f"typo-{number}", "y": y}, draw.randrange(2))
        if not workers or draw.random() < 0.03:
            workers = [Worker(cluster, part) for part in draw.choice([[(0, 1, 2)], [(0,), (1, 2)], [(0, 2), (1,)]])]
        draw.choice(workers).step()
    settle(cluster, workers)
    assert len(cluster.taken()) == 270
    assert sorted(cause.split("'")[1] for cause in cluster.letters) == sorted(f"typo-{n}" for n in range(0, 300, 10))


def test_a_bulletin_fits_a_brokers_limit_and_tells_nothing_of_what_it_dropped():
    draw = random.Random(0)
    places = {(draw.randrange(2), draw.randrange(50_000), -1) for _ in range(50_000)}
    ids = [(7, f"{draw.getrandbits(256):x}") for _ in range(70)]
    text = Bulletin(Tally(1, 2, 3), "f" * 32, {}, {}, set(places), ids).text()
    read = Bulletin.parsed(text)
    assert len(GroupOffset(0, "s" * 249, "f" * 32, *["t" * 249] * 3, text).metadata) < 4096
    assert read.claimed == set(filter(read.covers, places))
    assert len(read.claimed) > 2500
    assert Bulletin.parsed(text[:-40]) == Bulletin(Tally(1, 2, 3))


def test_a_command_behind_a_backlog_of_labels_does_not_fetch_them_all_at_once(monkeypatch):
    monkeypatch.setattr(routing, "WINDOW", 400)
    monkeypatch.setattr(inbox, "WINDOW", 400)
    draw, cluster = random.Random(0), Cluster()
    for number in range(3000):
        cluster.now += 0.2
        cluster.send(TOPICS.labels, {"id": number, "y": item(cluster, number, draw)})
    cluster.command("status")
    worker = Worker(cluster)
    assert max(len(worker.step(100).router.items) for _ in range(32)) < 1000
    assert "3,000 labels" in cluster.reports[0]["message"]


@pytest.mark.parametrize("clock", [-0.001, 1])
def test_labels_and_commands_with_no_timestamp_or_a_slow_clock_are_not_lost(monkeypatch, clock):
    monkeypatch.setattr(routing, "WINDOW", 100)
    draw, cluster = random.Random(0), Cluster()
    cluster.now = 3600
    classes = [item(cluster, number, draw) for number in range(400)]
    cluster.now = clock
    for number in reversed(range(400)):
        cluster.send(TOPICS.labels, {"id": number, "y": classes[number]})
    cluster.command("status")
    worker = Worker(cluster)
    for _ in range(45):
        cluster.now += 0.2
        worker.step(10)
    assert (len(cluster.taken()), cluster.letters, len(cluster.reports)) == (400, [], 1)


def test_without_the_readings_after_a_snapshot_its_journal_gives_seeds_and_commands_but_no_labels():
    draw, cluster = random.Random(0), Cluster()
    item(cluster, "cup", draw)
    worker = Worker(cluster).step()
    worker.snapshot()
    for line in ("default", "newer"):
        cluster.send(TOPICS.labels, {"id": "cup", "line": line, "y": item(cluster, "cup", draw, line=line)})
    cluster.send(TOPICS.labels, {"line": "seeded", "x": {"tail": 1}, "y": "cod", "predict": False})
    cluster.command("freeze")
    worker.step()
    stored = store.assemble(cluster.state[0])
    kept = Partition(0, Station.restore(stored.parts), stored.snapshot.offset, None)
    Journal(stored.journal).salvage(kept)
    lines = kept.station.lines
    assert {name: (line.label_count, line.frozen) for name, line in lines.items()} == {
        "default": (0, True),
        "seeded": (1, False),
    }


@pytest.mark.parametrize("settings", [{"categorical": ["tail"]}, {"memory_mib": 1}])
def test_a_load_that_is_refused_leaves_the_line_as_it_was(settings):
    service, model = station(**settings), AdaptiveBayes()
    send(service, *labelled(50))
    model.learn_one({"tail": 1.0} | {f"band {number}": 1.0 for number in range(300)}, "cod")
    before = service.scores(), service.registry.memory.used_bytes
    assert command(service, "load", model=model)["outcome"] == "refused"
    assert (service.scores(), service.registry.memory.used_bytes) == before
