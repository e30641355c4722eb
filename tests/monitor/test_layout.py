"""The report at a phone's width, and on paper."""

import random
import re
import subprocess

import pytest

from streambayes import GaussianBayes, Line, LineSettings
from streambayes.monitor.report import write_report
from tests.monitor.browsing import cells, opened, pick

CLASSES = {
    "nine": [
        f"Polyethylene terephthalate {hue} bottle grade {grade}" for hue in ("clear", "green", "red") for grade in "ABC"
    ],
    "eleven": [f"durum_wheat_of_the_registered_variety_{n}_cleaned" for n in range(11)],
    "thirty": [f"kind {n}" for n in range(30)],
}
FAULTS = r"""() => {
    const faults = [], range = document.createRange();
    const right = shape => shape.getBoundingClientRect().right;
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
        const text = texts.currentNode, parent = text.parentNode;
        if (parent.closest("svg, select, script") || !parent.checkVisibility()) continue;
        const box = parent.closest("td, .scroll, .matrices, .tile, section, body");
        for (const word of text.data.matchAll(/[\w.,\u00a0%]+/g)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (range.getClientRects().length > 1) faults.push(`broken: ${word[0]}`);
            if (right(range) > right(box) + 1) faults.push(`cut: ${word[0]}`);
        }
    }
    for (const box of document.querySelectorAll(".scroll, .matrices, #bins, section"))
        if (box.scrollWidth > box.clientWidth + 1) faults.push(`too wide: ${box.id}`);
    return faults;
}"""


@pytest.fixture(scope="module")
def lines():
    rng, made = random.Random(0), {}
    for name, classes in CLASSES.items():
        line = made[name] = Line(GaussianBayes(), LineSettings(min_purity=0.9, fallback="reject"))
        for code in rng.choices(range(len(classes)), k=1500 * len(classes)):
            line.submit(
                {"near_infrared_at_1450": rng.gauss(code % 4, 0.25), "mass": rng.gauss(code // 4, 0.25)}, classes[code]
            )
    return made


@pytest.fixture(scope="module")
def page(browser, lines, tmp_path_factory):
    report = tmp_path_factory.mktemp("layout") / "report.html"
    write_report(report, lines, source="simulated")
    with opened(browser, report.as_uri()) as page:
        yield page


def show(page, name, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("() => new Promise(requestAnimationFrame)")  # The page has then heard of its new size.
    pick(page, name)


@pytest.mark.parametrize(("name", "width"), [("nine", 360), ("eleven", 360), ("thirty", 390), ("nine", 390)])
def test_on_a_phone_no_word_breaks_no_figure_is_cut_and_names_differ(page, name, width):
    show(page, name, width)
    assert page.evaluate(FAULTS) == []
    assert page.evaluate("() => document.documentElement.scrollWidth") <= width
    assert len({row[0] for row in cells(page, "mix-ups")}) == len(CLASSES[name])
    for names in "#mix-ups thead .name", "#singled option":
        assert len(set(page.locator(names).all_text_contents())) == len(CLASSES[name]) + 1


@pytest.mark.parametrize("name", CLASSES)
def test_on_paper_the_matrix_has_every_count_and_the_charts_fit(page, lines, pdftotext, name):
    show(page, name, 1440)
    text = subprocess.run(
        [pdftotext, "-layout", "-", "-"], input=page.pdf(format="A4"), capture_output=True, check=True
    )
    printed = text.stdout.decode()
    matrix = printed[printed.index("Mix-ups") : printed.index("Commonest mistakes")]
    figures = re.findall(r"(?<!\S)[\d,]+(?!\S)", re.sub(r"kind\s\d+", "", matrix))
    counts = [count for row in lines[name].scores()["decision_confusion"].values() for count in row.values() if count]
    assert sorted(figures) == sorted(f"{count:,}" for count in counts)
    assert "99.5%" in printed  # The label at a chart's right edge.


def test_short_names_keep_what_tells_them_apart(page):
    rng, pieces = random.Random(0), ["Grade", " ", "_", "wheat", "x" * 40, "1", "10", "é", "小麦", "A", "-"]
    names = list({"".join(rng.choices(pieces, k=rng.randrange(1, 9))) for _ in range(500)})
    shortened = page.evaluate("names => [...shortNames(names, 12).values()]", names)
    assert len(set(shortened)) == len(names)
    assert page.evaluate("names => [...shortNames(names, 26).values()]", CLASSES["nine"])[4] == "Polyethylene …green …B"
    commas = [f"Polyethylene, high density, used, {hue}" for hue in ("blue", "red")]
    assert page.evaluate("names => [...shortNames(names, 26).values()]", commas)[0] == "Polyethylene, high …blue"
