"""The format version of all stored state, and the steps that bring an older tree up to it.

Model files, pipe state, the state topic, `Line.state()` and pickles share one version. A step works on plain trees and
imports nothing else of the package, so later changes to the code cannot change what it does. A step is needed only to
move or convert something: what an older tree merely lacks starts empty.
"""

from importlib import import_module
from typing import Any

from streambayes.errors import InputError

FORMAT = 2
"""Each later format has a package `format_N`. Its `STEPS` make each kind of tree from one of the format before."""


class Older(dict[Any, Any]):
    """A branch of an upgraded tree. A key that it lacks gives an empty branch, for which `is_absent` is true."""

    def __missing__(self, key: Any) -> Older:
        return Older()


def is_absent(value: object) -> bool:
    """Whether a part or a field is newer than the format in which its tree was stored."""
    return isinstance(value, Older) and not value


def check_format(version: int, name: str) -> None:
    if version > FORMAT:
        raise InputError(
            f"{name} has format version {version}, and this release reads up to {FORMAT}. Upgrade streambayes"
        )


def upgraded(kind: str, tree: Any, version: int, name: str = "the stored state") -> Any:
    """The tree in the current format. The given tree is left as it is.

    >>> is_absent(upgraded("example", {"views": {}}, 1)["views"]["a later view"])
    True
    """
    check_format(version, name)
    if version < 1:
        raise ValueError("it has no format version")
    if version == FORMAT:
        return tree
    for step in range(version + 1, FORMAT + 1):
        steps = import_module(f"{__name__}.format_{step}").STEPS  # Imported late, since `--help` must not load NumPy.
        if kind in steps:
            tree = steps[kind](tree)
    return _marked(tree)


def _marked(tree: Any) -> Any:
    return Older({key: _marked(branch) for key, branch in tree.items()}) if isinstance(tree, dict) else tree
