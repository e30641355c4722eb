import csv
import json
import re
import signal
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest

from streambayes import GaussianBayes, load, save
from streambayes.errors import InputError
from streambayes.transports.pipe.state_file import StateFile, station_from
from tests.cli.running import COMMAND, call, run
from tests.monitor.serving import get
from tests.service.streams import encoded, labelled, station, untidy
from tests.waiting import until

READING = {"id": 1, "x": {"tail": 10.0, "light": 5.0}}


@contextmanager
def piping(*arguments):
    """A running pipe, which is killed if a test would otherwise wait for it for ever."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "pipe", *map(str, arguments)], **pipes) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def ask(process, message):
    process.stdin.write(json.dumps(message).encode() + b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def stored(path):
    return station_from(path.read_bytes(), "state")


def test_two_runs_on_one_state_answer_as_one_station_does(tmp_path):
    messages, whole = untidy(300), station()
    expected = whole.handle(messages)
    files = ["--state", tmp_path / "state", "--scores", tmp_path / "scores", "--dead-letters", tmp_path / "dead"]
    runs = [run("pipe", *files, lines=half) for half in (messages[:100], messages[100:])]
    assert [done.returncode for done in runs] == [0, 0], runs[1].stderr
    assert b"".join(done.stdout for done in runs).splitlines() == expected.answers
    assert json.loads((tmp_path / "scores").read_text()) == whole.scores()
    letters = map(json.loads, (tmp_path / "dead").read_text().splitlines())
    assert [letter["cause"] for letter in letters] == [refusal.cause for refusal in expected.refusals]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dead", "scores", "state", "state.lock"]


def test_bad_lines_go_to_stderr_with_their_numbers_and_the_stream_goes_on(tmp_path):
    model = GaussianBayes()
    model.learn_one(READING["x"], "cod")
    save(model, tmp_path / "start")
    huge = {"id": "huge", "x": {"note": "n" * 200_000}}
    lines = encoded([b"\r", b"fish", b" ", huge, READING])
    done = run("pipe", "--load", tmp_path / "start", "--max-message-bytes", 1000, "--fallback", "reject", lines=lines)
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(each["id"], each["decision"]) for each in answers] == [("huge", "reject"), (1, "cod")]
    letters = [json.loads(line) for line in done.stderr.splitlines() if line.startswith(b"{")]
    assert [letter["origin"] for letter in letters] == [{"input_line": 2}, {"input_line": 4}]
    assert done.returncode == 0


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGINT, 130)])
def test_each_line_is_answered_as_it_comes_and_a_signal_saves(tmp_path, stop, status):
    with piping("--state", tmp_path / "state") as process:
        assert ask(process, {**READING, "y": "cod"})["prediction"] is None
        assert ask(process, READING)["prediction"] == "cod"
        process.send_signal(stop)
        assert process.wait() == status
    assert stored(tmp_path / "state").counts()["waiting"] == 1


def test_an_idle_pipe_saves_serves_its_status_and_keeps_others_from_its_state(tmp_path):
    path = tmp_path / "state"
    with piping("--state", path, "--http", "127.0.0.1:0") as process:
        address = re.search(r"http://[\d.:]+", process.stderr.readline().decode())[0]
        ask(process, {**READING, "line": "belt-2", "y": "cod"})
        until(lambda: "belt-2" in get(f"{address}/api/status")[1])
        until(lambda: stored(path).lines)
        with pytest.raises(InputError, match="another pipe is using"), closing(StateFile(path)) as second:
            second.resume()
    with closing(StateFile(path)) as after_the_kill:
        assert after_the_kill.resume().lines["belt-2"].model.counts == {"cod": 1}


def test_a_save_that_fails_is_tried_again_while_the_answers_go_on(tmp_path):
    (tmp_path / "disk").mkdir()
    with piping("--state", tmp_path / "disk" / "state") as process:
        ask(process, READING)
        (tmp_path / "disk").rename(tmp_path / "unmounted")
        ask(process, {**READING, "y": "cod"})
        assert any(b"could not be saved" in line for line in process.stderr)
        (tmp_path / "unmounted").rename(tmp_path / "disk")
        until(lambda: stored(tmp_path / "disk" / "state").counters.labels)
        assert ask(process, READING)["prediction"] == "cod"


def test_the_state_is_saved_when_the_reader_of_the_answers_goes_away(tmp_path):
    with piping("--state", tmp_path / "state") as process:
        process.stdout.close()
        _, notes = process.communicate(json.dumps({**READING, "y": "cod"}).encode())
    assert (process.returncode, b"Error" in notes) == (1, False)
    assert stored(tmp_path / "state").counters.labels == 1


def test_a_signal_stops_a_pipe_whose_answers_nobody_reads(tmp_path):
    with piping("--state", tmp_path / "state") as process:
        process.stdin.write(json.dumps([READING] * 5000).encode() + b"\n")
        process.stdin.flush()
        process.stdout.read(1)
        process.terminate()
        assert process.wait() == 1
        assert b"nothing is reading the output" in process.stderr.read()
    assert stored(tmp_path / "state").counters.readings == 5000


def test_a_state_that_cannot_be_used_is_left_as_it_is(tmp_path, capfd):
    path = tmp_path / "state"
    service = station(model="gaussian")
    service.handle(encoded(labelled(5)))
    with closing(StateFile(path)) as file:
        file.save(service)
    good = path.read_bytes()
    for content, cause in [(good, "made with --model gaussian"), (good[:-1], "is damaged"), (b"a,b\n", "not a stream")]:
        path.write_bytes(content)
        status, _, err = call(capfd, "pipe", "--state", path, "--model", "adaptive")
        assert (status, cause in err, path.read_bytes()) == (1, True, content)


@pytest.mark.parametrize(("kind", "delay"), [("adaptive", 0), ("adaptive", 50), ("gaussian", 50), ("categorical", 7)])
def test_pipe_and_replay_agree(tmp_path, capfd, kind, delay):
    recording = tmp_path / "fish.csv"
    with recording.open("w", newline="") as file:
        rows = [
            [*each["x"].values(), each["y"][0] if row % 3 else "x", each["y"]] for row, each in enumerate(labelled(900))
        ]
        rows[400][0], rows[500][3] = "n/a", ""
        csv.writer(file).writerows([["tail", "light", "colour", "fish"], *rows])
    shared = ["--model", kind, *(["--ignore", "colour"] if kind == "gaussian" else [])]
    outputs = ["--json", "--predictions", tmp_path / "out.csv", "--save", tmp_path / "replayed"]
    replayed = json.loads(call(capfd, "replay", recording, "--delay", delay, *shared, *outputs)[1])
    messages = call(capfd, "feed", recording, "--stdout", "--delay", delay)[1].encode().splitlines()
    done = run("pipe", *shared, "--scores", tmp_path / "scores", "--state", tmp_path / "state", lines=messages)

    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        for answer, row in zip(map(json.loads, done.stdout.splitlines()), csv.DictReader(file), strict=True):
            assert (answer["prediction"] or "", answer["decision"] or "") == (row["prediction"], row["decision"])
            assert answer["proba"] == pytest.approx(
                {name: float(row[f"p_{name}"]) for name in answer["proba"]}, abs=1e-12
            )
    scores = json.loads((tmp_path / "scores").read_text())["default"]
    assert scores.pop("waiting") == 1  # The row with no label.
    assert scores == {name: replayed[name] for name in scores}
    assert stored(tmp_path / "state").lines["default"].model.means == load(tmp_path / "replayed").means
