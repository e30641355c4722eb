"""Slow, obvious versions of the line's scores and waiting room. Nothing here comes from the product."""

import math
from collections import Counter
from typing import NamedTuple


class Outcome(NamedTuple):
    true: object
    proba: dict
    prediction: object
    decision: object
    majority: object
    last: object


def outcomes(model, events, costs=None):
    """Run a river classifier over events: (id, x, y) where x or y may be None. Gives each scored reading."""
    waiting, labels, scored = {}, [], []
    for name, x, y in events:
        if x is not None:
            proba = model.predict_proba_one(x)
            prediction = max(proba, key=proba.get) if proba else None
            decision = cheapest(proba, costs) if costs and proba else prediction
            waiting[name] = x, (proba, prediction, decision, majority(labels), labels[-1] if labels else None)
        if y is not None:
            x, made = waiting.pop(name)
            if made[0]:
                scored.append(Outcome(y, *made))
            labels.append(y)
            model.learn_one(x, y)
    return scored


def cheapest(proba, costs):
    actions = next(iter(costs.values()))
    return min(actions, key=lambda action: sum(share * costs[label][action] for label, share in proba.items()))


def majority(labels):
    """Of the most frequent labels, the one that got there first."""
    counts, most = Counter(), max(Counter(labels).values(), default=0)
    for label in labels:
        counts[label] += 1
        if counts[label] == most:
            return label
    return None


def mean(values):
    values = list(values)
    return sum(values) / len(values) if values else None


def scores(scored, classes, actions, costs=None):
    accuracy = mean(o.prediction == o.true for o in scored)
    majority_share, last_share = mean(o.majority == o.true for o in scored), mean(o.last == o.true for o in scored)
    chance = sum(mean(o.true == c for o in scored) * mean(o.prediction == c for o in scored) for c in classes)
    per_class = {
        c: {
            "precision": mean(o.true == c for o in scored if o.prediction == c),
            "recall": mean(o.prediction == c for o in scored if o.true == c),
            "count": sum(o.true == c for o in scored),
        }
        for c in classes
    }
    return {
        "scored": len(scored),
        "accuracy": accuracy,
        "balanced_accuracy": mean(row["recall"] for row in per_class.values() if row["count"]),
        "kappa": (accuracy - chance) / (1 - chance),
        "kappa_t": (accuracy - last_share) / (1 - last_share),
        "kappa_m": (accuracy - majority_share) / (1 - majority_share),
        "log_loss": mean(-math.log(max(o.proba.get(o.true, 0), 1e-15)) for o in scored),
        "confusion": {a: {b: sum((o.true, o.prediction) == (a, b) for o in scored) for b in classes} for a in classes},
        "decision_confusion": {
            a: {b: sum((o.true, o.decision) == (a, b) for o in scored) for b in actions} for a in classes
        },
        "per_class": per_class,
        "baselines": {"majority": majority_share, "repeat_last": last_share},
        "actions": {
            action: {
                "purity": mean(o.true == action for o in scored if o.decision == action) if action in classes else None,
                "yield": mean(o.decision == action for o in scored if o.true == action),
                "share": mean(o.decision == action for o in scored),
            }
            for action in actions
        },
        "mean_cost": mean(costs[o.true][o.decision] for o in scored) if costs else None,
    }


class Room:
    """Holds a number of things. The line with the most gives up its oldest, and its asked ones last."""

    def __init__(self, places, is_asked):
        self.places, self.things, self.evicted = places, [], Counter()
        self.is_asked, self.spared = is_asked, []

    def hold(self, key, thing):
        self.things.append((key, thing))
        if len(self.things) > self.places:
            held = Counter(line for (line, _), _ in self.things)
            line = min(held, key=lambda line: (-held[line], line))
            self.take(self.next_to_leave([pair for pair in self.things if pair[0][0] == line]))
            self.evicted[line] += 1

    def next_to_leave(self, own):
        for passed, (key, thing) in enumerate(own):
            if key not in self.spared:
                if passed >= 16 * (len(own) - passed):
                    break
                if not self.is_asked(thing):
                    return key
                self.spared.append(key)
        return own[0][0]

    def take(self, key):
        found = dict(self.things).get(key)
        self.things = [pair for pair in self.things if pair[0] != key]
        self.spared = [other for other in self.spared if other != key]
        return found
