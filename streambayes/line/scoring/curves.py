"""A line's history as curves of accuracy."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.line.scoring.scoreboard import SCORED_BLOCK, Scoreboard

_FEWEST_SCORED = 10
_CLEAR_DIP = 3.0
"""In standard errors. The lowest of many windows is always a little low, by chance."""


def curves(board: Scoreboard, scores: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """For the `whole` run and its `latest` part. They end at the figures in `scores`, and are NaN where not known.

    Where the labelled readings are no fair sample, the line's own accuracy is the estimate that its alarm makes.
    """
    low, high = scores["estimated"]["accuracy_interval"] or (1, 0)
    selective = scores["scored"] > 0 and not low <= scores["accuracy"] <= high
    history, fewest, drawn = board.history, min(len(board.window.ring), _FEWEST_SCORED), {}
    for name, track in history.tracks(board.totals).items():
        drawn[name] = each = _curves(_with_dips(track, history.lowest), fewest, selective)
        for curve, now in (("overall", scores), ("recent", scores["recent"])):
            if now["scored"] >= fewest and now["estimated"]["accuracy"] is not None:
                each[curve][-1] = now["estimated"]["accuracy"]
    return drawn


def _with_dips(track: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """The track, with the lowest point of all, and with those that lie clearly below a point next to them."""
    lowest = lowest[(lowest["recent"] > 0) & (lowest["scored"] > track["scored"][0])]
    places = np.searchsorted(track["scored"], lowest["scored"]).clip(1, len(track) - 1)
    shares = track["recent_right"] / np.maximum(track["recent"], 1)
    beside, own = np.maximum(shares[places - 1], shares[places]), lowest["recent_right"] / lowest["recent"]
    clear = ((beside - own) ** 2 > _CLEAR_DIP**2 * own * (1 - own) / lowest["recent"]) | (own == own.min(initial=1))
    clear &= own < np.minimum(shares[places - 1], shares[places])
    return np.insert(track, places[clear], lowest[clear])


def _curves(track: np.ndarray, fewest: int, selective: bool) -> dict[str, Any]:
    scored, recent = track["scored"], track["recent"]
    blocks = scored // SCORED_BLOCK - (scored - recent) // SCORED_BLOCK
    judged = np.minimum(SCORED_BLOCK * blocks, track["judged"])
    estimated = selective & (judged > 0)

    def share(hits: str, count: np.ndarray) -> np.ndarray:
        return np.where(count >= fewest, track[hits] / np.maximum(count, 1), np.nan).clip(0, 1)

    return {
        "readings": track["readings"].tolist(),
        "span": int(recent[-1]),
        "overall": np.where(estimated, share("judged_right", track["judged"]), share("right", scored)).tolist(),
        "recent": np.where(estimated, share("recent_judged_right", judged), share("recent_right", recent)).tolist(),
        "majority": share("recent_majority", recent).tolist(),
        "repeat_last": share("recent_repeat_last", recent).tolist(),
        "fresh": (np.diff(scored, prepend=-1) > 0).tolist(),
    }
