import random

import pytest

from streambayes import GaussianBayes, Line
from streambayes.errors import InputError
from streambayes.line.waiting import segments as waiting_module
from streambayes.line.waiting.store import Waiting
from tests.line.naive_line import Room
from tests.line.streams import taught


def _size_of_one():
    waiting = Waiting()
    waiting.hold("a", "000", bytearray(8))
    return waiting.used_bytes


def _write_changes(waiting, store):
    """What a snapshot does. Returns the readings written."""
    changed = {number: waiting.segment(number) for number in waiting.take_changed()}
    store.update(changed)
    for number in store.keys() - set(waiting.segments()):
        del store[number]
    return sum(len(segment["ids"]) for segment in changed.values())


@pytest.mark.parametrize("seed", range(8))
def test_waiting_matches_a_plain_list_through_partial_snapshots(seed, monkeypatch):
    monkeypatch.setattr(waiting_module, "SEGMENT", 8)
    rng, store = random.Random(seed), {}

    def is_asked(record):
        return record[0] < 36 * seed

    waiting, room = Waiting(60 * _size_of_one()), Room(60, is_asked)
    for step in range(3000):
        key = rng.choice("aaaaabbc"), f"{rng.randrange(100):03}"
        waiting.spare_asked(key[0], is_asked)
        assert waiting.take(*key) == room.take(key)
        if rng.random() < (0.9 if step // 500 % 2 else 0.1):
            record = bytearray(rng.randbytes(8))
            waiting.hold(*key, record)
            room.hold(key, record)
        if rng.random() < 0.05:
            _write_changes(waiting, store)
            assert sum(len(segment["ids"]) for segment in store.values()) <= 2 * len(waiting)
            assert len(store) <= 2 * len(waiting) / 8 + 1
            if rng.random() < 0.5:
                waiting = Waiting.restore(waiting.head(), store)
                for line in "abc":
                    waiting.spare_asked(line, is_asked)
    assert (len(waiting), waiting.evicted) == (len(room.things), room.evicted)
    assert room.evicted


def test_a_snapshot_writes_little_more_than_what_is_new():
    waiting, store = Waiting(), {}
    for number in range(20_000):
        waiting.hold("a", str(number), bytearray(8))
    assert _write_changes(waiting, store) == 20_000
    assert _write_changes(waiting, store) == 0
    for number in range(0, 20_000, 10):
        waiting.take("a", str(number))
        waiting.hold("b", str(number), bytearray(8))
    assert _write_changes(waiting, store) <= 2000 + waiting_module.SEGMENT


def test_lines_share_one_budget_and_keep_their_ids_apart():
    waiting = Waiting()
    first, second = (taught(Line(GaussianBayes(), name=name, waiting=waiting)) for name in "ab")
    first.classify({"length": 1}, id=1)
    with pytest.raises(InputError, match="another line"):
        second.label(1, "bass")
    second.classify({"length": 1}, id=1)
    waiting.resize(waiting.used_bytes - 1)
    assert [(line.counts()["waiting"], line.counts()["evicted"]) for line in (first, second)] == [(0, 1), (1, 0)]


def test_a_busy_line_leaves_a_quiet_one_its_readings():
    waiting = Waiting(100_000)
    quiet, busy = (taught(Line(GaussianBayes(), name=name, waiting=waiting)) for name in ("quiet", "busy"))
    for number in range(20):
        quiet.submit({"length": 1}, id=number)
    for number in range(3000):
        busy.submit({"length": 1}, id=number)
    for number in range(20):
        quiet.label(number, "bass")
    assert (quiet.counts()["evicted"], busy.counts()["evicted"] > 2500) == (0, True)
