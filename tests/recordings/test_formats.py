import datetime
import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
from river import datasets

from streambayes.errors import InputError
from tests.recordings.tables import HEADER, ROWS, Read, as_csv, as_jsonl, as_xlsx, expected, table, unnamed

NUMBERS = np.array([row[1:3] for row in ROWS])
LABELS = np.array([1 + (row[-1] == "salmon") for row in ROWS])
NAMES = np.array([row[-1] for row in ROWS])
MATRIX = np.column_stack([NUMBERS, LABELS])
ARFF = """% A simulated catch
@RELATION 'the catch'

@attribute 'tail length' REAL
@attribute "belt no" {1, 2, 3}
@attribute seen date 'yyyy-MM-dd'
@attribute never numeric
@attribute kind{'sea bass', 'o\\'fish, big'}
@DATA
1.5, 2, 2024-01-31, ?, 'sea bass'
% a remark
?,3,2024-02-01,?,'o\\'fish, big'
2.5,1,?,?,"sea bass"
{2 2024-02-02, 3 ?}
"""


def as_mat(**variables):
    data = io.BytesIO()
    scipy.io.savemat(data, variables)
    return data.getvalue()


def as_parquet(frame, **options):
    data = io.BytesIO()
    frame.write_parquet(data, **options)
    return data.getvalue()


def frame_of(rows=ROWS):
    return pl.DataFrame(rows, schema=HEADER, orient="row")


@pytest.mark.parametrize(
    ("variables", "labels"),
    [
        ({"data": MATRIX}, LABELS),
        ({"data": MATRIX.T, "n": 40, "about": "simulated"}, LABELS),
        ({"X": NUMBERS, "y": LABELS[:, None]}, LABELS),
        ({"X": NUMBERS.T, "y": LABELS, "weights": NUMBERS[:, 0], "more": {"m": np.eye(2)}}, LABELS),
        ({"X": scipy.sparse.csc_matrix(NUMBERS), "y": LABELS}, LABELS),
        ({"inputs": NUMBERS.T, "targets": np.eye(2)[LABELS - 1].T}, LABELS),
        ({"meas": NUMBERS, "species": NAMES.astype(object)}, NAMES),
        ({"meas": NUMBERS, "species": NAMES}, NAMES),
        ({"set": {"X": NUMBERS, "y": LABELS}}, LABELS),
    ],
)
def test_matlab(read, variables, labels):
    pairs = read(as_mat(**variables)).pairs
    assert [list(x.values()) for x, _ in pairs] == NUMBERS.tolist()
    assert [y for _, y in pairs] == labels.tolist()


def test_matlab_with_a_choice(read):
    data = as_mat(train=NUMBERS, y=LABELS, other=NUMBERS * 2, z=3 - LABELS)
    with pytest.raises(InputError, match=r"--variable.*--label"):
        read(data)
    assert read(data, variable="Other", label="z").pairs[0] == (
        {"column1": 2 * ROWS[0][1], "column2": 2 * ROWS[0][2]},
        3 - LABELS[0],
    )
    first = as_mat(data=MATRIX[:, ::-1])
    with pytest.raises(InputError, match="looks continuous"):
        read(first)
    assert [y for _, y in read(first, label="1").pairs] == LABELS.tolist()


def test_matlab_7_3(read):
    with pytest.raises(InputError, match="-v7"):
        read(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(512))


def test_matlab_that_crashes_scipy(read):
    data = bytearray(as_mat(X=MATRIX))
    data[176:178] = b"\xff\x7f"  # The type of the matrix's numbers.
    with pytest.raises(InputError, match="cannot be read as a MATLAB file"):
        read(bytes(data))


def test_arff(read):
    result = read(ARFF)
    assert result.pairs == [
        ({"tail length": 1.5, "never": None, "belt no": 2}, "sea bass"),
        ({"tail length": None, "never": None, "belt no": 3}, "o'fish, big"),
        ({"tail length": 2.5, "never": None, "belt no": 1}, "sea bass"),
        ({"tail length": 0, "never": None, "belt no": 1}, "sea bass"),
    ]
    assert result.columns.with_role("categorical") == ["belt no"]
    with pytest.raises(InputError, match="line 15 has 2 cells"):
        read(ARFF + "1,2\n")


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ("1.5,2,?,?,'sea bass' % it's checked, twice", "sea bass"),
        ("1.5,\t2,\t?,\t?,\t'sea bass'", "sea bass"),
        ("1.5,'2',?,?,\"sea bass\"", "sea bass"),
        ("1.5, 2, ?, ?, '5 % fat'", "5 % fat"),
        ("{0 1.5, 1 2, 3 ?} % 0 9", "sea bass"),
    ],
)
def test_arff_comments_and_quotes_are_not_values(read, row, label):
    assert read(ARFF + row).pairs[-1] == ({"tail length": 1.5, "never": None, "belt no": 2}, label)


@pytest.mark.parametrize(
    ("row", "cause"),
    [("{0 1.5, 1 2", "sparse row"), ("{0 1,5, 1 2}", "sparse row"), ("1.5,2,?,?,'sea b", "quotation mark")],
)
def test_a_broken_arff_row_is_not_read_in_part(read, row, cause):
    with pytest.raises(InputError, match=f"line 15.*{cause}"):
        read(ARFF + row)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_of_many_types(read, in_pieces, pack):
    frame = frame_of().select(
        pl.col("time").str.to_datetime(time_zone="UTC"),
        pl.lit(datetime.date(2024, 1, 31)).alias("day"),
        pl.lit(["a", "b"]).alias("spectrum"),
        pl.col("weight").cast(pl.Decimal(10, 2)),
        "tilt",
        pl.col("colour").cast(pl.Categorical),
        pl.col("count").cast(pl.UInt16),
        pl.col("species").cast(pl.Binary),
        pl.int_range(40).alias("__index_level_0__"),
    )
    assert read(pack(as_parquet(frame, row_group_size=7))).pairs == expected()


