import os

import pytest

from streambayes.errors import InputError
from streambayes.formats.atomic import check_outputs, remove_drafts, replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_link_and_a_private_mode_are_kept(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with replacing(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    path = tmp_path / "fifo"
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(path) as file:
            file.write(b"through")
        assert reader.read() == b"through"
    assert path.is_fifo()


def test_what_stdout_already_holds_is_kept(capfd):
    print("answers", flush=True)
    with replacing("/dev/stdout") as file:
        file.write(b"scores")
    assert capfd.readouterr().out == "answers\nscores"


def test_only_a_files_own_drafts_are_removed(tmp_path):
    mine, other = (tmp_path / ("[long]" * 20 + end) for end in "ab")
    with pytest.raises(FileNotFoundError), replacing(mine), replacing(other):
        remove_drafts(mine)
    assert list(tmp_path.iterdir()) == [other]


def test_outputs_are_checked_before_the_work(tmp_path):
    data = tmp_path / "data.csv"
    data.touch()
    os.link(data, tmp_path / "alias.csv")
    check_outputs([tmp_path / "new", None], [data, None])
    for outputs, cause in [
        (["alias.csv"], "also an input"),
        (["new", "./new"], "also another output"),
        (["absent/new"], "does not exist"),
        (["."], "is a folder"),
    ]:
        with pytest.raises(InputError, match=cause):
            check_outputs([tmp_path / name for name in outputs], [data])
