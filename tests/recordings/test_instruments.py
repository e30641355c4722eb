"""Files as instruments, loggers and public collections write them."""

import bz2
import random

import numpy as np
import pytest

from streambayes.errors import InputError
from tests.recordings.tables import Read, as_csv, as_xlsx

DRAW = np.random.default_rng(0)
LABELS = DRAW.choice(["PET", "PP", "PVC"], 48).tolist()
SPECTRA = DRAW.uniform(0.2, 0.6, (48, 4)).round(3).tolist()
BANDS = [900, 1100, 1300, 1500]
LAST = [[*row, label] for row, label in zip(SPECTRA, LABELS, strict=True)]
FIRST = [[label, *row] for row, label in zip(SPECTRA, LABELS, strict=True)]
PLAIN = as_csv([[*"abcd", "polymer"], *LAST])


def pairs(names="abcd"):
    return [(dict(zip(map(str, names), row, strict=True)), y) for row, y in zip(SPECTRA, LABELS, strict=True)]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("corner", ["polymer", ""])
@pytest.mark.parametrize("choices", [{}, {"label": "1"}, {"label": "1", "header": True}])
@pytest.mark.parametrize("bands", [BANDS, [4000.5, 3100.25, 1700, 650], ["900", "1 100", "1 300", "1 500"]])
def test_wavelengths_name_the_columns(read, write, corner, choices, bands):
    assert read(write([[corner, *bands], *FIRST]), **choices).pairs == pairs(bands)


def test_wavelengths_within_the_range_of_the_counts_and_above_numbered_classes(read):
    rows = [[at % 3, *DRAW.integers(0, 4000, 4).tolist()] for at in range(48)]
    for corner in ("", "kind"):
        result = read(as_csv([[corner, *BANDS], *rows]), label="1")
        assert (len(result.pairs), list(result.pairs[0][0])) == (48, list(map(str, BANDS)))


def test_rising_spectra_without_a_header_lose_no_row(read):
    assert len(read(as_csv([[row[0], *sorted(row[1:])] for row in FIRST])).pairs) == 48


@pytest.mark.parametrize("choices", [{}, {"label": "1"}])
def test_spectra_with_one_class_a_file_are_shuffled_together(read, choices):
    files = [as_csv([["polymer", *BANDS], *(row for row in FIRST if row[0] == each)]) for each in ("PET", "PP", "PVC")]
    result = read(*files, **choices)
    assert sorted(result.pairs, key=repr) == sorted(pairs(BANDS), key=repr)
    assert len({y for _, y in result.pairs[:10]}) > 1


@pytest.mark.parametrize("name", ["class", "polymer"])
def test_remarks_after_the_label_are_left_out(read, name):
    rows = [[*row, "" if at % 4 else DRAW.choice(["wet", "Wet.", "check"])] for at, row in enumerate(LAST)]
    result = read(as_csv([[*"abcd", name, "Remarks"], *rows]))
    assert result.pairs == pairs()
    assert f"The label is {name!r}" in result.notes


def lvm(clock=""):
    top = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n\t\nChannels\t5\t\t\nSamples\t48\t48\t48\t\n"
    top += "X0\t0.0E+0\t0.0E+0\t\n***End_of_Header***\t\t\t\nX_Value\ta\tb\tc\td\tGrade\tComment\n"
    rows = [[clock and at / 10, *row, *["lid open"] * (at == 9)] for at, row in enumerate(LAST)]
    return top + as_csv(rows, delimiter="\t")


def toa5(extra=0):
    top = [["TOA5", "Belt", "CR300", "1", "CR300.Std.1", "CPU:belt.CR300", "7", "Items"]]
    top += [["TIMESTAMP", *["RECORD"] * extra, *"abcd", "Grade"], ["TS", *["RN"] * extra, "mV", "degC", "%", "V", ""]]
    top += [["", *[""] * extra, "Smp", "Avg", "Smp", "Smp", "Smp"]]
    return as_csv(top + [[f"2025-03-01 08:00:{at:02}", *[at] * extra, *row] for at, row in enumerate(LAST)])


