import re

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes
from streambayes.errors import InputError
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station
from tests.service.streams import KINDS, command, labelled, merged_line, send, station, transcript, untidy

X = {"tail": 10.0, "light": 5.0}


def taught(messages):
    model = GaussianBayes()
    for message in messages:
        model.learn_one(message["x"], message["y"])
    return model


def apply_changes(stored, service):
    written, deleted = service.changes()
    stored.update(written)
    for name in deleted:
        del stored[name]


@pytest.mark.parametrize("kind", KINDS)
def test_a_station_restored_from_its_changes_goes_on_as_if_it_had_never_stopped(kind):
    messages = untidy(500)
    steady, restarted, stored, seen = station(model=kind, window=50), station(model=kind, window=50), {}, []
    for first in range(0, len(messages), 40):
        seen += transcript(restarted, messages[first : first + 40], first)
        apply_changes(stored, restarted)
        if first % 80:
            restarted = Station.restore(stored)
    assert seen == transcript(steady, messages)
    assert (restarted.scores(), restarted.counts()) == (steady.scores(), steady.counts())
    assert stored.keys() == restarted.parts().keys()


def test_evictions_by_another_line_survive_a_restore():
    service, stored = station(model="gaussian", waiting_mib=1), {}
    for line, count in [("first", 1500), ("second", 1500)]:
        send(service, *({"id": number, "line": line, "x": X} for number in range(count)))
        apply_changes(stored, service)
    restored = Station.restore(stored)
    assert restored.scores() == service.scores()
    assert restored.scores()["first"]["evicted"] > 0
    assert "left to make room" in send(restored, {"id": 0, "line": "first", "y": "cod"})[1][0]


def test_a_snapshot_writes_only_what_changed():
    service = station(taught(labelled(10)))
    send(service, *({"id": number, "line": f"belt-{number % 20}", "x": X} for number in range(5120)))
    assert len(service.parts()) == 1 + 20 + 5 + 1
    assert list(service.changes()[0]) == ["head"]
    send(service, {"id": 7, "line": "belt-7", "y": "cod"})
    written, deleted = service.changes()
    assert ([name.partition("/")[0] for name in written], deleted) == (["head", "line", "waiting"], [])


def test_a_missing_or_damaged_part_is_named():
    service = station(taught(labelled(10)))
    send(service, {"id": 1, "x": X})
    parts = service.parts()
    for name, data in parts.items():
        with pytest.raises(InputError, match=f"lacks the part '{name}'"):
            Station.restore({other: parts[other] for other in parts if other != name})
        with pytest.raises(InputError, match="damaged"):
            Station.restore({**parts, name: data[:-1]})


def test_a_restore_keeps_the_stored_settings_until_it_is_given_new_ones():
    settings = {"model": "gaussian", "half_life": 50, "fallback": "reject", "ranges": {"tail": (0, np.inf)}}
    service = station(taught(labelled(10)), **settings)
    restored = Station.restore(service.parts())
    assert restored.settings.model_dump() == service.settings.model_dump()
    [started, refused], _ = send(restored, {"x": X}, {"id": 1, "x": 0})
    assert (len(started["proba"]), refused["decision"]) == (3, "reject")

    restored.reconfigure(ServiceSettings(fallback="hold"))
    [old, new, refused], _ = send(restored, {"x": X}, {"line": "new", "x": X}, {"id": 1, "x": 0})
    assert (len(old["proba"]), new["prediction"], refused["decision"]) == (3, None, "hold")
    assert (restored.lines["new"].model.kind, restored.lines["new"].model.half_life) == ("gaussian", 50)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "adaptive"}, "made with --model gaussian, not --model adaptive"),
        ({"model": "gaussian", "half_life": 9}, "made with no --half-life, not --half-life 9"),
        ({"categorical": ["tail"]}, "learned it as a number"),
    ],
)
def test_settings_at_odds_with_a_stored_model_are_refused(settings, cause):
    service = station(model="gaussian")
    send(service, *labelled(5))
    with pytest.raises(InputError, match=cause):
        Station.restore(service.parts()).reconfigure(ServiceSettings(**settings))


def test_asking_for_the_default_model_is_at_odds_with_a_loaded_one_of_another_kind():
    service = station(GaussianBayes())
    send(service, *labelled(5))
    with pytest.raises(InputError, match="made with --model gaussian"):
        Station.restore(service.parts()).reconfigure(ServiceSettings(model="adaptive"))


def test_reset_and_replace_leave_other_lines_alone():
    service, stored = station(), {}
    send(service, *untidy(200))
    apply_changes(stored, service)
    untouched, replaced = service.scores(["default"]), service.scores()["b"]
    assert [command(service, "forget", "a")["outcome"] for _ in range(2)] == ["done", "skipped"]
    model = AdaptiveBayes()
    for message in labelled(30):
        model.learn_one(message["x"], message["y"])
    command(service, "load", "b", model)
    apply_changes(stored, service)

    restored = Station.restore(stored)
    restored.reconfigure(ServiceSettings())
    assert sorted(restored.lines) == ["b", "default"]
    assert restored.scores(["default"]) == untouched
    assert len(restored.waiting) == untouched["default"]["waiting"] + replaced["waiting"]
    assert (restored.lines["b"].model.counts, restored.scores()["b"]["rows"]) == (model.counts, replaced["rows"])


def test_a_model_that_does_not_fit_replaces_a_line_only_when_no_reading_waits():
    service, model = station(), taught(labelled(30))
    send(service, {"id": 1, "x": X | {"colour": "red"}})
    refusal = command(service, "load", model=model)
    assert refusal["outcome"] == "refused"
    assert re.search(r"cannot take the feature 'colour'.*drops its 1 waiting", refusal["message"])
    assert send(service, {"id": 1, "y": "cod"}) == ([], [])
    assert "started over" in command(service, "load", model=model)["message"]
    assert service.lines["default"].model.counts == model.counts


@pytest.mark.parametrize("started", ["from nothing", "by load", "by replace", "on two of three partitions"])
def test_a_merge_counts_each_reading_and_the_starting_model_once(started):
    earlier = [] if started == "from nothing" else labelled(40, seed=9)
    start = taught(earlier)
    loading = {"by load": 3, "on two of three partitions": 2}.get(started, 0)
    partitions = [station(start if number < loading else None, model="gaussian") for number in range(3)]
    messages = labelled(90)
    for number, partition in enumerate(partitions):
        if started == "by replace":
            command(partition, "load", model=start)
        send(partition, *messages[number::3])
        partition.reconfigure(ServiceSettings())

    merged = merged_line([Station.restore(each.parts()) for each in partitions])
    for label in merged.classes:
        rows = [
            [each["x"][name] for name in merged.numeric_features] for each in earlier + messages if each["y"] == label
        ]
        assert merged.counts[label] == len(rows)
        np.testing.assert_allclose(merged.covariances[label], np.cov(np.transpose(rows), ddof=0), rtol=1e-9)
    assert len(merged.classes) == 3


def test_a_line_of_two_kinds_is_explained():
    partitions = [station(model="gaussian"), station(model="categorical")]
    for partition in partitions:
        send(partition, *labelled(5, line="belt"))
    with pytest.raises(InputError, match="cannot be merged"):
        merged_line(partitions, "belt")
