"""Zoom, focus and the address on the live page, while readings keep coming."""

import pytest
from playwright.sync_api import expect

from tests.monitor.browsing import opened
from tests.monitor.serving import Plant, flowing

ODD = "a&b=#c %20+/é"


@pytest.fixture(scope="module")
def url():
    plant = Plant(["one", "two", ODD])
    plant.run(1, 300)
    with flowing(plant) as url:
        yield url


@pytest.fixture(scope="module")
def page(browser, url):
    with opened(browser, url) as page:
        yield page


def refreshed(page):
    """Waits until new figures are shown."""
    expect(page.locator("#rows")).not_to_have_text(page.text_content("#rows"))


def ranges(page, chart):
    return page.eval_on_selector(f"#{chart}", "({layout}) => [layout.xaxis.range, layout.yaxis.range]")


def width(page, chart):
    low, high = ranges(page, chart)[0]
    return high - low


def test_a_zoom_outlasts_new_readings_even_during_the_drag(page):
    page.locator("#accuracy").scroll_into_view_if_needed()
    box, whole = page.locator("#accuracy").bounding_box(), width(page, "accuracy")
    page.mouse.move(box["x"] + 200, box["y"] + 60)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 120, steps=2)
    refreshed(page)
    page.mouse.move(box["x"] + 400, box["y"] + 160, steps=2)
    page.mouse.up()
    page.focus("#map")
    unzoomed = width(page, "map")
    page.keyboard.press("+")
    assert width(page, "map") < 0.7 * unzoomed
    left = ranges(page, "map")[0][0]
    page.keyboard.press("ArrowRight")
    zoomed = {chart: ranges(page, chart) for chart in ("accuracy", "map")}
    assert zoomed["map"][0][0] > left and width(page, "accuracy") < whole / 2
    refreshed(page)
    assert zoomed == {chart: ranges(page, chart) for chart in zoomed}
    page.keyboard.press("0")
    page.locator("#accuracy").dblclick(position={"x": 200, "y": 200})
    expect(page.locator(".zoomed")).to_have_count(0)
    assert width(page, "accuracy") > whole


def test_a_finger_zooms_and_moves_a_chart(browser, url):
    with opened(browser, url, width=390, has_touch=True, is_mobile=True) as page:
        whole = width(page, "accuracy")
        page.locator("#accuracy-part").get_by_label("Zoom in").tap()
        page.locator("#accuracy").scroll_into_view_if_needed()
        before, box = ranges(page, "accuracy")[0], page.locator("#accuracy").bounding_box()
        screen = page.context.new_cdp_session(page)
        for kind, across in ("touchStart", [250]), ("touchMove", [200]), ("touchMove", [150]), ("touchEnd", []):
            points = [{"x": x, "y": box["y"] + 120} for x in across]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        refreshed(page)
        assert ranges(page, "accuracy")[0][0] > before[0] and width(page, "accuracy") < 0.7 * whole


def test_focus_and_a_slow_click_outlast_new_readings(page):
    link = page.locator("#lines").get_by_role("link", name="two")
    link.hover()
    page.mouse.down()
    refreshed(page)
    expect(link).to_be_focused()
    page.mouse.up()
    expect(page.locator("#line-title")).to_have_text("Line two")
    refreshed(page)
    expect(link).to_be_focused()


def test_the_address_picks_the_line_and_keeps_the_choices(page, url):
    page.goto(f"{url}#line=one")
    page.select_option("#line", label=ODD)
    expect(page.locator("#line-title")).to_have_text(f"Line {ODD}")
    page.select_option("#across", "tail")
    page.select_option("#period", "recent")
    page.reload()
    expect(page.locator("#map .xtitle")).to_have_text("tail")
    expect(page.locator("#period")).to_have_value("recent")
    expect(page.locator("#line-title")).to_have_text(f"Line {ODD}")
    page.go_back()
    expect(page.locator("#line-title")).to_have_text("Line one")
    for address, words in ("line=<b>six", "no line named “<b>six”."), ("line=one&partition=x", "“one” in partition x."):
        page.goto(f"{url}#{address}")
        expect(page.locator("#verdict")).to_contain_text(words)
        expect(page.locator("#rows, #bins").locator("visible=true")).to_have_count(0)
    page.locator("#lines").get_by_role("link", name="two").click()
    refreshed(page)
    assert page.url == f"{url}#line=two"
