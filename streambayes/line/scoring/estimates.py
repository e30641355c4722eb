"""The scores of all readings, estimated from those that were labelled.

This is post-stratification with a difference estimator: a stratum has what its probabilities expect, corrected by how
its labelled readings differed from what theirs expected. Intervals are Wilson's, at Kish's effective sample size.
When every reading is labelled, the estimates are the plain scores.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streambayes.line.intake.values import Label, label_text
from streambayes.line.predictions import NO_BUDGET
from streambayes.line.scoring.scoreboard import Scoreboard
from streambayes.line.scoring.scores import wilson
from streambayes.line.scoring.strata import DRAWN, POOL, Strata

_NEGLIGIBLE = 0.01
"""Decisions that have had no label may hold this share of the readings before accuracy and yields are null."""


class Sample(NamedTuple):
    """Each array is by group and slot. `labels` is also by class."""

    readings: np.ndarray
    labels: np.ndarray
    right: np.ndarray
    means: np.ndarray
    """The strata's records, for the mean probabilities."""
    owners: np.ndarray


def whole_run(strata: Strata) -> Sample:
    counts = strata.counts
    return Sample(counts["readings"], strata.labels, counts["right"], counts, strata.owners)


def _recent(board: Scoreboard) -> Sample:
    """The window's labels, each standing for as many readings as those of its stratum have lately."""
    strata, scored = board.strata, board.window.oldest_first()
    scored = scored[scored["ask"] >= NO_BUDGET]
    labels, right = np.zeros_like(strata.labels), np.zeros(strata.counts.shape)
    places = scored["ask"] - NO_BUDGET, scored["decision"] + 1
    np.add.at(labels, (*places, scored["label"]), 1)
    np.add.at(right, places, scored["label"] == scored["prediction"])
    if len(labels) > DRAWN:
        labels[POOL] += labels[DRAWN]
        right[POOL] += right[DRAWN]
    span = strata.counts.copy()
    for name in span.dtype.names or ():
        span[name] -= strata.earlier[0][name]
    labelled = labels.sum(axis=2)
    unlabelled = _ratio(span["readings"] * len(scored), max(span["labelled"][:DRAWN].sum(), 1))
    readings = np.where(labelled, _ratio(span["readings"] * labelled, span["labelled"]), unlabelled)
    readings[(labelled == 0) & (span["labelled"] >= span["readings"])] = 0
    return Sample(readings, labels, right, span, strata.owners)


