"""All that a model has learned: its features, its classes, and the structs that the engine works on."""

import math
import threading
from collections.abc import Hashable
from typing import Any

import numpy as np

from streambayes.compiled.structs import Struct
from streambayes.models.columns import Columns, is_hashable, is_missing, plain
from streambayes.models.design import Design, room, rounded_up
from streambayes.models.kernels.engine import REFUSED, run
from streambayes.models.kernels.gaussians import Gaussians
from streambayes.models.kernels.glitches import Gate
from streambayes.models.kernels.novelty import Calibration
from streambayes.models.kernels.predicting import Engine
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.stacking import Stack
from streambayes.models.kernels.tables import Priors, Tables
from streambayes.models.steps import HEAD

NO_WEIGHTS = np.zeros(0)
NO_MEMOS = np.zeros((0, 0), np.int16)
NO_ROWS = np.zeros((0, 0))


class Statistics:
    def __init__(self, design: Design) -> None:
        self.design = design
        self.views: dict[str, Any] = {view.name: view.struct(**view.settings) for view in design.views}
        self.gaussians = [view for view in self.views.values() if isinstance(view, Gaussians)]
        self.tables = [view for view in self.views.values() if isinstance(view, Tables)]
        self.priors = [view for view in self.views.values() if isinstance(view, Priors)]
        self.columns = Columns(bool(self.gaussians), bool(self.tables))
        self.labels: list[Hashable] = []
        self.codes: dict[Hashable, int] = {}
        self.stacked = design.stacked
        self.sample, self.calibration, self.gate = Sample(), Calibration(), Gate()
        self.stack = Stack(views=self.stacked, **(design.stack or {}))
        self.engine = Engine(sample=self.sample, calibration=self.calibration, gate=self.gate, stack=self.stack)
        self._structs: dict[str, Struct] = self.views | {"sample": self.sample, "calibration": self.calibration}
        self._structs |= {"gate": self.gate, "stack": self.stack, "engine": self.engine}
        self.lock = threading.RLock()
        """Held round each use of the engine, whose scratch space callers share."""
        self.buffers: Any = None
        """The buffers for single samples, or None once they are out of date."""
        self._fitted = (-1, -1, -1)
        self.fit()
        for index, view in enumerate(design.views[: self.stacked]):
            self.stack.weights[index], self.stack.covariance[index, index] = view.weight, self.stack.looseness

    def label_code(self, label: Hashable) -> int:
        """The class's code, which is new if it had none."""
        if label not in self.codes:
            self.check_label(label)
            self.codes[plain(label)] = len(self.labels)
            self.labels.append(plain(label))
        return self.codes[label]

    def check_label(self, label: Any) -> None:
        if not is_hashable(label) or is_missing(label):
            raise ValueError(f"the label is {label!r:.60}: a sample to learn needs a class, such as a name or a number")
        if self.design.fixed_priors is not None and label not in self.design.fixed_priors:
            raise ValueError(f"the class {label!r} has no prior: add it to `priors`, or leave `priors` out")

    def run(
        self,
        steps: np.ndarray,
        values: np.ndarray,
        made: np.ndarray = NO_ROWS,
        memos: np.ndarray = NO_MEMOS,
        idle: int = 0,
        weights: np.ndarray = NO_WEIGHTS,
    ) -> int:
        with self.lock:
            self.fit()
            self.buffers = None
            if (
                (len(values) and values.shape[1] < len(self.columns.names))
                or (len(made) and made.shape[1] < HEAD + len(self.labels))
                or (len(memos) and memos.shape[1] < self.memo_width)
            ):
                raise ValueError("an array is narrower than the model's features or classes")
            idle = run.checked(self.engine.address, steps, values, weights, made, memos, idle)
        if idle == REFUSED:
            raise ValueError("a reading holds an infinite or absurd number")
        return idle

    @property
    def memo_width(self) -> int:
        return 1 + len(self.labels) * self.stacked

    def fit(self) -> None:
        """Makes room for what has been registered since the last call."""
        columns, engine = self.columns, self.engine
        counts = len(columns.names), len(self.labels), rounded_up(columns.category_count)
        if counts == self._fitted:
            return
        for name, (_, sizes) in room(self.design, len(columns.numbers), len(columns.texts), *counts[1:]).items():
            self._structs[name].resize(**sizes)
        if counts[0] != self._fitted[0]:
            self._order = columns.by_name(False), columns.by_name(True)
        self.sample.numeric[:], self.sample.categorical[:] = self._order
        engine.gaussians[:] = [view.address for view in self.gaussians]
        engine.tables[:] = [view.address for view in self.tables]
        engine.priors[:] = [view.address for view in self.priors]
        names = list(self.views)
        for index, view in enumerate(self.design.views[: self.stacked]):
            self.stack.resting[index], self.stack.heirs[index] = view.resting, names.index(view.heir or view.name)
        if priors := self.design.fixed_priors:
            engine.fixed_priors[:] = [math.log(priors[label]) if priors[label] else -math.inf for label in self.labels]
        engine.fresh = 0
        self._fitted, self.buffers = counts, None

    def state(self) -> dict[str, Any]:
        with self.lock:
            self.fit()
            structs = {name: struct.state() for name, struct in self._structs.items()}
            return {"columns": self.columns.state(), "labels": self.labels[:], "structs": structs}

    def restore(self, state: dict[str, Any]) -> None:
        """Takes the `state` of a core of the same design, and checks each number that a kernel uses as an index."""
        self.columns.restore(state["columns"])
        for label in state["labels"]:
            self.label_code(label)
        self.fit()
        for name, struct in self._structs.items():
            struct.restore(state["structs"][name])
        sample, engine = self.sample, self.engine
        placed = sample.columns[: sample.size].tolist()
        learned = np.flatnonzero(engine.learned)
        if not (
            len(self.labels) == len(state["labels"])
            and len(placed) == sample.size
            and sorted(placed) == np.flatnonzero(engine.placed).tolist()
            and set(placed) <= set(self.columns.numbers.values())
            and sample.live_count == np.count_nonzero(sample.live) == np.count_nonzero(sample.live[: sample.size] == 1)
            and engine.classes == (learned[-1] + 1 if len(learned) else 0) <= len(self.labels)
            and len(learned) == np.count_nonzero(engine.learned == 1)
            and 0 <= engine.previous < max(1, engine.classes)
        ):
            raise ValueError("the model's features and classes do not fit its statistics")

    def __reduce__(self) -> tuple[Any, ...]:
        return Statistics, (self.design,), self.state()

    __setstate__ = restore
