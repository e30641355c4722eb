"""The manual's examples run and its links lead somewhere. Those that need a broker are in tests/kafka."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HOW_TOS = ROOT / "docs" / "how-to"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def run_commands(commands, folder, environment=os.environ):
    """As one script. Programs in the folder come first on its path."""
    path = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    script = ["bash", "-eo", "pipefail", "-c", "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + commands]
    done = subprocess.run(script, cwd=folder, env=environment | {"PATH": path}, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
    return done.stdout.decode()


def named(pages):
    return pytest.mark.parametrize("page", pages, ids=[page.name for page in pages])


@named([page for page in PAGES if blocks(page, "python")])
def test_the_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for example in blocks(page, "python"):
        exec(example, {})
    assert capsys.readouterr().out


@named([ROOT / "README.md", *(ROOT / "docs" / f"{name}.md" for name in ("recordings", "service", "purity"))])
def test_the_first_commands_of_a_page_run(page, tmp_path):
    assert run_commands(next(block for block in blocks(page, "sh") if "streambayes " in block), tmp_path)


@named([HOW_TOS / f"{name}.md" for name in ("gateway", "changeover")])
def test_a_how_to_runs(page, tmp_path):
    assert run_commands("".join(blocks(page, "sh")), tmp_path)


@named(PAGES)
def test_links_lead_to_pages_and_headings(page):
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.is_file(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
