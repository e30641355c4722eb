"""How often the 95 % intervals of the estimates hold the true accuracy and purity."""

import numpy as np

from benchmarks.plant.runs import Run, run
from streambayes import Line
from streambayes.line.intake.values import label_text

SETS = {"rice": 40, "spambase": 20, "river:ImageSegments": 30, "dry_bean": 10}
"""With the number of seeds."""
HELD = {"min_purity": 0.95, "fallback": "reject"}
WAYS = ("5 % at random", "2 % asked", "10 % asked", "rejects and 10 %")
_BATCH = 100


def played(each: Run, way: str) -> tuple[Line, np.ndarray, np.ndarray]:
    """The line, its predictions and its bins."""
    if way != "rejects and 10 %":
        share = float(way.split()[0]) / 100
        line = each.line(**HELD, label_budget=share if "asked" in way else None)
        answers = each.play(line, 1.0 if "asked" in way else share)
        return line, each.data.predicted(answers), each.decided(answers)
    line, random, predicted, decided = each.line(**HELD), np.random.default_rng([each.seed, 2]), [], []
    for start in range(each.given, len(each.labels), _BATCH):
        for row, numbers in enumerate(each.numbers[start : start + _BATCH].tolist(), start):
            line.submit(dict(zip(each.data.names, numbers, strict=True)), id=row)
        answers = line.flush()
        predicted.append(each.data.predicted(answers))
        decided.append(each.decided(answers))
        for row in (start + np.flatnonzero((decided[-1] < 0) | (random.random(len(answers)) < 0.1))).tolist():
            line.submit_label(row, each.data.classes[each.labels[row]])
    return line, np.concatenate(predicted), np.concatenate(decided)


def main() -> None:
    print(f"\nEstimates at a least purity of 95 %, over {sum(SETS.values())} runs of {', '.join(SETS)}. In %.")
    print("labels            accuracy: held  null  width  error  plain error   purity: held  null")
    for way in WAYS:
        accuracies, purities = [], []
        for each in (run(name, seed, 20) for name, seeds in SETS.items() for seed in range(seeds)):
            line, predicted, decided = played(each, way)
            scores, true = line.scores(), np.mean(predicted == each.truth)
            estimated = scores["estimated"]
            if interval := estimated["accuracy_interval"]:
                errors = (abs(figures["accuracy"] - true) for figures in (estimated, scores))
                accuracies.append([interval[0] <= true <= interval[1], interval[1] - interval[0], *errors])
            for code in np.unique(decided[decided >= 0]).tolist():
                interval = estimated["actions"][label_text(each.data.classes[code])]["purity_interval"]
                true = np.mean(each.truth[decided == code] == code)
                purities.append(interval[0] <= true <= interval[1] if interval else np.nan)
        held, width, error, plain = 100 * np.mean(accuracies, axis=0)
        null, pure = 100 * (1 - len(accuracies) / sum(SETS.values())), 100 * np.nanmean(purities)
        print(
            f"{way:<17} {held:14.0f} {null:5.0f} {width:6.1f} {error:6.1f} {plain:12.1f} {pure:14.0f}"
            f" {100 * np.isnan(purities).mean():5.0f}  {'met' if min(held, pure) >= 90 else 'MISSED'}",
            flush=True,
        )


if __name__ == "__main__":
    main()
