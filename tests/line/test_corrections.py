"""A second label takes the place of the first."""

import pickle
import random

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line.waiting import store
from streambayes.line.waiting.store import Waiting
from tests.line.plant import accuracy, belt, doubts, play, rows_of, spoiled
from tests.line.streams import CLASSES, roughly, samples, samples_for, send, taught

SHORT = {"length": 2, "tail": 0}


def _mended(model, rows, wrong):
    """A line that was given the `wrong` labels, by row, and then the right ones."""
    line = Line(model)
    send(line, [(row, x, wrong.get(row, y)) for row, (x, y) in enumerate(rows)])
    assert not send(line, [(row, None, rows[row][1]) for row in wrong])
    assert line.counts()["corrections"] == len(wrong)
    return line


def _wrong(rows, count):
    chosen = random.Random(0).sample(range(130, len(rows)), count)
    return {row: CLASSES[CLASSES.index(rows[row][1]) - 1] for row in chosen}


@pytest.mark.parametrize(
    "make",
    [
        *(lambda kind=kind: GaussianBayes(kind) for kind in ("full", "tied", "diagonal")),
        lambda: GaussianBayes(prior_strength=0),
        CategoricalBayes,
        AdaptiveBayes,
    ],
)
def test_the_long_memories_are_those_of_the_right_labels(make):
    rows = samples_for(make(), 400)
    model, expected = _mended(make(), rows, _wrong(rows, 25)).model, make()
    for x, y in rows:
        expected.learn_one(x, y)
    assert (model.counts, model.means, model.tables) == (expected.counts, roughly(expected.means), expected.tables)
    for label, covariance in expected.covariances.items():
        assert model.covariances[label] == pytest.approx(covariance)


def _assert_learned(line, rows):
    expected = GaussianBayes()
    for x, y in rows:
        expected.learn_one(x, y)
    assert (line.model.counts, line.model.means) == (expected.counts, roughly(expected.means))


def test_hundreds_of_corrections_in_any_order_each_take_out_the_first_label():
    rows = samples(2500)
    _assert_learned(_mended(GaussianBayes(), rows, _wrong(rows, 400)), rows)


def test_corrections_that_a_rollback_took_back_can_be_sent_again():
    rows = samples(400)
    wrong = {row: label for row, label in _wrong(rows, 25).items() if row < 250}
    line, sheet = _mended(GaussianBayes(), rows, wrong), [(row, None, rows[row][1]) for row in wrong]
    [first], scores = line.checkpoints(), line.scores()
    for _ in range(2):
        line.rollback(first.revision)
        line = pickle.loads(pickle.dumps(line))
        assert not send(line, sheet) and line.scores()["confusion"] == scores["confusion"]
        _assert_learned(line, rows[: first.labels])
        assert len(send(line, sheet)) == len(sheet) == line.counts()["corrections"]
    line.rollback(line.checkpoints()[1].revision)
    assert len(send(line, sheet)) == len(sheet)
    _assert_learned(line, rows)


def test_wrong_corrections_that_were_rolled_back_and_then_mended_are_not_learned_twice():
    rows = samples(400)
    line = _mended(GaussianBayes(), rows, {})
    line.label(200, next(name for name in CLASSES if name != rows[200][1]))
    line.rollback((first := line.checkpoints()[0]).revision)
    line.label(200, rows[200][1])
    _assert_learned(line, rows[: first.labels])


@pytest.mark.parametrize("covariance", ["full", "tied"])
def test_a_label_leaves_with_the_weight_that_it_has_left(covariance):
    rows = samples(300)
    model = _mended(
        GaussianBayes(covariance, half_life=100), rows, {200: "wrong", 250: "eel" if rows[250][1] != "eel" else "cod"}
    ).model
    kept = [(x, y, 0.5 ** ((301 - row) / 100)) for row, (x, y) in enumerate(rows) if row not in (200, 250)]
    expected = GaussianBayes(covariance)
    for x, y, weight in [*kept, (*rows[200], 0.5 ** (1 / 100)), (*rows[250], 1.0)]:
        expected.learn_one(x, y, weight)
    assert (model.counts, model.means) == (roughly(expected.counts), roughly(expected.means))
    assert model.covariances["eel"] == pytest.approx(expected.covariances["eel"])


@pytest.mark.parametrize("trouble", ["gaps", "far", "glitch", "wide"])
def test_the_model_stays_sound_where_a_reading_was_not_learned_as_it_was(trouble):
    numbers, labels = belt(900, apart=60 if trouble == "far" else 6)
    extra = np.random.default_rng(0).normal(size=(900, 150 * (trouble == "wide")))
    rows = [
        (x | dict(enumerate(more)), y) for (x, y), more in zip(rows_of(numbers, labels), extra.tolist(), strict=True)
    ]
    wrong = {row: "bass" if rows[row][1] != "bass" else "eel" for row in range(200, 600, 40)}
    for row in wrong:
        rows[row][0]["d"] = {"gaps": None, "glitch": 1e9}.get(trouble, rows[row][0]["d"])
    model = _mended(AdaptiveBayes(), rows[:600], wrong).model
    assert np.mean([model.predict_one(x) == y for x, y in rows[600:]]) > 0.98
    assert [model.means["bass"][name] for name in "abcd"] == pytest.approx(
        [numbers[labels == 0, 0].mean(), 0, 0, 0], abs=0.3
    )
    variances = np.linalg.eigvalsh(model.covariances["bass"][:4, :4])
    assert trouble == "wide" or (variances.min() > 0.6 and variances.max() < 1.6)