class Estimate:
    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._counted = sample.labels.sum(axis=2)
        self._labelled = self._counted[:DRAWN]
        self._readings = np.maximum(sample.readings[:DRAWN], self._labelled)
        self._by_lot = self._lots_are_followed()
        self._fair = self._fairest(self._counted)
        unlabelled = self._readings - self._labelled
        weights = self._fair + unlabelled
        self._squares = weights**2 / np.maximum(self._fair, 1) + self._labelled - self._fair
        unseen = self._readings[:, self._labelled.sum(axis=0) == 0].sum()
        self._told = bool(self._labelled.any() and unseen <= _NEGLIGIBLE * self._readings.sum())

    def accuracy(self) -> float | None:
        return float(self._total(self._sample.right, "right").sum() / self._readings.sum()) if self._told else None

    def scores(self, actions: Sequence[Label], unsampled: float = 0.0) -> dict[str, Any]:
        """Ready for JSON. An action that is no class's bin has neither purity nor yield.

        `unsampled` is the share of the readings for which no label stands. The intervals allow them any result.
        """
        owners, accuracy = self._sample.owners, self.accuracy()
        own, true = self._own, self.class_totals()
        by_slot = np.stack([each.sum(axis=0) for each in (own, self._readings, self._labelled, self._squares)], 1)
        bins: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4))
        owner_of = {}
        for name, owner, sums in zip(map(label_text, actions), owners[1:].tolist(), by_slot[1:], strict=True):
            bins[name] += sums  # The class true and a setting's "true" are one.
            owner_of[name] = owner
        figures = {}
        for name, sums in bins.items():
            (pure, readings, labelled, squares), owner = sums.tolist(), owner_of[name]
            purity = pure / readings if owner >= 0 and labelled else None
            total = true[owner] if true and owner >= 0 and (labelled or not readings) else 0
            figures[name] = {
                "purity": purity,
                "purity_interval": _interval(purity, unsampled, readings, labelled, squares),
                "yield": min(pure / total, 1.0) if total else None,
            }
        interval = _interval(accuracy, unsampled, *by_slot[:, 1:].sum(axis=0).tolist())
        return {"accuracy": accuracy, "accuracy_interval": interval, "actions": figures}

    def _lots_are_followed(self) -> np.ndarray | None:
        """By slot: whether the lab labels the readings that were drawn far more often than the rest of the pool.

        Labels that were not asked for then count only for themselves, since nobody knows how they were picked.
        """
        if len(self._counted) <= DRAWN:
            return None
        rates = _ratio(self._counted, self._sample.readings)
        return rates[DRAWN] > 2 * rates[POOL]

    def _fairest(self, counts: np.ndarray) -> np.ndarray:
        """Of something counted by group and slot, the part in the labels that stand for each stratum."""
        fair = counts[:DRAWN].copy()
        if self._by_lot is not None:
            fair[POOL, self._by_lot] = counts[DRAWN, self._by_lot]
        return fair

    def _total(self, hits: np.ndarray, kind: str) -> np.ndarray:
        """How many readings of each stratum are hits. `kind` is "right" or "own"."""
        means = self._sample.means
        expected = _ratio(means[f"expected_{kind}"], means["readings"])[:DRAWN]
        fair_expected = self._fairest(_ratio(means[f"labelled_{kind}"], means["labelled"]))
        share = expected + np.where(self._fair, _ratio(self._fairest(hits), self._fair) - fair_expected, 0)
        return np.clip(share * self._readings, hits[:DRAWN], hits[:DRAWN] + self._readings - self._labelled)

    @cached_property
    def _is_own(self) -> np.ndarray:
        """By slot and class."""
        return self._sample.owners[:, None] == np.arange(self._sample.labels.shape[2])

    @cached_property
    def _own(self) -> np.ndarray:
        return self._total((self._sample.labels * self._is_own).sum(axis=2), "own")

    def class_totals(self) -> list[float] | None:
        """How many readings each class has. Unlabelled strays are of the classes that labelled ones had."""
        if not self._told:
            return None
        own, is_own = self._own, self._is_own
        strays = self._sample.labels * ~is_own
        known, fair = strays[:DRAWN], self._fairest(strays)
        mix = np.where(fair.any(axis=2, keepdims=True), fair, known.sum(axis=0))
        unknown = np.maximum(self._readings - own - known.sum(axis=2), 0)
        spread = known + mix * _ratio(unknown, mix.sum(axis=2))[..., None]
        return (spread.sum(axis=(0, 1)) + own.sum(axis=0) @ is_own).tolist()


def belt_scores(strata: Strata, actions: Sequence[Label], since_stop: float = 0) -> dict[str, Any]:
    """The keys of a line's scores that describe all its readings. `since_stop` of them came after labels stopped."""
    counts = strata.counts[:DRAWN]
    readings = counts["readings"].sum()
    return {
        "decisions": decision_counts(strata, actions),
        "estimated": Estimate(whole_run(strata)).scores(actions, since_stop / max(readings, since_stop, 1)),
        "expected_accuracy": min(float(counts["expected_right"].sum() / readings), 1.0) if readings else None,
    }


def recent_estimates(board: Scoreboard, actions: Sequence[Label], since_stop: float = 0) -> dict[str, Any]:
    sample = _recent(board)
    return Estimate(sample).scores(actions, since_stop / max(sample.means["readings"][:DRAWN].sum(), since_stop, 1))


def is_corrected(scores: Mapping[str, Any]) -> bool:
    """Whether a line's estimated accuracy differs from that of its scored readings, enough to show."""
    plain, estimated = scores["accuracy"], scores["estimated"]["accuracy"]
    return plain is not None and (estimated is None or abs(estimated - plain) >= 0.0005)


def decision_counts(strata: Strata, actions: Sequence[Label]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for action, count in zip(actions, strata.decisions[1:].tolist(), strict=True):
        if count:
            counts[label_text(action)] = counts.get(label_text(action), 0) + count
    return counts


def _interval(
    share: float | None, unsampled: float, readings: float, labelled: float, squares: float
) -> list[float] | None:
    """With a continuity correction for the unlabelled part, since a pure bin's few labels hold one stray or none."""
    if share is None:
        return None
    size = readings**2 / squares
    step = 0.5 * (1 - labelled / readings) / size
    low, high = wilson(max(share - step, 0.0), size)[0], wilson(min(share + step, 1.0), size)[1]
    return [float(low * (1 - unsampled)), float(high + (1 - high) * unsampled)]


def _ratio(part: Any, whole: Any) -> np.ndarray:
    """0 where `whole` is."""
    return part / np.where(whole, whole, np.inf)
