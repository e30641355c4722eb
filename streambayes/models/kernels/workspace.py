"""The struct through which the kernels reach all parts of a model."""

from streambayes.compiled.structs import Struct, finder, own, part, real, reals, whole, wholes
from streambayes.models.entry import Result
from streambayes.models.kernels.glitches import Gate
from streambayes.models.kernels.novelty import Calibration
from streambayes.models.kernels.projection import Projection
from streambayes.models.kernels.sample import Sample
from streambayes.models.kernels.stacking import Stack
from streambayes.models.kernels.succession import Succession


class Engine(Struct):
    sample = part(Sample)
    calibration = part(Calibration)
    gate = part(Gate)
    stack = part(Stack)
    projection = part(Projection)
    result = part(Result)
    succession = own(Succession)
    addresses = wholes("views", stored=False)
    """Of each view's struct."""
    kinds = wholes("views", stored=False)
    """Each view's index in `views.KINDS`."""
    lasting = wholes("views", stored=False)
    """1 for the long memories: see `View.is_lasting`."""
    steady = whole(stored=False)
    """The index of the view in that role, or -1."""
    shares = whole(stored=False)
    factors = whole(stored=False)
    fixed_priors = reals("fixed", stored=False)
    """Log-priors by class, which replace the evidence of `shares`. Empty if there are none."""

    clock = whole()
    classes = whole()
    """One more than the highest class code ever learned."""
    previous = whole()
    """The latest class learned."""
    samples = reals("classes")
    """How many of each class were learned, whatever their weight or age."""
    learned = reals("classes")
    """1 where `samples` is not 0."""
    placed = wholes("columns")

    # The latest reading and its scores, kept so that learning it need not score it again.
    reading = reals("width", stored=False)
    fresh = whole(stored=False)
    """Whether `evidence` and the rest are those of `reading`."""
    evidence = reals("views", "classes", stored=False)
    silent = wholes("views", stored=False)
    """1 for a view that has nothing to say, and so has written no evidence."""
    screened = whole(stored=False)
    """Whether some absurd numbers were left out."""
    varying = whole(stored=False)
    """Not 0 if some learned feature has varied. A constant one tells nothing."""
    telling = whole(stored=False)
    """Not 0 if the reading has a usable value in such a feature."""
    usable = whole(stored=False)
    """The same for any learned feature."""
    odd = real(stored=False)
    home = whole(stored=False)
    """The bin of `odd` plus 1, or 0 if the reading had nothing to measure."""
    odder = real(stored=False)
    inferred = whole(stored=False)
    """The `idle` for which the next three hold, or a negative number."""
    logs = reals("classes", stored=False)
    chances = reals("classes", stored=False)
    best = whole(stored=False)

    # What the views need in order to learn the reading.
    label = whole(stored=False)
    weight = real(stored=False)
    age = whole(stored=False)
    """Of a sample to unlearn."""
    belt_shares = whole(stored=False)
    """Whether the class shares learn `mix` in place of the label."""
    mix = reals("classes", stored=False)
    scored = whole(stored=False)
    """Whether the views have just scored the same numbers, so that their scratch arrays still hold."""
    foreseen = whole(stored=False)
    """Whether the stack's doubts cover `label`, which they do not for a new class."""
    scored_classes = whole(stored=False)
    """`classes` before this reading."""
    miss = real(stored=False)
    """The probability that the model gave to the other classes."""
    woken = whole(stored=False)
    """Whether some feature has just varied for the first time."""
    outdated = whole(stored=False)
    """Whether the views have learned since they were last refreshed."""


engine_at = finder(Engine)
