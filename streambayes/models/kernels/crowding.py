"""Between the classes, items are packed closely, so the same distance from a class is more telling than far outside."""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import WIDTH, fma, load, smaller, spread, total, where_positive
from streambayes.models.kernels.sample import Sample
from streambayes.models.views.gaussians.density import Gaussians


@kernel
def crowding(sample: Sample, steady: Gaussians, dimensions: int) -> float:
    """A factor for the squared distance: up to 1.5 at the centre of all classes, and down to 0.5 far from it.

    It is 1 where the classes hardly differ. There, the distance from the centre is the very thing to be measured.
    """
    remoteness = separation = spread(0.0)
    for slot in range(0, sample.size, WIDTH):
        used, spreads = load(sample.present, slot) * load(sample.live, slot), load(sample.spreads, slot)
        ratio = (load(sample.numbers, slot) - load(sample.centres, slot)) / spreads
        square = where_positive(spreads, smaller(ratio * ratio, 1e200) * (2 / math.pi), 1.0)
        between = load(steady.between, slot)
        remoteness = fma(square, used, remoteness)
        separation = fma(
            where_positive(between, between / (between + load(steady.pooled_variance, slot)), 0.0), used, separation
        )
    factor, power = 3 / (2 + min(total(remoteness) / dimensions, 4.0)), 2 * (total(separation) / dimensions) ** 2
    return 1 + min(1.0, power) * (factor - 1)
