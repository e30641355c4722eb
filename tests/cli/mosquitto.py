"""A Mosquitto broker on a free loopback port, and the commands of the MQTT how-to."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.kafka.broker import free_port
from tests.waiting import until

PAGE = Path(__file__).parents[2] / "docs" / "how-to" / "mqtt.md"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


def is_installed():
    return all(shutil.which(name, path=PATH) for name in ("mosquitto", "mosquitto_sub", "mosquitto_pub"))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


SESSIONS = "\n".join(blocks("sh")[1].splitlines()[:3])
"""The commands that open the sessions of the pipe and the ejector."""


class Mosquitto:
    """With the how-to's settings."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.environment = os.environ | {"PATH": PATH, "MQTT_HOST": "127.0.0.1", "MQTT_PORT": str(self.port)}
        self.address = ["-h", "127.0.0.1", "-p", str(self.port), "--nodelay"]
        own = f"listener {self.port} 127.0.0.1\nallow_anonymous true\nlog_dest none\n"
        (folder / "mosquitto.conf").write_text(own + blocks("conf")[0])

    @contextmanager
    def serving(self):
        with self.running("mosquitto", "-c", "mosquitto.conf"):
            until(self._answers)
            yield self

    @contextmanager
    def running(self, *command, **more):
        """A command in the broker's folder. Whatever it starts ends with the block."""
        with subprocess.Popen(command, cwd=self.folder, env=self.environment, process_group=0, **more) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, script):
        """Gives what a shell script prints."""
        with self.running("bash", "-eo", "pipefail", "-c", script, stdout=subprocess.PIPE) as shell:
            printed = shell.communicate(timeout=300)[0]
        assert shell.returncode == 0, printed
        return printed

    def _answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
