"""Writes the sample files of the current format: `python -m tests.formats.samples`.

Run it once for each new format version. The files of a version that has been released must never be written again:
they prove that what users have stored still opens.
"""

import json
from contextlib import closing
from pathlib import Path

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, save
from streambayes.migrations import FORMAT
from streambayes.transports.pipe.state_file import StateFile
from tests.service.streams import labelled, send, station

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
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")


if __name__ == "__main__":
    main()
