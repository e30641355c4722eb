import doctest
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streambayes import GaussianBayes, Line
from streambayes.formats.answers import LARGEST_ANSWER
from streambayes.line.intake import limits
from streambayes.monitor.inspection import description
from streambayes.monitor.metrics import service_metrics
from streambayes.monitor.status import Service
from streambayes.monitor.view import line_view
from streambayes.service import station as station_module
from streambayes.service.station import Station
from tests.service.streams import KINDS, encoded, labelled, send, station, transcript, untidy

X = {"tail": 10.0, "light": 5.0}


def test_the_first_reading_has_no_prediction_and_the_next_has_one():
    answers, causes = send(station(), {"id": "a17", "x": X, "y": "salmon"}, {"id": 18, "x": X, "shift": "night"})
    assert causes == []
    assert answers == [
        {
            "id": "a17",
            "line": "default",
            "prediction": None,
            "proba": {},
            "decision": None,
            "foreign": False,
            "reason": "untrained",
            "revision": 1,
        },
        {
            "id": 18,
            "line": "default",
            "prediction": "salmon",
            "proba": {"salmon": 1},
            "decision": "salmon",
            "foreign": False,
            "revision": 2,
        },
    ]


def test_each_line_answers_as_a_line_of_its_own_would():
    draw = random.Random(1)
    messages = [{**each, "line": draw.choice("abc")} for each in labelled(200)]
    alone = {name: Line(GaussianBayes()) for name in "abc"}
    expected = [alone[each["line"]].classify(each["x"], each["y"]) for each in messages]
    service = station(model="gaussian")
    answers, _ = send(service, *messages)
    assert [(each["prediction"], each["proba"]) for each in answers] == [each[:2] for each in expected]
    assert service.scores() == {name: line.scores() for name, line in alone.items()}


def test_spellings_of_a_line_and_of_an_id_are_one():
    service = station()
    readings = [{"id": 17, "line": 2, "x": X}, {"id": "18", "line": "", "x": X}]
    answers, causes = send(service, *readings, {"id": "17", "line": " 2", "y": 1}, {"id": 18.0, "y": 1})
    assert ([each["line"] for each in answers], causes) == (["2", "default"], [])
    assert service.counts() == {"messages": 4, "readings": 2, "labels": 2, "dead_letters": 0, "lines": 2, "waiting": 0}


def test_a_null_field_is_an_absent_one():
    nulls = dict.fromkeys(["id", "line", "y", "predict", "sampled"])
    assert send(station(), {"x": X, **nulls}) == send(station(), {"x": X})


def test_a_label_is_learned_once_and_a_stray_one_opens_no_line():
    service = station()
    label = {"id": 1, "y": "bass"}
    answers, causes = send(service, {"id": 1, "x": X}, label, label, {**label, "line": "belt"})
    assert len(answers) == 1
    assert "labelled before" in causes[0]
    assert "the line 'belt' has had no readings" in causes[1]
    assert (list(service.lines), service.lines["default"].model.counts) == (["default"], {"bass": 1})
    assert list(service.counters.causes) == causes


def test_a_reading_that_is_only_learned_gets_no_answer_and_no_score():
    service = station()
    taught = {"x": X, "y": "cod", "predict": False}
    handled = service.handle(encoded([taught, [taught], {"x": X}]))
    assert (handled.sources, json.loads(handled.answers[0])["prediction"]) == ([2], "cod")
    assert service.scores()["default"]["scored"] == 0


def test_only_sampled_readings_wait_when_asked():
    service = station(sampled_only=True)
    readings = {"id": 1, "x": X}, {"id": 2, "x": X, "sampled": True}
    answers, causes = send(service, *readings, {"id": 1, "y": "cod"}, {"id": 2, "y": "bass"})
    assert (len(answers), len(causes), service.lines["default"].model.classes) == (2, 1, ["bass"])


