"""A station's settings as they are stored, and how two sets of them differ."""

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any

from streambayes.service.settings import ServiceSettings, inherited

Change = dict[str, Any]
"""Has `line`, which is `None` for all lines, `setting`, `old` and `new`. It may have a `note`. It is ready for JSON."""

_LOCAL_SETTINGS = {"load", "http"}
_LONGEST_VALUE = 200


def stored_settings(settings: ServiceSettings) -> str:
    """Every setting that bears on a result, so that a later release's defaults cannot change a re-run.

    Of a line's model file it has only the name.
    """
    tree = settings.model_dump(include=set(ServiceSettings.model_fields) - _LOCAL_SETTINGS)
    return json.dumps(tree, default=lambda path: path.name)


def changes(old: Mapping[str, Any], new: Mapping[str, Any], running: Container[str | None]) -> list[Change]:
    """Between two results of `snapshot.configuration`. `running` has the tables that have a line already.

    A starting model is named by its digest.
    """
    if old == new:
        return []
    (old_top, old_tables), (new_top, new_tables) = _values(old), _values(new)
    found = list(_differences(None, old_top, new_top))
    for table in old_tables | new_tables:
        before, after = old_tables.get(table), new_tables.get(table)
        if json.dumps(before) != json.dumps(after):
            own = _differences(table, _in_force(old_top, before, after), _in_force(new_top, after, before))
            found += list(own) or [{"line": table, "setting": "lines", "old": before, "new": after}]
    for change in found:
        if change["setting"] == "load" and change["new"] and change["line"] in running:
            change["note"] = "A line that exists keeps its model. To replace that, use `streambayes control load`."
    return found


def in_words(change: Change) -> str:
    old, new = ("none" if value is None else _shown(value) for value in (change["old"], change["new"]))
    of_line = "" if change["line"] is None else f" of the line {change['line']!r}"
    return f"The setting {change['setting']}{of_line} has changed from {old} to {new}. {change.get('note', '')}".strip()


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def _values(configuration: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    top = json.loads(configuration["settings"], parse_constant=str)  # JSON has no infinity.
    top |= {"load": configuration["start"], "model": top["model"] if configuration["model_chosen"] else None}
    tables = top.pop("lines")
    for table, own in tables.items():
        if "load" in own:
            own["load"] = configuration["line_starts"].get(table)
    return top, tables


def _in_force(top: Mapping[str, Any], own: Mapping[str, Any] | None, other: Mapping[str, Any] | None) -> dict[str, Any]:
    """A line's values of the settings that this table or the other has a say in."""
    shared = inherited(top, own or {})
    both = inherited(shared, other or {})
    return {name: (own or {}).get(name, shared.get(name)) for name in top if name not in both}


def _differences(line: str | None, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Change]:
    for name in new:
        if json.dumps(old[name]) != json.dumps(new[name]):  # The order in a table counts, and `1` is not `true`.
            yield {"line": line, "setting": name, "old": old[name], "new": new[name]}
