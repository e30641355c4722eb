import numpy as np
import pytest

from streambayes.recordings.inference.sentinels import Sentinels
from tests.recordings.tables import columns_csv

DRAW = np.random.default_rng(0)
N = 300
LEVEL = DRAW.normal(22, 2, N).round(2)
KIND = DRAW.integers(0, 2, N)
GAPS = np.arange(N) % 11 == 3


def recording(level):
    return columns_csv({"level": level, "tilt": LEVEL[::-1], "kind": KIND})


@pytest.mark.parametrize("sentinel", [-9999, -999.9, 9999, 99.9, -200, -32768, 65535, 9.9e37, -6999, 4095])
def test_a_sentinel_is_as_an_empty_cell(read, sentinel):
    text = recording(np.where(GAPS, sentinel, LEVEL))
    result = read(text)
    assert result.pairs == read(recording(np.where(GAPS, "", LEVEL))).pairs
    assert result.columns.missing == {"level": GAPS.sum()}
    assert f"missing in {GAPS.sum()} cells" in result.notes
    assert read(text, keep=("level",)).pairs[3][0]["level"] == sentinel


def test_sentinels_that_start_late_and_differ(read, in_pieces):
    level = LEVEL.copy()
    level[200:220], level[250] = -9999, 9999
    assert read(recording(level)).columns.missing == {"level": 21}


@pytest.mark.parametrize(
    "level",
    [
        np.where(GAPS, 999, DRAW.integers(0, 2000, N)),
        np.where(GAPS, 99999, DRAW.integers(0, 41000, N)),
        np.where(KIND, 0, LEVEL + 1000),
        np.where(GAPS, 65535, 0),
        np.where(GAPS, -1, DRAW.integers(0, 9, N)),
        np.where(np.arange(N) == 7, 5000, LEVEL),
        np.append(DRAW.integers(0, 9, 50), np.linspace(9, 999, N - 50).round()),
        np.where(KIND, -40, LEVEL),
        np.where((KIND == 1) | (np.arange(N) < 4), 4095, LEVEL),
        np.where(GAPS, 0, LEVEL + 1000),
    ],
    ids=[
        "within",
        "top-coded",
        "an empty belt",
        "on and off",
        "a small code",
        "one glitch",
        "a drift",
        "frozen",
        "mislabelled",
        "zero",
    ],
)
def test_true_values_stay(read, in_pieces, level):
    assert read(recording(level)).columns.missing == {}


def test_a_sensor_may_fail_during_one_class(read):
    dead = GAPS & (KIND == 1)
    assert read(recording(np.where(dead, -200, LEVEL))).columns.missing == {"level": dead.sum()}


def test_a_sentinel_is_no_class(read):
    result = read(columns_csv({"level": LEVEL, "kind": np.where(GAPS, -9999, KIND)}))
    assert [y is None for _, y in result.pairs] == GAPS.tolist()


def test_the_result_does_not_depend_on_the_batches():
    numbers = DRAW.normal(size=(2000, 3)).cumsum(axis=0) * [1, 30, 300]
    numbers[DRAW.random(numbers.shape) < 0.02] = 999
    numbers[DRAW.random(numbers.shape) < 0.02] = -9999
    results = []
    for size in (2000, 130, 7):
        sentinels, copy = Sentinels(numbers[:100], KIND[:100], ()), numbers.copy()
        for start in range(0, 2000, size):
            sentinels.blank("abc", copy[start : start + size])
        results.append(copy.tobytes())
    assert len(set(results)) == 1
    assert np.isnan(copy[:, 0]).sum() == np.isin(numbers[:, 0], (999, -9999)).sum()