def test_an_array_is_answered_by_one_array_with_its_refused_readings_in_place():
    service = station(fallback="reject", classes=["bass"])
    array = [{"id": 1, "x": X, "y": "bass"}, {"id": 2, "x": X, "y": "shoe"}, 7, {"id": 3, "x": 0}, {"id": 4, "x": X}]
    answers, sources, refusals = service.handle(encoded([{"x": X}, array, [], [{"id": 4, "y": "bass"}], {"x": X}]))
    assert sources == [0, 1, 4]
    assert [(each["id"], each["prediction"], each["decision"], "error" in each) for each in json.loads(answers[1])] == [
        (1, None, "reject", False),
        (2, None, "reject", True),
        (3, None, "reject", True),
        (4, "bass", "bass", False),
    ]
    assert [(each.source, each.element, json.loads(each.data)) for each in refusals] == [
        (1, index, array[index]) for index in (1, 2, 3)
    ]


def test_an_answer_too_large_for_one_message_is_split():
    handled = station(model="gaussian").handle(encoded([[{"id": number, "x": {}} for number in range(15_000)]]))
    assert handled.sources == [0, 0, 0]
    assert max(map(len, handled.answers)) <= LARGEST_ANSWER
    assert [each["id"] for array in handled.answers for each in json.loads(array)] == list(range(15_000))


@pytest.mark.parametrize("line", ["default", "new"])
def test_a_refused_reading_changes_nothing_but_the_counters(line):
    service = station()
    send(service, *labelled(20))
    before, used = service.parts(), service.registry.memory.used_bytes
    [answer], [cause] = send(service, {"id": 1, "line": line, "x": {"fin": 1, "t" * 300: 2}, "y": "eel"})
    assert (answer["line"], answer["prediction"], answer["error"]) == (line, None, cause)
    assert {**service.parts(), "head": None} == {**before, "head": None}
    assert service.registry.memory.used_bytes == used


def test_the_lines_are_limited_and_those_that_exist_go_on():
    service = station(max_lines=2)
    answers, causes = send(service, *({"id": 1, "line": name, "x": X} for name in ["a", "b", "c", "a", "n" * 300]))
    assert ["error" in each for each in answers] == [False, False, True, False, True]
    assert "--max-lines" in causes[0]
    assert "300 characters" in causes[1]


@pytest.mark.parametrize(
    "novelty",
    [
        lambda number: {"line": f"belt-{number}", "x": X, "y": "bass"},
        lambda number: {"x": {f"sensor-{number}": 1.5}, "y": "bass"},
        lambda number: {"x": X, "y": f"fish-{number}"},
    ],
    ids=["line", "feature", "class"],
)
def test_something_new_in_every_message_stays_within_the_budget(novelty):
    service = station(memory_mib=2)
    answers, causes = send(service, *({"id": number, **novelty(number)} for number in range(limits.CLASSES + 50)))
    assert len(answers) == limits.CLASSES + 50
    assert "memory budget" in causes[-1]
    assert sum(line.model.nbytes for line in service.lines.values()) <= 2 << 20


def seven_classes(lines, features=16):
    """Every line comes with its first class before any has its second."""
    x = {f"f{n}": n for n in range(features)}
    return [{"line": f"belt-{line}", "x": x, "y": label} for label in range(7) for line in range(lines)]