def padded(every):
    lines = PLAIN.replace(",", "\t").splitlines(keepends=True)
    return "".join(line.replace("\t", "\t\t", at % 3 + 1) if at % every == 1 else line for at, line in enumerate(lines))


ARFF = "@relation belt\n" + "".join(f"@attribute {name} numeric\n" for name in "abcd") + "@attribute class%s\n@data\n"
FILES = {
    "TOA5": toa5(),
    "TOA5 with records": toa5(1),
    "LabVIEW": lvm(),
    "LabVIEW with a clock": lvm("time"),
    "a section called Data": "[Settings]\ngain,2\nname,belt,2,a,b\n[Data]\n" + PLAIN,
    "a few doubled tabs": padded(11),
    "many doubled tabs": padded(2),
    "no first name": as_csv([list("abcd"), *FIRST]),
    "ARFF with spaces": ARFF % " {PET PP PVC}" + as_csv(LAST, delimiter=" ").replace("PP", "'PP'"),
    "ARFF with levels below": ARFF % "\n  {PET, % clear\n PP,PVC}" + as_csv(LAST),
    "NUL bytes at the end": PLAIN + "\0" * 3000,
    "NUL bytes for the last line end": PLAIN.rstrip() + "\0" * 100,
    "NUL bytes between lines": PLAIN.replace("PP\n", "PP\n" + "\0" * 900, 1),
    "bzip2 at level 1": bz2.compress(PLAIN.encode(), 1),
}


@pytest.mark.parametrize("kind", FILES)
def test_files_give_the_plain_files_result(read, in_pieces, kind):
    assert read(FILES[kind]).pairs == pairs()


def test_an_empty_cell_between_tabs_stays_a_gap(read):
    result = read(padded(11) + "0.5\t\t0.25\t0.1\tPP\n")
    assert result.pairs[-1] == ({"a": 0.5, "b": None, "c": 0.25, "d": 0.1}, "PP")


def test_declared_classes_stand_as_they_are(read):
    labels = ["a", "A", "null", "sea bass", "seabass", "?"] * 8
    rows = [[*row, label] for row, label in zip(SPECTRA, labels, strict=True)]
    result = read(ARFF % " {a,A,null,'sea bass',seabass}" + as_csv(rows))
    assert [y for _, y in result.pairs] == [None if label == "?" else label for label in labels]


