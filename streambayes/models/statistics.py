"""All that a model has learned: its features, its classes, and the structs that the engine works on."""

import copy
import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from streambayes.compiled.lanes import padded
from streambayes.compiled.structs import Struct
from streambayes.models.columns import Columns, is_hashable, is_missing, plain
from streambayes.models.design import Design, room, rounded_up
from streambayes.models.entry import Result
from streambayes.models.kernels.engine import REFUSED, run
from streambayes.models.kernels.glitches import Gate
from streambayes.models.kernels.novelty import Calibration
from streambayes.models.kernels.projection import DIRECTIONS, Projection
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.stacking import Stack
from streambayes.models.kernels.workspace import Engine
from streambayes.models.locks import new_lock
from streambayes.models.views import KINDS

NO_WEIGHTS = np.zeros(0)
NO_MEMOS = np.zeros((0, 0), np.int16)
NO_ROWS = np.zeros((0, 0))


class Statistics:
    """The structs have no arrays until `fit` is first called."""

    def __init__(self, design: Design) -> None:
        self.design = design
        roles, index = design.roles, design.index
        self.views: dict[str, Any] = {view.name: view.new_struct(design.names) for view in design.views}
        self.steady: Any = self.views.get(roles.steady or "")
        self.categories: Any = self.views.get(roles.categories or "")
        self.factors: Any = self.views.get(roles.factors or "")
        self.shares = self.views[roles.shares]
        self.columns = Columns(self.steady is not None, self.categories is not None)
        self.labels: list[Hashable] = []
        self.codes: dict[Hashable, int] = {}
        self.stacked = design.stacked
        self.sample, self.calibration, self.gate = Sample(), Calibration(), Gate()
        places = {role: index(name) for role, name in vars(roles).items()}
        self.stack = Stack(views=self.stacked, **places)
        self.coordinates = Sample()
        self.projection = Projection(coordinates=self.coordinates)
        parts: dict[str, Struct] = {
            "sample": self.sample,
            "coordinates": self.coordinates,
            "projection": self.projection,
        }
        parts |= {"calibration": self.calibration, "gate": self.gate, "stack": self.stack}
        self.engine = Engine(result=Result(), **parts, **places)
        self._shared: dict[str, Struct] = parts | {"engine": self.engine}
        self.lock = new_lock()
        """Held during each use of the engine, whose scratch space callers share."""
        self.buffers: Any = None
        """The buffers for single samples, or None once they are out of date."""
        self._dense = 0
        """The room for full covariances that a model of format 1 came with. It keeps them until it next learns."""
        self._fitted = (-1, -1, -1, -1)
        self._sizes: dict[Struct, dict[str, int]] = {}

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
        probabilities: np.ndarray = NO_ROWS,
        idle: int = 0,
        weights: np.ndarray = NO_WEIGHTS,
    ) -> None:
        with self.lock:
            self.fit()
            self.buffers = None
            idle = run.checked(self.engine.address, steps, values, weights, probabilities, NO_MEMOS, idle)
        if idle == REFUSED:
            raise ValueError("a reading holds an infinite or absurd number")

    def refresh(self) -> None:
        """Has the views catch up with statistics that Python has changed."""
        self.engine.outdated = 1
        self.run(np.zeros((0, 3), np.int64), NO_ROWS)

    def addresses(self) -> tuple[int, int, int]:
        self.fit()
        self.buffers = None
        return run.address, self.engine.address, self.engine.result.address

    @property
    def memo_width(self) -> int:
        return 1 + len(self.labels) * self.stacked

    @property
    def memo_views(self) -> list[str]:
        return self.design.names[: self.stacked]

    def upgraded_memos(self, memos: np.ndarray, views: Sequence[str]) -> np.ndarray:
        own = self.memo_views
        if list(views) == own:
            return memos
        rows, classes = len(memos), (memos.shape[1] - 1) // max(len(views), 1)
        stored = memos[:, 1:].reshape(rows, classes, len(views))
        doubts = np.repeat(stored.any(axis=2, keepdims=True), len(own), axis=2).astype(np.int16)  # 1 is no doubt.
        for place, name in enumerate(views):
            if name in own:
                doubts[:, :, own.index(name)] = stored[:, :, place]
        return np.hstack([memos[:, :1], doubts.reshape(rows, classes * len(own))])

    def fit(self) -> None:
        """Makes room for what has been registered since the last call."""
        columns, engine = self.columns, self.engine
        dense = self._dense if self._dense and not self.factors.seeded else 0  # Seeding reads the full covariances.
        counts = len(columns.names), len(self.labels), rounded_up(columns.category_count), dense
        if counts == self._fitted:
            return
        shape = self.design.shape(len(columns.numbers), len(columns.texts), counts[1], columns.category_count, dense)
        structs = *self.views.values(), *self._shared.values()
        for struct, (_, sizes) in zip(structs, room(self.design, shape), strict=True):
            if sizes != self._sizes.get(struct):
                struct.resize(sizes)
                if struct in (engine, self.stack):
                    self._describe_views(struct)
                self._sizes[struct] = sizes
        if counts[0] != self._fitted[0]:
            self._order = columns.by_name(False), columns.by_name(True)
        self.sample.numeric[:], self.sample.categorical[:] = self._order
        if priors := self.design.fixed_priors:
            engine.fixed_priors[:] = [math.log(priors[label]) if priors[label] else -math.inf for label in self.labels]
        engine.fresh = 0
        self._fitted, self.buffers = counts, None

    def _describe_views(self, resized: Struct) -> None:
        """Writes what follows from the design. A struct loses that when it is resized."""
        design, engine, stack = self.design, self.engine, self.stack
        if resized is engine:
            engine.addresses[:] = [view.address for view in self.views.values()]
            engine.lasting[:] = [view.is_lasting for view in design.views]
            engine.kinds[:] = [KINDS.index(type(view)) for view in design.views]
        for index, view in enumerate(design.views[: self.stacked] if resized is stack else ()):
            stack.resting[index], stack.heirs[index] = view.resting, design.index(view.heir or view.name)
            stack.first_weights[index], stack.first_variances[index] = view.weight, view.variance
            if stack not in self._sizes:
                stack.weights[index], stack.covariance[index, index] = view.weight, view.variance

    def state(self) -> dict[str, Any]:
        with self.lock:
            self.fit()
            return {
                "columns": self.columns.state(),
                "labels": self.labels[:],
                "views": {name: view.state() for name, view in self.views.items()},
                "stacked": self.memo_views,
                **{name: struct.state() for name, struct in self._shared.items()},
            }

    def restore(self, state: dict[str, Any]) -> None:
        """Takes the `state` of a model of the same design, and checks each number that a kernel uses as an index."""
        self.columns.restore(state["columns"])
        for label in state["labels"]:
            self.label_code(label)
        if self.factors:
            self._dense = min(
                state["views"][self.design.roles.steady]["means"].shape[1], padded(len(self.columns.numbers))
            )
        self.fit()
        for name, view in self.views.items():
            view.restore(state["views"][name])
        for name, struct in self._shared.items():
            struct.restore(self._stack_state(state["stack"], state["stacked"]) if name == "stack" else state[name])
        sample, engine = self.sample, self.engine
        placed = sample.columns[: sample.size].tolist()
        sample.columns[len(placed) :] = 0  # Kernels read whole lanes of these.
        learned = np.flatnonzero(engine.learned)
        if not (
            len(self.labels) == len(state["labels"])
            and len(placed) == sample.size
            and sorted(placed) == np.flatnonzero(engine.placed).tolist()
            and set(placed) <= set(self.columns.numbers.values())
            and sample.live_count == np.count_nonzero(sample.live) == np.count_nonzero(sample.live[: sample.size] == 1)
            and (learned[-1] + 1 if len(learned) else 0) <= engine.classes <= len(self.labels)
            and len(learned) == np.count_nonzero(engine.learned == 1)
            and 0 <= engine.previous < max(1, engine.classes)
            and (len(self.coordinates.live) if self.projection.wide else 0) == self.coordinates.size
            and self.coordinates.size == DIRECTIONS * self.projection.wide
            and self.coordinates.live_count == np.count_nonzero(self.coordinates.live)
            and (self.projection.wide or not self.steady or sample.size <= self.steady.means.shape[1])
            and all(view.is_sound(self) for view in self.design.views)
        ):
            raise ValueError("the model's features and classes do not fit its statistics")

    def _stack_state(self, stored: dict[str, Any], names: list[str]) -> dict[str, Any]:
        """A stack's state, from the order of `names` to this design's. A view that it lacks has no weight yet."""
        own = np.array([place for place, name in enumerate(self.memo_views) if name in names], int)
        theirs = np.array([names.index(name) for name in self.memo_views if name in names], int)
        state, size = copy.copy(stored), len(self.stack.weights)
        for field in ("weights", "errors"):
            state[field] = np.zeros(size)
            state[field][own] = stored[field][theirs]
        state["covariance"] = self.stack.covariance.copy()
        state["covariance"][np.ix_(own, own)] = stored["covariance"][np.ix_(theirs, theirs)]
        return state

    def __deepcopy__(self, memo: dict[int, Any]) -> Statistics:
        twin = Statistics(self.design)
        twin.restore(self.state())
        return twin
