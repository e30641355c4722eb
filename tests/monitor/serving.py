"""A service with its monitor, in this process."""

import itertools
import json
import math
import threading
from contextlib import contextmanager
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from streambayes.monitor import server
from streambayes.monitor.listener import Listener
from streambayes.recordings.simulator import fish_line
from streambayes.service.settings import ServiceSettings
from streambayes.service.station import Station

SCRIPT = "<script>alert(1)</script>"
NAMES = [SCRIPT, '<img src=x onerror="alert(2)">', "__proto__", '<a href="x">%{x}</a> &lt; \\ $y', "[red]\x1b[2J"]
"""Names that a page, a chart, a terminal or a metric might take for more than text."""


def station(messages=(), **settings):
    made = Station(ServiceSettings(**{"model": "gaussian"} | settings))
    made.handle([message if isinstance(message, bytes) else json.dumps(message).encode() for message in messages])
    return made


def fish(count, **more):
    return [message | more for message in itertools.islice(fish_line(), count)]


def awkward(line=SCRIPT):
    """Classes and sensors with those names. The first sensor gets stuck."""
    return [
        {
            "line": line,
            "y": NAMES[row % 5],
            "x": {SCRIPT: min(row, 600) % 5 + min(row, 600) % 7, NAMES[1]: row % 5 + row % 3},
        }
        for row in range(1000)
    ]


@contextmanager
def serving(stations, **beat):
    """The monitor of a loop that only beats. It never rests and its clients wait, so every answer is a new one."""
    stop = threading.Event()
    with patch.multiple(server, _SHARE=math.inf, _PATIENCE=60), server.serve("127.0.0.1:0") as monitor:

        def loop():
            while not stop.wait(0.005):
                monitor.beat(stations.copy(), **beat)  # A test may add a station meanwhile.

        monitor.beat(stations, **beat)
        thread = threading.Thread(target=loop)
        thread.start()
        try:
            yield monitor
        finally:
            stop.set()
            thread.join()


class Plant:
    """Simulated fish lines whose readings keep coming, a tenth of a second apart by the monitor's clock."""

    def __init__(self, names, **settings):
        self.station, self.now = station(**settings), 0.0
        self.running = {name: fish_line() for name in names}
        self.monitor = server.Monitor(lambda: self.now)
        self.monitor.beat({0: self.station})
        self.turn = threading.Lock()
        """Hold it to touch the station while the plant runs."""

    def run(self, seconds, messages=20):
        """Each running line gets that many messages a beat."""
        for _ in range(round(10 * seconds)):
            for name, source in self.running.items():
                sent = itertools.islice(source, messages)
                self.station.handle([json.dumps(message | {"line": name}).encode() for message in sent])
            self.now += 0.1
            self.monitor.beat({0: self.station})


@contextmanager
def flowing(plant):
    """Runs the plant in a thread, and gives its page's address."""
    stop = threading.Event()

    def loop():
        while not stop.wait(0.1):
            with plant.turn:
                plant.run(0.1)

    with patch.multiple(server, _SHARE=math.inf, _PATIENCE=60), Listener("0", plant.monitor.reply) as listener:
        threads = [threading.Thread(target=loop), threading.Thread(target=listener.serve_forever, args=(0.05,))]
        for thread in threads:
            thread.start()
        try:
            yield listener.url
        finally:
            stop.set()
            listener.shutdown()
            for thread in threads:
                thread.join()


def get(url, **request):
    """The status code and the text."""
    try:
        with build_opener(ProxyHandler({})).open(Request(url, **request), timeout=60) as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        with error:
            return error.code, error.read().decode()


def status(monitor, query=""):
    code, text = get(f"{monitor.url}api/status{query}")
    assert code == 200, text
    return json.loads(text)
