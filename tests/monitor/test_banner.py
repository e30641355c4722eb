"""The live page's banner is green only when all is well."""

import random
from itertools import islice

from playwright.sync_api import expect

from streambayes.service.commands import settings_report
from streambayes.service.entries import Entry
from tests.monitor.browsing import cells, opened
from tests.monitor.serving import Plant, flowing, serving, station
from tests.service.streams import command


def sorted_well():
    rng = random.Random(0)
    while True:
        label = rng.randrange(2)
        yield {"x": {"a": rng.gauss(3 * label, 1), "b": rng.gauss(0, 1)}, "y": label}


def noise():
    rng = random.Random(1)
    return (message | {"y": rng.randrange(2)} for message in sorted_well())


def test_the_banner_names_each_mishap_and_is_green_only_without_any(browser):
    plant = Plant([])
    plant.running = {name: sorted_well() for name in ("one", "two", "three")}
    plant.run(3)

    def shows(mood, words):
        expect(page.locator("#verdict")).to_contain_text(words)
        expect(page.locator("#verdict")).to_have_class(f"banner {mood}")

    with flowing(plant) as url, opened(browser, url) as page:
        shows("good", "No alarm is active.")
        with plant.turn:
            stopped = plant.running.pop("two")
            plant.run(125, 1)
        shows("warn", "Line two: No reading for 2 minutes.")
        page.locator("#verdict").get_by_role("link", name="two").click()
        shows("bad", "No reading for 2 minutes.")
        expect(page.locator("#rate")).to_have_text("0")
        assert [(state, rate != "0") for _, state, rate, *_ in cells(page, "lines")] == [
            ("No alarm", True),
            ("No reading for 2 minutes", False),
            ("No alarm", True),
        ]
        with plant.turn:
            plant.running["two"] = stopped
            plant.station.lines["two"].freeze()
            plant.run(2)
        shows("warn", "Learning is frozen")
        with plant.turn:
            plant.station.lines["two"].resume()
            plant.running["three"] = noise()
            plant.run(1, 700)
        shows("bad", "No better than guessing")
        page.locator("#verdict").get_by_role("link", name="three").click()
        expect(page.locator("#alarms .active").first).to_be_visible()
        with plant.turn:
            plant.station.lines["three"].acknowledge()
        shows("plain", "Acknowledged, but still active")
        with plant.turn:
            plant.running["next"] = plant.running.pop("one")
            plant.run(17, 1)
        shows("plain", "At rest, with no readings: one.")
        with plant.turn:
            plant.station.handle([b"{"] * 3)
            plant.run(2)
        shows("warn", "3 messages were refused in the last ten minutes. The latest: the message is not valid JSON")


def test_a_workers_commands_labels_and_own_alarms_are_shown(browser):
    stations = {0: station(), 1: station(islice(sorted_well(), 500))}
    model = stations[1].lines["default"].model
    for number, served in stations.items():
        served.counters.commands.append(settings_report([]) | {"id": "a", "time": 1000, "by": "worker"})
        command(served, "load", "default", model, id="b", time=2000, source="<b>new.model")
        command(served, "freeze", "default", id="c", time=3000, by="<i>night shift")
        served.labels_topic = {"seen": 90, "taken": 40 * number, "pending": 3 + number}
    stations[0].apply(Entry(alarms=[("labels_unmatched", True, "46 labels found no reading.")]))
    with serving(stations, partitioned=True) as monitor, opened(browser, monitor.url) as page:
        expect(page.locator("#verdict .bad")).to_have_text("46 labels found no reading.")
        expect(page.locator("#commands b")).to_have_text(
            ["freeze default: done.", "load default: done.", "load default: done.", "settings: done."]
        )
        expect(page.locator("#commands li").first).to_contain_text("by <i>night shift, partitions 0, 1")
        expect(page.locator("[data-key=labels-topic]")).to_have_text("Labels topic9040 taken here, 4 pending")
        expect(page.locator("#rows")).to_have_text("500")
        expect(page.locator("#lines-part")).to_be_hidden()
