"""What the three models share: river's interface over one engine."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import ExitStack
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from river import base

from streambayes.migrations import FORMAT, upgraded
from streambayes.migrations.pickles import pickled_model
from streambayes.models import explaining, merging
from streambayes.models.arguments import checked_weight, checked_weights
from streambayes.models.buffers import SampleBuffers
from streambayes.models.columns import UNUSUAL, Columns, plain
from streambayes.models.design import Design, cost
from streambayes.models.kernels.engine import UNCOUNTED
from streambayes.models.readable import Readable
from streambayes.models.statistics import NO_WEIGHTS, Statistics
from streambayes.models.steps import LABEL, LEARN, OPERATIONS, PREDICT, ROW


class BayesClassifier(Readable, base.Classifier):
    """A classifier that learns one sample at a time. A refused sample or batch leaves it as it was."""

    kind: ClassVar[str]

    def __init__(self) -> None:
        self._stats = Statistics(self._design())

    def _design(self) -> Design:
        raise NotImplementedError

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any, w: float = 1.0) -> None:
        """Learns a sample as if it had come `w` times. An absent key, None and NaN are missing values."""
        stats = self._stats
        with stats.lock:
            buffers = stats.buffers
            try:
                if buffers and w == 1 and type(x) is dict:
                    whole = x if len(x) == buffers.width else buffers.blank | x
                    buffers.put(*buffers.pick(whole))
                    if len(whole) == buffers.width and buffers.learners[y]() >= 0:
                        return
            except UNUSUAL:
                pass
            self._learn_unusual(x, y, w)

    def _learn_unusual(self, x: Mapping[Any, Any], y: Any, w: float) -> None:
        stats = self._stats
        stats.check_label(y)
        if not checked_weight(w):
            return
        row = stats.columns.sample_row(x, learning=True)
        label = stats.label_code(y)
        stats.fit()
        if w == 1 and stats.engine.learned[label]:
            buffers = stats.buffers = stats.buffers or SampleBuffers(stats)
            buffers.put(*row)
            buffers.learners[y]()
        else:
            buffers = stats.buffers if stats.engine.learned[label] else None
            stats.run(np.array([[0, label, LEARN]]), np.array([row], float), weights=np.array([w], float))
            stats.buffers = buffers

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """The chance of each class learned so far. Features that were never learned are ignored."""
        stats = self._stats
        with stats.lock:
            buffers = stats.buffers
            try:
                if buffers and type(x) is dict and not buffers.holes:
                    buffers.put(*buffers.pick(x if len(x) >= buffers.width else buffers.blank | x))
                    if buffers.predict() >= 0:
                        return dict(zip(buffers.labels, buffers.chances))  # noqa: B905 (a keyword slows the call)
            except UNUSUAL:
                pass
            stats.fit()
            buffers = stats.buffers = stats.buffers or SampleBuffers(stats)
            buffers.put(*stats.columns.sample_row(x, learning=False))
            buffers.predict()
            return {label: buffers.chances[stats.codes[label]] for label in buffers.learners}

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        """The likeliest class, or None while nothing is learned."""
        chances = self.predict_proba_one(x)
        return max(chances, key=chances.__getitem__) if chances else None

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learns the rows of a frame or an array in order, exactly as `learn_one` would.

        An array's columns are the features 0, 1, 2..., or for a model that knows its own by name, those in `features`.
        """
        from streambayes.models.batches import SampleTable, checked_labels

        stats = self._stats
        with stats.lock:
            batch = SampleTable(X, stats.columns, learning=True)
            labels = checked_labels(y, batch.size, stats)
            weights = NO_WEIGHTS if w is None or (isinstance(w, Real) and w == 1) else checked_weights(w, batch.size)
            if not weights.all():
                rows = np.flatnonzero(weights)
                batch.keep(rows)
                labels, weights = [labels[row] for row in rows], weights[rows]
            if not labels:
                return
            values = batch.rows()
            for label in dict.fromkeys(labels):
                stats.label_code(label)
            steps = np.empty((len(labels), 3), np.int64)
            steps[:, ROW], steps[:, OPERATIONS] = np.arange(len(labels)), LEARN
            steps[:, LABEL] = np.fromiter(map(stats.codes.__getitem__, labels), np.int64, len(labels))
            stats.run(steps, values, weights=weights)

    def predict_proba_many(self, X: Any) -> Any:
        """A frame of the caller's kind with a column for each class, or an array in the order of `classes`."""
        with self._stats.lock:
            batch, chances = self._predict_many(X)
            return batch.as_table(chances[:, np.flatnonzero(self._stats.engine.learned)], self.classes)

    def predict_many(self, X: Any) -> Any:
        with self._stats.lock:
            batch, chances = self._predict_many(X)
            codes = chances.argmax(axis=1) if self._stats.engine.classes else np.full(len(chances), -1)
            return batch.as_column(codes, self._stats.labels)

    def _predict_many(self, X: Any) -> tuple[Any, np.ndarray]:
        from streambayes.models.batches import SampleTable

        stats = self._stats
        batch = SampleTable(X, stats.columns, learning=False)
        steps = np.zeros((batch.size, 3), np.int64)
        steps[:, ROW], steps[:, OPERATIONS] = np.arange(batch.size), PREDICT
        chances = np.empty((batch.size, len(stats.labels)))
        stats.run(steps, batch.rows(), chances, idle=UNCOUNTED)
        return batch, chances

    def debug_one(self, x: dict[Any, Any]) -> str:
        """A prediction in words: each class's chance, what each view says, and which features drove it."""
        with self._stats.lock:
            return explaining.explain(self._stats, self.predict_proba_one, x, self.trust)

    def merge(self, other: Self, common: Self | None = None) -> Self:
        """A new model of both streams. `common` is a model that both started from, which then counts once."""
        for model in (other, common or other):
            if type(model) is not type(self) or model._get_params() != self._get_params():
                raise ValueError(f"cannot merge {_summary(self)} with {_summary(model)}: kind and settings must match")
        merged = self.clone()
        with ExitStack() as held:
            for lock in sorted((model.lock for model in (self, other, common or other)), key=id):
                held.enter_context(lock)
            merging.merge(merged._stats, self._stats, other._stats, common._stats if common else None)
        return merged

    def clone(self, new_params: dict[str, Any] | None = None, include_attributes: bool = False) -> Self:
        """A new model with the same settings, or with `include_attributes` a copy of this one."""
        clone = super().clone(new_params, include_attributes)
        if include_attributes and clone._get_params() != self._get_params():
            raise ValueError("what a model has learned holds only for its own settings: leave out `include_attributes`")
        return clone

    def state(self) -> dict[str, Any]:
        """Everything that `kinds.restore_model` needs, as plain values and arrays."""
        parameters = {
            name: [[plain(label), float(share)] for label, share in value.items()]
            if name == "priors" and value
            else plain(value)
            for name, value in self._get_params().items()
        }
        return {"kind": self.kind, "parameters": parameters, "statistics": self._stats.state()}

    def __getstate__(self) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(self).items() if name != "_stats"}
        return {"_format": FORMAT, "_state": self.state(), **attributes}

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        version, state, attributes = pickled_model(pickled)
        state = upgraded("model", state, version, "the pickled model")
        vars(self).update(attributes)
        self._stats = Statistics(self._design())
        self._stats.restore(state["statistics"])

    # What a line needs, to work on whole batches with no Python for each row.

    @property
    def columns(self) -> Columns:
        return self._stats.columns

    @property
    def labels(self) -> list[Any]:
        """The classes by code, learned or only registered."""
        return self._stats.labels

    def label_code(self, label: Hashable) -> int:
        return self._stats.label_code(label)

    @property
    def memo_width(self) -> int:
        return self._stats.memo_width

    @property
    def memo_views(self) -> list[str]:
        """The views whose doubts a memo holds, in its order. Store them beside memos."""
        return self._stats.memo_views

    def upgraded_memos(self, memos: np.ndarray, views: Sequence[str]) -> np.ndarray:
        """Rows of memos that cover `views`, rewritten for `memo_views`. A view that they lack favours no class.

        The result covers as many classes as `memos` does.
        """
        return self._stats.upgraded_memos(memos, views)

    @property
    def lock(self) -> Any:
        return self._stats.lock

    def addresses(self) -> tuple[int, int, int]:
        """Of the entry, the engine and its `Result`, for a compiled caller. They are good while it holds `lock`."""
        return self._stats.addresses()

    @property
    def is_quadratic(self) -> bool:
        """Whether it keeps a covariance of all its features, however many there are."""
        design = self._stats.design
        shape = design.shape(1, 0, 1, 0)
        return design.roles.factors is None and any(view.matrix_width(shape) for view in design.views)

    def cost(self, features: int, classes: int, categorical: int = 0, categories: int = 0) -> int:
        """About the bytes that it takes at this size. `categorical` of the features share the `categories`."""
        if not self.takes_numbers:
            categorical = features
        design = self._stats.design
        arrays = cost(design, design.shape(features - categorical, categorical, classes, categories))
        return arrays + 120 * categories + 4000 * len(self._stats.views) + 20_000

    @property
    def nbytes(self) -> int:
        columns = self.columns
        return self.cost(len(columns.names), len(self.labels), len(columns.texts), columns.category_count)


class NumericBayes(BayesClassifier):
    """A model of numbers, which can also tell how odd a sample is."""

    def novelty_one(self, x: dict[Any, Any]) -> float:
        """The share of learned samples that were more typical than `x`, from 0 to 1."""
        with self._stats.lock:
            self.predict_proba_one(x)
            return 1 - self._stats.engine.odder


def _summary(model: object) -> str:
    return " ".join(repr(model).split())
