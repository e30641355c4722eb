"""A model in a file."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from streambayes.errors import InputError
from streambayes.formats.atomic import FilePath, replacing
from streambayes.formats.state import LONGEST_HEADER, kind_of, pack, restoring, unpack

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

KIND = "model"

Origin = dict[str, Any]
"""When and from what a model file was made. It is ready for JSON, and empty for a file that does not say."""


def save(model: BayesClassifier, path: FilePath, origin: Mapping[str, Any] | None = None) -> None:
    """Writes a model to a file that is versioned, checksummed and holds no pickle.

    The file is replaced in one step, so a crash leaves either the old model or the new one. It records the time, the
    version and the count of samples, and whatever `origin` adds, such as `{"sources": ["june.csv"]}`.
    """
    from importlib.metadata import version

    from streambayes.models import revising
    from streambayes.models.base import BayesClassifier

    if not isinstance(model, BayesClassifier):
        raise InputError(f"save(model, path) takes a streambayes model, not a {type(model).__name__}: pickle others")
    made = {
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "version": version("streambayes"),
        "samples": int(revising.samples(model).sum()),
    }
    try:
        record = json.dumps(made | dict(origin or {}), allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"origin must be a dict of values that JSON can hold: {error}") from None
    data = pack(KIND, model.state() | {"origin": record})
    with replacing(path) as file:
        file.write(data)


def load(path: FilePath) -> BayesClassifier:
    """The model that `save` wrote, which goes on as if it had never stopped. A damaged file raises `ValueError`."""
    return model_from(read_stored(path), str(path))


def load_with_origin(path: FilePath) -> tuple[BayesClassifier, Origin]:
    return model_and_origin(read_stored(path), str(path))


def model_bytes(model: BayesClassifier) -> bytes:
    """With no origin, so one model always has the same bytes."""
    return pack(KIND, model.state())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def model_digest(model: BayesClassifier) -> str:
    """The name by which a service's records, and the files made from this model, refer to it."""
    return digest(model_bytes(model))


def model_from(data: bytes, name: str) -> BayesClassifier:
    return model_and_origin(data, name)[0]


def model_and_origin(data: bytes, name: str) -> tuple[BayesClassifier, Origin]:
    state = unpack(KIND, data, name)
    from streambayes.models.kinds import restore_model

    with restoring(name):
        return restore_model(state), {**json.loads(state.get("origin", "{}"), parse_constant=str)}


def read_stored(path: FilePath) -> bytes:
    """A file that streambayes wrote. Of any other file, only enough to refuse it."""
    with open(path, "rb") as file:
        header = file.read(LONGEST_HEADER)
        return header + file.read() if kind_of(header) else header
