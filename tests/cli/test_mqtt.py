"""The MQTT how-to, against a real Mosquitto."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from streambayes.transports.pipe.state_file import station_from
from tests.cli.mosquitto import SESSIONS, Mosquitto, blocks, is_installed
from tests.waiting import until


@pytest.fixture
def broker(tmp_path):
    if not is_installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs mosquitto and mosquitto-clients")
    made = Mosquitto(tmp_path)
    made.run(blocks("sh")[0])
    return made


def publish(broker, id, *flags):
    reading = json.dumps({"id": id, "x": {"tail": 11.0}, "y": "salmon"}, indent=1).replace("\n", "\r\n")
    subprocess.run(
        ["mosquitto_pub", *broker.address, "-q", "1", "-t", "belt/readings", "-m", reading, *flags], check=True
    )


def answered(broker):
    """The id of the one answer that is due."""
    listen = f"mosquitto_sub {' '.join(broker.address)} -q 1 -c -i ejector -t belt/answers -C 1 -W 200"
    return json.loads(broker.run(listen))["id"]


def readings_saved(broker):
    return station_from((broker.folder / "belt.state").read_bytes(), "state").counters.readings


def programs(script):
    """The living processes that the script has started, by their command lines."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getpgid(int(folder.name)) == script.pid and (command := (folder / "cmdline").read_bytes()):
                found[command] = int(folder.name)
    return found


def test_the_commands_run(broker):
    with broker.serving():
        printed = broker.run(blocks("sh")[1])
    answers = map(json.loads, printed.splitlines())
    assert [(each["id"], each["decision"]) for each in answers] == [("a17", "reject"), ("a18", "salmon")]


def test_a_stop_or_a_crash_loses_no_later_reading_and_a_retained_one_is_not_repeated(broker):
    with broker.serving():
        broker.run(SESSIONS)
        with broker.running("./sort.sh") as script:
            publish(broker, "retained", "-r")
            assert answered(broker) == "retained"
            script.terminate()
            script.wait(60)
            assert readings_saved(broker) == 1
            until(lambda: not programs(script))
        publish(broker, "after the stop")
        with broker.running("./sort.sh") as script:
            assert answered(broker) == "after the stop"
            os.kill(min(pid for command, pid in programs(script).items() if b"\0pipe\0" in command), signal.SIGKILL)
            assert script.wait(60)
            until(lambda: not programs(script))
        publish(broker, "after the crash")
        with broker.running("./sort.sh"):
            assert answered(broker) == "after the crash"


def test_the_script_outlasts_a_restart_of_the_broker(broker):
    with ExitStack() as scripts:
        with broker.serving():
            broker.run(SESSIONS)
            scripts.enter_context(broker.running("./sort.sh"))
            publish(broker, "before")
            assert answered(broker) == "before"
        with broker.serving():
            broker.run(SESSIONS)
            publish(broker, "after")
            assert "after" in (answered(broker) for _ in range(2))  # The first answer may come again.
