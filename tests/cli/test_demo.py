import os
import pty
import re
import signal
import subprocess

from tests.cli.running import COMMAND, call
from tests.monitor.serving import get
from tests.waiting import until


def test_a_short_demo_logs_its_whole_script_in_plain_text(capfd):
    code, out, _ = call(capfd, "demo", "--seconds", 2)
    assert code == 0 and "\x1b" not in out
    story = [
        "simulated",
        "http://127.0.0.1:",
        "readings late",
        "lamp over the belt dims",
        "ALARM  Sensor lightness shifted down",
        "new species",
        "ALARM  Sensor tail is stuck",
        "Stones and driftwood",
        "ALARM  Foreign objects rose",
        "30,000 rows",
    ]
    for words in story:
        assert words in out
        out = out[out.index(words) :]


def test_in_a_terminal_it_shows_live_scores_and_serves_until_ctrl_c():
    ours, its = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": "100", "LINES": "40"} | {
        name: value for name, value in os.environ.items() if name.startswith(("PATH", "HOME", "NUMBA", "PYTHON"))
    }
    with subprocess.Popen([*COMMAND, "demo"], stdin=its, stdout=its, stderr=its, env=environment) as demo:
        os.close(its)
        screen = ""

        def shown(pattern):
            nonlocal screen
            while not (match := re.search(pattern, screen)):
                screen += os.read(ours, 1 << 16).decode(errors="replace")
            return match[0]

        try:
            shown(r"Accuracy \d+\.\d % lately")
            url = shown(r"http://127\.0\.0\.1:\d+/")
            until(lambda: '"name":"fish"' in get(url + "api/status")[1])
            demo.send_signal(signal.SIGINT)
            shown("Balanced accuracy")
            assert demo.wait(30) == 0
        finally:
            demo.kill()
            os.close(ours)


def test_no_time_is_refused(capfd):
    code, _, error = call(capfd, "demo", "--seconds", 0)
    assert code == 1 and "above 0" in error
