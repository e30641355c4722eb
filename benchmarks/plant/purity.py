"""How well bins are held at a least purity, and at what yield."""

import numpy as np

from benchmarks.plant.runs import Run, run

TARGETS = {"rice": 0.98, "dry_bean": 0.98, "pendigits": 0.995, "spambase": 0.97, "insects": 0.9}
GOALS = {1.0: (0.5, 0.9), 0.1: (1.0, 0.75), 0.02: None}
"""By the share labelled: how many points a bin may fall short, and the least share of the hindsight yield."""
SEEDS = 10


def held(each: Run, target: float, share: float) -> tuple[list[float], float, float, float]:
    """Each bin's purity, that of all together, the share of all items in their own bin, and that in hindsight."""
    answers = each.play(each.line(min_purity=target, fallback="reject"), share)
    decided, predicted, truth = each.decided(answers), each.data.predicted(answers), each.truth
    sureness, purities, best = answers.probabilities.max(axis=1), [], 0
    for code in range(len(each.data.classes)):
        purities.append(np.mean(truth[decided == code] == code) if (decided == code).any() else np.nan)
        own = np.cumsum(truth[predicted == code][np.argsort(-sureness[predicted == code], kind="stable")] == code)
        best += own[own >= target * np.arange(1, len(own) + 1)].max(initial=0)
    return (
        purities,
        np.sum(decided == truth) / max(np.sum(decided >= 0), 1),
        float(np.mean(decided == truth)),
        best / len(truth),
    )


def main() -> None:
    print(f"\nPurity, in %, over {SEEDS} seeds. Twenty labels a class come first.")
    print("set        target labels  all bins  worst bin: mean, single run  runs short  yield hindsight  ratio")
    for name, target in TARGETS.items():
        for share, goal in GOALS.items():
            purities, together, yields, best = map(
                np.array, zip(*(held(run(name, seed, 20), target, share) for seed in range(SEEDS)), strict=True)
            )
            if name == "insects":
                goal = (1.0, 0.0) if share == 1 else None
            used = ~np.isnan(purities)
            means = np.nansum(purities, axis=0)[used.any(axis=0)] / used.sum(axis=0)[used.any(axis=0)]
            worst, ratio = np.where(used, purities, 1).min(axis=1), yields.mean() / best.mean()
            floor = target - (goal[0] if goal else 1.0) / 100
            verdict = "" if not goal else "met" if means.min() >= floor and ratio >= goal[1] else "MISSED"
            print(
                f"{name:<10} {100 * target:6.1f} {100 * share:6.0f} {100 * together.mean():9.2f}"
                f" {100 * means.min():16.2f} {100 * worst.min():11.2f}"
                f" {(worst < floor).sum():11} {100 * yields.mean():6.1f} {100 * best.mean():9.1f}"
                f" {ratio:6.2f}  {verdict}",
                flush=True,
            )


if __name__ == "__main__":
    main()
