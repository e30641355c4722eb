"""Test-then-train accuracy on public data, beside river's models and refitted batch models, all with defaults."""

import itertools
import math
import statistics
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from river import forest, naive_bayes
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from benchmarks import sets
from streambayes import AdaptiveBayes, GaussianBayes, Line, LineSettings
from streambayes.line.playback import Playback

DELAY = 500
ORDERS = 4


def main() -> None:
    if sets.available():
        beside_river()
        beside_batch_models()
        spectra()
        late_and_absent_labels()
        holdouts()
        categories()
        foreign_objects()
        glitches()
        costs()


def played(name: str, model: Any, settings: LineSettings | None = None, **timing: int) -> dict[str, Any]:
    line = Line(model, settings)
    playback = Playback(line, **timing)
    for readings in sets.readings(name):
        playback.push(readings)
    playback.finish()
    return line.scores()


def looped(model: Any, samples: list[tuple[dict[str, Any], Any]]) -> dict[str, float]:
    """The same two scores for any river classifier."""
    right, losses = [], []
    for x, y in samples:
        if chances := model.predict_proba_one(x):
            right.append(max(chances, key=chances.get) == y)
            losses.append(-math.log(max(chances.get(y, 0.0), 1e-15)))
        model.learn_one(x, y)
    return {"accuracy": statistics.fmean(right), "log_loss": statistics.fmean(losses)}


def beside_river() -> None:
    print(f"{'accuracy % (log loss)':<22}", *(f"{name:>16}" for name in ("GaussianNB", "ARF", "gaussian", "adaptive")))
    rows = []
    for name in sets.ELEVEN:
        row = [looped(peer, sets.samples(name)) for peer in (naive_bayes.GaussianNB(), forest.ARFClassifier(seed=1))]
        row += [played(name, model) for model in (GaussianBayes(), AdaptiveBayes())]
        print(f"{name:<22}", *(f"{s['accuracy'] * 100:8.2f} ({s['log_loss']:5.3f})" for s in row), flush=True)
        rows.append(row)
    for place, peer, target in [(0, "GaussianNB", 0.4), (1, "the forest", 0.6)]:
        ratio = statistics.geometric_mean((1 - row[3]["accuracy"]) / (1 - row[place]["accuracy"]) for row in rows)
        print(f"Errors of adaptive over those of {peer}, geometric mean: {ratio:.3f} (target {target})")
    lead = min(row[3]["accuracy"] - row[1]["accuracy"] for row in rows)
    lower = sum(row[3]["log_loss"] < min(row[0]["log_loss"], row[1]["log_loss"]) for row in rows)
    print(f"Least lead over the forest: {lead * 100:+.2f} points (target -1). Lowest log loss on {lower} (target 9).")


def hits(model: Any, samples: list[tuple[dict[str, Any], Any]]) -> np.ndarray:
    """Whether each prediction, made before its sample is learned, is right."""
    found = []
    for x, y in samples:
        found.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    return np.array(found)


def refitted(make: Any, samples: list[tuple[dict[str, Any], Any]], cuts: list[int]) -> float:
    """The accuracy from the first cut on, of a batch model that is fitted to all earlier rows at each cut."""
    numbers, labels = pd.DataFrame([x for x, _ in samples]).to_numpy(float), np.array([y for _, y in samples])
    right = 0
    for start, end in itertools.pairwise([*cuts, len(labels)]):
        fits = 1 < len(set(labels[:start])) < start  # Else LDA refuses, and the latest label stands in.
        said = make().fit(numbers[:start], labels[:start]).predict(numbers[start:end]) if fits else labels[start - 1]
        right += np.count_nonzero(said == labels[start:end])
    return right / (len(labels) - cuts[0])


def lightgbm() -> Any:
    return LGBMClassifier(n_jobs=1, verbose=-1)


