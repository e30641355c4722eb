"""How much AdaptiveBayes owes to its constants, by leaving sets out.

Each constant of its narrow views is halved and doubled in turn. For each set, the best of those designs on the other
ten is then scored on the one left out. If the defaults were fitted to the eleven, that would be clearly worse.
"""

import statistics
from collections.abc import Iterator
from dataclasses import replace

from benchmarks import sets
from benchmarks.accuracy import played
from streambayes.models.adaptive import DESIGN, AdaptiveBayes
from streambayes.models.design import Design

CONSTANTS = ("freedom", "reach", "strength_per_feature", "nugget", "floor", "ease")
CONSTANTS += ("mean_fading", "scatter_fading", "fading", "smoothing")


def neighbours() -> Iterator[Design]:
    for place, view in enumerate(DESIGN.views):
        for name in (name for name in CONSTANTS if name in view.given and not view.given.get("wide")):
            for factor in (0.5, 2):
                changed = view.changed(**{name: view.given[name] * factor})
                yield replace(DESIGN, views=(*DESIGN.views[:place], changed, *DESIGN.views[place + 1 :]))


def errors(design: Design) -> dict[str, float]:
    variant = type("Variant", (AdaptiveBayes,), {"_design": lambda _: design})
    return {name: 1 - played(name, variant())["accuracy"] for name in sets.ELEVEN}


def main() -> None:
    if not sets.available():
        return
    default, others = errors(DESIGN), [errors(design) for design in neighbours()]

    def ratio(found: dict[str, float], names: list[str]) -> float:
        return statistics.geometric_mean(found[name] / default[name] for name in names)

    ratios = [ratio(found, list(sets.ELEVEN)) for found in others]
    print(f"{len(others)} neighbouring designs make {min(ratios):.3f} to {max(ratios):.3f} of the defaults' errors.")
    left_out = {
        name: min(others, key=lambda found: ratio(found, [other for other in sets.ELEVEN if other != name]))[name]
        for name in sets.ELEVEN
    }
    print(f"Chosen on ten sets and scored on the eleventh: {ratio(left_out, list(sets.ELEVEN)):.3f} of them.")


if __name__ == "__main__":
    main()
