"""Pulls in the tails of skewed features, so that a Gaussian fits them better.

A number `x` becomes `c + s asinh((x - c) / s)`, where `c` is the feature's centre and `s` its spread. That keeps the
unit and leaves ordinary numbers almost as they are, so a view's statistics stay valid while `c` and `s` settle.
"""

from streambayes.compiled.functions import log
from streambayes.compiled.jit import kernel
from streambayes.compiled.lanes import (
    WIDTH,
    absolute,
    fma,
    larger,
    load,
    root,
    smaller,
    store,
    where_positive,
)
from streambayes.models.kernels.sample import Sample

_MEMORY = 2000.0
"""In samples."""
_SLACK = 0.5
"""Squashing changes only when it is off by this share, so that a number which repeats stays the same."""
_RUN = 10.0
_OUTLIER = 30.0
"""In spreads. A larger deviation counts as this one."""


@kernel
def squash(sample: Sample) -> None:
    """Writes `sample.squashed`."""
    for slot in range(0, sample.size, WIDTH):
        numbers, centres, scale = load(sample.numbers, slot), load(sample.anchors, slot), load(sample.scales, slot)
        ratio = smaller(absolute(numbers - centres) / scale, 1e150)
        moved = scale * log(ratio + root(fma(ratio, ratio, 1.0)))
        squashed = where_positive(scale, centres + where_positive(numbers - centres, moved, 0.0 - moved), numbers)
        store(sample.squashed, slot, squashed * load(sample.present, slot))


@kernel
def track(sample: Sample, run: float, clock: int) -> None:
    """Moves each feature's centre and spread towards the reading, which ends a `run` of samples of its class.

    A long run counts little. The other classes' statistics would not follow the centre to it. Squashing is weaker for
    a feature whose count is far below the model's clock, so it sets in gradually.
    """
    for slot in range(0, sample.size, WIDTH):
        present, counts = load(sample.present, slot) * (1 / (1 + run / _RUN)), load(sample.counts, slot)
        centres, spreads = load(sample.centres, slot), where_positive(counts, load(sample.spreads, slot), 0.0)
        numbers, rate = load(sample.numbers, slot), present / smaller(counts + present + 1e-9, _MEMORY)
        reach = where_positive(spreads, _OUTLIER * spreads, 1e300)
        step = where_positive(counts, larger(0.0 - reach, smaller(reach, numbers - centres)), 0.0)
        centres = where_positive(counts, fma(rate, step, centres), numbers)
        spreads, counts = fma(rate, absolute(step) - spreads, spreads), counts + present
        store(sample.centres, slot, centres)
        store(sample.spreads, slot, spreads)
        store(sample.counts, slot, counts)

        anchors, scales = load(sample.anchors, slot), load(sample.scales, slot)
        wanted = spreads * (1 + smaller(clock - counts, _MEMORY) / larger(counts, 1.0))
        off = larger(absolute(centres - anchors), absolute(wanted - scales)) - _SLACK * smaller(wanted, scales)
        store(sample.anchors, slot, where_positive(off, centres, anchors))
        store(sample.scales, slot, where_positive(off, wanted, scales))
