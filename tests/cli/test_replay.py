import csv
import json
import os
import pty

import numpy as np
import pytest
from river import datasets, evaluate, metrics

from streambayes import GaussianBayes
from streambayes.cli import progress
from tests.cli.running import call, run
from tests.recordings.tables import HEADER, as_csv, changed, save, table

ROWS = table(300)


@pytest.fixture
def catch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path, as_csv([HEADER, *ROWS]), "catch.csv")
    return "catch.csv"


@pytest.fixture
def replay(capfd):
    def replay(*arguments):
        status, out, err = call(capfd, "replay", *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return replay


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_json_and_predictions_tell_the_same(catch, replay):
    result = replay(catch, "--predictions", "out.csv")
    assert (result["rows"], result["scored"], result["label"]) == (300, 299, "species")
    assert result["features"] == ["weight", "tilt", "colour", "count"]
    assert result["left_out"] == {"time": "a timestamp"}
    rows = rows_of("out.csv")
    assert list(rows[0])[:7] == ["row", "y", "prediction", "decision", "foreign", "reason", "left_out"]
    assert list(rows[0])[-2:] == ["p_sea bass", "p_salmon"]
    first = list(rows[0].values())
    assert (first[:7], first[-2:]) == (["1", "sea bass", "", "", "false", "untrained", ""], ["", ""])
    assert [row["y"] for row in rows] == [row[-1] for row in ROWS]
    assert result["accuracy"] == pytest.approx(np.mean([row["y"] == row["prediction"] for row in rows[1:]]))
    assert [float(row["p_salmon"]) + float(row["p_sea bass"]) for row in rows[1:]] == pytest.approx([1] * 299)


def test_the_summary_and_the_report_name_each_columns_role(catch, capfd, tmp_path):
    save(tmp_path, as_csv([HEADER, *changed("tilt", lambda _: "n/a", ROWS, only=5)]), catch)
    status, out, _ = call(capfd, "replay", catch, "--report", "out.html")
    assert status == 0
    for role in ("Label: species", "weight, tilt, count", "colour", "time (a timestamp)", "tilt (1)"):
        assert role in out
    assert "time (a timestamp)" in (tmp_path / "out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("delay", [0, 50])
def test_accuracy_is_rivers(replay, delay):
    metric = evaluate.progressive_val_score(
        datasets.Phishing(), GaussianBayes(), metrics.Accuracy(), delay=delay or None
    )
    assert replay("river:Phishing", "--model", "gaussian", "--delay", delay)["accuracy"] == pytest.approx(metric.get())


@pytest.mark.parametrize("name", ["fish", "rice"])
def test_a_holdout_gives_the_textbook_probabilities(shared, replay, tmp_path, name):
    options = ["--train", 2500, "--model", "gaussian", "--prior-strength", 0, "--predictions", tmp_path / "out.csv"]
    assert replay(shared / f"reference/{name}.mat", *options)["scored"] == 500
    ours, theirs = rows_of(tmp_path / "out.csv"), rows_of(shared / f"reference/{name}.expected.csv")
    assert [(row["row"], row["prediction"]) for row in ours] == [(row["sample"], row["textbook"]) for row in theirs]
    assert [float(row["p_1"]) for row in ours] == pytest.approx(
        [float(row["textbook_p_plus1"]) for row in theirs], abs=1e-9
    )


@pytest.mark.parametrize(("name", "least"), [("dry_bean", 0.91), ("rice", 0.92)])
def test_an_export_is_shuffled_and_says_so(shared, capfd, name, least):
    _, out, err = call(capfd, "replay", shared / f"data/{name}.csv", "--json")
    assert least <= json.loads(out)["accuracy"] < 0.95
    assert "shuffled" in err


def test_the_three_forms_of_rice_give_identical_results(shared, replay):
    names = ["rice.csv", "formats/Rice_Cammeo_Osmancik.arff", "formats/Rice_Cammeo_Osmancik.xlsx"]
    first, *others = (replay(shared / "data" / name) for name in names)
    assert others == [first, first]


def test_several_models_in_one_pass_are_as_each_alone(catch, replay):
    both = replay(catch, "--model", "gaussian", "--model", "adaptive", "--covariance", "tied", "--predictions", "p.csv")
    assert both["models"]["gaussian"].items() <= replay(catch, "--model", "gaussian", "--covariance", "tied").items()
    assert both["models"]["adaptive"].items() <= replay(catch).items()
    assert both["features"] == ["weight", "tilt", "count"]
    assert [row["model"] for row in rows_of("p.csv")] == ["gaussian"] * 300 + ["adaptive"] * 300


def test_categories_that_a_model_does_without_are_not_unusable_values(catch, replay):
    assert replay(catch, "--model", "gaussian")["invalid_values"] == 0


def test_a_column_of_signs_is_a_feature_and_other_dashes_are_missing(replay, tmp_path, capfd):
    signs = ["-", *np.random.default_rng(0).choice(["+", "-"], 199)]
    rows = [[sign, ["red", "blue", "-"][n % 3], "iron" if sign == "+" else "tin"] for n, sign in enumerate(signs)]
    header, model = ["pole", "colour", "metal"], tmp_path / "model"
    signed = save(tmp_path, as_csv([header, *rows]), "signs.csv")
    result = replay(signed, "--save", model, "--keep", "pole")
    assert result["missing_cells"] == {"pole": signs.index("+"), "colour": 66}
    assert result["accuracy"] > 0.95
    dump = save(tmp_path, call(capfd, "feed", signed, "--stdout", "--keep", "pole")[1], "dump.jsonl")
    assert replay(dump)["log_loss"] == result["log_loss"]
    minuses = save(tmp_path, as_csv([header, *[["-", "red", "tin"]] * 9]), "minuses.csv")
    assert replay(minuses, "--load", model)["missing_cells"] == {}


def test_a_config_that_a_variable_names_is_never_written_over(catch, capfd, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMBAYES_CONFIG", str(save(tmp_path, "window = 50\n", "line.toml")))
    status, _, err = call(capfd, "replay", catch, "--predictions", "line.toml")
    assert (status, "it is also an input" in err) == (1, True)
    assert (tmp_path / "line.toml").read_text() == "window = 50\n"


def test_the_summary_of_a_dump_names_every_lines_features(capfd, tmp_path):
    messages = [{"line": name, "x": {f"{name}_size": n}, "y": n % 2} for name in ("belt", "chute") for n in range(9)]
    status, out, _ = call(capfd, "replay", save(tmp_path, "\n".join(map(json.dumps, messages)), "dump.jsonl"))
    assert (status, "belt_size, chute_size" in out) == (0, True)


def test_save_load_and_go_on_is_as_never_stopping(catch, replay, tmp_path):
    replay(catch, "--predictions", "whole.csv")
    replay(save(tmp_path, as_csv([HEADER, *ROWS[:200]])), "--save", "model")
    rest = save(tmp_path, as_csv([[name.upper() for name in HEADER], *ROWS[200:]]))
    assert replay(rest, "--load", "model", "--predictions", "rest.csv")["scored"] == 100
    assert [row["p_salmon"] for row in rows_of("rest.csv")] == [row["p_salmon"] for row in rows_of("whole.csv")[200:]]


def test_a_saved_model_sorts_a_file_with_no_labels(catch, replay, tmp_path, capfd):
    replay(catch, "--save", "model")
    bare = save(tmp_path, as_csv([row[:-1] for row in (HEADER, *ROWS)]))
    assert replay(bare, "--load", "model", "--no-labels", "--predictions", "out.csv")["scored"] == 0
    assert np.mean([made["prediction"] == row[-1] for made, row in zip(rows_of("out.csv"), ROWS, strict=True)]) > 0.7
    assert "loaded model knows 'weight'" in call(capfd, "replay", "river:Bananas", "--load", "model")[2]


def test_costs_and_ranges_come_from_a_file(catch, replay, tmp_path):
    costs = '[costs]\nsalmon = {salmon = 0, reject = 1}\n"sea bass" = {salmon = 1000, reject = 0}\n'
    config = save(tmp_path, costs + "[ranges]\nWeight = [0, 1200]\n", "line.toml")
    result = replay(catch, "--config", config, "--predictions", "out.csv")
    assert result["invalid_values"] == sum(row[1] > 1200 for row in ROWS)
    assert sum(row["decision"] == "reject" for row in rows_of("out.csv")) > 250


@pytest.mark.parametrize(
    ("setting", "note"),
    [
        ('ignore = ["wieght"]', "ignore names 'wieght', but there is no such column"),
        (
            "[costs]\nSalmon = {salmon = 0, reject = 1}\nseabass = {salmon = 9, reject = 0}",
            "no row for sea bass, so such items go to reject",
        ),
    ],
)
def test_a_misspelled_name_in_the_settings_is_pointed_out(catch, capfd, tmp_path, setting, note):
    status, _, err = call(capfd, "replay", catch, "--config", save(tmp_path, setting, "line.toml"))
    assert status == 0
    assert note in err


def test_text_stays_text_in_a_spreadsheet(catch, replay, tmp_path):
    labels = ["-1", "=1+1", "@SUM(A1)", "-2+3", "+1", 'a,"b"', "-0.5"] * 5
    replay(
        save(tmp_path, as_csv([["size", "kind"], *([at / 3, y] for at, y in enumerate(labels))])), "--predictions", "p"
    )
    rows = rows_of("p")
    safe = ["-1", "'=1+1", "'@SUM(A1)", "'-2+3", "1", 'a,"b"', "-0.5"]
    assert [row["y"] for row in rows[:7]] == safe
    assert {row["prediction"] for row in rows[1:]} | {row["decision"] for row in rows[1:]} <= set(safe)
    assert rows[1]["p_-0.5"] == "0.0"


@pytest.mark.parametrize("option", ["--predictions", "--report", "--save"])
def test_an_output_never_replaces_an_input_and_a_failure_writes_nothing(catch, capfd, tmp_path, option):
    os.symlink(catch, "link")
    assert "also an input" in call(capfd, "replay", catch, option, "link")[2]
    bad = save(tmp_path, as_csv([HEADER, *changed("tilt", lambda _: "broken", ROWS, only=300)]))
    save(tmp_path, "earlier", "out")
    assert call(capfd, "replay", catch, bad, option, "out")[0] == 1
    assert (tmp_path / "out").read_text() == "earlier"
    assert (tmp_path / catch).read_text() == as_csv([HEADER, *ROWS])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "absent.csv: No such file"),
        (["."], "Is a directory"),
        (["--train", 300], "leaves none of the 300 rows"),
        (["--shuffle", 1, "--keep-order"], "at odds"),
        (["--label-fraction", 10], "from 0 to 1"),
        (["--label-fraction", 0], "no label came"),
        (["--ignore", "wieght"], "no such column"),
        (["--ignore", "species"], "is the label's column"),
        (["--label", "tilt"], "looks continuous"),
        (["--decimal", ";"], "point or comma"),
        (["--separator", "ab"], "one mark"),
        (["--encoding", "hex"], "not known"),
        (["--model", "forest"], "'adaptive', 'gaussian' or 'categorical'"),
        (["--model", "gaussian", "--model", "adaptive", "--alpha", 2], "has no alpha"),
        (["--model", "gaussian", "--model", "adaptive", "--save", "model"], "keeps one model"),
        (["--model", "gaussian", "--ignore", "weight", "--ignore", "tilt", "--ignore", "count"], "takes numbers"),
        (["--line", "belt"], "is a table"),
    ],
)
def test_mistakes_get_one_message(catch, capfd, arguments, cause):
    status, out, err = call(capfd, "replay", catch, *arguments)
    assert (status, out) == (1, "")
    assert cause in err


