"""Simulated messages, and ways to run them."""

import json
import random

from streambayes.formats.model_file import model_bytes
from streambayes.service.commands import Command
from streambayes.service.entries import Entry
from streambayes.service.merging import merged_model, share_of
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station

KINDS = ("adaptive", "gaussian", "categorical")


def station(start=None, **settings):
    return Station(ServiceSettings(**settings), start)


def encoded(messages):
    return [each if isinstance(each, bytes | None) else json.dumps(each).encode() for each in messages]


def send(station, *messages):
    """The answers, and the causes of the dead letters."""
    handled = station.handle(encoded(messages))
    return [json.loads(answer) for answer in handled.answers], [refusal.cause for refusal in handled.refusals]


def fish(draw, kinds=("bass", "salmon", "cod")):
    label = draw.choice(kinds)
    size = kinds.index(label)
    return {"tail": round(draw.gauss(10 + 2 * size, 1), 1), "light": round(draw.gauss(5 - size, 1), 1)}, label


def labelled(count, seed=0, **fields):
    draw = random.Random(seed)
    return [dict(zip("xy", fish(draw), strict=True), **fields) for _ in range(count)]


def untidy(count, seed=0):
    """Three lines with late and lost labels, reused ids, arrays, gaps, new features and classes, and bad messages."""
    draw = random.Random(seed)
    singles, owed = [], []
    for number in range(count):
        x, y = fish(draw, ("bass", "salmon", "cod")[: 2 + (number > count // 3)])
        if number > count // 2:
            x["colour"] = draw.choice(["red", "grey", y])
        if draw.random() < 0.1:
            x["tail"] = draw.choice([None, "n/a", "broken", float("nan"), 1e200, "11.5"])
        address = {"id": number if draw.random() < 0.97 else number - 3, "line": draw.choice(["a", "b", "default"])}
        if draw.random() < 0.3:
            singles.append({**address, "x": x, "y": y, "predict": draw.random() < 0.9})
        else:
            singles.append({**address, "x": x})
            owed.append({**address, "y": y})
        if owed and draw.random() < 0.5:
            singles.append(owed.pop(draw.randrange(len(owed))))
        if draw.random() < 0.05:
            singles.append(draw.choice([7, {"id": "bad", "x": 1}, {"id": "new", "line": "c", "x": {"t" * 300: 1}}]))
    messages = []
    while singles:
        size = draw.choice([1, 1, 1, 5])
        messages.append(singles[0] if size == 1 else singles[:size])
        del singles[:size]
    return encoded(messages)


def transcript(station, messages, first=0):
    """Every answer and refusal, each with the number of its message."""
    answers, sources, refusals = station.handle(messages)
    numbered = [(first + source, 0, answer) for source, answer in zip(sources, answers, strict=True)]
    numbered += [(first + each.source, 1, each[1:]) for each in refusals]
    return sorted(numbered, key=lambda entry: entry[:2])


def command(service, name, line="default", model=None, **details):
    entry = Entry(command=Command(command=name, line=line, **details))
    return service.apply(entry, b"" if model is None else model_bytes(model)).report


def merged_line(stations, line="default"):
    return merged_model([share_of(each, line) for each in stations], line)
