"""Every part of a model learns the reading in hand, which has been assessed."""

import math

from streambayes.compiled.jit import kernel
from streambayes.models.kernels.gaussians import gaussians_at
from streambayes.models.kernels.glitches import admit
from streambayes.models.kernels.mixtures import choose_unit, line_up
from streambayes.models.kernels.novelty import BINS, calibrate
from streambayes.models.kernels.predicting import Engine
from streambayes.models.kernels.sample import gather, place, wake
from streambayes.models.kernels.shrinkage import build, pool
from streambayes.models.kernels.stacking import GRAIN, Stack, note_label, reweigh
from streambayes.models.kernels.tables import learn_categories, learn_class, priors_at, tables_at
from streambayes.models.kernels.welford import forget, learn_numbers


@kernel
def learn(engine: Engine, label: int, weight: float, idle: int) -> None:
    sample, stack, gate = engine.sample, engine.stack, engine.gate
    foreseen = stack.views > 0 and label < engine.classes and stack.covered[label] > 0
    miss = 1 - engine.chances[label] if foreseen else 1.0
    if stack.views:
        say = note_label(stack, label == engine.previous, engine.learned[label] > 0, engine.classes + 1, idle)
        if foreseen:
            reweigh(stack, engine.chances, engine.classes, label, weight * say)
    classes = engine.classes
    engine.fresh, engine.clock, engine.classes = 0, engine.clock + 1, max(classes, label + 1)
    engine.learned[label] = 1.0
    engine.samples[label] += 1

    if sample.size < len(sample.numeric):
        place(sample, engine.reading, engine.placed)
    gather(sample, engine.reading)
    absurd = stack.views > 0 and admit(gate, sample, label, engine.classes)
    woken = sample.live_count < sample.size and wake(sample)
    if 0 < engine.home <= BINS and not absurd:
        # The first readings of a class look odd only because it is new.
        ripeness = min(1.0, engine.samples[label] / (sample.live_count + 20))
        calibrate(engine.calibration, engine.home - 1, ripeness * ripeness * ripeness)

    index = 0
    for address in engine.gaussians:
        view, unit = gaussians_at(address), label
        for restart in range(gate.restart_count):
            forget(view, sample, label, gate.restarts[restart], gate.narrows[gate.restarts[restart]])
        if view.components > 1:
            unit = choose_unit(view, sample, label, not foreseen or stack.doubts[index, label] > 0)
        learn_numbers(view, sample, unit, 0 if view.tied else label, weight * (view.ease + miss if view.ease else 1.0))
        if view.components > 1:
            line_up(view, sample, unit, unit + 1)
        if woken:
            view.age = view.due = 0
        index += 1
    for address in engine.tables:
        tables = tables_at(address)
        share = (
            _own_miss(stack, index, classes, label) if tables.focused and foreseen and len(sample.categorical) else 1.0
        )
        learn_categories(tables, sample, engine.reading, label, weight * share)
        index += 1
    for address in engine.priors:
        learn_class(priors_at(address), engine.previous, engine.classes, label, weight)
    engine.previous = label


@kernel
def _own_miss(stack: Stack, view: int, classes: int, label: int) -> float:
    """The chance that one view gave to the other classes."""
    odds = 0.0
    for other in range(classes):
        if other != label and stack.covered[other]:
            odds += math.exp((stack.doubts[view, label] - stack.doubts[view, other]) / GRAIN)
    return odds / (1 + odds)


@kernel
def rebuild(engine: Engine) -> None:
    """Builds the factors that are due, or that could not keep up."""
    for address in engine.gaussians:
        view = gaussians_at(address)
        due = view.clock >= max(view.due, 1)
        if due:
            pool(view, engine.sample, engine.classes, gaussians_at(engine.gaussians[view.reference]))
            if view.components > 1:
                line_up(view, engine.sample, 0, engine.classes * view.components)
        if due or view.unbuilt:
            for scatter in range(1 if view.tied else engine.classes):
                if (due or not view.priors_left[scatter]) and (view.tied or engine.learned[scatter]):
                    build(view, engine.sample, scatter)
            view.unbuilt = 0
