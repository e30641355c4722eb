"""Revisions, checkpoints, going back, freezing, and putting another model in a line."""

import pickle

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.errors import InputError
from streambayes.line.intake.memory import Memory
from tests.line.plant import belt, doubts, play, rows_of, spoiled
from tests.line.streams import MODELS, roughly, samples, samples_for, send, taught


def _taught(line, rows):
    send(line, [(row, x, y) for row, (x, y) in enumerate(rows)])
    line.flush()
    return line


def _chances(line, rows):
    return [line.classify(x).proba for x, _ in rows]


def test_the_revision_rises_only_when_the_model_changes():
    line = taught(Line(GaussianBayes()))
    revisions = [line.classify({"length": 2}, id=number).revision for number in range(2)]
    line.label(0, "bass")
    revisions.append(line.classify({"length": 2}).revision)
    line.freeze()
    line.label(1, "bass")
    revisions.append(line.classify({"length": 2}).revision)
    line.replace_model(line.model)
    assert [*revisions, line.revision] == [7, 7, 8, 8, 9]


def test_a_frozen_line_scores_and_does_not_learn():
    line = taught(Line(GaussianBayes()))
    line.freeze()
    line = pickle.loads(pickle.dumps(line))
    line.classify({"length": 2}, "bass", id="a")
    assert (line.frozen, line.model.counts["bass"], line.counts()["scored"]) == (True, 3, 6)
    with pytest.raises(InputError, match="frozen"):
        line.label("a", "salmon")
    line.resume()
    line.label("a", "salmon")
    assert line.model.counts == {"bass": 3, "salmon": 4}


def test_checkpoints_are_few_and_spaced_ever_wider():
    line = Line(GaussianBayes())
    play(line, *belt(200))
    assert line.checkpoints() == []
    play(line, *belt(300_000))
    ages = [300_200 - checkpoint.rows for checkpoint in line.checkpoints()]
    assert len(ages) == 5 and ages[-1] <= 8192 and ages[0] > 100_000
    assert -np.diff(ages)[0] > 2 * -np.diff(ages)[-1]


@pytest.mark.parametrize("kind", MODELS)
def test_a_rolled_back_line_answers_and_learns_as_its_checkpoint_would(kind):
    rows, line = samples_for(kind(), 1000), Line(model := kind())
    _taught(line, rows)
    line.classify(rows[0][0] | {"new": 1, "shape": "new"}, "new class")
    line.classify(rows[0][0], id="waits")
    checkpoint, scores, before = line.checkpoints()[1], line.scores(), line.revision
    then = _taught(Line(kind()), rows[: checkpoint.rows])
    assert then.revision == checkpoint.revision
    line.rollback(checkpoint.revision)
    assert (line.scores(), line.revision, line.model is model) == (scores, before + 1, True)
    assert [line.classify(*row).proba for row in rows[:50]] == [then.classify(*row).proba for row in rows[:50]]
    assert _chances(line, rows[:50]) == _chances(then, rows[:50])
    line.label("waits", "bass")


def test_a_rollback_can_be_undone():
    rows = samples(600)
    line = _taught(Line(), rows)
    expected, revision = _chances(pickle.loads(pickle.dumps(line)), rows[:20]), line.revision
    line.rollback(line.checkpoints()[0].revision)
    line = pickle.loads(pickle.dumps(line))
    line.rollback(revision)
    assert _chances(line, rows[:20]) == expected
    with pytest.raises(InputError, match=f"no checkpoint of revision 5: give one of .*{revision}"):
        line.rollback(5)


def test_a_correction_takes_out_only_what_the_rolled_back_model_holds():
    rows = samples(600)
    line = _taught(Line(GaussianBayes()), rows)
    checkpoint = line.checkpoints()[0]
    line.rollback(checkpoint.revision)
    for row, held in ((checkpoint.rows - 1, 0), (checkpoint.rows, 1)):
        line.label(row, "other")
        assert sum(line.model.counts.values()) == checkpoint.rows + held


def test_a_rollback_ends_a_doubt():
    numbers, labels = belt(1050)
    line = Line()
    play(line, numbers, spoiled(labels, "stuck", 1000, 1050))
    line.rollback(line.checkpoints()[-1].revision)
    before = line.revision
    line.classify(*rows_of(numbers, labels)[0])
    assert "replaced" in doubts(line)[0]["outcome"] and line.revision == before + 1


def test_checkpoints_use_only_the_memory_that_no_line_needs():
    memory = Memory()
    first = _taught(Line(name="first", memory=memory), samples(600))
    assert len(first.checkpoints()) == 2
    memory.resize(int(2.3 * memory.reserved_bytes))
    second = _taught(Line(name="second", memory=memory), samples(600))
    assert (first.checkpoints(), second.counts()["rows"]) == ([], 600)
    first.close()
    second.close()
    assert memory.spare_bytes == memory.budget_bytes


@pytest.mark.parametrize(
    ("old", "new"), [(GaussianBayes, AdaptiveBayes), (AdaptiveBayes, GaussianBayes), (AdaptiveBayes,) * 2]
)
def test_another_model_takes_over_while_readings_go_on_waiting(old, new):
    rows, model = samples(400), new()
    line = _taught(Line(old()), rows[:100])
    line.classify(rows[0][0], id="waits")
    scored, revision = line.counts()["scored"], line.revision
    for x, y in rows[::-1]:
        model.learn_one({"fins": len(y), **dict(reversed(x.items()))}, y.upper())
    line.replace_model(model)
    line = pickle.loads(pickle.dumps(line))
    for x, _ in rows[:30]:
        found = {label.upper(): chance for label, chance in line.model.predict_proba_one(x).items()}
        assert found == pytest.approx(model.predict_proba_one(x), abs=0.08)
    line.label("waits", "bass")
    assert (line.counts()["scored"], sum(line.model.counts.values()), type(line.model)) == (scored + 1, 401, new)
    line.rollback(revision)
    assert (type(line.model), sum(line.model.counts.values())) == (old, 100)


def test_categories_keep_their_meaning_under_another_model():
    rows, model = samples(300, numbers=False, categories=True), CategoricalBayes()
    line = _taught(Line(CategoricalBayes()), rows[:50])
    for x, y in rows[::-1]:
        model.learn_one(x, y)
    line.replace_model(model)
    assert _chances(line, rows[:20]) == [roughly(model.predict_proba_one(x)) for x, _ in rows[:20]]


@pytest.mark.parametrize("model", [CategoricalBayes(), GaussianBayes(priors={"bass": 1.0})])
def test_a_model_that_does_not_fit_is_refused(model):
    line = taught(Line(GaussianBayes(), LineSettings()))
    with pytest.raises(InputError, match="reset the line"):
        line.replace_model(model)
    assert (line.revision, line.model.counts) == (7, {"bass": 3, "salmon": 3})
