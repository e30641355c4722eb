from streambayes.monitor.summary import print_summary
from tests.monitor.serving import SCRIPT, awkward, fish, station


def printed(capsys, lines, **more):
    print_summary(lines, source="belt.csv", **more)
    return [" ".join(row.split()) for row in capsys.readouterr().out.splitlines()]


def test_one_model_gets_its_scores_its_classes_and_its_alarms(capsys):
    line = station(fish(9000)).lines["default"]
    rows = printed(capsys, {"gaussian": line}, roles={"Numeric": ["a", "b"], "Left out": []}, notes=["Shuffled."])
    scores = line.scores()
    cod = scores["per_class"]["cod"] | scores["estimated"]["actions"]["cod"]
    assert rows[:3] == [
        f"belt.csv: {scores['rows']:,} rows, {scores['scored']:,} scored, 3 classes",
        "Numeric (2): a, b",
        "Shuffled.",
    ]
    assert f"Accuracy {100 * scores['estimated']['accuracy']:.1f} %" in rows
    assert f"Of the scored rows alone, accuracy {100 * scores['accuracy']:.1f} %" in rows
    assert f"cod {cod['count']:,} {100 * cod['purity']:.1f} % {100 * cod['yield']:.1f} %" in rows
    assert " ".join(["cod", *(f"{count:,}" for count in scores["confusion"]["cod"].values())]) in rows
    assert any("Sensor lightness shifted down" in row for row in rows)


def test_several_models_stand_side_by_side(capsys):
    lines = {kind: station(fish(900), covariance=kind).lines["default"] for kind in ("full", "diagonal")}
    rows = printed(capsys, lines)
    assert "full diagonal" in rows
    assert (
        " ".join(["Accuracy", *(f"{100 * line.scores()['estimated']['accuracy']:.1f} %" for line in lines.values())])
        in rows
    )


def test_lines_with_readings_and_classes_of_their_own_are_all_counted(capsys):
    fruit = [{"line": "fruit", "x": {"a": n % 2 + n % 5 / 9}, "y": ["pear", "cod"][n % 2]} for n in range(101)]
    lines = station([*fruit, *fish(900)]).lines
    rows = printed(capsys, {f"{name}, {kind}": line for kind in ("one", "other") for name, line in lines.items()})
    scores = lines["default"].scores()
    assert rows[0] == f"belt.csv: {scores['rows'] + 101} rows, {scores['scored'] + 100} scored, 4 classes"
    for name, more in [("bass", 0), ("cod", 50)]:
        assert any(row.startswith(f"{name} {scores['per_class'][name]['count'] + more} ") for row in rows)


def test_many_classes_get_their_commonest_mistakes_in_place_of_a_matrix(capsys):
    messages = [{"x": {"a": max(n % 60, 1) + n % 7 / 99}, "y": f"variety {n % 60}"} for n in range(1200)]
    rows = printed(capsys, station(messages).lines)
    assert "and 20 rarer" in rows and any("variety 0 taken for variety 1" in row for row in rows)


def test_decisions_show_where_they_differ_from_predictions(capsys):
    costs = {fish: {"keep": 0 if fish == "cod" else 1, "reject": 0.5} for fish in ("cod", "bass", "salmon")}
    rows = printed(capsys, station(fish(900), costs=costs).lines)
    assert {"Mean", "keep", "reject"} <= {row.split(" ")[0] for row in rows}


def test_foreign_objects_in_a_classs_bin_lead_with_that_bins_own_figures(capsys):
    line = station(fish(3000), foreign_action="cod", false_alarm_rate=0.3).lines["default"]
    rows, scores = printed(capsys, {"gaussian": line}), line.scores()
    bass, count = scores["estimated"]["actions"]["bass"], scores["decisions"]["bass"]
    assert bass["yield"] < scores["per_class"]["bass"]["recall"] - 0.15
    first = next(row for row in rows if row.startswith("bass "))
    assert first.startswith(f"bass {count:,} ") and first.endswith(f"{100 * bass['yield']:.1f} %")
    assert " ".join(["bass", *(f"{count:,}" for count in scores["decision_confusion"]["bass"].values())]) in rows
    assert rows.index("What went to each bin:") < rows.index("class scored precision recall")


def test_alarms_that_are_no_longer_kept_are_counted(capsys):
    line = station(fish(900)).lines["default"]
    for reading in range(144):
        line.watch.log.open("accuracy_fell", None, 10 * reading, "fell")
        line.watch.log.close("accuracy_fell", None, 10 * reading + 5, "rose")
    rows = printed(capsys, {"gaussian": line})
    assert rows[rows.index("144 alarms:") + 1] == "44 in readings 0 to 435 are no longer kept: Accuracy fell (44)."


def test_a_line_with_nothing_scored_says_so(capsys):
    assert any(row.startswith("Nothing was scored") for row in printed(capsys, station(fish(10)).lines))


def test_names_stay_text(capsys):
    text = "\n".join(printed(capsys, station(awkward()).lines, notes=["[bold]\x07"]))
    assert SCRIPT in text and r"[red]\x1b[2J" in text and r"[bold]\x07" in text and "\x1b" not in text


def test_of_many_alarms_the_first_and_the_last_are_listed(capsys):
    line = station(fish(900)).lines["default"]
    for reading in range(30):
        for feature in "ab":
            line.watch.log.open("sensor_stuck", f"{feature}{reading}", reading, "stuck")
    rows = printed(capsys, {"gaussian": line})[-14:]
    assert rows[:2] == ["60 alarms:", "at reading 0 Sensor stuck: a0, b0."]
    assert rows[7].startswith("... and 36 more") and rows[-1] == "at reading 29 Sensor stuck: a29, b29."
