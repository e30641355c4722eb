import csv
import json

import numpy as np
import pytest
from scipy.io import savemat

from streambayes.experiments.fish import read_samples
from tests.cli.running import call


def rows_of(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_without_a_file_it_says_that_the_data_is_not_the_original(capfd):
    status, out, _ = call(capfd, "reproduce")
    assert status == 0
    assert [part for part in ["not the original data", "88.4%", "88.0%", "500 of 500", "0.48"] if part not in out] == []


def test_the_fifteen_rows_give_their_stated_figures(capfd):
    tables = json.loads(call(capfd, "reproduce", "--json")[1])["tables"]
    assert (tables["training_errors"], tables["agrees_with_batch"], tables["prediction"]) == (0, 15, 0)
    assert tables["likelihoods"] == pytest.approx({"0": 0.48, "1": 0, "2": 0})
    assert tables["smoothed_probabilities"] == pytest.approx({"0": 720 / 779, "1": 9 / 779, "2": 50 / 779})


@pytest.mark.parametrize(("name", "published", "textbook"), [("fish", 0.88, 0.884), ("rice", 0.816, 0.926)])
def test_every_prediction_matches_the_reference(shared, capfd, name, published, textbook):
    expected = rows_of(shared / "reference" / f"{name}.expected.csv")
    result = json.loads(call(capfd, "reproduce", shared / "reference" / f"{name}.mat", "--json")[1])
    for kind, accuracy in [("published", published), ("textbook", textbook)]:
        predictions = [int(row[kind]) for row in expected]
        assert result[kind] == {"accuracy": accuracy, "agrees_with_batch": 500, "predictions": predictions}


@pytest.mark.parametrize("name", ["fish", "rice"])
def test_replay_gives_the_textbook_probabilities(shared, capfd, tmp_path, name):
    flags = ["--train", 2500, "--model", "gaussian", "--prior-strength", 0, "--predictions", tmp_path / "out.csv"]
    assert call(capfd, "replay", shared / "reference" / f"{name}.mat", *flags)[0] == 0
    expected = [float(row["textbook_p_plus1"]) for row in rows_of(shared / "reference" / f"{name}.expected.csv")]
    assert [float(row["p_1"]) for row in rows_of(tmp_path / "out.csv")[-500:]] == pytest.approx(expected, abs=1e-9)


def test_the_matrix_may_lie_either_way(capfd, tmp_path):
    savemat(tmp_path / "tall.mat", {"data": np.column_stack(read_samples(None))})
    assert json.loads(call(capfd, "reproduce", tmp_path / "tall.mat", "--json")[1])["textbook"]["accuracy"] == 0.884


@pytest.mark.parametrize(
    ("where", "value", "cause"),
    [
        (np.s_[2, 6], 0, "sample 7 has the label 0.0"),
        (np.s_[0, 2999], np.nan, "sample 3000 has a missing"),
        (np.s_[1, :], 0.1, "too little spread"),
        (np.s_[2, :2500], 1, "the class -1 has too little spread"),
    ],
)
def test_a_file_that_does_not_fit_the_experiment_is_explained(capfd, tmp_path, where, value, cause):
    data = np.column_stack(read_samples(None)).T
    data[where] = value
    savemat(tmp_path / "odd.mat", {"data": data})
    status, _, err = call(capfd, "reproduce", tmp_path / "odd.mat")
    assert status == 1
    assert cause in err


def test_another_shape_is_sent_to_replay(shared, capfd):
    status, _, err = call(capfd, "reproduce", shared / "data" / "formats" / "clouds_2x5000.mat")
    assert (status, "5,000 samples" in err, "streambayes replay" in err) == (1, True, True)
