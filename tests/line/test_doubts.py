"""Bursts of wrong labels, and labels that are no fair sample of the belt."""

import pickle
from itertools import pairwise

import numpy as np
import pytest

from streambayes import AdaptiveBayes, GaussianBayes, Line, LineSettings
from streambayes.formats.state import pack, unpack
from tests.line.plant import CLASSES, MISTAKES, accuracy, belt, doubts, play, rows_of, spoiled
from tests.line.streams import events, frozen, send


@pytest.mark.parametrize("mistake", MISTAKES)
@pytest.mark.parametrize("count", [30, 100])
@pytest.mark.parametrize("timing", [{}, {"delay": 5}, {"delay": 300}, {"train": 1500}])
def test_a_burst_of_wrong_labels_leaves_the_sorting_as_it_was(mistake, count, timing):
    numbers, labels = belt(3500)
    line = Line()
    answers = play(line, numbers, spoiled(labels, mistake, 1500 - count, 1500), **timing)
    undisturbed = play(Line(), numbers, spoiled(labels, mistake, 1500, 1500), **timing)
    assert accuracy(answers, labels, 1500) > accuracy(undisturbed, labels, 1500) - 0.01
    assert count - 10 <= line.counts()["doubted_labels"] <= count + 15
    assert [alarm["cleared"] for alarm in doubts(line)] == [None]


def test_a_burst_does_not_close_the_bins_that_have_a_least_purity():
    numbers, labels = belt(3500)
    line = Line(settings=LineSettings(min_purity=0.95, fallback="reject"))
    answers = play(line, numbers, spoiled(labels, "slipped", 1400, 1500))
    assert answers.decision[1500:].count("reject") < 200


def test_the_alarm_names_the_ids_and_clears_when_labels_agree_again():
    numbers, labels = belt(1200)
    given, line = spoiled(labels, "swapped", 1000, 1100, later=True), Line()
    for row, (x, y) in enumerate(rows_of(numbers, given)):
        line.submit(x, id=f"item-{row}")
        line.submit_label(f"item-{row}", y)
    [alarm], wrong = doubts(line), np.flatnonzero(given != labels)
    assert all(f"item-{row}" in alarm["message"] for row in wrong[:3])
    assert f"to that of item-{wrong[-1]}." in alarm["outcome"] and 1100 < alarm["cleared"] < 1140
    assert sum(line.model.counts.values()) == pytest.approx(1100, abs=8)


def test_the_labels_that_were_learned_before_the_alarm_leave_the_long_memories():
    numbers, labels = belt(1100, apart=8)
    line, clean = Line(GaussianBayes()), GaussianBayes()
    play(line, numbers, np.where(np.arange(1100) < 1000, labels, (labels + 1) % 3))
    for x, y in rows_of(numbers, labels)[:1000]:
        clean.learn_one(x, y)
    assert line.model.counts == clean.counts
    assert line.model.covariances["cod"] == pytest.approx(clean.covariances["cod"])


@pytest.mark.parametrize("kind", [AdaptiveBayes, GaussianBayes])
@pytest.mark.parametrize("delay", [0, 150])
def test_a_lasting_swap_is_followed_and_can_be_undone(kind, delay):
    numbers, labels = belt(3600)
    given, line = spoiled(labels, "swapped", 1000, 2400, later=True), Line(kind())
    answers = play(line, numbers, given, delay=delay)
    right = np.array(answers.prediction) == np.array(CLASSES)[given]
    assert right[1250 + delay : 2400].mean() > 0.97 and right[2650 + delay :].mean() > 0.97
    assert ["bass is now cod, cod is now bass" in alarm["outcome"] for alarm in doubts(line)] == [True, True]


def test_a_lasting_meaning_that_is_no_swap_is_learned():
    numbers, labels = belt(3000)
    labels[1000:] = numbers[1000:, 3] > 0
    assert accuracy(play(Line(), numbers, labels), labels, 1500) > 0.9


@pytest.mark.parametrize("mistake", ["slipped", "stuck"])
def test_nonsense_is_not_followed_however_long_it_lasts(mistake):
    numbers, labels = belt(3500)
    line = Line()
    assert accuracy(play(line, numbers, spoiled(labels, mistake, 1000, 3500)), labels, 1000) > 0.97
    assert line.counts()["doubted_labels"] > 2450


