"""Each bin's yield at several purities, had it had the best fixed threshold from the start."""

from collections.abc import Sequence

import numpy as np

from streambayes.line.deciding.ranking import stray_log_odds
from streambayes.line.intake.values import Label, label_text
from streambayes.line.scoring.estimates import Estimate, whole_run
from streambayes.line.scoring.strata import Strata

PURITIES = (0.9, 0.95, 0.98, 0.99, 0.995)
_PRIOR_STRAYS = 3.0
_PRIOR_RATES = 1 / (1 + np.exp(-stray_log_odds()))


def trade_off(
    ranking: np.ndarray, strata: Strata, actions: Sequence[Label], targets: Sequence[float] = ()
) -> dict[str, dict[str, float | None]]:
    """By bin and by purity, which are `PURITIES` and the `targets`. A yield is null where the labels cannot tell."""
    totals = Estimate(whole_run(strata)).class_totals()
    purities = sorted({*PURITIES, *targets} - {0})
    table: dict[str, dict[str, float | None]] = {}
    for action, owner, grades in zip(actions, strata.owners[1:].tolist(), ranking, strict=True):
        if owner >= 0 and (grades["readings"].any() or label_text(action) not in table):
            known = totals is not None and totals[owner] and (grades["labelled"].any() or not grades["readings"].any())
            taken, own = _surest_first(grades)
            table[label_text(action)] = {
                f"{purity:.10g}": min(_most_own(taken, own, purity) / totals[owner], 1.0) if totals and known else None
                for purity in purities
            }
    return table


def _surest_first(grades: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The running sums of the candidates, and of those that belong in the bin.

    Unlabelled candidates have the strays that their probabilities expect, scaled to the labels of the bin and then to
    those of their grade.
    """
    labelled, strays, rates = grades["labelled"], grades["strays"], _PRIOR_RATES
    rates = rates * (strays.sum() + _PRIOR_STRAYS) / ((labelled * rates).sum() + _PRIOR_STRAYS)
    rates = rates * (strays + _PRIOR_STRAYS) / (labelled * rates + _PRIOR_STRAYS)
    readings = np.maximum(grades["readings"], labelled)
    own = readings - strays - (readings - labelled) * np.minimum(rates, 1)
    return np.r_[0, readings[::-1].cumsum()], np.r_[0, own[::-1].cumsum()]


def _most_own(taken: np.ndarray, own: np.ndarray, purity: float) -> float:
    """The threshold may lie within a grade."""
    slack = own - purity * taken
    last = np.flatnonzero(slack >= 0)[-1]
    if last + 1 == len(own):
        return float(own[last])
    return float(own[last] + (own[last + 1] - own[last]) * slack[last] / (slack[last] - slack[last + 1]))
