"""What a label budget buys, beside random labels and river's active learner."""

import numpy as np
from river import active, forest

from benchmarks.plant.runs import Run, run

SETS = ("rice", "dry_bean", "river:ImageSegments", "pendigits", "spambase", "insects")
BUDGET = 0.02
SEEDS = 8


def ours(each: Run, share: float = 1.0, budget: float | None = None) -> tuple[float, int]:
    """The error in %, and the labels that were asked for."""
    answers = each.play(each.line(label_budget=budget), share)
    return 100 * float(np.mean(each.data.predicted(answers) != each.truth)), sum(answers.ask)


def rivers(each: Run, labels: int) -> tuple[float, int]:
    """`EntropySampler` has no budget. It asks with the chance entropy ** discount, so the discount is steered here."""
    model = forest.ARFClassifier(seed=each.seed)
    sampler = active.EntropySampler(model, seed=each.seed)
    errors = asked = 0
    for row, (numbers, label) in enumerate(zip(each.numbers.tolist(), each.labels.tolist(), strict=True)):
        x = dict(zip(each.data.names, numbers, strict=True))
        if row < each.given:
            model.learn_one(x, label)
            continue
        saved = labels * (row - each.given + 1) / len(each.truth) - asked
        sampler.discount_factor = 300 * 0.5 ** min(saved, 20)
        prediction, ask = sampler.query_one(x)
        errors += prediction != label
        if ask and saved > 0:
            sampler.learn_one(x, label)
            asked += 1
    return 100 * errors / len(each.truth), asked


def main() -> None:
    print(f"\nError in %, over {SEEDS} seeds (river: 1). Five labels a class come first.")
    print("set                  random 2 %    4 %    8 %  asked 2 %  noise  labels   river  its labels")
    table, worse = [], []
    for name in SETS:
        runs = [run(name, seed, 5) for seed in range(SEEDS)]
        random = np.array([[ours(each, share)[0] for each in runs] for share in (BUDGET, 2 * BUDGET, 4 * BUDGET)])
        asked, labels = np.array([ours(each, budget=BUDGET) for each in runs]).T
        peer, its_labels = rivers(runs[0], int(labels[0]))
        noise = 2 * (asked - random[0]).std(ddof=1) / SEEDS**0.5
        table.append([*random.mean(axis=1), asked.mean(), peer])
        worse += [name] * bool(asked.mean() > random[0].mean() + noise)
        errors = "{:10.1f} {:6.1f} {:6.1f} {:10.1f}".format(*table[-1])
        print(f"{name:<20} {errors} {noise:6.1f} {labels[0]:7.0f} {peer:7.1f} {its_labels:11}", flush=True)
    means = np.exp(np.log(table).mean(axis=0))
    print("geometric mean       {:10.1f} {:6.1f} {:6.1f} {:10.1f} {:22.1f}".format(*means))
    for share, mean in (("4 %", means[1]), ("8 %", means[2])):
        print(f"Fewer errors than {share} at random: {'met' if means[3] < mean else 'MISSED'}")
    print(f"No set worse than 2 % at random by more than its noise: {f'MISSED by {worse}' if worse else 'met'}")


if __name__ == "__main__":
    main()
