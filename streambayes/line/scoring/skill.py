"""Whether the predictions tell anything about the labels.

Accuracy alone cannot say: a good metal detector may be right less often than one that passes everything. So a stretch
of labels is given a skill, which is 0 for guessing and 1 for no mistake, whatever the shares of the classes. It is the
larger of the predictions' informedness (Youden's J, with two classes) and the share of the labels' entropy that the
probabilities explain. A stretch lasts until its labels are mixed enough, so a run of one class decides nothing.
"""

import math

from streambayes.compiled.jit import kernel
from streambayes.compiled.structs import Struct, real, whole, wholes

_MIXED_ENOUGH = 100.0
"""Labels times their Gini impurity: 200 of two even classes, or 50 of a rare one. Chance moves the skill by 0.07."""
_LEAST_SKILL = 0.1
_LARGEST_STEP, _ENOUGH = 0.12, 0.3
"""Of the CUSUM. An alarm takes three stretches or more, so the wait for a new class's first labels raises none."""
_UNFAIR = 0.05
"""Where the belt's estimated accuracy is this much above the labelled readings', those are the hard ones."""


class Skill(Struct):
    labels = wholes("classes")
    """This and the next four are sums over the present stretch."""
    predictions = wholes("classes")
    right = whole()
    estimated_right = real()
    loss = real()

    doubt = real()
    """The CUSUM of the skill that stretches lacked."""
    guessing = whole()
    count = whole()
    """This and the next two describe the last stretch that was judged."""
    accuracy = real()
    chance = real()


@kernel
def judge_skill(skill: Skill) -> bool:
    """Ends the stretch if it is long enough, and returns whether `guessing` has changed."""
    count = squares = matches = entropy = 0.0
    for code in range(len(skill.labels)):
        labels = float(skill.labels[code])
        count += labels
        squares += labels * labels
        matches += labels * skill.predictions[code]
    if count * count - squares < _MIXED_ENOUGH * count:
        return False
    for code in range(len(skill.labels)):
        if skill.labels[code]:
            entropy -= skill.labels[code] * math.log(skill.labels[code] / count)
        skill.labels[code] = skill.predictions[code] = 0
    right = skill.estimated_right if skill.estimated_right > skill.right + _UNFAIR * count else float(skill.right)
    found = max((right * count - matches) / (count * count - squares), 1 - skill.loss / entropy)
    skill.count, skill.accuracy, skill.chance = int(count), right / count, matches / (count * count)
    skill.right, skill.estimated_right, skill.loss = 0, 0.0, 0.0
    skill.doubt = min(max(skill.doubt + min(_LEAST_SKILL - found, _LARGEST_STEP), 0.0), _ENOUGH)
    changed = skill.doubt == (0.0 if skill.guessing else _ENOUGH)
    skill.guessing ^= changed
    return changed