@pytest.mark.parametrize(
    ("content", "choices", "cause", "useless"),
    [
        ('"0.5\t0.25\t1"\n' * 9, {}, "quoted whole", "--"),
        ('"0.5,0.25,""a"""\n' * 9, {"separator": ","}, "quoted whole", "--"),
        ("1 1:0.5 3:0.2\n-1 2:0.5 3:1e-3 7:1\n" * 9, {}, "LIBSVM", "--"),
        ("1 1:0.5 2:0.2\n-1 1:0.5 2:0.1\n" * 9, {}, "LIBSVM", "--"),
        ("1 1:0.5\n-1 2:1\n1 2:0.25 3:1\n" * 9, {}, "LIBSVM", "--"),
        (PLAIN.replace("PP\n", "P" + "\0" * 99, 1), {}, "line .* NUL bytes", "--"),
        (PLAIN, {"separator": ";"}, "one column.*No ';'", "--"),
        (PLAIN.replace(",", ";") + "1;2;PP\n", {}, "'1;2;PP'", "--"),
        ("a;b;c\n" + "0.5;0.25;x;y\n0.1;0.2;x;z\n" * 9, {}, "header has 3 names", "semicolons"),
        (PLAIN + "ERR,1,1,1,PP\n", {}, "'ERR' is not a number", "--categorical"),
        (PLAIN + '"1,5",1,1,1,PP\n', {"decimal": "."}, "decimal mark", "--"),
        (PLAIN.encode() + b"1,1,1,1,\xff\n", {"encoding": "utf-8"}, "not all in utf-8", "--"),
        (PLAIN, {"label": "a"}, "looks continuous", "--"),
        (as_csv([list("abcd"), *SPECTRA]), {"needs_labels": True}, "--labels FILE", "--no-labels"),
        (PLAIN, {"ignore": tuple("abcd")}, "no features", "--keep"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_message_names_the_cause_and_no_useless_remedy(read, content, choices, cause, useless):
    with pytest.raises(InputError, match=cause) as caught:
        read(content, **choices)
    assert useless not in str(caught.value)


@pytest.mark.parametrize(
    ("names", "choices", "rows", "features", "classes"),
    [
        ("leak_second_label.csv", {"label": "Target"}, 48, "a b c", 2),
        ("leak_one_hot.csv", {}, 48, "a b c", 3),
        ("counter_restarts.csv", {}, 50, "mq", 2),
        ("wavelengths_label_first.csv", {"label": "polymer"}, 48, "900 1100 1300 1500", 3),
        ("wavelengths_blank_corner.csv", {"label": "1", "header": True}, 48, "900 1100 1300 1500", 3),
        ("wavelengths_one_class_PET.csv wavelengths_one_class_PP.csv", {"label": "1"}, 34, "900 1100 1300 1500", 2),
        ("sentinel_9999.csv", {}, 58, "a b", 2),
        ("toa5_6_columns.dat", {}, 48, "v t p", 3),
        ("labview.lvm", {"label": "Grade"}, 40, "Weight", 3),
        ("ragged_tabs.txt", {}, 48, "column1 column2 column3 column4", 3),
        ("label_unnamed_first.data", {"label": "1"}, 48, "A B C D", 3),
        ("arff_spaces.arff", {}, 48, "a b c d", 3),
        ("arff_levels_next_line.arff", {}, 48, "a b c d", 3),
        ("nul_padding.csv", {}, 48, "a b c d", 3),
    ],
)
def test_the_shared_recordings(shared, names, choices, rows, features, classes):
    result = Read(*(shared / "recordings" / name for name in names.split()), **choices)
    assert (len(result.pairs), list(result.pairs[0][0])) == (rows, features.split())
    assert len({y for _, y in result.pairs}) == classes
    assert all(value != -9999 for x, _ in result.pairs for value in x.values())


def test_a_note_in_every_row_is_the_label(read):
    assert read(PLAIN.replace("polymer", "note")).pairs == pairs()


def test_a_short_row_is_refused_where_the_others_have_a_cell_for_remarks(read):
    with pytest.raises(InputError, match="line 50 has 5 cells"):
        read(as_csv([[*"abcd", "polymer", "Remarks"], *([*row, ""] for row in LAST), [0.1, 0.2, 0.3, 1, ""]]))


def raw_counts(bands):
    draw = random.Random(0)
    return as_csv([["", *bands], *([draw.choice("AB"), *(draw.randint(100, 5000) for _ in bands)] for _ in range(40))])


def test_uneven_wavelengths_within_the_range_of_the_counts_are_names(read):
    bands = ["410", "435", "485", "510", "585", "610", "705", "730", "860", "940"]
    assert list(read(raw_counts(bands)).pairs[0][0]) == bands


def test_a_few_numbers_after_a_blank_corner_need_an_option(read):
    with pytest.raises(InputError, match="--header or --no-header"):
        read(raw_counts(["660", "940"]))
    assert list(read(raw_counts(["660", "940"]), header=True).pairs[0][0]) == ["660", "940"]
    with pytest.raises(InputError, match="drop --no-header"):
        read(as_csv(), header=False)


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("clock", [False, True])
def test_each_segment_may_have_its_own_header(read, in_pieces, decimal, clock):
    top = "\t\nChannels\t2\t\t\nSamples\t24\t24\t\nDelta_X\t0.1\t0.1\t\n***End_of_Header***\t\t\t\n"
    top += "X_Value\tnir\tGrade\tComment\n"
    rows = [f"{at / 10 if clock else ''}\t{bands[0]:f}\t{at % 3:f}\n" for at, bands in enumerate(SPECTRA)]
    text = "LabVIEW Measurement\t\n***End_of_Header***\t\n" + top + "".join(rows[:24]) + top + "".join(rows[24:])
    result = read(text.replace(".", decimal))
    assert result.pairs == [({"nir": bands[0]}, at % 3) for at, bands in enumerate(SPECTRA)]
