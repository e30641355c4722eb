"""The compiled functions, their cache, and the bounds that nothing else checks."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import float64, int64

from streambayes.compiled.functions import exp, log
from streambayes.compiled.jit import SoleEntry
from streambayes.compiled.lanes import WIDTH, load, store
from streambayes.compiled.spans import SpanType

ROOT = Path(__file__).resolve().parents[2]


def write_logs_and_exps(numbers, logs, exps):
    for start in range(0, len(numbers), WIDTH):
        store(logs, start, log(load(numbers, start)))
        store(exps, start, exp(load(numbers, start)))


LOGS_AND_EXPS = SoleEntry(write_logs_and_exps, (SpanType(float64, 1),) * 3)


def logs_and_exps(numbers):
    logs, exps = np.empty_like(numbers), np.empty_like(numbers)
    LOGS_AND_EXPS.checked(numbers, logs, exps)
    return logs, exps


def test_log_and_exp_agree_with_numpy():
    rng = np.random.default_rng(0)
    positive = np.r_[10 ** rng.uniform(-306, 306, 4000), 1 + rng.normal(0, 1e-6, 800), 2.0 ** np.arange(-400, 400, 0.5)]
    np.testing.assert_allclose(logs_and_exps(positive)[0], np.log(positive), rtol=2e-15)
    powers = np.r_[rng.uniform(-699, 700, 4000), rng.normal(size=800)]
    np.testing.assert_allclose(logs_and_exps(powers)[1], np.exp(powers), rtol=1e-13)
    logs, exps = logs_and_exps(np.array([0, 1, 5e-324, -701, -1e300, -math.inf, math.nan, 0]))
    assert logs[:2].tolist() == [-math.inf, 0]
    assert -746 < logs[2] < -700
    assert exps[[0, 3, 4, 5, 6]].tolist() == [1, 0, 0, 0, 0]


def mix_rows(table, row):
    for value in table[row][1:]:
        table[0, 0] += value * len(table[row:]) + table.shape[1] * table.size + len(table[row][:2])


MIX_ROWS = SoleEntry(mix_rows, (SpanType(float64, 2), int64))


def test_a_span_is_indexed_like_an_array_and_takes_no_other_layout():
    table = np.arange(12.0).reshape(3, 4)
    mix_rows(expected := table.copy(), 1)
    MIX_ROWS.checked(table, 1)
    assert table.tolist() == expected.tolist()
    for wrong in (table.T, table[0], table.astype(np.float32)):
        with pytest.raises(TypeError):
            MIX_ROWS.checked(wrong, 1)


def python(*arguments, folder=ROOT, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run(
        [sys.executable, "-B", *arguments], cwd=folder, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), "Compiling" in done.stderr


INNER = """
from streambayes.compiled.jit import kernel

@kernel
def step(number):
    return number + {step}
"""
OUTER = """
import logging
from numba import int64
from streambayes.compiled.jit import SoleEntry
from streambayes_inner import step

def twice(number):
    return step(step(number))

logging.basicConfig(level=logging.INFO)
print(SoleEntry(twice, (int64,)).checked(0))
"""


def tiny_entry(folder, step, **variables):
    """What an entry that calls a kernel in another file prints, and whether it had to be compiled."""
    (folder / "streambayes_inner.py").write_text(INNER.format(step=step))
    if not (folder / "streambayes_outer.py").exists():
        (folder / "streambayes_outer.py").write_text(OUTER)
    return python("-c", "import streambayes_outer", folder=folder, **variables)


def test_the_cache_serves_until_a_called_file_changes(tmp_path):
    assert [tiny_entry(tmp_path, step) for step in (1, 1, 5)] == [("2", True), ("2", False), ("10", True)]


def test_an_entry_runs_where_nothing_is_writable(tmp_path):
    # A file in each folder's place stops root too.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    assert tiny_entry(tmp_path, 1, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == "2"
    assert not list(tmp_path.rglob("*.nbi"))


def test_no_kernel_steps_outside_its_arrays(tmp_path):
    found = python("-m", "tests.models.wild", NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path))
    assert found[0] == "1800 readings"
    assert list(tmp_path.rglob("engine*.nbc")), "the engine was not compiled afresh"
