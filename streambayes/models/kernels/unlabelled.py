"""Self-training: a reading with no label teaches the mean and covariance of the class that was predicted for it."""

from streambayes.compiled.jit import kernel
from streambayes.models.kernels.sample import gather
from streambayes.models.kernels.stacking import drift
from streambayes.models.kernels.workspace import Engine
from streambayes.models.views import learn_view

_WEIGHT = 0.75
_BELL_SHAPED = 1.2
"""One Gaussian for each class must make at most this many times the errors of a mixture."""


@kernel
def learn_unlabelled(engine: Engine, label: int) -> None:
    """Only the steady view learns, so the stack can turn to the others if this misleads it."""
    stack = engine.stack
    if not stack.views or engine.projection.wide or not engine.learned[label] or drift(stack):
        return
    if stack.errors[stack.steady] > _BELL_SHAPED * stack.errors[stack.shaped] + 0.001:
        return
    gather(engine.sample, engine.reading)
    engine.label, engine.weight, engine.woken, engine.fresh = label, _WEIGHT, 0, 0
    engine.gate.restart_count = 0
    learn_view(engine.kinds[engine.steady], engine.addresses[engine.steady], engine, engine.steady)
