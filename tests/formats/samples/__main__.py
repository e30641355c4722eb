"""Writes the sample files of the current format: `python -m tests.formats.samples`.

Run it once for each new format version. The files of a version that has been released must never be written again:
they prove that what users have stored still opens.
"""

import json
import pickle
import random
from contextlib import closing
from pathlib import Path

import msgspec

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings, save
from streambayes.formats.messages import Message
from streambayes.formats.model_file import model_bytes
from streambayes.migrations import FORMAT
from streambayes.service.commands import Command
from streambayes.service.entries import Entry
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Fetched
from streambayes.transports.kafka.cursors import Cursor, Tally
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.pipe.state_file import StateFile
from tests.service.streams import encoded, labelled, send, station

QUERY = {"tail": 11.2, "light": 4.1, "colour": "grey"}


def main():
    folder = Path(__file__).parent / f"format-{FORMAT}"
    folder.mkdir(exist_ok=True)
    messages = labelled(60)
    for number, message in enumerate(messages):
        message["x"]["colour"] = "grey" if number % 4 == 0 else message["y"]

    expected = {"query": QUERY, "models": {}}
    for model, features in [
        (AdaptiveBayes(), QUERY),
        (GaussianBayes(half_life=100), ["tail", "light"]),
        (CategoricalBayes(alpha=0.5), ["colour"]),
    ]:
        for message in messages:
            model.learn_one({name: message["x"][name] for name in features}, message["y"])
        save(model, folder / f"{model.kind}.model")
        expected["models"][model.kind] = {"counts": model.counts, "proba": model.predict_proba_one(QUERY)}

    service = station(window=20, fallback="reject")
    send(service, *messages, {"id": "late", "x": QUERY}, "not a reading")
    with closing(StateFile(folder / "pipe.state")) as file:
        file.save(service)
    expected["pipe"] = {"counts": service.counts(), "confusion": service.scores()["default"]["confusion"]}
    (folder / "pipe.state.lock").unlink()
    expected |= {"wide": wide_model(folder), "line": busy_line(folder), "worker": crashed_worker(folder)}
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


def wide_model(folder):
    draw, model = random.Random(0), AdaptiveBayes()
    for number in range(120):
        model.learn_one(x := {f"nm{band}": round(draw.gauss(number % 2, 1), 2) for band in range(70)}, f"c{number % 2}")
    save(model, folder / "wide.model", {"sources": ["simulated"]})
    return {"query": x, "proba": model.predict_proba_one(x)}


def busy_line(folder):
    """With a checkpoint, a correction, a sensor that is left out, an acknowledged alarm and a reading that waits."""
    line = Line(settings=LineSettings(fallback="reject", min_purity=0.8, label_budget=0.1), name="belt")
    for number, message in enumerate(labelled(520)):
        line.classify(message["x"] | ({"light": 3.0} if number >= 400 else {}), message["y"], number)
    line.label(500, "plaice")
    line.classify(QUERY, id="late")
    line.acknowledge()
    (folder / "line.pickle").write_bytes(pickle.dumps(line))
    kept = {"scores": line.scores(), "alarms": line.watch.alarms, "checkpoints": line.checkpoints()}
    return kept | {"answer": line.classify(QUERY)._asdict()}


def crashed_worker(folder):
    """A state topic's records: a snapshot, then a journal with a label, a load and a freeze, and a pending label."""
    settings = {"model": "gaussian", "id_field": ["item"], "lines": {"belt": {"fallback": "reject"}}}
    partition = Partition(0, station(**settings), 0, store.Source("readings", "", 1))
    readings = encoded({"item": n, "line": "belt", "x": each["x"]} for n, each in enumerate(labelled(30)))
    list(partition.handle(Fetched(0, list(range(30)), [None] * 30, readings, 30), lambda *_: 30))
    partition.apply(Entry([Message(id="1", line="belt", y="cod")]))
    records = partition.position() | partition.part_index.snapshot(*partition.take_changes(), 30, partition.source)[1]
    partition.apply(Entry([Message(id="2", line="belt", y="bass")]))
    model = model_bytes(partition.station.lines["belt"].model)
    partition.apply(Entry(command=Command(command="load", line="next", id="a1", source="a model")), model)
    partition.apply(Entry(command=Command(command="freeze", line="belt", id="a2")))
    partition.cursors.labels, partition.cursors.tally = Cursor("", {0: 3}), Tally(3, 2, 2)
    partition.cursors.labels.keep([(0, 2, -1)])
    partition.store_cursors()
    records = [(key, value) for key, value in (records | partition.position()).items() if value is not None]
    (folder / "worker-state.msgpack").write_bytes(msgspec.msgpack.encode(records))
    return {"counts": partition.station.counts(), "commands": list(partition.station.commands)}


if __name__ == "__main__":
    main()
