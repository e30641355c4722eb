"""The views' weights as they were before labels began to contradict.

A few confident mistakes change the weights so much that the next wrong labels no longer surprise the model. So while
labels are suspect they are judged by these weights, and a doubt puts these weights back.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, finder, real, reals, whole
from streambayes.models.kernels.stacking import GRAIN, Stack, drift


class Anchor(Struct):
    stack = whole(stored=False)
    """The address of the model's `Stack`."""
    held = whole()
    drift = real()
    """From 0 to 1: how clearly the classes were moving."""
    weights = reals("views")
    errors = reals("views")
    covariance = reals("views", "views")

    def restore(self, state: Mapping[str, Any]) -> None:
        """An anchor for another set of views is dropped."""
        if np.shape(state["weights"]) == self.weights.shape:
            super().restore(state)


_stack_at = finder(Stack)


@kernel
def hold_weights(anchor: Anchor) -> None:
    stack = _stack_at(anchor.stack)
    anchor.held, anchor.drift = stack.views > 0, drift(stack) if stack.views else 0.0
    for view in range(stack.views):
        anchor.weights[view], anchor.errors[view] = stack.weights[view], stack.errors[view]
        for other in range(stack.views):
            anchor.covariance[view, other] = stack.covariance[view, other]


@kernel
def relative_chance(anchor: Anchor, memo: np.ndarray, label: int) -> float:
    """A class's probability over that of the likeliest, by the views' doubts in a memo and the anchor's weights."""
    views, own, least = _stack_at(anchor.stack).views, 0.0, math.inf
    for other in range((len(memo) - 1) // views):
        if memo[1 + other * views]:
            doubt = 0.0
            for view in range(views):
                doubt += anchor.weights[view] * (memo[1 + other * views + view] - 1)
            own, least = doubt if other == label else own, min(least, doubt)
    return math.exp((least - own) / GRAIN) if memo[1 + label * views] else 1.0
