"""`streambayes rollback`"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from streambayes.errors import InputError
from streambayes.formats.text import printable

if TYPE_CHECKING:
    from streambayes.line.line import Line


def command(
    state: Annotated[Path, Argument(metavar="STATE", help="The file that `pipe --state` keeps.", show_default=False)],
    line: Annotated[str | None, Option(metavar="NAME", help="The line, if the state has several.")] = None,
    to: Annotated[int | None, Option(metavar="REVISION", help="Go back to the checkpoint of this revision.")] = None,
    freeze: Annotated[
        bool | None, Option("--freeze/--resume", help="Stop learning from labels, or learn again.", show_default=False)
    ] = None,
) -> None:
    """List a pipe's checkpoints, go back to one, or freeze a line. Stop the pipe first.

    Scores and waiting readings stay. The model that is replaced becomes a checkpoint itself.
    """
    from streambayes.transports.pipe.state_file import StateFile

    state.stat()  # A mistyped name must not leave a lock file.
    with closing(StateFile(state)) as file:
        station = file.resume()
        if station is None or not station.lines:
            raise InputError(f"{state} holds no line yet")
        changing = to is not None or freeze is not None
        if line not in station.lines and (line is not None or (changing and len(station.lines) > 1)):
            raise InputError(f"name one of the lines in {state} with --line: {', '.join(station.lines):.500}")
        chosen = list(station.lines.values()) if line is None else [station.lines[line]]
        if to is not None:
            station.registry.rollback(chosen[0].name, to)
        if freeze is not None:
            chosen[0].freeze() if freeze else chosen[0].resume()
        if changing:
            file.save(station)
    if to is not None:
        print(f"Went back to the model of revision {to}.")
    print("\n\n".join(map(_described, chosen)))


def _described(line: Line) -> str:
    learning = "is frozen" if line.frozen else "is learning"
    title = printable(f"The line {line.name!r} {learning}, at revision {line.revision}.")
    rows = [f"{each.revision:>12}{each.rows:>14,}{each.labels:>14,}" for each in line.checkpoints()]
    if not rows:
        return f"{title} It has no checkpoint yet."
    return "\n".join([f"{title} Its checkpoints:", f"{'revision':>12}{'readings':>14}{'labels':>14}", *rows])
