"""The live page and the report, in headless Chromium."""

import csv
import json

import pytest
from playwright.sync_api import expect

from streambayes.line.intake.values import label_text
from streambayes.monitor.report import write_report
from tests.cli.running import call
from tests.monitor.browsing import cells, counts, matrix, opened, percent, pick
from tests.monitor.serving import NAMES, SCRIPT, awkward, fish, serving, station, status


def assert_shows(page, scores):
    expect(page.locator("#overall-accuracy")).to_have_text(percent(scores["estimated"]["accuracy"]))
    expect(page.locator("#recent-accuracy")).to_have_text(percent(scores["recent"]["estimated"]["accuracy"]))
    expect(page.locator("#rows")).to_have_text(f"{scores['rows']:,}")
    assert {name: rest for name, *rest in cells(page, "bins")} == {
        name: [f"{scores['decisions'].get(name, 0):,}", percent(each["purity"]), percent(each["yield"])]
        for name, each in scores["estimated"]["actions"].items()
    }
    assert matrix(page, "mix-ups") == counts(scores["decision_confusion"])
    curves = page.evaluate("() => document.getElementById('accuracy').data.map(trace => [trace.name, trace.y.at(-1)])")
    assert dict(curves)["Overall"] == scores["estimated"]["accuracy"]
    assert curves[0] == [f"Last {scores['recent']['scored']:,} labels", scores["recent"]["estimated"]["accuracy"]]


def test_the_live_page_shows_the_status_and_follows_the_service(browser):
    stations = {}
    with serving(stations, lag={1: 1234}, partitioned=True) as monitor, opened(browser, monitor.url) as page:
        expect(page.locator("#verdict")).to_contain_text("No readings yet")
        stations[1] = station([*fish(26_000), *fish(700, line="belt 2"), {"id": "lost", "y": "cod"}])
        expect(page.locator("#verdict")).to_contain_text("Sensor stuck: tail")
        now = status(monitor)
        view = now["lines"][0]["view"]
        assert_shows(page, view["scores"])
        expect(page.locator("#scope")).to_contain_text("This worker holds partition 1")
        figures = {"lag": "1,234", "dead-letters": "1"}
        for name, figure in (figures | {"labelled": percent(view["labelled"]), "causes": now["causes"][0]}).items():
            expect(page.locator(f"#{name}")).to_have_text(figure)
        for alarm in view["alarms"]:
            expect(page.locator("#alarms")).to_contain_text(alarm["message"])
        marked = page.evaluate("() => document.getElementById('accuracy').layout.shapes.map(shape => shape.x0)")
        assert marked == [alarm["reading"] for alarm in view["alarms"]]

        page.select_option("#across", "weight")
        expect(page.locator("#map .xtitle")).to_have_text("weight")
        outline = page.evaluate("() => document.getElementById('map').data[0].x")
        model = stations[1].lines["default"].model
        assert (min(outline) + max(outline)) / 2 == pytest.approx(model.means[model.classes[0]]["weight"])

        page.click("#lines a:has-text('belt 2')")
        assert_shows(page, status(monitor, "?line=belt+2")["lines"][1]["view"]["scores"])
        expect(page.locator("#verdict")).to_contain_text("Line default: Sensor stuck")


def test_the_live_page_says_when_the_service_is_gone(browser):
    page = browser.new_page()
    with serving({0: station(fish(900))}) as monitor:
        page.goto(monitor.url)
        expect(page.locator("#rows")).to_be_visible()
        expect(page.locator("#connection")).to_be_hidden()
    expect(page.locator("#connection")).to_contain_text("does not answer")
    page.close()


def assert_names_are_text(page):
    assert {name for name, *_ in cells(page, "bins")} == set(NAMES)
    assert {SCRIPT, NAMES[1]} == {page.text_content(f"#map .{axis}title") for axis in "xy"}
    assert {SCRIPT, NAMES[1], NAMES[2]} <= set(page.locator("#map-legend li").all_text_contents())
    expect(page.locator("#alarms")).to_contain_text(f"Sensor {SCRIPT} is stuck")
    page.locator("#accuracy .point").last.hover(force=True)
    expect(page.locator("#accuracy .hovertext")).to_contain_text(SCRIPT)
    assert page.locator("script").count() == 3 and page.locator("img, a").count() == 0


def test_names_stay_text_on_the_live_page(browser):
    served = station([*awkward(), {"id": SCRIPT, "y": "cod", "line": SCRIPT}])
    with serving({0: served}) as monitor, opened(browser, monitor.url) as page:
        assert_names_are_text(page)
        expect(page.locator("#line")).to_have_text(SCRIPT)
        expect(page.locator("#causes")).to_contain_text(SCRIPT)


def test_a_report_shows_the_figures_of_json_and_names_stay_text(browser, tmp_path, capfd):
    recording, report = tmp_path / "<b>belt.csv", tmp_path / "report.html"
    with open(recording, "w", newline="") as file:
        csv.writer(file).writerows([[SCRIPT, NAMES[1], "y"], *([*row["x"].values(), row["y"]] for row in awkward())])
    code, out, _ = call(capfd, "replay", recording, "--model", "gaussian", "--json", "--report", report)
    assert code == 0
    with opened(browser, report.as_uri(), width=768) as page:
        assert_shows(page, json.loads(out))
        assert_names_are_text(page)
        expect(page.locator("#scope")).to_contain_text("<b>belt.csv")


def test_a_report_copes_with_every_shape_of_line(browser, tmp_path):
    shapes = {
        "forty": [{"x": {"a": n % 40 + n % 3 / 9, "b": n % 7}, "y": f"variety {n % 40}"} for n in range(1200)],
        "unlabelled": [{"x": {"a": 1}}] * 3,
        "one reading": [{"x": {"a": 1}, "y": True}],
        "one feature": [{"x": {"a": n % 2 + n % 5}, "y": n % 2} for n in range(50)],
        "gaps": [{"x": {"ab"[n % 2]: n, "c": 1e150 * (-1) ** (n // 2), "d": 5}, "y": n % 2} for n in range(50)],
    }
    served = station([message | {"line": name} for name, messages in shapes.items() for message in messages])
    write_report(tmp_path / "report.html", served.lines, source="simulated")
    with opened(browser, (tmp_path / "report.html").as_uri(), width=768) as page:
        assert_shows(page, served.scores()["forty"])
        page.select_option("#singled", "variety 7")
        expect(page.locator("#map .textpoint")).to_have_text("variety 7")
        for name, messages in shapes.items():
            pick(page, name)
            page.evaluate("() => location.hash += '&period=recent&span=latest'")
            expect(page.locator("#rows")).to_have_text(f"{len(messages):,}")
            assert not {"NaN", "undefined", "null"} & set(page.inner_text("body").split())


def test_classes_that_a_browser_might_spell_otherwise_keep_their_figures(browser, tmp_path):
    spellings = {"truths": (True, False), "long": (2**59 + 1, 2**59 + 2), "dollars": ("$5 to $10", "$a^2$")}
    served = station(
        {"line": name, "x": {"a": n % 2 + n % 3, "$b$": n % 5}, "y": labels[n % 2]}
        for name, labels in spellings.items()
        for n in range(60)
    )
    write_report(tmp_path / "report.html", served.lines, source="simulated")
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        for name, labels in spellings.items():
            pick(page, name)
            assert_shows(page, served.scores()[name])
            assert set(map(label_text, labels)) == set(page.locator("#map-legend li").all_text_contents())
            assert page.locator("#predictions-part").is_hidden()
