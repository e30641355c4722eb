"""A model's tree. Format 1 has the views among the other structs, and does not say which ones its stack weighs."""

from typing import Any

ADAPTIVE_VIEWS = (
    *("steady", "drifting", "tied", "borderline", "shaped"),
    *("categories", "borderline categories", "class shares", "recent shares", "last label"),
)
"""The order of the stack's weights, and of the doubts in a memo, in format 1."""
_SHARED = ("sample", "calibration", "gate", "stack", "engine")


def model(tree: dict[str, Any]) -> dict[str, Any]:
    stored = tree["core"]
    structs = stored["structs"]
    statistics = {
        "columns": stored["columns"],
        "labels": stored["labels"],
        "views": {name: struct for name, struct in structs.items() if name not in _SHARED},
        "stacked": list(ADAPTIVE_VIEWS) if len(structs["stack"]["weights"]) else [],
        **{name: structs[name] for name in _SHARED},
    }
    return {key: branch for key, branch in tree.items() if key != "core"} | {"statistics": statistics}