@pytest.mark.parametrize("change", ["nothing", "shift", "new class", "scattered"])
def test_other_streams_are_learned_exactly_as_a_bare_model_learns_them(change):
    numbers, labels = belt(2500, apart=2.5)
    if change == "shift":
        numbers[1500:] += [5, -5, 0, 6]
    elif change == "new class":
        numbers[:1500], labels[:1500] = (
            np.resize(each[labels < 2], (1500, *each.shape[1:])) for each in (numbers, labels)
        )
    elif change == "scattered":
        labels[::10] = np.roll(labels, 1)[::10]
    line, model = Line(), AdaptiveBayes()
    play(line, numbers, labels)
    assert not doubts(line)
    assert line.model.counts == dict(zip(CLASSES, np.bincount(labels).tolist(), strict=True))
    if change != "shift":  # There the label that ends the suspicion is learned a step apart.
        for x, y in rows_of(numbers, labels):
            model.learn_one(x, y)
        assert line.model.predict_proba_one(x) == model.predict_proba_one(x)


def test_a_line_that_starts_from_a_trained_model_is_guarded_at_once():
    numbers, labels = belt(2100)
    trained = Line()
    play(trained, numbers[:1000], labels[:1000])
    line = Line(pickle.loads(pickle.dumps(trained.model)))
    assert accuracy(play(line, numbers[1000:], spoiled(labels[1000:], "swapped", 0, 100)), labels[1000:], 100) > 0.97


@pytest.mark.parametrize("timing", [{}, {"delay": 200}])
def test_when_only_one_class_is_reported_the_shares_stay_those_of_the_belt(timing):
    numbers, labels = belt(9000, apart=1.8, shares=[0.7, 0.2, 0.1])
    given = np.where((np.arange(9000) < 1500) | (labels == 1), labels, -1)
    line, plain = Line(), Line(GaussianBayes())
    ours, theirs = (accuracy(play(each, numbers, given, **timing), labels, 1500) for each in (line, plain))
    assert ours > max(
        theirs, accuracy(play(Line(), numbers, spoiled(labels, "stuck", 1500, 1500)), labels, 1500) - 0.01
    )
    assert line.model.counts["cod"] / sum(line.model.counts.values()) == pytest.approx(0.2, abs=0.04)


def test_a_sheet_of_defects_that_comes_all_at_once_is_one_sided_too():
    numbers, labels = belt(8000, apart=1.8, shares=[0.7, 0.2, 0.1])
    rows, line = rows_of(numbers, labels), Line()
    send(line, [(row, x, y if row < 1500 else None) for row, (x, y) in enumerate(rows[:6000])])
    send(line, [(row, None, "cod") for row in range(1500, 6000) if labels[row] == 1])
    before = accuracy(line.flush(), labels[:6000], 1500)
    assert accuracy(play(line, numbers[6000:]), labels[6000:]) > before - 0.025


def test_few_labels_drawn_at_random_are_counted_as_they_are():
    numbers, labels = belt(20_000, apart=1.8, shares=[0.7, 0.2, 0.1])
    given, line = np.where(np.random.default_rng(1).random(20_000) < 0.05, labels, -1), Line()
    play(line, numbers, given)
    assert [line.model.counts[name] for name in CLASSES] == np.bincount(given + 1)[1:].tolist()


@pytest.mark.parametrize("delay", [0, 40])
def test_cuts_restores_and_playback_change_nothing(delay):
    numbers, labels = belt(2200)
    given = spoiled(spoiled(labels, "slipped", 500, 560, later=True), "swapped", 900, 1400, later=True)
    given[1800:][labels[1800:] != 2] = -1
    stream, whole, played = events(rows_of(numbers, given), delay), Line(), Line()
    send(whole, stream)
    expected = list(whole.flush())
    assert list(play(played, numbers, given, delay=delay)) == expected and len(doubts(whole)) == 3

    line, answers = Line(), []
    begins = [(1 + (delay > 0)) * row + delay for row in (500, 900)]
    cuts = {
        0,
        len(stream),
        *range(0, len(stream), 190),
        *(begin + step for begin in begins for step in range(0, 20, 3)),
    }
    for start, stop in pairwise(sorted(cuts)):
        send(line, stream[start:stop])
        answers += line.flush()
        line = Line.restore(unpack("line", pack("line", line.state())))
    assert answers == expected
    assert frozen(line.state() | {"waiting": 0}) == frozen(whole.state() | {"waiting": 0})


def test_a_line_that_is_frozen_during_a_burst_goes_on_doubting_and_learns_nothing():
    numbers, labels = belt(2500, apart=5)
    given, line = (
        spoiled(labels, "swapped", 2000, 2400, later=True),
        Line(None, LineSettings(min_purity=0.95, fallback="reject")),
    )
    play(line, numbers[:2050], given[:2050])
    line.freeze()
    revision, counts = line.revision, line.model.counts
    answers = play(line, numbers[2050:], given[2050:])
    assert list(answers.decision).count("reject") < 10 and line.counts()["doubted_labels"] > 390
    assert "agree with the model again" in doubts(line)[0]["outcome"]
    assert (line.revision, line.model.counts) == (revision, counts)
