"""Every part of a model learns the reading in hand, which has been assessed."""

from streambayes.compiled.jit import kernel
from streambayes.models.kernels.glitches import admit
from streambayes.models.kernels.novelty import BINS, calibrate
from streambayes.models.kernels.projection import DIRECTIONS, NARROW
from streambayes.models.kernels.sample import gather, place, wake
from streambayes.models.kernels.squashing import squash, track
from streambayes.models.kernels.stacking import is_ordered, note_label, reweigh
from streambayes.models.kernels.succession import follow
from streambayes.models.kernels.workspace import Engine
from streambayes.models.steps import MISS, MISS_STEPS
from streambayes.models.views import learn_view, refresh_view


@kernel
def learn(engine: Engine, label: int, weight: float, idle: int, one_sided: bool) -> None:
    """A `one_sided` sample teaches only the long memories, unless it changes the features."""
    sample, stack, gate = engine.sample, engine.stack, engine.gate
    foreseen = stack.views > 0 and label < engine.classes and stack.covered[label] > 0
    miss = 1 - engine.chances[label] if foreseen else 1.0
    if stack.views and not one_sided:
        say = note_label(stack, label == engine.previous, engine.learned[label] > 0, engine.classes + 1, idle)
        if foreseen:
            reweigh(stack, engine.chances, engine.classes, label, weight * say)
    size, projection = sample.size, engine.projection
    if size < len(sample.numeric):
        place(sample, engine.reading, engine.placed)
    if sample.size > NARROW and engine.factors >= 0 and not projection.wide:
        projection.wide, projection.old_size, engine.fresh = 1, size, 0
        refresh(engine)
    if not engine.fresh or engine.screened or sample.size > size:
        gather(sample, engine.reading)
    engine.scored_classes = engine.classes
    engine.classes = max(engine.classes, label + 1)
    absurd = stack.views > 0 and admit(gate, sample, label, engine.classes)
    woken = sample.live_count < sample.size and wake(sample)
    engine.scored = engine.fresh and not (engine.screened or absurd or woken or sample.size > size)
    if stack.views:
        if not engine.scored and not projection.wide:
            squash(sample)
        for restart in range(gate.restart_count):
            sample.counts[gate.restarts[restart]] = 0.0
    whole = not one_sided or woken or gate.restart_count > 0 or sample.size > size
    engine.fresh, engine.clock = 0, engine.clock + whole
    engine.learned[label] = 1.0
    engine.samples[label] += 1
    if 0 < engine.home <= BINS and not absurd:
        # The first readings of a class look odd only because it is new.
        maturity = min(1.0, engine.samples[label] / ((DIRECTIONS if projection.wide else sample.live_count) + 20))
        calibrate(engine.calibration, engine.home - 1, maturity * maturity * maturity)

    engine.label, engine.weight, engine.foreseen, engine.miss, engine.woken = label, weight, foreseen, miss, woken
    engine.result.receipt |= MISS * int(min(1.0, max(0.0, miss)) * MISS_STEPS)
    for index in range(len(engine.kinds)):
        if whole or engine.lasting[index]:
            learn_view(engine.kinds[index], engine.addresses[index], engine, index)
    if stack.views and whole:
        track(sample, stack.run, engine.clock)
        if is_ordered(stack):
            follow(engine.succession, sample)
    engine.previous = label if whole else engine.previous


@kernel
def refresh(engine: Engine) -> None:
    for index in range(len(engine.kinds)):
        refresh_view(engine.kinds[index], engine.addresses[index], engine, index)
    engine.outdated = engine.projection.moved = 0
