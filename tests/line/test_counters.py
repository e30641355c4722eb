import numpy as np
import pytest

from streambayes.line.intake.counters import ID, ROW_NUMBER, TIMESTAMP, counter_kind, counts_within_classes, may_count

ROWS = np.arange(60.0)
NOISE = np.random.default_rng(0).normal(size=60)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("n", ROWS, ROW_NUMBER),
        ("n", np.where(ROWS == 7, np.nan, ROWS), ROW_NUMBER),
        ("a", 1.7e12 + 40 * ROWS, TIMESTAMP),
        ("a", 20240101 + ROWS // 3, TIMESTAMP),
        ("elapsed", ROWS / 10, TIMESTAMP),
        ("X_Value", ROWS / 10, TIMESTAMP),
        ("item_id", (1000 * NOISE).round(), ID),
        ("seq", ROWS % 16, ID),
        ("hour", ROWS % 24, None),
        ("mass", NOISE, None),
        ("pixels", (300 + 50 * NOISE).round(), None),
        ("a", [f"2024-01-31T08:00:{second:02}Z" for second in range(60)], TIMESTAMP),
        ("a", [f"B2-{number}" for number in range(60)], ID),
        ("colour", ["red", "grey"] * 30, None),
        ("ratio", ["1:10", "1:20"] * 30, None),
    ],
)
def test_ids_counters_and_clocks_are_told_from_sensors(name, values, kind):
    assert counter_kind(name, values) == kind


def test_the_quick_look_rules_out_ordinary_sensors_and_no_counter():
    random, rows = np.random.default_rng(1), np.arange(200.0)
    noise = random.normal(size=(4, 200))
    sensors = [noise[0], (300 + 500 * noise[1]).round(), (3 * noise[2]).round(), np.cumsum(noise[3])]
    others = [rows, random.permutation(rows), random.permutation(280)[:200], rows % 16, 1.7e9 + rows, -rows / 7]
    others += [np.where(rows == 70, 0, 1.7e12 + rows), 1.7e9 + random.permutation(10_000)[:200], 20240101 + rows // 9]
    found = 0
    for name in ("mass", "item_id", "time", "seq", "frame number", "t", "X_Value"):
        for gaps in (0, 0.05, 0.6):
            table = np.where(random.random((200, 13)) < gaps, np.nan, np.transpose(sensors + others))
            counters = np.array([counter_kind(name, column) is not None for column in table.T])
            assert may_count([name] * 13, table)[counters].all()
            found += counters.sum()
    assert found > 100
    assert not may_count(["mass"] * 4, np.transpose(sensors)).any()


def test_a_counter_may_start_again_with_each_class():
    assert counts_within_classes(ROWS % 20, ROWS // 20, ROWS)
    assert counts_within_classes(ROWS % 10, ROWS // 10 % 2, ROWS)
    mixed = np.random.default_rng(0).permutation(60)
    assert counts_within_classes((ROWS % 20)[mixed], (ROWS // 20)[mixed], ROWS)
    some = mixed[:30]
    assert counts_within_classes((ROWS % 20)[some], (ROWS // 20)[some], some)
    assert not counts_within_classes(ROWS % 24, ROWS // 10 % 2, ROWS)
    assert not counts_within_classes((300 + 50 * NOISE).round(), ROWS // 20, ROWS)
