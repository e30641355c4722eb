"""The same readings give the same results, however they are cut, stored or brought."""

import pickle
import random
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambayes import GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.formats.state import pack, unpack
from streambayes.line import playback as playback_module
from streambayes.line.line import warm_up
from streambayes.line.playback import Playback
from streambayes.line.waiting.store import Waiting
from tests.line.streams import MODELS, events, frozen, in_columns, samples, samples_for, send, taught

SETTINGS = LineSettings(window=40, ranges={"gloss": (-2, 2)}, false_alarm_rate=0.05, foreign_action="bin")


def untidy(seed):
    """Late, lost, repeated and unknown labels, reused ids, and features that come, go and change their kind."""
    rng, stream = random.Random(seed), []
    for row, (x, y) in enumerate(samples(250, seed, categories=True, missing=0.05)):
        x = {name: round(value, 1) if isinstance(value, float) else value for name, value in x.items()}
        x |= {"late": rng.choice(["warming up", 2.0, "3", 1e200])} if row > 90 else {}
        x |= {"tail": [1]} if rng.random() < 0.02 else {}
        stream.append((rng.randrange(60), x, y if rng.random() < 0.3 else None))
        stream.append((rng.randrange(60), None, rng.choice([y, y.upper(), y, ""])))
    return stream


@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), cuts=st.sets(st.integers(1, 499), min_size=1, max_size=8), restoring=st.booleans())
def test_cuts_and_restores_change_nothing(kind, seed, cuts, restoring):
    stream = untidy(seed)
    whole = Line(kind(), SETTINGS, waiting=Waiting(8000))
    refusals = send(whole, stream)
    answers = list(whole.flush())
    assert whole.counts()["evicted"] and whole.counts()["reused_ids"] and whole.counts()["unknown_labels"]

    waiting = Waiting(8000)
    line, cut_answers, cut_refusals = Line(kind(), SETTINGS, waiting=waiting), [], []
    for start, stop in pairwise([0, *sorted(cuts), len(stream)]):
        cut_refusals += send(line, stream[start:stop])
        cut_answers += line.flush()
        if restoring:
            waiting = Waiting.restore(waiting.head(), {n: waiting.segment(n) for n in waiting.segments()})
            line = Line.restore(unpack("line", pack("line", line.state())), SETTINGS, waiting=waiting)
    assert (cut_answers, cut_refusals, line.scores()) == (answers, refusals, whole.scores())
    assert frozen(line.state()) == frozen(whole.state())


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("budget", [None, 6000])
@pytest.mark.parametrize("chosen", [SETTINGS, LineSettings(min_purity=0.8, fallback="reject", label_budget=0.3)])
def test_a_new_line_that_meets_its_classes_in_one_batch_equals_one_that_runs_each_reading(kind, budget, chosen):
    """With the small budget, making room runs the queue in the middle of a submission."""
    for seed in range(6):
        rng, stream = random.Random(seed), []
        for row, (x, _) in enumerate(samples_for(kind(), 90, missing=0.03)):
            stream.append((row, x, f"c{rng.randrange(10)}" if rng.random() < 0.4 else None))
            stream += [(rng.randrange(row + 1), None, f"c{rng.randrange(12)}")] * (rng.random() < 0.05 * seed)
        outcomes = []
        for pieces in [stream], [[event] for event in stream]:
            waiting = Waiting(budget) if budget else Waiting()
            line, given = Line(kind(), chosen, waiting=waiting), []
            refusals = [each for piece in pieces for each in (send(line, piece), given.extend(line.flush()))[0]]
            records = {number: waiting.segment(number) for number in waiting.segments()}
            outcomes.append((given, refusals, frozen(line.state()), frozen(records)))
        assert outcomes[0] == outcomes[1]


