import json
from contextlib import closing

import pytest

from streambayes import AdaptiveBayes, save
from streambayes.transports.pipe.state_file import StateFile
from tests.cli.running import call, run
from tests.service.streams import labelled, send, station

X = {"tail": 11.2, "light": 4.4}


@pytest.fixture
def model(tmp_path):
    service = station()
    send(service, *labelled(100))
    save(service.lines["default"].model, tmp_path / "fish.model")
    return tmp_path / "fish.model"


@pytest.fixture
def explain(capfd):
    def explain(*arguments):
        status, out, err = call(capfd, "explain", *arguments, "--json")
        return json.loads(out) if status == 0 else err

    return explain


def stored(service, path):
    with closing(StateFile(path)) as file:
        file.save(service)
    return path


def test_a_reading_may_come_in_any_form(model, explain, tmp_path):
    expected = explain(model, json.dumps(X))
    message = {"id": 7, "x": X, "y": "cod"}
    (tmp_path / "a.json").write_text(json.dumps(message, indent=2), "utf-8-sig", newline="\r\n")
    (tmp_path / "b.json").write_text(json.dumps(X, indent=2), "utf-8-sig")
    for reading in (
        json.dumps(message),
        json.dumps([message]),
        json.dumps([X]),
        tmp_path / "a.json",
        tmp_path / "b.json",
    ):
        assert explain(model, reading) == expected
    assert json.loads(run("explain", model, "--json", lines=[json.dumps(X).encode()]).stdout) == expected
    assert explain(model, json.dumps(X | {"x": 1, "y": 2})) == expected | {"unknown": ["x", "y"]}


def test_a_state_explains_the_answer_that_its_pipe_would_give(explain, tmp_path):
    service = station(lines={"b": {"min_purity": 0.99, "fallback": "reject"}})
    send(service, *labelled(50, line="a"), *labelled(300, 1, line="b"))
    path, message = stored(service, tmp_path / "state"), {"id": 1, "line": "b", "x": X}
    before, found = path.read_bytes(), explain(path, json.dumps(message))
    [answer], _ = send(service, message)
    assert {key: found[key] for key in answer if key != "id"} | {"id": 1} == answer
    assert found["reason"] == "purity" and path.read_bytes() == before
    assert "Give --line one of 'a', 'b'" in explain(path, json.dumps(X))


def test_a_checkpoint_explains_an_earlier_answer(explain, tmp_path):
    service = station(model="gaussian")
    answers, _ = send(service, *(each for row in labelled(400) for each in (row, {"x": X})))
    revision = service.lines["default"].checkpoints()[0].revision
    [answer] = [each for each in answers[1::2] if each["revision"] == revision]
    path = stored(service, tmp_path / "state")
    found = explain(path, json.dumps(X), "--revision", revision)
    assert (found["proba"], found["revision"]) == (answer["proba"], revision)
    assert f"no checkpoint of revision 3: give one of {revision}" in explain(path, json.dumps(X), "--revision", 3)


def test_a_model_file_takes_the_settings_of_the_readings_line(model, explain, tmp_path):
    (tmp_path / "plant.toml").write_text('[lines.b]\nranges = {tail = [0, 5]}\nforeign_action = "eject"')
    config = "--config", tmp_path / "plant.toml"
    assert explain(model, json.dumps({"line": "b", "x": X}), *config)["decision"] == "eject"
    assert explain(model, json.dumps(X), *config, "--line", "b", "--foreign-action", "stop")["decision"] == "stop"
    assert explain(model, json.dumps(X), *config)["reason"] == "prediction"


def test_an_ignored_array_is_left_out_as_in_the_service(model, explain, tmp_path):
    x, expected = X | {"raw": [1, 2]}, explain(model, json.dumps(X))
    assert explain(model, json.dumps({"x": x}), "--ignore", "raw") == expected
    send(service := station(lines={"b": {"ignore": ["raw"]}}), *labelled(50, line="b"))
    assert explain(stored(service, tmp_path / "state"), json.dumps(x))["unknown"] == []


def test_the_text_has_the_evidence_and_users_text_stays_text(tmp_path, capfd):
    model = AdaptiveBayes()
    for row in range(40):
        model.learn_one({"[/b]": row % 2 * 5 + row / 40, "gone": 1, "c": "\x1b[2J"}, ["[red]", "b\x07"][row % 2])
    save(model, tmp_path / "model")
    reading = json.dumps({"[/b]": 0.5, "c": "\x1b[2J", "new": 1})
    text = " ".join(call(capfd, "explain", tmp_path / "model", reading)[1].split())
    parts = ["Prediction: [red], with", "for [red] (+) against b\\x07 (-)", "[/b] 0.5 0.475 5.5 +", "Missing: gone."]
    assert text.isprintable() and [part for part in [*parts, "Unknown to the model: new."] if part not in text] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["{tail: 11}"], "JSON"),
        (["tail=11"], "No such file or directory. Give a file, or JSON"),
        ([json.dumps([X, X])], "has 2 readings"),
        (['{"length": 1}'], "the model knows tail, light"),
        ([json.dumps(X), "--revision", 2], "drop --revision"),
    ],
)
def test_a_mistake_gets_a_clear_error(model, explain, arguments, message):
    assert message in explain(model, *arguments)
