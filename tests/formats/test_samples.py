"""Files that were written in each format version still open. `python -m tests.formats.samples` wrote them."""

import json
import pickle
from pathlib import Path

import msgspec
import pytest

from streambayes import Line, LineSettings, load
from streambayes.formats.model_file import load_with_origin
from streambayes.line.scoring.curves import curves
from streambayes.migrations import FORMAT
from streambayes.service.station import Station
from streambayes.transports.kafka import store
from streambayes.transports.kafka.partition import Partition
from streambayes.transports.kafka.restore import Journal
from streambayes.transports.pipe.state_file import station_from
from tests.service.streams import KINDS, labelled, send


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request):
    return Path(__file__).parent / "samples" / f"format-{request.param}"


def only(*versions):
    return pytest.mark.parametrize("folder", versions, indirect=True)


@pytest.fixture
def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_model_opens_and_predicts_as_it_did(folder, expected, kind):
    model = load(folder / f"{kind}.model")
    assert model.counts == pytest.approx(expected["models"][kind]["counts"])
    assert model.predict_proba_one(expected["query"]) == pytest.approx(expected["models"][kind]["proba"], abs=1e-9)


def test_a_stored_pipe_opens_and_takes_the_label_that_it_waited_for(folder, expected):
    service = station_from((folder / "pipe.state").read_bytes(), "pipe.state")
    assert service.counts() == expected["pipe"]["counts"]
    assert service.scores()["default"]["confusion"] == expected["pipe"]["confusion"]
    assert send(service, {"id": "late", "y": "salmon"}) == ([], [])
    assert service.scores()["default"]["labels"] == 61


@only(1)
def test_a_pickled_line_opens_with_its_scores_alarms_and_waiting_readings(folder, expected):
    stored = json.loads((folder / "expected-pickles.json").read_text())["line"]
    line = pickle.loads((folder / "line.pickle").read_bytes())
    assert (line.name, line.settings) == ("belt", LineSettings(fallback="reject", window=50))
    assert_holds(line.scores(), stored["scores"])
    assert line.watch.alarms == [alarm | {"number": number} for number, alarm in enumerate(stored["alarms"], 1)]
    history = curves(line.stages.board, line.scores())["whole"]
    assert history["span"] == 50 and history["recent"][-2] == pytest.approx(history["recent"][-1], abs=0.05)

    line.label("late", "salmon")
    line.label(50, "bass")
    confusion, guess = line.scores()["confusion"], stored["waiting_prediction"]
    assert confusion["salmon"][guess] == stored["scores"]["confusion"]["salmon"][guess] + 1
    for message in labelled(400, seed=1):
        line.submit(message["x"] | {"colour": message["y"]}, message["y"])
    assert line.watch.alarms[0]["outcome"] == "Sensor light moves again."
    twin = pickle.loads(pickle.dumps(line))
    for each in (line, twin):
        each.label(150, "cod")
    assert twin.classify(expected["query"]) == line.classify(expected["query"])


@only(2)
def test_a_wide_model_opens_with_its_origin(folder, expected):
    model, origin = load_with_origin(folder / "wide.model")
    assert model.predict_proba_one(expected["wide"]["query"]) == pytest.approx(expected["wide"]["proba"], abs=1e-9)
    assert (origin["sources"], origin["samples"]) == (["simulated"], 120)


@only(2)
def test_a_pickled_line_keeps_its_repairs_checkpoints_and_labelled_readings(folder, expected):
    line, stored = pickle.loads((folder / "line.pickle").read_bytes()), expected["line"]
    assert_holds(line.scores(), stored["scores"])
    assert (line.watch.alarms, list(map(list, line.checkpoints()))) == (stored["alarms"], stored["checkpoints"])
    answer = line.classify(expected["query"])
    assert (answer.left_out, answer.proba) == (("light",), pytest.approx(stored["answer"]["proba"], abs=1e-9))
    line.label("late", "salmon")
    line.label(501, "plaice")
    line.rollback(line.checkpoints()[0].revision)
    assert line.counts()["corrections"] == 2


@only(2)
def test_a_crashed_workers_journal_and_cursors_open(folder, expected):
    stored = store.assemble(dict(msgspec.msgpack.decode((folder / "worker-state.msgpack").read_bytes())))
    partition = Partition(0, service := Station.restore(stored.parts), 30, store.Source("readings", "", 1))
    Journal(stored.journal).apply(partition, stored.position.offset)
    assert service.counts() == expected["worker"]["counts"]
    assert [each["id"] for each in service.commands] == [each["id"] for each in expected["worker"]["commands"]]
    assert (service.lines["belt"].frozen, service.lines["next"].model.counts) == (True, {"cod": 1, "bass": 1})
    assert stored.cursors.labels.places() == {(0, 2, -1)}
    assert send(service, {"item": 99, "line": "belt", "x": {}})[0][0]["decision"] == "reject"


@only(1)
def test_a_waiting_reading_outlives_a_change_in_the_fields_of_an_outcome(folder):
    line = pickle.loads((folder / "line.pickle").read_bytes())
    state = line.state()
    fields = state["schemas"][0][0]
    fields[fields.index("last")] = "a field that is gone"
    changed = Line.restore(state, line.settings)
    for each in (line, changed):
        each.label("late", "salmon")
    assert len(changed.state()["schemas"]) > 1
    assert changed.scores()["log_loss"] == line.scores()["log_loss"]
    assert changed.model.trust == line.model.trust


def assert_holds(found, stored):
    """Later releases may add keys."""
    if isinstance(stored, dict):
        for key, branch in stored.items():
            assert_holds(found[key], branch)
    else:
        assert found == pytest.approx(stored)
