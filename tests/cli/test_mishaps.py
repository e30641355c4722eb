import csv
import struct

from tests.cli.running import call, run
from tests.recordings.tables import save, table
from tests.recordings.test_formats import as_parquet, frame_of


def test_a_parquet_file_that_lost_its_middle_gets_one_message(tmp_path):
    data = as_parquet(frame_of(table(2000)), row_group_size=500, compression="uncompressed")
    footer = struct.unpack("<I", data[-8:-4])[0] + 8
    path = save(tmp_path, data[: (len(data) - footer) // 2] + data[-footer:], "cut.parquet")
    done = run("feed", path, "--stdout")
    assert done.returncode == 1
    assert done.stderr.decode().splitlines()[-1].endswith("Copy or save it again")
    assert b"panicked" not in done.stderr


def test_the_predictions_of_a_dump_spell_each_class_in_one_way(tmp_path, capfd):
    dump = '{"x": {"a": 1}, "y": "Salmon"}\n{"x": {"a": 2}, "y": "SALMON"}\n{"id": 3, "x": {"a": 3}}\n'
    path = save(tmp_path, dump + '{"id": 3, "y": "salmon"}')
    assert call(capfd, "replay", path, "--model", "gaussian", "--predictions", tmp_path / "out.csv")[0] == 0
    assert [row["y"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())] == ["Salmon"] * 3
