"""What every kind of view provides."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from streambayes.compiled.lanes import padded
from streambayes.compiled.structs import Struct

if TYPE_CHECKING:
    from streambayes.models.statistics import Statistics
    from streambayes.models.views.parts import Part


class Shape(NamedTuple):
    """What a model has registered. The sizes of its arrays depend on nothing else, and grow with each count."""

    numeric: int
    categorical: int
    labels: int
    categories: int
    narrow: int
    """The most slots for which it keeps full covariances."""
    wide: int
    """`slots` if it has enough features to become wide, else 0."""

    @property
    def slots(self) -> int:
        return padded(self.numeric)

    @property
    def classes(self) -> int:
        return padded(self.labels or 1)

    @property
    def held(self) -> int:
        """Classes, for arrays that are too large to round up further."""
        return self.labels + self.labels % 2

    @property
    def columns(self) -> int:
        return padded(self.numeric + self.categorical)


class View:
    """One source of evidence in a design. A subclass is a kind of view, and is listed in `views.KINDS`.

    The keywords are the `setting` fields of the kind's struct. Four more matter only in a stack:

    - `weight`: its weight before anything is learned, and `variance`: how uncertain that is;
    - `resting`: its weight long after the labels of a drifting stream have stopped;
    - `heir`: the view that takes over its weight as soon as labels stop.

    A kind has up to four kernels. Each takes the view's struct, the `Engine` and the view's index in the design.
    """

    struct: ClassVar[type[Struct]]
    links: ClassVar[tuple[str, ...]] = ()
    """The settings that name another view of the same kind. The struct gets that view's index, by default its own."""

    score: ClassVar[Any]
    """Writes each class's log-likelihood, up to a constant, to `engine.evidence[index]`. It changes nothing stored.

    With nothing to say, it may set `engine.silent[index]` instead.
    """
    learn: ClassVar[Any]
    """Learns the reading in hand as `engine.label`, with `engine.weight`."""
    unlearn: ClassVar[Any] = None
    """In a long memory: takes out the reading in hand, learned as `engine.label` `engine.age` samples ago."""
    refresh: ClassVar[Any] = None
    """Brings what `score` needs up to date, once every view has learned, and after a merge."""

    def __init_subclass__(cls) -> None:
        cls.numba_type = cls.struct.numba_type  # type: ignore[attr-defined]  # Makes the cache watch the kind's file.

    def __init__(
        self,
        name: str,
        *,
        weight: float = 0.0,
        variance: float = 0.05,
        resting: float = 0.0,
        heir: str | None = None,
        **settings: Any,
    ) -> None:
        for key, value in settings.items():
            if key not in self.struct.defaults:
                raise ValueError(f"the view {name!r} has no setting {key!r}: it has {', '.join(self.struct.defaults)}")
            kind = str if key in self.links else Real if isinstance(self.struct.defaults[key], float) else int
            if not isinstance(value, kind):
                raise ValueError(f"{key} of the view {name!r} is {value!r}: give a value of type {kind.__name__}")
        self.name, self.given = name, settings
        self.weight, self.variance, self.resting, self.heir = weight, variance, resting, heir
        self.settings: dict[str, Any] = self.struct.defaults | dict.fromkeys(self.links, name) | settings

    def __eq__(self, other: object) -> bool:
        """Equal views share the cached sizes of their arrays."""
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(self.name)

    def changed(self, **settings: Any) -> Self:
        """The same view with other settings."""
        stacking = {name: getattr(self, name) for name in ("weight", "variance", "resting", "heir")}
        return type(self)(self.name, **stacking | self.given | settings)

    def new_struct(self, names: Sequence[str]) -> Struct:
        return self.struct(**self.settings | {link: names.index(self.settings[link]) for link in self.links})

    def sizes(self, shape: Shape) -> dict[str, int]:
        """The size of each dimension of the struct's arrays."""
        raise NotImplementedError

    def matrix_width(self, shape: Shape) -> int:
        """The width of the scratch matrices that it needs in `Sample`."""
        return 0

    @property
    def is_lasting(self) -> bool:
        """Whether it is a long memory of what each class is like on its own.

        Only those learn from labels that are one-sided.
        """
        return False

    def in_use(self, stats: Statistics) -> bool:
        """Whether it has anything to look at."""
        return True

    def is_sound(self, stats: Statistics) -> bool:
        """Whether each stored number that its kernels use as an index is in range."""
        return True

    def merge(self, result: Statistics, parts: list[Part]) -> None:
        """Fills this view of `result`, whose features, classes and counts of samples are already merged."""
        raise NotImplementedError