@pytest.mark.parametrize("kind", ["adaptive", "gaussian"])
def test_the_default_budget_holds_the_default_number_of_lines(kind):
    """At a fiftieth of both."""
    defaults = station().settings
    service = station(model=kind, memory_mib=defaults.memory_mib // 50)
    assert send(service, *seven_classes(defaults.max_lines // 50))[1] == []


@pytest.mark.parametrize("features", [16, 60])
def test_a_budget_that_runs_low_stops_new_lines_and_starves_none(features):
    service = station(memory_mib=8)
    _, causes = send(service, *seven_classes(30, features))
    assert causes and all("new line" in cause for cause in causes)
    assert [len(line.model.classes) for line in service.lines.values()] == [7] * (30 - len(causes) // 7)
    assert service.registry.memory.used_bytes > 4 << 20
    assert Station.restore(service.parts()).registry.memory.reserved_bytes == service.registry.memory.reserved_bytes


@pytest.mark.parametrize("kind", KINDS)
def test_batches_make_no_difference(kind):
    messages = untidy(400)
    whole = station(model=kind)
    expected = transcript(whole, messages)
    assert whole.counters.dead_letters > 10
    for size in (1, 37):
        cut = station(model=kind)
        starts = range(0, len(messages), size)
        assert [each for at in starts for each in transcript(cut, messages[at : at + size], at)] == expected
        assert cut.parts() == whole.parts()


def test_alarms_and_activity_are_taken_once_and_name_their_line():
    service = station(model="gaussian")
    stuck = [{**each, "x": {**each["x"], "light": 3.25}} for each in labelled(1500, seed=1, line="belt")]
    send(service, *labelled(3000, line="belt"), *stuck, {"x": X})
    assert ("belt", "light") in [(alarm["line"], alarm["feature"]) for alarm in service.take_alarms()]
    assert service.take_active() == ["belt", "default"]
    assert (service.take_alarms(), service.take_active()) == ([], [])


VALUES = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=3), st.sampled_from([[], {}, "1", 10**300])
)
FEATURES = st.dictionaries(st.sampled_from(["a", "b", ""]), VALUES)
MESSAGES = st.fixed_dictionaries(
    {}, optional={"id": st.integers(0, 2) | VALUES, "line": st.none() | VALUES, "x": FEATURES, "y": VALUES}
)


@given(st.sampled_from(KINDS), st.lists(MESSAGES, min_size=5, max_size=25))
def test_any_messages_get_sound_answers_and_leave_a_state_that_opens(kind, messages):
    service = station(model=kind)
    answers, _ = send(service, *messages)
    assert service.counters.messages == len(messages)
    for answer in answers:
        assert sum(answer["proba"].values()) == pytest.approx(0 if answer["prediction"] is None else 1)
    assert type(service).restore(service.parts()).scores() == service.scores()


def test_large_answers_end_a_batch_early_and_an_array_at_its_limit(monkeypatch):
    monkeypatch.setattr("streambayes.service.batch.MOST_ANSWERED", 100_000)
    taught = [{"x": {"a": number}, "y": f"{number:075}x"} for number in range(10)]
    queries = [{"id": number, "x": {"a": 1}} for number in range(150)]
    service = station(model="gaussian")
    service.handle(encoded(taught))
    taken, handled = service.handle_some(encoded(queries), 10_000)
    assert taken == len(handled.answers) == 10 and service.counters.messages == 20

    handled = service.handle(encoded([queries, queries[0]]))
    assert [each.element for each in handled.refusals] == list(range(100, 150))
    assert "send shorter ones" in handled.refusals[0].cause and b"error" not in handled.answers[-1]


def test_a_class_has_one_spelling_as_a_key_in_answers_scores_metrics_and_views():
    service = station(model="gaussian")
    answers, _ = send(service, *({"x": {"a": n % 2 + n % 3}, "y": n % 2 == 0} for n in range(20)))
    names, scores, line = list(answers[-1]["proba"]), service.scores()["default"], service.lines["default"]
    assert names == ["true", "false"] and answers[1]["prediction"] is True
    for table in (scores["confusion"], scores["confusion"]["true"], scores["per_class"], scores["actions"]):
        assert list(table) == names
    assert list(description(line.model)["counts"]) == names
    assert [each["name"] for each in line_view(line)["map"]["classes"]] == names
    assert 'class="true"' in service_metrics(Service({0: service})).decode()


def test_a_label_that_is_a_missing_value_is_not_counted():
    service = station()
    send(service, *({"id": number, "x": X, "y": y} for number, y in enumerate(["", "?", "cod"])))
    send(service, {"id": 0, "y": "bass"}, {"x": X, "y": "cod", "predict": False})
    assert service.counts()["labels"] == service.scores()["default"]["labels"] == 3


def test_the_example_in_the_docstring_runs():
    failed, tried = doctest.testmod(station_module)
    assert tried and not failed
