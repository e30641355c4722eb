"""Whatever the bytes, the readers give readings or raise the product's own error."""

import contextlib

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambayes.errors import InputError
from streambayes.recordings.inference.numerals import Cells, find_style, plain_style
from tests.recordings.tables import HEADER, ROWS, Read, as_csv, as_jsonl, as_xlsx, save
from tests.recordings.test_formats import ARFF, LABELS, NAMES, NUMBERS, as_mat, as_parquet, frame_of

FEW = ROWS[:8]
SAMPLES = {
    "csv": as_csv([HEADER, *FEW]).encode(),
    "utf-16": as_csv([HEADER, *FEW], delimiter="\t").encode("utf-16"),
    "jsonl": as_jsonl(FEW).encode(),
    "arff": ARFF.encode(),
    "xlsx": as_xlsx([HEADER, *FEW]),
    "parquet": as_parquet(frame_of(FEW)),
    "mat": b"MATLAB 5.0".ljust(116) + as_mat(X=NUMBERS[:8], y=LABELS[:8], names=NAMES[:3].astype(object))[116:],
}
PIECES = st.sampled_from([b"", b'"', b",", b";", b"\n", b"\r", b"\0", b"\xff", b"{", b"[", b"#", b" "]) | st.binary(
    max_size=4
)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4) | st.none() | st.just(10**6), PIECES), max_size=4)
ODD = ["", " ", "n/a", "1", "1,5", "1.234", "1,234", "-", "a", "A", "true", "2024-01-31", "5 kg", "total", "^a.*$", "*"]
CELLS = (
    st.sampled_from(ODD) | st.text(max_size=3) | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
) | st.booleans()
GRIDS = st.integers(1, 4).flatmap(lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), max_size=7))
JSON = st.recursive(
    CELLS | st.none() | st.floats() | st.just(10**400) | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(ODD), inner, max_size=2),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def attempt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("properties")

    def attempt(content, **choices):
        with contextlib.suppress(InputError):
            result = Read(save(folder, content, "file.mat" if content[:3] == b"MAT" else "file"), **choices)
            assert sorted(result.rows) == list(range(1, len(result.pairs) + 1))
            return result

    return attempt


@pytest.mark.parametrize("form", SAMPLES)
@given(edits=EDITS)
def test_damaged_files(attempt, form, edits):
    data = SAMPLES[form]
    for place, cut, piece in edits:
        at = int(place * len(data))
        data = data[:at] + piece + data[at + (len(piece) if cut is None else cut) :]
    assert attempt(data) or edits


@settings(max_examples=100)
@given(grid=GRIDS, separator=st.sampled_from(",;\t "), header=st.none() | st.booleans())
def test_any_grid(attempt, grid, separator, header):
    attempt(as_csv(grid, delimiter=separator), header=header)
    attempt(as_xlsx(grid), header=header)


@given(header=st.lists(st.sampled_from([*ODD, "x", "\ud800"]), min_size=3, max_size=3), data=st.data())
def test_any_json(attempt, header, data):
    attempt(as_jsonl(data.draw(st.lists(st.lists(JSON, min_size=3, max_size=3), max_size=5)), header))


@given(
    numbers=st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=12),
    marks=st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
    places=st.sampled_from([1, 2, 4]),
)
def test_numbers_are_never_misread(attempt, numbers, marks, places):
    written = [f"{number:,.{places}f}".translate(dict(zip(b",.", marks, strict=True))) for number in numbers]
    result = attempt(as_csv([["size", "class"], *([cell, "a"] for cell in written)], delimiter=";"), keep=("size",))
    assert [x["size"] for x, _ in result.pairs] == [round(number, places) for number in numbers]


@given(
    st.lists(
        st.sampled_from(["1.234", "-12.500", "0.123", "987", "1.5", "1234.567", "1.234e5", ".5", "7.", "nan"]),
        min_size=1,
    )
)
def test_the_quick_way_to_a_columns_style_agrees_with_the_slow_one(cells):
    column = pl.Series(cells)
    assert plain_style(column) in (None, find_style(Cells(column), None, None))
