"""A simulated fish line, on which things go wrong to a script."""

import itertools
import random
from collections import deque
from collections.abc import Iterator
from typing import Any

SENSORS = ("lightness", "length", "tail", "weight")
_SPREADS = (0.62, 4.4, 1.15, 0.36)
_SPECIES = {
    "salmon": (5.0, 62.0, 11.5, 3.1),
    "bass": (6.7, 54.0, 10.5, 2.5),
    "cod": (6.2, 66.0, 8.8, 3.4),
    "mackerel": (4.3, 47.0, 8.0, 1.9),
}
LABEL_DELAY = 200
LABELLED = 0.5

ROUND = 30_000
"""The script repeats after this many readings."""
DIM_LAMP = range(4_000, 8_000)
NEW_SPECIES = 11_000
STUCK_SENSOR = range(16_000, 19_000)
FOREIGN_OBJECTS = range(23_000, 26_000)

SCRIPT = {
    0: f"The line starts knowing nothing. Half the fish get a label, {LABEL_DELAY} readings late.",
    DIM_LAMP.start: "The lamp over the belt dims. The line should leave that sensor out, and then correct it.",
    DIM_LAMP.stop: "The lamp is replaced.",
    NEW_SPECIES: "A new species arrives: mackerel.",
    STUCK_SENSOR.start: "The tail sensor jams. The other three must do.",
    STUCK_SENSOR.stop: "The tail sensor is freed.",
    FOREIGN_OBJECTS.start: "Stones and driftwood get onto the belt.",
    FOREIGN_OBJECTS.stop: "The belt is clean again.",
}
"""What happens at which reading of a round."""


def fish_line(seed: int = 0) -> Iterator[dict[str, Any]]:
    """The service's messages, without end: readings with the ids 0, 1, 2 and so on, and their late labels.

    >>> sorted(next(fish_line())["x"])
    ['length', 'lightness', 'tail', 'weight']
    """
    chance = random.Random(seed)
    due: deque[dict[str, Any]] = deque()
    for number in itertools.count():
        moment = number % ROUND
        if moment in FOREIGN_OBJECTS and chance.random() < 0.05:
            x = _debris(chance)
        else:
            [species] = chance.choices(list(_SPECIES), (4, 3, 3, 2 if moment >= NEW_SPECIES else 0))
            x = _fish(chance, species)
            if chance.random() < LABELLED:
                due.append({"id": number, "y": species})
        if moment in DIM_LAMP:
            x["lightness"] -= 1.5 * min(1, (moment - DIM_LAMP.start) / 200)
        if moment in STUCK_SENSOR:
            x["tail"] = 9.6
        yield {"id": number, "x": {name: round(value, 3) for name, value in x.items()}}
        if due and due[0]["id"] + LABEL_DELAY <= number:
            yield due.popleft()


def _fish(chance: random.Random, species: str) -> dict[str, float]:
    size = chance.gauss()
    noise = [chance.gauss(), *(share * size + (1 - share**2) ** 0.5 * chance.gauss() for share in (0.8, 0.6, 0.8))]
    return {
        name: centre + spread * step
        for name, centre, spread, step in zip(SENSORS, _SPECIES[species], _SPREADS, noise, strict=True)
    }


def _debris(chance: random.Random) -> dict[str, float]:
    ranges = ((1, 10), (15, 95), (2, 17), (0.2, 6))
    return {name: chance.uniform(*ends) for name, ends in zip(SENSORS, ranges, strict=True)}