def beside_batch_models() -> None:
    """The batch models are refitted three times in the second half. Other orders show how much is chance."""
    print(f"\n{'second half, %':<22}", *(f"{name:>10}" for name in ("LDA", "LightGBM", "adaptive", "target")), end="")
    print(f"   mean of {ORDERS} other orders: LightGBM, adaptive")
    for name, target in zip(sets.SKEWED, (94.8, 97.8, 92.5, 76, ""), strict=True):
        samples = sets.samples(name)
        cuts = [len(samples) * sixths // 6 for sixths in (3, 4, 5)]
        orders = [
            [samples[row] for row in np.random.default_rng(seed).permutation(len(samples))]
            for seed in range(1, ORDERS + 1)
        ]
        first, *others = [
            (refitted(lightgbm, order, cuts), hits(AdaptiveBayes(), order)[cuts[0] :].mean())
            for order in (samples, *orders)
        ]
        cells = [f"{share * 100:10.2f}" for share in (refitted(LinearDiscriminantAnalysis, samples, cuts), *first)]
        print(
            f"{name:<22}",
            *cells,
            f"{target:>10}",
            *(f"{share * 100:10.2f}" for share in np.mean(others, 0)),
            flush=True,
        )


def spectra() -> None:
    """LDA is refitted whenever the rows have grown by 2 %, and LightGBM by 20 %."""
    print(f"\n{'spectra, %':<22}", *(f"{name:>10}" for name in ("LDA", "LightGBM", "tied", "adaptive", "target")))
    for name, target in zip(sets.SPECTRA, (91, 96), strict=True):
        samples, row = sets.samples(name), []
        for make, growth in ((LinearDiscriminantAnalysis, 1.02), (lightgbm, 1.2)):
            cuts = sorted({int(growth**power) for power in range(int(math.log(len(samples) - 1, growth)) + 1)})
            row.append(refitted(make, samples, cuts))
        row += [hits(model, samples)[1:].mean() for model in (GaussianBayes("tied"), AdaptiveBayes())]
        print(f"{name:<22}", *(f"{share * 100:10.2f}" for share in row), f"{target:>10}", flush=True)


def late_and_absent_labels() -> None:
    print(f"\n{'accuracy %':<22}{f'delay {DELAY}':>12}{'target':>8}{'train on half':>16}{'gaussian':>10}")
    for name, target in zip(sets.TIME_ORDERED, (93, 72, 71, 55), strict=True):
        late = played(name, AdaptiveBayes(), delay=DELAY)["accuracy"]
        half = sum(map(len, sets.readings(name))) // 2
        ours, plain = (played(name, model, train=half)["accuracy"] for model in (AdaptiveBayes(), GaussianBayes()))
        print(f"{name:<22}{late * 100:12.2f}{target:8}{ours * 100:16.2f}{plain * 100:10.2f}")


def holdouts() -> None:
    """Learn up to a cut and only predict the rest, with a cut at every 2.5 % from 10 % to 90 % of the rows."""
    print("\nHoldouts: mean accuracy % over the cuts (least and most lead over gaussian)")
    for name in sets.TIME_ORDERED:
        table = pd.DataFrame([x for x, _ in sets.samples(name)])
        labels = pd.Series([y for _, y in sets.samples(name)])
        rows = []
        for cut in (len(labels) * step // 40 for step in range(4, 37)):
            bare = AdaptiveBayes()
            bare.learn_many(table[:cut], labels[:cut])
            lines = [played(name, model, train=cut)["accuracy"] for model in (AdaptiveBayes(), GaussianBayes())]
            rows.append([(bare.predict_many(table[cut:]) == labels[cut:]).mean(), *lines])
        *adaptive, plain = np.array(rows).T * 100
        cells = [
            f"{way} {found.mean():.1f} ({min(found - plain):+5.1f} to {max(found - plain):+5.1f})"
            for way, found in zip(("bare", "in a line"), adaptive, strict=True)
        ]
        print(f"{name:<22}", *cells, f"gaussian {plain.mean():.1f}", sep="   ", flush=True)


def categories() -> None:
    print()
    for name, target in zip(sets.MIXED, (83.5, 94.5), strict=True):
        print(f"{name}, shuffled: {played(name, AdaptiveBayes())['accuracy'] * 100:.2f} % (target {target})")


def foreign_objects() -> None:
    """The model learns the first 70 % of the beans without one variety, and scores the rest with it."""
    beans = sets.samples("dry_bean")
    learned, tested = beans[: len(beans) * 7 // 10], beans[len(beans) * 7 // 10 :]
    areas = []
    for variety in dict.fromkeys(y for _, y in beans):
        model = AdaptiveBayes()
        for x, y in learned:
            if y != variety:
                model.learn_one(x, y)
        areas.append(roc_auc_score([y == variety for _, y in tested], [model.novelty_one(x) for x, _ in tested]))
    print(f"\nNovelty on dry_bean, each variety held out: mean AUC {statistics.fmean(areas):.4f} (target 0.95)")
    for name in ("rice", "dry_bean"):
        scores = played(name, AdaptiveBayes(), LineSettings(false_alarm_rate=0.01))
        print(f"False alarms on {name}: {scores['foreign'] / scores['rows'] * 100:.2f} % for a requested 1 %")


def glitches() -> None:
    beans = sets.samples("dry_bean")
    clean, losses = looped(AdaptiveBayes(), beans)["accuracy"], []
    for seed in range(5):
        random, spoiled = np.random.default_rng(seed), list(beans)
        for row in random.choice(len(beans), 10, replace=False):
            x, y = beans[row]
            spoiled[row] = x | {str(random.choice(list(x))): 1e9}, y
        losses.append(clean - looped(AdaptiveBayes(), spoiled)["accuracy"])
    print(f"Ten glitches of 1e9 in dry_bean cost {max(losses) * 100:.2f} points, in the worst of 5 draws (target 0.3)")


def costs() -> None:
    """The most frequent confusion costs 10, and every other 1."""
    confusion = played("dry_bean", AdaptiveBayes())["confusion"]
    table = {true: {action: float(action != true) for action in confusion} for true in confusion}
    _, true, action = max((n, true, said) for true, row in confusion.items() for said, n in row.items() if said != true)
    table[true][action] = 10.0
    scores = played("dry_bean", AdaptiveBayes(), LineSettings(costs=table))
    plain = sum(n * table[true][said] for true, row in confusion.items() for said, n in row.items()) / scores["scored"]
    print(f"Mean cost on dry_bean: {scores['mean_cost']:.3f} by least cost, {plain:.3f} by the plain prediction")


if __name__ == "__main__":
    main()
