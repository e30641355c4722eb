"""A line and its waiting readings. Format 1 kept their numbers by position, and format 2 keeps them by name."""

import struct
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from streambayes.migrations.format_2.models import ADAPTIVE_VIEWS, model

_TOTALS = ("readings", "labels", "foreign", "scored", "right", "majority", "repeat_last")
_SILENCE = ("run", "longest", "changes")
_SHARE = ("risen", "seen", "usual", "variance", "latest", "excess", "lasted", "hits")
_SENSOR = (
    *(*_SILENCE, "missing", "stuck", "shifted", "numeric", "previous", "blocks", "present", "usually_present"),
    *("learned", "spread", "class_spread", "roughness", "bar", "level", "residual", "square", "streak", "age"),
)
_USUAL = ("weight", "mean", "scatter", "inverse_spread", "true_weight", "true_mean")
_FLAGS = {"risen", "missing", "stuck", "shifted", "numeric", "stopped", "late"}
_OUTCOME = {"prediction": 0, "known": 1, "decision": 4, "foreign": 5, "majority": 6, "last": 7}
"""Of the eight numbers before a record's probabilities."""
_RECENT = 200


def line(old: dict[str, Any]) -> dict[str, Any]:
    core = old["model"]["core"]
    new = {
        "model": model(old["model"]),
        "actions": old["actions"],
        "schemas": [[list(_OUTCOME), list(ADAPTIVE_VIEWS) if old["model"]["kind"] == "adaptive" else []]],
        "alarms": old["watch"]["log"],
        "stages": {
            "link": {"idle": old["idle"]},
            "board": _board(old),
            "checks": _checks(old["watch"], len(core["columns"]["names"]), len(core["labels"])),
        },
    }
    if "waiting" in old:
        segments = {number: waiting(segment) for number, segment in old["waiting"]["segments"].items()}
        new["waiting"] = {"head": old["waiting"]["head"], "segments": segments}
    return new | {"version": 2}


def waiting(segment: dict[str, Any]) -> dict[str, Any]:
    spans = pairwise(accumulate(segment["sizes"].tolist(), initial=0))
    records = [_record(segment["records"][start:end]) if end > start else b"" for start, end in spans]
    return segment | {"sizes": np.array(list(map(len, records)), np.int64), "records": b"".join(records)}


def _record(old: bytes) -> bytes:
    """The new record is no longer than the old one, so no reading is evicted."""
    values, results, memos = struct.unpack_from("=3I", old)
    start = 12 + 8 * values
    head = struct.unpack_from("=8d", old, start)
    outcome = struct.pack("=6q", *(int(head[place]) for place in _OUTCOME.values()))
    return (
        struct.pack("=4I", 0, values, results - 8, memos)
        + old[12:start]
        + outcome
        + old[start + 64 :]
        + bytes(-2 * memos % 8)
    )


def _board(old: dict[str, Any]) -> dict[str, Any]:
    """The watch also counted the labels that came too late to be used. The scoreboard's count stands."""
    board, watch = old["board"], old["watch"]
    totals = _named(watch["totals"], _TOTALS) | {"labels": board["totals"][1]}
    overall, latest = (_named(np.minimum(track, list(totals.values())), _TOTALS) for track in watch["tracks"])
    overall, latest = (_with_recent(each, [overall, latest], len(board["losses"])) for each in (overall, latest))
    stride, next_mark = watch["totals"][7:9]
    place = np.int64(max(totals["readings"] - 1, 0) // max(stride, 1))
    window = _named(board["outcomes"], ("label", "prediction", "decision"))
    hits = board["outcomes"][:, 3].astype(np.int8)
    return {
        **{name: old[name] for name in ("invalid_values", "reused_ids", "unknown_labels")},
        **{name: board[name] for name in ("loss", "confusion", "sent", "seen")},
        **_named(board["totals"][6:], ("majority", "last")),
        "totals": totals,
        "history": {"overall": overall, "latest": latest, "stride": stride, "next_mark": next_mark, "place": place},
        "window": window | {"loss": board["losses"], "majority_hit": hits & 1, "last_hit": hits >> 1},
    }


def _with_recent(points: dict[str, Any], tracks: list[dict[str, Any]], window: int) -> dict[str, Any]:
    """Format 1 kept only the totals since the start. Those of each point's window are read off the `tracks`."""
    scored, recent = np.concatenate([track["scored"] for track in tracks]), np.minimum(points["scored"], window)
    order, counts = np.argsort(scored), {"recent": recent}
    for name in ("right", "majority", "repeat_last"):
        hits = np.concatenate([track[name] for track in tracks])
        before = np.interp(points["scored"] - recent, scored[order], hits[order])
        counts[f"recent_{name}"] = np.rint(points[name] - before).clip(0, recent)
    return points | {name: count.astype(np.int32) for name, count in counts.items()}


def _checks(watch: dict[str, Any], columns: int, classes: int) -> dict[str, Any]:
    """The watch's arrays grew only when they were next used, so they can be smaller than the model."""
    errors, foreign, labelling, _ = watch["gauges"]
    recent = _padded(watch["recent"], len(watch["recent"]), 2 + columns, fill=np.nan)
    return {
        "recent": {
            "classes": recent[:_RECENT, 0].astype(np.int64).clip(1) - 2,
            "flags": recent[:_RECENT, 1].astype(np.int64),
            "values": recent[:_RECENT, 2:],
            "foreign": recent[_RECENT:, 2:],
        },
        "errors": _named(errors, _SHARE),
        "foreign": _named(foreign, _SHARE),
        "labelling": _named(labelling, (*_SILENCE, "stopped", "late", "missed_share")),
        "sensors": _named(_padded(watch["sensors"], columns, len(_SENSOR)), _SENSOR),
        "usual": _named(_padded(watch["usual"], columns, 2 + max(classes, 1), len(_USUAL)), _USUAL),
    }


def _named(array: np.ndarray, names: tuple[str, ...]) -> dict[str, Any]:
    """The first entries of the last axis."""
    return {name: array[..., at].astype(np.int64 if name in _FLAGS else array.dtype) for at, name in enumerate(names)}


def _padded(array: np.ndarray, *shape: int, fill: float = 0.0) -> np.ndarray:
    return np.pad(array, [(0, size - own) for size, own in zip(shape, array.shape, strict=True)], constant_values=fill)
