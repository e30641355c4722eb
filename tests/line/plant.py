"""A simulated belt of well-separated classes, and the mistakes that a lab makes with its labels."""

import numpy as np

from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings

NAMES = ["a", "b", "c", "d"]
CLASSES = ["bass", "cod", "eel"]
MISTAKES = {
    "slipped": lambda labels: np.roll(labels, 1),
    "swapped": lambda labels: np.array([1, 0, 2])[labels],
    "stuck": np.zeros_like,
}


def belt(rows, seed=0, apart=3.5, shares=None):
    random = np.random.default_rng(seed)
    labels = random.choice(3, rows, p=shares)
    labels[:3] = range(3)  # So a line's codes are these.
    return random.normal(size=(rows, 4)) + apart * np.eye(4)[labels], labels


def spoiled(labels, mistake, start, stop, later=False):
    """Wrong from `start` to `stop`, and then absent unless `later`."""
    given = labels.copy()
    given[start:stop] = MISTAKES[mistake](labels)[start:stop]
    given[stop:] = labels[stop:] if later else -1
    return given


def play(line, numbers, labels=None, **timing):
    labels = np.full(len(numbers), -1) if labels is None else labels
    return Playback(line, **timing).push(Readings(NAMES, numbers, {}, Coded(labels, CLASSES)))


def accuracy(answers, labels, start=0):
    return np.mean(np.array(answers.prediction[start:]) == np.array(CLASSES)[labels[start:]])


def rows_of(numbers, labels):
    return [
        (dict(zip(NAMES, row, strict=True)), None if label < 0 else CLASSES[label])
        for row, label in zip(numbers.tolist(), labels, strict=True)
    ]


def doubts(line):
    return [alarm for alarm in line.watch.alarms if alarm["kind"] == "labels_doubted"]
