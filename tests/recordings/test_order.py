import pytest

from streambayes.recordings import spool
from streambayes.recordings.ahead import ahead
from streambayes.recordings.recording import Recording
from tests.recordings.tables import HEADER, as_csv, as_jsonl, changed, expected, save, table

LONG = table(300)
EXPORT = sorted(LONG, key=lambda row: row[-1])


def csv_of(rows):
    return as_csv([HEADER, *rows])


def test_an_export_is_shuffled_alike_however_it_is_saved(read, request):
    whole = read(csv_of(EXPORT))
    assert "--keep-order" in whole.notes
    assert whole.rows != sorted(whole.rows) == list(range(1, 301))
    assert whole.pairs == [expected(EXPORT)[row - 1] for row in whole.rows]
    request.getfixturevalue("in_pieces")
    assert read(as_jsonl(EXPORT)).pairs == whole.pairs
    assert read(csv_of(EXPORT[:100]), csv_of(EXPORT[100:])).pairs == whole.pairs


def test_each_of_several_exports_is_shuffled_in_its_turn(read):
    rows = read(csv_of(EXPORT), csv_of(LONG), csv_of(EXPORT)).rows
    assert rows[:300] != sorted(rows[:300]) == list(range(1, 301))
    assert rows[300:600] == list(range(301, 601))
    assert rows[600:] != sorted(rows[600:])


def test_rows_without_labels_do_not_hide_an_export(read):
    assert "shuffled" in read(csv_of(changed("species", lambda _: "", EXPORT, only=50))).notes


def test_a_class_that_comes_back_at_the_very_end_makes_it_a_recording(read, in_pieces, monkeypatch):
    monkeypatch.setattr(spool, "IN_MEMORY", 1000)
    rows = [*EXPORT, EXPORT[0]]
    assert read(csv_of(rows)).pairs == expected(rows)


def test_order_by_option(read):
    assert read(csv_of(EXPORT), keep_order=True).pairs == expected(EXPORT)
    one, again, other = (read(csv_of(LONG), shuffle=seed).rows for seed in (1, 1, 2))
    assert one == again != other
    assert sorted(other) == list(range(1, 301))


def test_the_labels_that_come_do_not_depend_on_blocks(read, request):
    whole = read(csv_of(LONG), label_fraction=0.2).pairs
    assert 40 < sum(y is not None for _, y in whole) < 80
    request.getfixturevalue("in_pieces")
    assert read(csv_of(LONG), label_fraction=0.2).pairs == whole


@pytest.mark.parametrize("write", [csv_of, as_jsonl])
def test_a_recording_streams(tmp_path, in_pieces, write):
    batches = Recording([save(tmp_path, write(LONG))]).batches()
    first = next(batches)
    assert len(first.rows) < 50
    assert first.share < 0.5
    assert list(batches)[-1].share == 1


def test_reading_ahead_keeps_order_then_raises_and_stops_when_left():
    def items(count):
        for item in range(count):
            given.append(item)
            yield item
        raise ValueError("late")

    given, taken = [], []
    with pytest.raises(ValueError, match="late"), ahead(items(50)) as stream:
        taken.extend(stream)
    assert taken == list(range(50))
    given.clear()
    with ahead(items(10**6)) as stream:
        next(stream)
    assert len(given) < 20
