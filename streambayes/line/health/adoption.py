"""Labels put a correction on trial. If they agree with the corrected predictions, the model adopts it."""

import math
from typing import TYPE_CHECKING

import numpy as np

from streambayes.line.health.checks import Checks
from streambayes.line.health.faults.corrections import Correction
from streambayes.line.health.repairs import NEVER, TRIAL_LABELS
from streambayes.models import revising

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_TOLERANCE = 0.05


def verdict(checks: Checks) -> bool | None:
    """Whether the labels confirm the correction, or `None` while they cannot yet say."""
    repairs, errors = checks.repairs, checks.errors
    if repairs.trial_from == NEVER or repairs.tried < TRIAL_LABELS:
        return None
    usual = max(1 - repairs.expected, errors.usual if errors.seen else 0.0) + _TOLERANCE
    excess = (repairs.wrong / repairs.tried - usual) / math.sqrt(max(usual * (1 - usual), 1e-3) / repairs.tried)
    return False if excess > 3 else True if excess < 0.5 and not repairs.searching else None


def is_unopposed(checks: Checks) -> bool:
    """Whether the labels are too few for a verdict, and have no more errors than chance allows."""
    repairs = checks.repairs
    errors = repairs.tried * (1 - repairs.expected + _TOLERANCE)
    return repairs.tried < TRIAL_LABELS and repairs.wrong <= errors + 2 * math.sqrt(errors)


def adopt(model: BayesClassifier, checks: Checks, correction: Correction, corrected: np.ndarray) -> None:
    """The model corrects these sensors itself from now on, so what was kept from before is converted."""
    repairs, columns, back = checks.repairs, checks.repairs.columns, correction.inverse()
    revising.recalibrate(model, corrected.tolist(), correction.gain[corrected], correction.offset[corrected])
    repairs.healthy[:] = back(repairs.healthy)
    earlier = Correction(columns["earlier_gain"], columns["earlier_offset"]).then(back)
    columns["earlier_gain"], columns["earlier_offset"] = earlier
    columns["gain"], columns["offset"], columns["adopted"][corrected] = 1.0, 0.0, 1
    repairs.trial_from, columns["announced_until"][corrected] = NEVER, 0
    checks.accept_levels(corrected)
