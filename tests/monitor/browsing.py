"""The page in headless Chromium."""

from contextlib import contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


@contextmanager
def opened(browser, url, width=1440, **options):
    """Fails on a console error, a dialog, a request to anywhere else, or a page wider than its window."""
    page, faults = browser.new_page(viewport={"width": width, "height": 900}, **options), []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(url.partition("#")[0]) or faults.append(request.url))
    try:
        page.goto(url)
        assert faults == []
        expect(page.locator("#verdict")).not_to_have_text("Loading.")
        yield page
        assert page.evaluate("() => document.documentElement.scrollWidth") <= page.viewport_size["width"]
        assert faults == []
    finally:
        page.close()


def pick(page, name):
    """Chooses one of several lines or models."""
    page.select_option("#line", label=name)
    expect(page.locator("#line-title")).to_contain_text(name)


def percent(share):
    return "–" if share is None else f"{100 * share:.1f}\xa0%"


def cells(page, table):
    """A table's rows, as text without the small print."""
    script = """rows => rows.map(row => [...row.children].map(cell => [...cell.childNodes]
        .filter(node => node.nodeName !== "SMALL").map(node => node.textContent).join("")))"""
    return page.eval_on_selector_all(f"#{table} tbody tr", script)


def matrix(page, table):
    """The counts that are not 0, by the names of their row and column."""
    script = """all => all.filter(cell => cell.textContent).map(cell => {
        const name = heading => heading.querySelector(".name").title, head = cell.closest("table").rows[0];
        return [name(cell.parentNode), name(head.cells[cell.cellIndex]), cell.textContent];
    })"""
    found = page.eval_on_selector_all(f"#{table} td", script)
    return {(name, column): int(count.replace(",", "")) for name, column, count in found}


def counts(table):
    """A table of the scores, in the form of `matrix`."""
    return {(name, column): count for name, row in table.items() for column, count in row.items() if count}
