"""Simulated readings for the line's tests, and ways to send and compare them."""

import random

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line
from streambayes.errors import InputError
from streambayes.line.playback import Playback
from streambayes.line.readings import Coded, Readings

MODELS = [GaussianBayes, CategoricalBayes, AdaptiveBayes]
CLASSES = ["bass", "salmon", "cod", "eel"]


def samples(rows, seed=0, numbers=True, categories=False, missing=0.0):
    """Overlapping classes in short runs. The last two classes come late."""
    rng, label, made = random.Random(seed), 0, []
    for row in range(rows):
        label = label if rng.random() < 0.3 else rng.randrange(min(2 + row // 40, len(CLASSES)))
        x = {}
        if numbers:
            x |= {name: rng.gauss(label * slope, 1) for name, slope in [("length", 1), ("tail", -0.7), ("gloss", 0)]}
        if categories:
            x |= {name: f"{name}{label + rng.randrange(3)}" for name in ("colour", "shape")}
        made.append(({name: None if rng.random() < missing else value for name, value in x.items()}, CLASSES[label]))
    return made


def samples_for(model, rows, **options):
    return samples(rows, numbers=model.takes_numbers, categories=model.takes_categories, **options)


def events(rows, delay=0):
    """(id, x, y) as river delays labels: that of row i comes just before row i + delay."""
    if delay <= 1:
        return [(row, x, y) for row, (x, y) in enumerate(rows)]
    timed = [((row, 1), (row, x, None)) for row, (x, _) in enumerate(rows)]
    timed += [((row + delay, 0), (row, None, y)) for row, (_, y) in enumerate(rows) if y is not None]
    return [event for _, event in sorted(timed, key=lambda pair: pair[0])]


def send(line, stream):
    """Submit (id, x, y) events. Gives the causes of the refusals."""
    refusals = []
    for name, x, y in stream:
        try:
            line.submit_label(name, y) if x is None else line.submit(x, y, name)
        except InputError as error:
            refusals.append(str(error))
    return refusals


def in_columns(rows, numeric=("length", "tail", "gloss"), categorical=("colour", "shape")):
    numeric = [name for name in numeric if name in rows[0][0]]
    numbers = np.array([[x[name] for name in numeric] for x, _ in rows], float).reshape(len(rows), len(numeric))
    texts = {name: coded([x[name] for x, _ in rows]) for name in categorical if name in rows[0][0]}
    return Readings(numeric, numbers, texts, coded([y for _, y in rows]))


def coded(cells):
    values = sorted({cell for cell in cells if cell is not None}, key=str, reverse=True)
    return Coded(np.array([-1 if cell is None else values.index(cell) for cell in cells]), values)


def frozen(tree):
    """A state in a form that `==` compares bit for bit."""
    if isinstance(tree, dict):
        return {key: frozen(value) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [frozen(value) for value in tree]
    return (tree.shape, tree.tobytes()) if isinstance(tree, np.ndarray) else repr(tree)


def roughly(tree):
    if isinstance(tree, dict):
        return {key: roughly(value) for key, value in tree.items()}
    return tree if tree is None else pytest.approx(tree, rel=1e-9)


def taught(line):
    """The line, once it knows that short fish are bass and long ones salmon."""
    for length in (1, 2, 3):
        line.classify({"length": length, "tail": length % 2}, "bass")
        line.classify({"length": length + 10, "tail": length % 2}, "salmon")
    return line


def belt(rows, seed=1, gap=2.8):
    """The classes a, b and c, a third each, at the corners of a triangle. About 86 % can be sorted rightly."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=rows)
    corners = gap * np.array([[0, 0], [1, 0], [0.5, 0.87]])
    return Readings(["across", "up"], rng.normal(corners[codes]), {}, Coded(codes, ["a", "b", "c"]))


def trained(settings=None, rows=300, kind=GaussianBayes):
    """A line that has learned some of `belt`, and scored nothing."""
    line = Line(kind(), settings)
    Playback(line, train=rows).push(belt(rows, seed=0))
    return line


def inspected(line, readings, chosen, batch=50):
    """After each batch, the readings whose answers are `chosen` get their labels. Gives the answers and classes."""
    answers, labels = [], np.array(readings.labels.values)[readings.labels.codes]
    for start in range(0, len(labels), batch):
        for row, numbers in enumerate(readings.numbers[start : start + batch].tolist(), start):
            line.submit(dict(zip(readings.numeric, numbers, strict=True)), id=row)
        answers += line.flush()
        for row in range(start, len(answers)):
            if chosen(answers[row]):
                line.submit_label(row, str(labels[row]))
    return answers, labels
