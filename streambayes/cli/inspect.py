"""`streambayes inspect`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from streambayes.cli.flags import Json
from streambayes.errors import InputError
from streambayes.formats.atomic import check_outputs

if TYPE_CHECKING:
    from streambayes.formats.model_file import Origin
    from streambayes.line.line import Line
    from streambayes.models.base import BayesClassifier
    from streambayes.service.station import Station


def command(
    file: Annotated[Path, Argument(metavar="MODEL", help="A saved model, or a pipe's state file.")],
    line: Annotated[str | None, Option(metavar="NAME", help="Which line of a pipe's state, if it has several.")] = None,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Also write the model to a model file.")] = None,
    as_json: Json = False,
) -> None:
    """Show what a model has learned, and when and from what it was made."""
    from streambayes.formats import model_file
    from streambayes.monitor.inspection import description, print_description

    check_outputs([save], [file])
    model, origin = _model_in(file, line)
    if save is not None:
        model_file.save(model, save, origin)
    learned = description(model) | {"digest": model_file.model_digest(model), "origin": origin}
    if as_json:
        print(json.dumps(learned))
    else:
        print_description(learned)


def _model_in(file: Path, line: str | None) -> tuple[BayesClassifier, Origin]:
    """A copy of a model file keeps that file's origin."""
    from streambayes.formats.model_file import model_and_origin, read_stored
    from streambayes.formats.state import kind_of

    data = read_stored(file)
    if kind_of(data) != "state":
        found = model_and_origin(data, str(file))
        if line is not None:
            raise InputError(f"{file} holds one model, not a pipe's lines: drop --line")
        return found

    from streambayes.cli.origins import of_line
    from streambayes.transports.pipe.state_file import station_from

    station = station_from(data, str(file))
    chosen = chosen_line(station, line)
    origin = {"command": "inspect", "sources": [file.name], **of_line(chosen)}
    start = station.registry.origins[chosen.name]
    return chosen.model, origin | ({"started_from": {"digest": start}} if start else {})


def chosen_line(station: Station, line: str | None) -> Line:
    """The line of this name. With no name, the only line or the default one."""
    from streambayes.formats.messages import line_name
    from streambayes.service.merging import no_such_line

    name = next(iter(station.lines)) if line is None and len(station.lines) == 1 else line_name(line)
    if name not in station.lines:
        raise InputError(no_such_line(name, station.lines))
    return station.lines[name]
