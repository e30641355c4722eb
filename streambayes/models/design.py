"""What makes one kind of model, and how much room its arrays need."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field

from streambayes.compiled.lanes import WIDTH, padded
from streambayes.compiled.structs import Struct
from streambayes.models.kernels import novelty
from streambayes.models.kernels.gaussians import Gaussians
from streambayes.models.kernels.glitches import Gate
from streambayes.models.kernels.predicting import Engine
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.stacking import Stack
from streambayes.models.kernels.tables import Priors, Tables
from streambayes.models.kernels.triangles import triangle_size


@dataclass(frozen=True)
class View:
    """One source of evidence. The last three fields matter only in a stack."""

    name: str
    struct: type[Gaussians] | type[Tables] | type[Priors]
    settings: dict[str, float] = field(hash=False)
    weight: float = 0.0
    """Before anything is learned."""
    resting: float = 0.0
    """Long after the labels of a drifting stream have stopped."""
    heir: str | None = None
    """The view that takes over as soon as labels stop."""


@dataclass(frozen=True)
class Design:
    """Views of numbers come first, then tables, then priors. The first of each kind forgets least."""

    views: tuple[View, ...]
    stack: dict[str, float] | None = field(default=None, hash=False)
    fixed_priors: dict[Hashable, float] | None = field(default=None, hash=False)

    @property
    def stacked(self) -> int:
        """How many views a stack weighs."""
        return 0 if self.stack is None else len(self.views)


def rounded_up(categories: int) -> int:
    """The room that this many categories get."""
    return categories and 1 << categories.bit_length()


Room = dict[str, tuple[type[Struct], dict[str, int]]]
"""Each struct's kind and sizes, by its name."""


@functools.lru_cache(maxsize=256)
def room(design: Design, numeric: int, categorical: int, labels: int, categories: int) -> Room:
    """Room depends only on these counts, grows with each, and is rounded up so that it seldom changes."""
    slots, classes, columns = padded(numeric), padded(labels or 1), padded(numeric + categorical)
    held, full = labels + labels % 2, 0
    rooms: Room = {}
    for view in design.views:
        setting, sizes = view.settings.get, {"classes": classes}
        if view.struct is Gaussians:
            components, width = int(setting("components", 1)), 0 if setting("diagonal") else slots
            sizes |= {"slots": slots, "triangle": triangle_size(width), "scatters": 1 if setting("tied") else held}
            sizes |= {"components": components, "units": held * components, "mixtures": held * (components > 1)}
            full = max(full, width)
        elif view.struct is Tables:
            sizes |= {"columns": columns, "categories": categories}
        else:
            sizes |= {"rows": classes if setting("follows") else 1}
        rooms[view.name] = view.struct, sizes

    kinds = [view.struct for view in design.views]
    gated = slots if design.stacked else 0
    sample = {"slots": slots, "numeric": numeric, "categorical": categorical}
    engine = {"gaussians": kinds.count(Gaussians), "tables": kinds.count(Tables), "priors": kinds.count(Priors)}
    engine |= {"views": len(kinds), "classes": classes, "columns": columns, "width": numeric + categorical}
    return rooms | {
        "sample": (Sample, sample | {"carry": WIDTH * full, "triangle": triangle_size(full), "rank": full}),
        "calibration": (novelty.Calibration, novelty.SIZES),
        "gate": (Gate, {"classes": classes, "slots": gated}),
        "stack": (Stack, {"views": padded(design.stacked), "classes": classes}),
        "engine": (Engine, engine | {"fixed": labels if design.fixed_priors else 0}),
    }


@functools.lru_cache(maxsize=4096)
def cost(design: Design, numeric: int, categorical: int, labels: int, categories: int) -> int:
    """The bytes that the arrays take at this size."""
    return sum(
        struct.cost(**sizes) for struct, sizes in room(design, numeric, categorical, labels, categories).values()
    )
