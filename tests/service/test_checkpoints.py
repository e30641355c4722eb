"""Doubts, corrections and checkpoints in a station and its snapshots."""

from streambayes.service.station import Station
from tests.line.plant import belt, rows_of, spoiled
from tests.service.streams import command, encoded, labelled, merged_line, send, station, transcript


def _stored(store, service):
    written, deleted = service.changes()
    store.update(written)
    for name in deleted:
        del store[name]
    return [name for name in written if name.startswith("checkpoint/")]


def test_each_checkpoint_is_written_once():
    service, store, written = station(), {}, []
    for seed in range(30):
        send(service, *labelled(100, seed))
        written += _stored(store, service)
        service = Station.restore(store) if seed % 7 == 0 else service
    assert len(written) == len(set(written)) > 5 == sum(name.startswith("checkpoint/") for name in store)
    line, twin = service.lines["default"], Station.restore(store).lines["default"]
    for each in (line, twin):
        each.rollback(each.checkpoints()[0].revision)
    assert line.classify({"tail": 11}) == twin.classify({"tail": 11})


def test_a_line_that_starts_over_does_not_inherit_a_checkpoint():
    service, store = station(model="gaussian"), {}
    for seed in range(2):
        command(service, "forget")
        send(service, *labelled(300, seed))
        assert len(_stored(store, service)) == 1


def test_an_idle_line_whose_checkpoints_go_to_make_room_is_stored_again():
    service, store = station(memory_mib=4), {}
    send(service, *labelled(600))
    assert _stored(store, service)
    for number in range(100):
        send(service, *({**each, "line": number} for each in labelled(3)))
        if not service.lines["default"].checkpoints():
            break
    _stored(store, service)
    assert Station.restore(store).lines["default"].checkpoints() == []


def test_batches_and_snapshots_change_nothing_under_small_budgets():
    numbers, labels = belt(1500)
    given, messages = rows_of(numbers, spoiled(labels, "slipped", 700, 780, later=True)), []
    for row, (x, _) in enumerate(given):
        messages += [{"id": row, "x": x}, {"id": row, "x": x, "line": "busy"}, {"id": row, "x": x, "line": "other"}]
        messages += [{"id": row - 20, "y": given[row - 20][1]}] * (row >= 20)
        messages += [{"id": row - 30, "y": "eel"}] * (row % 50 == 0)
    messages, whole = encoded(messages), station(waiting_mib=1)
    expected = transcript(whole, messages)
    counts = whole.lines["default"].counts()
    assert counts["doubted_labels"] > 60 and counts["corrections"] > 10 and whole.lines["busy"].counts()["evicted"]

    service, store, found = station(waiting_mib=1), {}, []
    for first in range(0, len(messages), 283):
        found += transcript(service, messages[first : first + 283], first)
        _stored(store, service)
        service = Station.restore(store)
    assert (found, service.scores(), service.take_alarms()) == (expected, whole.scores(), whole.take_alarms())


def test_a_rollback_past_a_load_brings_back_the_origin_too():
    first, second = station(model="gaussian"), station(model="gaussian")
    send(first, *labelled(50, 1))
    send(second, *labelled(70, 2))
    partitions = [Station(first.settings, first.lines["default"].model) for _ in range(2)]
    for seed, service in enumerate(partitions):
        send(service, *labelled(10, seed))
        command(service, "load", model=second.lines["default"].model)
        send(service, *labelled(5, seed))
    for weight in (50 + 2 * 10, 70 + 2 * 5, 50 + 2 * 10):  # Each rollback undoes the one before.
        partitions = [Station.restore(service.parts()) for service in partitions]
        for service in partitions:
            service.registry.rollback("default", service.lines["default"].checkpoints()[-1].revision)
        assert sum(merged_line(partitions, "default").counts.values()) == weight
