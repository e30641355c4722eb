"""Files that were written in each format version still open. `python -m tests.formats.samples` wrote them."""

import json
from pathlib import Path

import pytest

from streambayes import load
from streambayes.transports.pipe.state_file import station_from
from tests.service.streams import KINDS, send


@pytest.fixture(params=[1])
def folder(request):
    return Path(__file__).parent / "samples" / f"format-{request.param}"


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
