"""A model in a file."""

from typing import TYPE_CHECKING

from streambayes.errors import InputError
from streambayes.formats.atomic import FilePath, replacing
from streambayes.formats.state import LONGEST_HEADER, kind_of, pack, restoring, unpack

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

KIND = "model"


def save(model: BayesClassifier, path: FilePath) -> None:
    """Writes a model to a file that is versioned, checksummed and holds no pickle.

    The file is replaced in one step, so a crash leaves either the old model or the new one.
    """
    from streambayes.models.base import BayesClassifier

    if not isinstance(model, BayesClassifier):
        raise InputError(f"save(model, path) takes a streambayes model, not a {type(model).__name__}: pickle others")
    data = model_bytes(model)
    with replacing(path) as file:
        file.write(data)


def load(path: FilePath) -> BayesClassifier:
    """The model that `save` wrote, which goes on as if it had never stopped. A damaged file raises `ValueError`."""
    return model_from(read_stored(path), str(path))


def model_bytes(model: BayesClassifier) -> bytes:
    return pack(KIND, model.state())


def model_from(data: bytes, name: str) -> BayesClassifier:
    state = unpack(KIND, data, name)
    from streambayes.models.kinds import restore_model

    with restoring(name):
        return restore_model(state)


def read_stored(path: FilePath) -> bytes:
    """A file that streambayes wrote. Of any other file, only enough to refuse it."""
    with open(path, "rb") as file:
        header = file.read(LONGEST_HEADER)
        return header + file.read() if kind_of(header) else header
