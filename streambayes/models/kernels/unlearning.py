"""Takes the reading in hand, which has been assessed, out of a class's long memories. The short ones forget it."""

from streambayes.compiled.jit import kernel
from streambayes.models.kernels.sample import drop
from streambayes.models.kernels.workspace import Engine
from streambayes.models.steps import MISS, MISS_STEPS
from streambayes.models.views import unlearn_view


@kernel
def unlearn(engine: Engine, label: int, age: int, one_sided: bool) -> None:
    """It was learned as `label`, with a weight of 1, `age` samples ago."""
    sample, gate = engine.sample, engine.gate
    if not engine.learned[label]:
        return
    for slot in range(sample.size if engine.stack.views else 0):  # What lies outside the class's range was a glitch.
        if sample.present[slot] and not gate.lowest[label, slot] <= sample.numbers[slot] <= gate.highest[label, slot]:
            drop(sample, slot)
    engine.label, engine.age, engine.fresh = label, age, 0
    engine.miss = (engine.result.receipt // MISS) / MISS_STEPS
    for index in range(len(engine.kinds)):
        if engine.lasting[index] or not one_sided:
            unlearn_view(engine.kinds[index], engine.addresses[index], engine, index)
    engine.samples[label] -= 1
    engine.learned[label] = engine.samples[label] > 0