@pytest.mark.parametrize("kind", [pl.List(pl.Float64), pl.Array(pl.Float64, 2)])
def test_a_list_of_numbers_in_parquet_is_a_column_for_each(read, kind):
    lists = [*NUMBERS[:-1].tolist(), None]
    uneven = [[0.5] * (1 + row % 3) for row in range(len(lists))]
    frame = pl.DataFrame({"nir": pl.Series(lists, dtype=kind), "spare": lists, "peaks": uneven, "species": NAMES})
    plain = [[*(numbers or ["", ""]), name] for numbers, name in zip(lists, NAMES, strict=True)]
    assert read(as_parquet(frame), ignore=("spare",)).pairs == read(as_csv([["nir.0", "nir.1", "y"], *plain])).pairs


def test_booleans_are_read_alike_in_every_format(read):
    rows = [[row[2], row[3] == "red", row[-1] == "salmon"] for row in ROWS]
    header = ["tilt", "red", "salmon"]
    parquet = as_parquet(pl.DataFrame(rows, schema=header, orient="row"))
    csv = pd.DataFrame(rows, columns=header).to_csv()
    for content in (parquet, csv, as_jsonl(rows, header), as_xlsx([header, *rows])):
        pairs = [(x, str(y)) for x, y in read(content).pairs]
        assert pairs == [({"tilt": tilt, "red": red}, str(y)) for tilt, red, y in rows]


def test_several_files_of_any_form_play_in_the_order_given(read):
    parts = [table(30, seed) for seed in range(5)]
    commas = [[str(cell).replace(".", ",") for cell in row[::-1]] for row in parts[1]]
    result = read(
        as_csv([HEADER, *parts[0]]),
        as_csv([[name.upper() for name in HEADER[::-1]], *commas], delimiter=";"),
        as_parquet(frame_of(parts[2])),
        as_csv(parts[3]),
        as_jsonl(parts[4]),
    )
    assert result.pairs == expected([row for part in parts for row in part])
    assert result.rows == list(range(1, 151))


def test_files_must_agree(read):
    with pytest.raises(InputError, match="only one has 'tilt'"):
        read(as_csv(), as_csv([row[:2] + row[3:] for row in (HEADER, *ROWS)]))
    with pytest.raises(InputError, match="holds messages"):
        read(as_csv(), '{"x": {"tilt": 1}}')


@pytest.mark.parametrize("name", ["ImageSegments", "Phishing", "Bananas"])
def test_rivers_sets_are_as_river_gives_them(name):
    assert Read(f"river:{name.lower()}").pairs == list(getattr(datasets, name)())


def test_a_set_that_river_would_download_is_refused():
    with pytest.raises(InputError, match="'ImageSegments'"):
        Read("river:Elec2")


@pytest.mark.parametrize(
    ("name", "rows", "numeric", "categorical", "classes", "shuffled"),
    [
        ("rice.csv", 3810, 7, 0, 2, True),
        ("dry_bean.csv", 13611, 16, 0, 7, True),
        ("steel_plates.csv", 1941, 27, 0, 7, True),
        ("occupancy.csv", 20560, 5, 0, 2, False),
        ("electricity.csv", 45312, 8, 0, 2, False),
        ("insects.csv", 24150, 33, 0, 6, False),
        ("outdoor.csv", 4000, 21, 0, 40, False),
        ("mushroom.csv", 8124, 0, 22, 2, False),
        ("adult.csv", 48842, 6, 8, 2, False),
        ("formats/hypothyroid.arff", 3772, 7, 22, 4, False),
        ("formats/occupancy_datatest.txt", 2665, 5, 0, 2, False),
        ("formats/clouds_2x5000.mat", 5000, 2, 0, 2, False),
        ("formats/wine_178x14.mat", 178, 13, 0, 3, True),
    ],
)
def test_public_sets(shared, name, rows, numeric, categorical, classes, shuffled):
    result = Read(shared / "data" / name)
    assert sorted(result.rows) == list(range(1, rows + 1))
    assert [len(result.columns.with_role(role)) for role in ("numeric", "categorical")] == [numeric, categorical]
    assert len({y for _, y in result.pairs}) == classes
    assert (result.rows != sorted(result.rows)) == shuffled == ("shuffled" in result.notes)


def test_the_three_forms_of_rice_are_identical(shared):
    rice = Read(shared / "data/rice.csv").pairs
    assert Read(shared / "data/formats/Rice_Cammeo_Osmancik.arff").pairs == rice
    assert unnamed(Read(shared / "data/formats/Rice_Cammeo_Osmancik.xlsx").pairs) == unnamed(rice)


def test_matlab_objects_hide_the_label(shared):
    with pytest.raises(InputError, match=r"no label can be found.*MATLAB objects"):
        Read(shared / "data/formats/wine_with_matlab_objects.mat")


def test_arff_with_tabs_and_a_class_called_na(read):
    text = "@relation r\n@attribute a real\n@attribute c {NA,'E U'}\n@data\n" + "1.5\tNA\n2.5\t'E U'\n" * 2
    assert read(text).pairs == [({"a": 1.5}, "NA"), ({"a": 2.5}, "E U")] * 2


def test_a_dump_may_begin_with_many_labels(read):
    assert read('{"id": 1, "y": "bass"}\n' * 150 + '{"id": 2, "x": {"tail": 11}}\n').columns is None