def test_stdin(catch, replay):
    done = run("replay", "-", "--json", lines=[as_csv([HEADER, *ROWS]).encode()])
    assert json.loads(done.stdout) == replay(catch)


def test_a_long_run_shows_its_progress_on_a_terminal_alone(catch, capfd, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    assert "rows" not in call(capfd, "replay", catch)[2]
    reader, writer = pty.openpty()
    with open(writer, "w") as terminal, open(reader, "rb", buffering=0) as screen, monkeypatch.context() as patch:
        patch.setattr("sys.stderr", terminal)
        patch.setenv("TERM", "xterm")
        call(capfd, "replay", catch)
        print("the end", file=terminal, flush=True)
        shown = b""
        while b"the end" not in shown:
            shown += screen.read(1 << 16)
    assert b"300 rows" in shown


def test_declared_classes_stay_apart_in_the_scores_the_predictions_and_a_saved_model(replay, tmp_path):
    labels = np.random.default_rng(0).choice(3, 90)
    rows = [[round(10 * code + at % 7 / 7, 2), ["a", "A", "null"][code]] for at, code in enumerate(labels)]
    path = save(tmp_path, "@relation r\n@attribute x real\n@attribute c {a,A,null}\n@data\n" + as_csv(rows))
    result = replay(path, "--model", "gaussian", "--predictions", tmp_path / "out.csv", "--save", tmp_path / "model")
    assert (sorted(result["classes"]), result["accuracy"] > 0.9) == (["A", "a", "null"], True)
    written = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["y"] for row in written] == [y for _, y in rows]
    assert float(written[-1]["p_" + rows[-1][1]]) > 0.9
    assert replay(path, "--load", tmp_path / "model")["accuracy"] == 1


