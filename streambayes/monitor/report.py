"""A replay's page, as one file."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from streambayes.formats.atomic import FilePath, replacing
from streambayes.formats.text import printable
from streambayes.monitor.caution import order_caution
from streambayes.monitor.experiment import Experiment
from streambayes.monitor.page import page
from streambayes.monitor.view import line_brief, line_view

if TYPE_CHECKING:
    from streambayes.line.line import Line


def write_report(
    path: FilePath,
    lines: Mapping[str, Line],
    *,
    source: str,
    roles: Mapping[str, Sequence[str]] | None = None,
    notes: Sequence[str] = (),
    noun: str = "Line",
    experiment: Experiment | None = None,
) -> None:
    """`noun` says what the keys of `lines` name. `roles` says which columns of the recording were used for what."""
    views = {name: line_view(line) for name, line in lines.items()}
    data = {
        "noun": noun,
        "source": printable(source),
        "experiment": experiment and _as_text(experiment),
        "roles": [[role, [str(name) for name in names]] for role, names in (roles or {}).items() if names],
        "notes": [printable(note) for note in notes],
        "lines": [
            {"name": name, **line_brief(line), "view": views[name], "caution": order_caution(views[name]["scores"])}
            for name, line in lines.items()
        ],
    }
    with replacing(path) as file:
        file.write(page(data))


def _as_text(experiment: Experiment) -> dict[str, object]:
    options = list(map(printable, experiment.options))
    return experiment._asdict() | {"description": printable(experiment.description), "options": options}
