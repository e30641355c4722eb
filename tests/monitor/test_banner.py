"""The live page's banner is green only when all is well."""

import random

from playwright.sync_api import expect

from tests.monitor.browsing import cells, opened
from tests.monitor.serving import Plant, flowing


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
            plant.station.handle([b"{"] * 3)
            plant.run(2)
        shows("warn", "3 messages were refused in the last ten minutes. The latest: the message is not valid JSON")
