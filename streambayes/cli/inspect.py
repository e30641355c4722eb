"""`streambayes inspect`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from streambayes.cli.flags import Json
from streambayes.errors import InputError
from streambayes.formats.atomic import check_outputs

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier


def command(
    file: Annotated[Path, Argument(metavar="MODEL", help="A saved model, or a pipe's state file.")],
    line: Annotated[str | None, Option(metavar="NAME", help="Which line of a pipe's state, if it has several.")] = None,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Also write the model to a model file.")] = None,
    as_json: Json = False,
) -> None:
    """Show what a model has learned."""
    from streambayes.formats import model_file
    from streambayes.monitor.inspection import description, print_description

    check_outputs([save], [file])
    model = _model_in(file, line)
    if save is not None:
        model_file.save(model, save)
    if as_json:
        print(json.dumps(description(model)))
    else:
        print_description(description(model))


def _model_in(file: Path, line: str | None) -> BayesClassifier:
    from streambayes.formats.messages import line_name
    from streambayes.formats.model_file import model_from, read_stored
    from streambayes.formats.state import kind_of

    data = read_stored(file)
    if kind_of(data) != "state":
        model = model_from(data, str(file))
        if line is not None:
            raise InputError(f"{file} holds one model, not a pipe's lines: drop --line")
        return model

    from streambayes.service.merging import merged_model
    from streambayes.transports.pipe.state_file import station_from

    station = station_from(data, str(file))
    if line is None and len(station.lines) == 1:
        [line] = station.lines
    return merged_model([station], line_name(line))