def test_the_scores_are_those_of_the_right_labels():
    rows, model = samples(700), GaussianBayes()
    for x, y in rows[:200]:
        model.learn_one(x, y)
    lines = [Line(pickle.loads(pickle.dumps(model)), LineSettings(window=200)) for _ in range(2)]
    wrong = _wrong(rows, 60)
    for line, first in zip(lines, (wrong, {}), strict=True):
        send(line, [(row, x, None) for row, (x, _) in enumerate(rows)])
        send(line, [(row, None, first.get(row, y)) for row, (_, y) in enumerate(rows) if row % 9 or row in wrong])
    assert not send(lines[0], [(row, None, rows[row][1]) for row in wrong])
    corrected, right = (line.scores() for line in lines)
    assert corrected.pop("log_loss") == pytest.approx(right.pop("log_loss"))
    assert corrected == right | {"corrections": 60}
    tracks = [line.stages.board.history.tracks(line.stages.board.totals)["whole"] for line in lines]
    assert all((tracks[0][name] == tracks[1][name]).all() for name in ("right", "recent_right", "recent_majority"))


@pytest.mark.parametrize("kind", [GaussianBayes, AdaptiveBayes])
def test_a_misspelt_class_is_no_longer_predicted_once_it_is_corrected(kind):
    line = taught(Line(kind()))
    line.classify(SHORT, "bas", id="a")
    line.label("a", "bass")
    line = pickle.loads(pickle.dumps(line))
    assert line.model.counts == {"bass": 4, "salmon": 3}
    assert line.classify(SHORT).proba["bas"] == 0
    assert pickle.loads(pickle.dumps(line.model.merge(kind()))).classes == ["bass", "salmon"]
    line.label("a", "bas")
    assert (line.model.means["bas"], line.classify(SHORT).prediction in ("bas", "bass")) == (SHORT, True)


@pytest.mark.parametrize("make", [lambda: GaussianBayes("tied"), CategoricalBayes, AdaptiveBayes])
def test_the_only_label_can_be_corrected(make):
    line = Line(make())
    line.classify(SHORT, "cod", id="a")
    line.label("a", "bass")
    assert taught(line).classify(SHORT).proba["bass"] > 0.6
    assert line.model.counts == {"bass": 4, "salmon": 3} and "nan" not in repr(
        line.state()["stages"]["teaching"]["selection"]
    )


def test_the_same_class_again_is_refused_even_after_a_correction():
    line = taught(Line(GaussianBayes()))
    line.submit(SHORT, id="a")
    refusals = send(line, [("a", None, label) for label in ("salmon", "salmon", "bass", "bass")])
    assert ["labelled before" in cause for cause in refusals] == [True, True]
    assert (line.model.counts, line.counts()["labels"]) == ({"bass": 4, "salmon": 3}, 7)
    with pytest.raises(InputError, match="it came before its reading"):
        line.label("b", "bass")


def test_a_label_goes_to_the_latest_reading_with_its_id():
    line = taught(Line(GaussianBayes()))
    line.submit({"length": 2}, "bass", id="a")
    line.submit({"length": 4}, "bass", id="a")
    line.submit({"length": 3}, "bass", id="b")
    line.submit({"length": 5}, id="b", wait=False)
    line = pickle.loads(pickle.dumps(line))
    assert len(send(line, [("a", None, "cod"), ("b", None, "cod")])) == 1
    assert line.model.means["cod"]["length"] == 4


def test_doubted_labels_that_are_corrected_are_learned_once_and_end_the_doubt():
    numbers, labels = belt(1100)
    given, line = spoiled(labels, "swapped", 1000, 1100), Line()
    send(line, [(row, x, y) for row, (x, y) in enumerate(rows_of(numbers, given))])
    send(line, [(row, None, y) for row, (_, y) in enumerate(rows_of(numbers, labels)) if given[row] != labels[row]])
    assert doubts(line)[0]["cleared"] and line.scores()["recent"]["accuracy"] > 0.97
    assert 1050 < sum(line.model.counts.values()) <= 1100


def test_a_sheet_of_wrong_corrections_is_doubted_too():
    numbers, labels = belt(2000)
    rows, line = rows_of(numbers, labels), Line()
    send(line, [(row, x, y) for row, (x, y) in enumerate(rows[:1000])])
    send(line, [(row, None, rows[row - 1][1]) for row in range(850, 1000)])
    assert doubts(line) and accuracy(play(line, numbers[1000:]), labels[1000:]) > 0.97


def test_labelled_readings_make_room_for_those_that_wait():
    lines = [taught(Line(GaussianBayes(), waiting=Waiting(50_000))) for _ in range(2)]
    send(lines[0], [(f"old {number}", SHORT, "bass") for number in range(500)])
    lines[0].label("old 499", "salmon")
    for line in lines:
        send(line, [(number, SHORT, None) for number in range(200)])
    assert lines[0].counts()["waiting"] == lines[1].counts()["waiting"] < 200
    assert "too long ago" in send(lines[0], [("old 499", None, "bass")])[0]


def test_a_store_that_is_always_full_still_takes_corrections():
    waiting = Waiting(200_000)
    line = taught(Line(GaussianBayes(), waiting=waiting))
    send(line, [(number, SHORT, None if number % 100 else "bass") for number in range(3000)])
    line.label(2000, "salmon")
    assert line.counts()["evicted"] > 2000 and waiting.used_bytes <= 200_000


def test_one_line_keeps_only_so_many_labelled_readings(monkeypatch):
    monkeypatch.setattr(store, "MOST_LABELLED_BYTES", 20_000)
    waiting = Waiting()
    line = taught(Line(GaussianBayes(), waiting=waiting))
    send(line, [(number, SHORT, "bass") for number in range(500)])
    assert 15_000 < waiting.used_bytes <= 20_000
    assert len(send(line, [(0, None, "salmon"), (480, None, "salmon")])) == 1