def test_labels_from_another_file_give_the_same_scores_and_are_never_written_over(replay, tmp_path, capfd):
    rows = [HEADER, *table(100)]
    readings, labels = (
        save(tmp_path, as_csv([row[:-1] for row in rows])),
        save(tmp_path, as_csv([row[-1:] for row in rows]), "y"),
    )
    whole = replay(save(tmp_path, as_csv(rows), "whole"), "--model", "gaussian")
    assert replay(readings, "--labels", labels, "--model", "gaussian") == whole
    assert "also an input" in call(capfd, "replay", readings, "--labels", labels, "--predictions", labels)[2]


@pytest.mark.parametrize("classes", [2, 3])
def test_the_summary_and_the_report_lead_with_the_sensors_alone_where_the_order_does_the_work(
    replay, tmp_path, capfd, classes
):
    noise = np.random.default_rng(0).normal(size=(900, 4)).round(3).tolist()
    rows = [[*row, ["PET", "PP", "PVC"][at % classes]] for at, row in enumerate(noise)]
    path = save(tmp_path, as_csv([[*"abcd", "polymer"], *rows]))
    result = replay(path)
    assert result["accuracy"] > 0.95
    assert result["sensors_alone_accuracy"] == pytest.approx(1 / classes, abs=0.06)
    both = f"is {100 * result['accuracy']:.1f} %, but {100 * result['sensors_alone_accuracy']:.1f} % from the sensors"
    assert both in call(capfd, "replay", path, "--report", tmp_path / "out.html")[1].splitlines()[1]
    assert both in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_the_sensors_alone_do_as_well_where_the_order_tells_nothing(catch, replay, capfd):
    result = replay(catch, "--model", "adaptive", "--model", "gaussian", "--delay", "5")["models"]
    assert result["gaussian"]["sensors_alone_accuracy"] == result["gaussian"]["accuracy"]
    assert result["adaptive"]["sensors_alone_accuracy"] == pytest.approx(result["adaptive"]["accuracy"], abs=0.02)
    assert "order of the labels" not in call(capfd, "replay", catch)[1]
