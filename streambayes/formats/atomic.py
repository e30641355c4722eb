"""Files that are written whole or not at all."""

import glob
import os
import secrets
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from streambayes.errors import InputError

FilePath = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only if the block ends without an error.

    A device, a named pipe or stdout cannot be replaced, so it is written to directly.
    """
    check_writable(path)
    if _is_stream(path):
        with open(path, "ab") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: FilePath) -> None:
    """Removes what a killed process left of its attempts to replace `path`. Only for the file's one writer to call."""
    target = Path(os.path.realpath(path))
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}????????.tmp"):
        draft.unlink(missing_ok=True)


def check_writable(path: FilePath) -> None:
    """Refuses a path that `replacing` could not write, so that a command can stop before its work and not after."""
    if _is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder. Name a file")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {target.parent} does not exist. Create it first")
    if not os.access(target.parent, os.W_OK | os.X_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"cannot write {path}: it or its folder is read-only. Choose another place")


def check_outputs(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None] = ()) -> None:
    """Refuses an output that cannot be written, or that is an input or another output under any name."""
    taken = [(path, "an input") for path in inputs if path is not None]
    for path in outputs:
        if path is None or _is_stream(path):
            continue
        check_writable(path)
        for other, role in taken:
            if _same_file(path, other):
                raise InputError(f"will not write {path}: it is also {role}. Choose another name")
        taken.append((path, "another output"))


def _draft_prefix(target: Path) -> str:
    """A name that is short enough for any file system, and unique to the target."""
    return f".{target.name[:40]}.{zlib.crc32(os.fsencode(target.name)):08x}"


def _is_stream(path: FilePath) -> bool:
    if os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _same_file(one: FilePath, other: FilePath) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)
