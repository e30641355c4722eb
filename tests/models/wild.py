"""Seeded streams of the worst that a model must accept. Run as a program, it puts each model through some."""

import math
import random

import pandas as pd

from streambayes import CategoricalBayes, GaussianBayes, Line
from streambayes.models.kinds import restore_model
from tests.models.streams import COVARIANCES, MODELS, assert_sound

WILD = MODELS | {
    "bare tables": lambda: CategoricalBayes(alpha=0, half_life=0.5),
    **{f"textbook {name}": lambda name=name: GaussianBayes(name, prior_strength=0) for name in COVARIANCES},
    **{f"forgetful {name}": lambda name=name: GaussianBayes(name, half_life=2) for name in COVARIANCES},
}
EXTREMES = [1e150, -1e150, 1e-300, -5e-324, 0.0, 1e9, 1e75, math.nan, None]
WEIGHTS = [1e15, 1e-100, 1e-9, 1e6, 0.5]


def wild_samples(model, seed, rows, wide=False):
    """Features and classes keep arriving. Some features are constant, some collinear, some of absurd scale."""
    rng = random.Random(seed)
    features, classes = rng.choice([1, 2, 7, 8, 9, 17]), rng.choice([1, 2, 3, 8, 9, 17])
    features, pace = (rng.choice([65, 72, 130]), rng.choice([2, 4, 130])) if wide else (features, 0.5)
    scales = [rng.choice([0, 1, 1, 1, 1e-300, 1e-160, 1e-20, 1e20, 1e148]) for _ in range(features)]
    extreme, absent, weighted = (rng.choice([0, 0.02, 0.3]) for _ in range(3))
    for row in range(rows):
        label, shared = rng.randrange(min(classes, 1 + row // 3)), rng.gauss(0, 1)
        x = {}
        for column in range(min(features, int(max(pace, 1) + row * pace))):
            number = scales[column] * (label + (shared if column % 3 else rng.gauss(0, 1)))
            if rng.random() >= absent:
                x[f"wild {column}"] = rng.choice(EXTREMES) if rng.random() < extreme else number
        if model.takes_categories and rng.random() < 0.7:
            x[f"kind {rng.randrange(features)}"] = f"kind {rng.randrange(1 + row)}"
        yield x, f"class {label}", rng.choice(WEIGHTS) if rng.random() < weighted else 1.0


def survive(make, seed, rows=120, wide=False):
    """Returns the model, after it has answered soundly all the way."""
    model, common = make(), make()
    samples = list(wild_samples(model, seed, rows, wide))
    assert model.predict_proba_one({}) == {}
    for row, (x, y, w) in enumerate(samples):
        model.learn_one(x, y, w)
        for query in (x, samples[-row][0], {"wild 0": 1e308, "wild 1": -1e308}):
            assert_sound(model.predict_proba_one(query))
            assert not model.takes_numbers or 0 <= model.novelty_one(query) <= 1
        if row == rows // 2:
            common = restore_model(model.state())
    frame = pd.DataFrame([x for x, _, _ in samples])
    for merged in (model.merge(common), model.merge(model, common)):
        assert_sound(merged.predict_proba_one(x))
        merged.learn_many(frame, [y for _, y, _ in samples], [w for _, _, w in samples])
        for found in restore_model(merged.state()).predict_proba_many(frame).to_dict("records"):
            assert_sound(found)
    assert all(map(math.isfinite, [*model.importances.values(), *model.trust.values(), *model.counts.values()]))
    assert "nan" not in model.debug_one({name: value for name, value in x.items() if value == value})
    return model


def label_late(model, seed, rows=60, delay=9):
    """Returns how many readings a line has answered, each of which had to wait for its label."""
    line, samples = Line(model), list(wild_samples(model, seed, rows))
    for row, (x, _, _) in enumerate(samples):
        line.submit(x, id=row)
        if row >= delay:
            line.submit_label(row - delay, samples[row - delay][1])
    return len(line.flush().prediction)


if __name__ == "__main__":
    for make in WILD.values():
        for seed in range(6):
            survive(make, seed, rows=60)
    for seed in range(8):
        survive(MODELS["adaptive"], seed, rows=60, wide=True)
    print(sum(label_late(make(), seed) for make in MODELS.values() for seed in range(6)), "readings")
