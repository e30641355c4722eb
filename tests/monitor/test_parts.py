"""What each part of a report shows, on lines that are made to fill it or to leave it empty."""

import random

import pytest
from playwright.sync_api import expect

from streambayes import AdaptiveBayes, CategoricalBayes, GaussianBayes, Line, LineSettings
from streambayes.monitor.report import write_report
from tests.monitor.browsing import cells, counts, matrix, opened, percent, pick

COSTS = {"bass": {"bass": 0, "cod": 9, "reject": 1}, "cod": {"bass": 9, "cod": 0, "reject": 1}}


def played(rows, change=lambda n, x, y: (x, y), model=None, **settings):
    rng, line = random.Random(0), Line(model or GaussianBayes(), LineSettings(**settings))
    for n in range(rows):
        kind = rng.randrange(2)
        x = {"tail": rng.gauss(2 * kind, 1), "fin": rng.gauss(kind, 1), "gloss": rng.gauss(0, 1)}
        line.submit(*change(n, x, ("bass", "cod")[kind]))
    return line


def flicker(n, x, y):
    """Sensors that die in turn, again and again."""
    return {name: value for place, (name, value) in enumerate(x.items()) if n < 3000 or n // 400 % 3 != place}, y


@pytest.fixture(scope="module")
def lines():
    return {
        "costs": played(3000, costs=COSTS),
        "purity": played(6000, min_purity={"bass": 0.95}, fallback="reject", label_budget=0.1),
        "stuck": played(5000, lambda n, x, y: (x | {"tail": 1.5} if n > 4000 else x, y), ignore=("gloss",)),
        "flicker": played(90_000, flicker),
        "rounds": played(20_000, lambda n, x, y: (x, y if n % 5000 < 100 else None)),
        "noise": played(300, lambda n, x, y: (x, "ab"[int(1e6 * x["gloss"]) % 2])),
        "categories": played(200, lambda n, x, y: ({"hue": y}, y), CategoricalBayes()),
        "hard": played(5000, lambda n, x, y: (x, y if n < 300 or abs(x["tail"] - 1) < 0.4 else None), AdaptiveBayes()),
        "no labels": played(500, lambda n, x, y: (x, None), played(500).model),
    }


@pytest.fixture(scope="module")
def page(browser, lines, tmp_path_factory):
    report = tmp_path_factory.mktemp("parts") / "report.html"
    write_report(report, lines, source="simulated", noun="Model")
    with opened(browser, report.as_uri()) as page:
        yield page


def traces(page, chart):
    return page.eval_on_selector(f"#{chart}", "chart => chart.data.map(({name, y}) => [name, y])")


def headings(page):
    return set(page.locator("section h2").locator("visible=true").all_text_contents())


def test_the_bins_come_first_with_their_own_yield_and_the_count_of_rejects(page, lines):
    pick(page, "costs")
    scores = lines["costs"].scores()
    bins = {name: rest for name, *rest in cells(page, "bins")}
    assert bins["reject"] == [f"{scores['decisions']['reject']:,}", "–", "–"]
    assert bins["bass"][2] == percent(scores["actions"]["bass"]["yield"])
    assert scores["actions"]["bass"]["yield"] < scores["per_class"]["bass"]["recall"] - 0.2
    assert matrix(page, "mix-ups") == counts(scores["decision_confusion"])
    assert matrix(page, "predictions") == counts(scores["confusion"])


def test_compared_models_share_a_chart_and_a_table_with_their_mean_cost(page, lines):
    assert cells(page, "comparison")[0][4] == f"{lines['costs'].scores()['mean_cost']:.3f}"
    assert {name: shares[-1] for name, shares in traces(page, "comparison-chart")} == {
        name: line.scores()["recent"]["estimated"]["accuracy"] for name, line in lines.items() if name != "no labels"
    }


def test_a_held_bin_shows_its_target_and_its_curve_and_the_budget_is_told(page, lines):
    pick(page, "purity")
    assert [row[3] for row in cells(page, "bins")] == ["95\xa0%", "–", "–"]
    assert [shares for _, shares in traces(page, "trade-off")] == [
        list(lines["purity"].trade_off()[name].values()) for name in ("bass", "cod")
    ]
    expect(page.locator("#learning")).to_contain_text("10\xa0% of the readings: 59")
    expect(page.locator("#learning")).to_contain_text(f"Revision{lines['purity'].revision:,}")
    expect(page.locator("#mix-ups-hint")).not_to_contain_text("no random sample")


def test_scores_of_only_the_hard_items_are_said_to_be_that(page, lines):
    pick(page, "hard")
    for hint in "#mix-ups-hint", "#details-hint":
        expect(page.locator(hint)).to_contain_text(f"belt: {percent(lines['hard'].scores()['accuracy'])} of them")


def test_a_missed_target_gives_no_green_banner(browser, tmp_path):
    line = played(3000)
    line.reconfigure(LineSettings(min_purity={"cod": 0.99}, fallback="reject"))
    write_report(tmp_path / "report.html", {"belt": line}, source="simulated")
    with opened(browser, (tmp_path / "report.html").as_uri()) as page:
        expect(page.locator("#verdict.warn")).to_have_text("Below the purity target: cod.")


def test_the_sensors_panel_leads_with_those_that_are_not_in_use(page):
    pick(page, "stuck")
    assert [row[:2] for row in cells(page, "sensors")] == [
        ["tail", "left out"],
        ["gloss", "ignored"],
        ["fin", "in use"],
    ]


def test_alarms_that_are_not_listed_are_counted_and_their_stretch_is_shaded(page, lines):
    pick(page, "flicker")
    log = lines["flicker"].watch.log
    assert cells(page, "sensors")[0][1] == "missing"
    expect(page.locator("#alarms-hint")).to_contain_text(f"{log.total} raised in all.")
    expect(page.locator("#alarms li").last).to_contain_text(f"{log.total - len(log.latest())} more, not shown")
    shapes = page.eval_on_selector("#accuracy", "chart => chart.layout.shapes")
    assert min(shape["x0"] for shape in shapes if shape["type"] == "rect") < 3500


def test_labels_in_rounds_give_every_curve(page):
    pick(page, "rounds")
    assert page.locator("#accuracy-legend li").count() == 4
    assert all(None not in shares[5:] for _, shares in traces(page, "accuracy")[1:-1])


def test_too_few_labels_for_an_alarm_about_guessing_still_give_no_green_banner(page):
    pick(page, "noise")
    expect(page.locator("#verdict .warn")).to_contain_text("do not show that sorting is better than guessing")


def test_no_part_is_shown_that_will_stay_empty(page):
    pick(page, "categories")
    assert "Classes and latest readings" not in headings(page) and "Mix-ups" in headings(page)
    pick(page, "no labels")
    assert not {"Accuracy over time", "Mix-ups", "Yield against purity"} & headings(page)
    expect(page.locator("#verdict .plain")).to_contain_text("the accuracy is not known")
    assert [len(row) for row in cells(page, "bins")] == [2, 2]
