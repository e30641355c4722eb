"""The summary and the report say which experiment they show."""

from datetime import date
from importlib.metadata import version

import pytest

from tests.cli.running import call
from tests.cli.test_replay import catch  # noqa: F401


@pytest.mark.parametrize(
    "options, title, words",
    [
        ("", "Test-then-train", "Each row was predicted before"),
        ("--train 100 --delay 20", "Holdout, with late labels", "The first 100 rows were only learned."),
        ("--keep-order --label-budget 0.5", "Test-then-train, with a label budget and the file's order", "50 %"),
        ("--load m.model --train 0", "Holdout, with a loaded model", "All rows were only tested."),
        ("--load m.model --no-labels", "Prediction only, with a loaded model", "--no-labels"),
        ("--shuffle 3 --model gaussian --model adaptive", "Test-then-train, with shuffled rows", "--model adaptive"),
    ],
)
def test_each_experiment_has_its_own_heading(catch, capfd, tmp_path, options, title, words):  # noqa: F811
    call(capfd, "replay", catch, "--save", "m.model")
    days = {date.today().isoformat()}
    status, out, err = call(capfd, "replay", catch, *options.split(), "--report", "report.html")
    assert status == 0, err
    days.add(date.today().isoformat())
    assert out.splitlines()[1].startswith(f"{title}. ")
    for text in out, (tmp_path / "report.html").read_text():
        assert title in text and words in text and version("streambayes") in text and any(day in text for day in days)


def test_settings_from_a_file_or_a_variable_are_listed_too(catch, capfd, tmp_path, monkeypatch):  # noqa: F811
    (tmp_path / "line.toml").write_text('fallback = "by hand"\nname = "plant"')
    monkeypatch.setenv("STREAMBAYES_WINDOW", "50")
    options = call(capfd, "replay", catch, "--config", "line.toml")[1].splitlines()[2]
    assert "--fallback 'by hand'" in options and "--window 50" in options and "plant" not in options