def test_a_class_leaves_no_trace_from_before_it_came_though_the_batch_registered_it_early():
    """Class 1 comes last. A trace would be tiny, so it shows only in a sum that nothing larger has joined."""
    rng = random.Random(0)
    stream = [(None, {"a": rng.random()}, y) for y in [0] * 10 + [1]]
    whole, single = Line(), Line()
    send(whole, stream)
    for event in stream:
        single.classify(event[1], event[2])
    assert frozen(whole.state()) == frozen(single.state())


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("delay", [0, 1, 2, 37, 300, 5000])
def test_playback_equals_submit(kind, delay, monkeypatch):
    monkeypatch.setattr(playback_module, "_CHUNK_BYTES", 0)  # The ring wraps soon.
    rows = samples_for(kind(), 1200, missing=0.03)
    rows = [(x, None if row % 5 == 4 else y) for row, (x, y) in enumerate(rows)]
    submitted = Line(kind(), SETTINGS)
    assert not send(submitted, events(rows, delay))
    expected = list(submitted.flush())

    for cuts in ([0, 1200], [0, 1, 2, 50, 51, 700, 1200]):
        played = Line(kind(), SETTINGS)
        playback = Playback(played, delay)
        answers = [a for i, j in pairwise(cuts) for a in playback.push(in_columns(rows[i:j]))]
        playback.finish()
        assert answers == expected
        assert played.scores() == submitted.scores() | {"waiting": 0, "features": played.scores()["features"]}
        assert played.watch.alarms == submitted.watch.alarms


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    "reading",
    [
        {"x": {"new": 1, "colour": "new", "length": "text", "tail": [1]}, "y": "cod"},
        {"x": {"new": 1, "length": "text"}, "y": ["cod"]},
        {"x": {"new": 1, "length": "text"}, "y": "c" * 300},
        {"x": {"new": 1, "n" * 300: 1}, "y": "cod"},
        {"x": {"new": 1, "length": "text"}, "y": "cod", "id": 1.5},
        {"x": {"new": 1, "length": "text"}, "id": "waits", "predict": False},
        {"x": {f"new{number}": 1 for number in range(4095)}, "y": "cod", "id": "waits"},
        {"x": [1, 2], "y": "cod"},
        {"x": {"length": 1, "tail": 1}, "y": 10**5000},
    ],
    ids=range(9),
)
def test_a_refused_reading_changes_nothing(kind, reading):
    line = taught(Line(kind()))
    line.classify({"length": 2}, id="waits")
    before = frozen(line.state())
    with pytest.raises(InputError):
        line.submit(**reading)
    assert len(line.flush()) == 0
    assert frozen(line.state()) == before


def test_a_line_pickles_with_its_waiting_readings():
    line = taught(Line(GaussianBayes(), name="belt"))
    line.classify({"length": 2, "tail": 0}, id=5)
    twin = pickle.loads(pickle.dumps(line))
    for each in (line, twin):
        each.label(5, "bass")
    assert (twin.name, twin.scores()) == ("belt", line.scores())


def test_a_long_batch_is_answered_in_order_with_every_column():
    line = Line(GaussianBayes(), SETTINGS)
    rows = samples(12_000)
    assert [line.submit(x, y) for x, y in rows] == list(range(len(rows)))
    answers = line.flush()
    columns = zip(
        answers.prediction,
        answers.proba,
        answers.decision,
        answers.foreign,
        answers.reason,
        answers.left_out,
        answers.ask,
        answers.revision,
        strict=True,
    )
    assert list(columns) == list(answers) == list(Playback(Line(GaussianBayes(), SETTINGS)).push(in_columns(rows)))
    assert answers.probabilities[1:].sum(axis=1) == pytest.approx(1)


def test_classify_leaves_earlier_answers_for_flush():
    line = taught(Line(GaussianBayes()))
    line.submit({"length": 2})
    assert line.classify({"length": 12}).prediction == "salmon"
    assert line.submit({"length": 13}) == 1
    assert line.flush().prediction == ["bass", "salmon"]


def test_a_model_that_was_taught_outside_is_followed_between_batches_only():
    model = GaussianBayes()
    line = taught(Line(model))
    model.learn_one({"length": 30, "fins": 2}, "cod")
    assert line.classify({"length": 30, "fins": 2}).prediction == "cod"
    line.submit({"length": 30})
    model.learn_one({"length": 50}, "eel")
    with pytest.raises(RuntimeError, match="outside its line"):
        line.flush()


@pytest.mark.parametrize("kind", MODELS)
def test_warming_up_leaves_the_model_alone(kind):
    model = kind()
    warm_up(model)
    assert frozen(model.state()) == frozen(kind().state())


def _damage_record(state, place, number):
    segment = next(iter(state["waiting"]["segments"].values()))
    record = segment["records"]
    segment["records"] = record[:place] + number.tobytes() + record[place + number.nbytes :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.update(version=99),
        lambda state: state.update(actions=[]),
        lambda state: state["stages"]["board"].update(confusion=np.zeros((1, 1), int)),
        lambda state: state["stages"]["board"]["window"]["label"].fill(2),
        lambda state: state["stages"]["board"].update(majority=9),
        lambda state: state["waiting"]["head"].update(alive=b""),
        lambda state: _damage_record(state, 0, np.uint32(3)),  # The schema.
        lambda state: _damage_record(state, 4, np.uint32(3)),  # The count of values.
        lambda state: _damage_record(state, 16, np.float64(1e300)),  # A value.
        lambda state: _damage_record(state, 32, np.int64(2)),  # The prediction.
        lambda state: _damage_record(state, 48, np.int64(9)),  # The decision.
    ],
)
def test_a_damaged_state_is_refused(damage):
    line = taught(Line(GaussianBayes()))
    line.classify({"length": 2, "tail": 0}, id=5)
    state = line.state()
    damage(state)
    with pytest.raises(ValueError):
        Line.restore(state)
