"""MATLAB files: one matrix in either orientation, or features and labels apart. Needs only NumPy and SciPy."""

import faulthandler
import io
import multiprocessing
import warnings
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from scipy.io.matlab import MatlabOpaque, loadmat

from streambayes.errors import InputError
from streambayes.recordings.choices import find_name

Arrays = dict[str, np.ndarray]


class Samples(NamedTuple):
    """A sample a row. With one matrix, `labels` is `None` and the label is one of its columns."""

    numbers: np.ndarray
    labels: np.ndarray | None
    label_name: str | None
    note: str


def read_matlab(data: bytes, name: str, variable: str | None = None, label: str | None = None) -> Samples:
    """The samples in a file's bytes. `variable` names the matrix of features, and `label` may name the labels."""
    arrays, unread = _load(data, name)
    matrices = {key: array for key, array in arrays.items() if array.ndim == 2}
    if variable is not None:
        key = find_name(variable, arrays)
        if key is None or arrays[key].dtype == object:
            raise InputError(f"{name} has no matrix called {variable!r}. It holds {_listed(arrays, unread)}")
        matrices = {key: arrays[key].reshape(len(arrays[key]), -1)}
    named = label and find_name(label, arrays)
    labels = {named: _as_labels(arrays[named])} if named else {key: _as_labels(arrays[key]) for key in arrays}
    pairs = [
        (key, other, vector)
        for key, matrix in matrices.items()
        for other, vector in labels.items()
        if other != key and vector is not None and len(vector) in matrix.shape
        if named or _could_be_classes(vector)
    ]
    if len(pairs) == 1:
        key, other, vector = pairs[0]
        numbers = matrices[key] if len(matrices[key]) == len(vector) else matrices[key].T
        return Samples(numbers, vector, other, f"features from {key!r} and labels from {other!r}")
    if pairs:
        raise InputError(
            f"{name} holds {_listed(arrays, unread)}, which pair up in several ways. "
            "Name the features with --variable and the labels with --label"
        )
    if len(matrices) == 1 and not named:
        [(key, matrix)] = matrices.items()
        transposed = _samples_are_columns(matrix)
        return Samples(
            matrix.T if transposed else matrix, None, None, f"{key!r}, a sample a {'column' if transposed else 'row'}"
        )
    remedy = "Save one matrix with the label last, or a matrix and a vector of labels of the same length"
    if unread:
        remedy += "; double(labels) or cellstr(labels) turns a MATLAB object into such a vector"
    if len(matrices) > 1:
        remedy += ". If one matrix holds both, name it with --variable"
    raise InputError(f"no label can be found in {name}. It holds {_listed(arrays, unread)}. {remedy}")


def _load(data: bytes, name: str) -> tuple[Arrays, bool]:
    """In a process of its own, because SciPy's reader crashes on some damaged files."""
    start = "fork" if "fork" in multiprocessing.get_all_start_methods() else None
    pool = ProcessPoolExecutor(1, multiprocessing.get_context(start), initializer=faulthandler.disable)
    try:
        with warnings.catch_warnings(action="ignore"), pool:
            return pool.submit(_content, data).result()
    except NotImplementedError:
        raise InputError(f"{name} is a MATLAB 7.3 file, which is HDF5. Save it again with save(..., '-v7')") from None
    except Exception as error:  # SciPy raises many kinds.
        cause = "it is damaged" if isinstance(error, BrokenExecutor) else error
        raise InputError(f"{name} cannot be read as a MATLAB file: {cause}. Save it again") from None


def _content(data: bytes) -> tuple[Arrays, bool]:
    """The vectors and matrices, and whether the file also holds objects that only MATLAB reads."""
    variables = {key: value for key, value in loadmat(io.BytesIO(data)).items() if not key.startswith("__")}
    unread = any(isinstance(value, MatlabOpaque) for value in variables.values())
    return _arrays(variables) or _arrays(_fields(variables)), unread


def _fields(variables: dict[str, Any]) -> dict[str, Any]:
    return {
        f"{key}.{field}": value.flat[0][field]
        for key, value in variables.items()
        if type(value) is np.ndarray and value.size == 1
        for field in value.dtype.names or ()
    }


def _arrays(variables: dict[str, Any]) -> Arrays:
    arrays = {}
    for key, value in variables.items():
        array = value.toarray() if hasattr(value, "toarray") else value
        if type(array) is not np.ndarray or array.size < 2 or array.ndim > 2:
            continue
        is_vector = array.size in array.shape
        if array.dtype.kind in "biuf":
            arrays[key] = (array.ravel() if is_vector else array).astype(float)
        elif is_vector and array.dtype.kind in "UO":
            cells = [np.asarray(cell) for cell in array.flat]
            if all(cell.size <= 1 and cell.dtype.kind in "Ubiuf" for cell in cells):
                arrays[key] = np.array([str(cell.item()) if cell.size else "" for cell in cells], object)
    return arrays


def _as_labels(array: np.ndarray) -> np.ndarray | None:
    """A vector as it is, or the classes (from 1) of a matrix with a single 1 for each sample."""
    if array.ndim == 1:
        return array
    upright = array if array.shape[0] >= array.shape[1] else array.T
    one_hot = np.isin(upright, (0, 1)).all() and (upright.sum(axis=1) == 1).all()
    return upright.argmax(axis=1) + 1.0 if one_hot else None


def _could_be_classes(vector: np.ndarray) -> bool:
    if vector.dtype == object:
        return len(set(vector)) < len(vector)
    known = vector[~np.isnan(vector)]
    return bool((known == np.round(known)).all()) and len(np.unique(known)) < len(known)


def _samples_are_columns(matrix: np.ndarray) -> bool:
    """Whether each column is a sample. The longer side is the samples, unless only the other ends in labels."""
    last_row, last_column = _could_be_classes(matrix[-1]), _could_be_classes(matrix[:, -1])
    wide = matrix.shape[1] > matrix.shape[0]
    if last_row != last_column and max(matrix.shape) < 10 * min(matrix.shape):
        return last_row
    return wide


def _listed(arrays: Arrays, unread: bool) -> str:
    parts = [f"{key} ({' × '.join(map(str, array.shape))})" for key, array in list(arrays.items())[:12]]
    return ", ".join(parts + ["MATLAB objects that only MATLAB can read"] * unread) or "no matrix of numbers"
