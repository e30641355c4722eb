"""The views that make one kind of model, and the sizes of its arrays."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field

from streambayes.compiled.lanes import WIDTH, padded
from streambayes.compiled.structs import Struct
from streambayes.models.kernels import novelty
from streambayes.models.kernels.glitches import Gate
from streambayes.models.kernels.projection import DIRECTIONS, NARROW, Projection
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.stacking import Stack
from streambayes.models.kernels.triangles import triangle_size
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views import KINDS, FactorView, GaussianView, SharesView, TableView
from streambayes.models.views.view import Shape, View


@dataclass(frozen=True)
class Roles:
    """The views that have a special task, by name. A stack needs them all."""

    shares: str
    """The class counts, with the longest memory."""
    steady: str | None = None
    """The numeric features, with the longest memory. `means`, `covariances` and novelty come from it."""
    categories: str | None = None
    """The categorical features, with the longest memory."""
    drifting: str | None = None
    """Where it makes fewer errors than `steady`, the classes are moving."""
    shaped: str | None = None
    """Where it makes fewer errors than `steady`, the classes are not bell-shaped."""
    last_label: str | None = None
    """Where it makes fewer errors than `shares`, the labels come in runs."""
    factors: str | None = None
    """The numeric features once the model is wide. It is the first view."""


_ROLE_KINDS: dict[str, type[View]] = {"shares": SharesView, "last_label": SharesView, "categories": TableView}
_ROLE_KINDS |= {"factors": FactorView} | dict.fromkeys(("steady", "drifting", "shaped"), GaussianView)


@dataclass(frozen=True)
class Design:
    """Without a stack, the views' evidence adds up by Bayes' rule. The first is ignored if all classes fail."""

    views: tuple[View, ...]
    roles: Roles
    has_stack: bool = False
    fixed_priors: dict[Hashable, float] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.views):
            raise ValueError(f"two views have the same name, among {', '.join(self.names)}")
        for view in self.views:
            if type(view) not in KINDS:
                raise ValueError(f"the view {view.name!r} is a {type(view).__name__}, which `views.KINDS` lacks")
            self._check_name(view.heir or view.name, View, f"the heir of {view.name!r}")
            for link in view.links:
                self._check_name(view.settings[link], type(view), f"the {link} of {view.name!r}")
        for role, kind in _ROLE_KINDS.items():
            if (name := getattr(self.roles, role)) is not None or self.stacked:
                self._check_name(name, kind, f"the role {role}")
        if self.index(self.roles.factors) > 0:
            raise ValueError(f"the view {self.roles.factors!r} must come first, since the others use its projection")

    def __hash__(self) -> int:
        """Equal designs share the cached sizes of their arrays, which are looked up often."""
        return hash(self.names[-1]) + len(self.views)

    def _check_name(self, name: str | None, kind: type[View], subject: str) -> None:
        fitting = [view.name for view in self.views if isinstance(view, kind)]
        if name not in fitting:
            raise ValueError(f"{subject} is {name!r}: give the name of a {kind.__name__}, one of {fitting}")

    @functools.cached_property
    def names(self) -> list[str]:
        return [view.name for view in self.views]

    def index(self, name: str | None) -> int:
        """A view's place, or -1 for None."""
        return -1 if name is None else self.names.index(name)

    def shape(self, numeric: int, categorical: int, labels: int, categories: int, dense: int = 0) -> Shape:
        """`dense` is the room for full covariances that a model of format 1 came with."""
        slots, wide = padded(numeric), self.roles.factors is not None and numeric > NARROW
        narrow = max(NARROW, dense) if wide else slots
        return Shape(numeric, categorical, labels, rounded_up(categories), narrow, slots if wide else 0)

    @property
    def stacked(self) -> int:
        """How many views a stack weighs."""
        return len(self.views) if self.has_stack else 0


def rounded_up(categories: int) -> int:
    """The room that this many categories get."""
    return categories and 1 << categories.bit_length()


Room = list[tuple[type[Struct], dict[str, int]]]


@functools.lru_cache(maxsize=256)
def room(design: Design, shape: Shape) -> Room:
    """Each struct's kind and sizes: the views', then those that `Statistics` shares among them."""
    width = max(view.matrix_width(shape) for view in design.views)
    tracked, directions = shape.slots if design.stacked else 0, DIRECTIONS if shape.wide else 0
    sample = {"slots": shape.slots, "tracked": tracked, "numeric": shape.numeric, "categorical": shape.categorical}
    projection = {"held": shape.held, "old": shape.narrow, "directions": directions}
    engine = {"views": len(design.views), "classes": shape.classes, "columns": shape.columns, "tracked": tracked}
    engine |= {"width": shape.numeric + shape.categorical, "fixed": shape.labels if design.fixed_priors else 0}
    return [
        *((view.struct, view.sizes(shape)) for view in design.views),
        (Sample, sample | _scratch(width)),
        (Sample, dict.fromkeys(sample, 0) | {"slots": directions} | _scratch(directions)),
        (Projection, projection if shape.wide else dict.fromkeys(projection, 0)),
        (novelty.Calibration, novelty.SIZES),
        (Gate, {"classes": shape.classes, "slots": tracked}),
        (Stack, {"views": padded(design.stacked), "classes": shape.classes}),
        (Engine, engine),
    ]


def _scratch(width: int) -> dict[str, int]:
    return {"carry": WIDTH * width, "triangle": triangle_size(width), "rank": width, "lanes": WIDTH, "two": 2}


@functools.lru_cache(maxsize=4096)
def cost(design: Design, shape: Shape) -> int:
    """The bytes that the arrays take at this size."""
    return sum(struct.cost(**sizes) for struct, sizes in room(design, shape))
