import json
from contextlib import closing
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np
import pytest

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, load, save
from streambayes.formats.model_file import load_with_origin
from streambayes.transports.pipe.state_file import StateFile
from tests.cli.running import call
from tests.service.streams import labelled, send, station


@pytest.fixture
def inspect(tmp_path, capfd):
    def inspect(model, samples, *flags):
        for x, y in samples:
            model.learn_one(x, y)
        save(model, tmp_path / "model")
        status, out, err = call(capfd, "inspect", tmp_path / "model", *flags)
        assert status == 0, err
        return json.loads(out) if flags else " ".join(out.split())

    return inspect


def test_a_gaussian_model_shows_its_classes_and_their_spread(inspect):
    samples = [({"tail": 1}, "bass"), ({"tail": 3}, "bass"), ({"tail": 10, "fin": 4}, "cod")]
    text = inspect(GaussianBayes(half_life=None), samples)
    for part in ["gaussian (covariance=full)", "bass 2.0 66.7%", "tail 2 ± 1 10 ± 0", "fin not seen 4 ± 0"]:
        assert part in text
    learned = inspect(GaussianBayes(), samples[:2], "--json")
    assert (learned["counts"], learned["means"]) == ({"bass": 2}, {"bass": {"tail": 2}})
    np.testing.assert_allclose(learned["covariances"]["bass"], [[1]])


def test_a_categorical_model_shows_its_tables(inspect):
    samples = [({"colour": colour}, 1) for colour in ["red", "red", "red", "grey"]]
    assert "colour red 75%, grey 25%" in inspect(CategoricalBayes(), samples)


def test_the_adaptive_model_shows_its_views_and_what_drives_it(inspect):
    samples = [({"noise": row % 7, "tail": each["x"]["tail"]}, each["y"]) for row, each in enumerate(labelled(300))]
    model = AdaptiveBayes()
    text = inspect(model, samples)
    trusted = max(model.trust, key=model.trust.get)
    assert f"{trusted} {model.trust[trusted]:.1%}" in text.partition("Views that it trusts")[2]
    drivers = text.partition("Features that drive its predictions")[2]
    assert drivers.index("tail") < drivers.index("noise")


@pytest.mark.parametrize("kind", [AdaptiveBayes, GaussianBayes, CategoricalBayes])
def test_a_model_that_has_learned_nothing_says_so(inspect, kind):
    assert "learned nothing yet" in inspect(kind(), [])


def test_users_text_stays_text(inspect):
    text = inspect(AdaptiveBayes(), [({"[/b]": 1.0, "\x1b[2J": ":fish:"}, "[red]\x07")])
    assert text.isprintable()
    assert [part for part in ["[/b]", "\\x1b[2J", ":fish:", "[red]\\x07"] if part not in text] == []


def test_a_line_of_a_pipes_state_can_be_seen_and_saved(tmp_path, capfd):
    service = station()
    send(service, *labelled(5, line="a"), *labelled(9, line="b"))
    with closing(StateFile(tmp_path / "state")) as file:
        file.save(service)
    assert "Give --line one of 'a', 'b'" in call(capfd, "inspect", tmp_path / "state")[2]
    assert call(capfd, "inspect", tmp_path / "state", "--line", "b", "--save", tmp_path / "model")[0] == 0
    assert load(tmp_path / "model").counts == service.lines["b"].model.counts
    origin = load_with_origin(tmp_path / "model")[1]
    assert origin.items() >= {"command": "inspect", "line": "b", "revision": 10, "labels": 9, "samples": 9}.items()


def test_a_model_file_says_when_and_from_what_it_was_made(tmp_path, capfd):
    rows = [f"{each['x']['tail']},{each['y']}\n" for each in labelled(60)]
    (tmp_path / "june.csv").write_text("tail,kind\n" + "".join(rows))
    first, second, copy = (tmp_path / name for name in ("first.model", "second.model", "copy.model"))
    began = datetime.now(UTC).replace(microsecond=0)
    call(capfd, "replay", tmp_path / "june.csv", "--save", first)
    call(capfd, "replay", tmp_path / "june.csv", "--load", first, "--save", second)
    one, two = (json.loads(call(capfd, "inspect", each, "--json", "--save", copy)[1]) for each in (first, second))
    origin = two["origin"]
    assert began <= datetime.fromisoformat(origin["time"]) <= datetime.now(UTC)
    assert origin.items() >= {"version": version("streambayes"), "sources": ["june.csv"], "labels": 60}.items()
    assert origin["started_from"] == {"file": "first.model", "digest": one["digest"], "time": one["origin"]["time"]}
    assert origin["samples"] == 120 and load_with_origin(copy)[1] == origin
    assert str(tmp_path).encode() not in second.read_bytes()
    assert f"Made: {origin['time']}\n" in (text := call(capfd, "inspect", second)[1]) and "Sources: june.csv" in text


def test_the_origin_does_not_change_a_models_digest(tmp_path, capfd):
    model = GaussianBayes()
    model.learn_one({"tail": 1}, "bass")
    save(model, tmp_path / "a", {"by": "shift\x1b A", "time": "2020"})
    save(model, tmp_path / "b")
    digests = {station(load(tmp_path / name)).registry.start for name in "ab"}
    text = call(capfd, "inspect", tmp_path / "a")[1]
    assert [f"Digest: {digest}\n" in text for digest in digests] == [True] and "By: shift\\x1b A" in text
    with pytest.raises(ValueError, match="origin must be"):
        save(model, tmp_path / "a", {"by": object()})
