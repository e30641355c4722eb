"""`streambayes explain`"""

import json
import logging
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from streambayes.cli import options
from streambayes.cli.flags import flags_of
from streambayes.errors import InputError
from streambayes.formats.shapes import MessageShape
from streambayes.line.settings import LineSettings
from streambayes.service.settings import ServiceSettings

if TYPE_CHECKING:
    from streambayes.formats.messages import Message
    from streambayes.line.line import Line

log = logging.getLogger(__name__)


@options.takes(flags_of(LineSettings) | options.SHAPE | options.CONFIG)
def command(
    file: Annotated[Path, Argument(metavar="MODEL", help="A saved model, or a pipe's state file.", show_default=False)],
    reading: Annotated[
        str, Argument(metavar="READING", help="Features or a whole message: as JSON, in a file, or - for stdin.")
    ] = "-",
    against: Annotated[
        str | None, Option(metavar="CLASS", help="Weigh the prediction against this class, not the runner-up.")
    ] = None,
    line: Annotated[str | None, Option(metavar="NAME", help="The line. The default is the message's own.")] = None,
    revision: Annotated[int | None, Option(metavar="N", help="Use this checkpoint of a pipe's state.")] = None,
    as_json: options.Json = False,
    *,
    flags: options.Flags,
) -> None:
    """Show why a model gives a reading its class, and why the line then decides as it does.

    A pipe's state has its own settings. With a model file, give those of the service. No file is changed.
    """
    from streambayes.formats.model_file import read_stored
    from streambayes.formats.state import kind_of
    from streambayes.line.explanation import explain
    from streambayes.monitor.explanation import print_explanation
    from streambayes.monitor.inspection import plain

    data, text = read_stored(file), _text_of(reading)
    if kind_of(data) == "state":
        if flags:
            log.info("%s has its own settings, so those that you gave are not used.", file)
        chosen, x = _from_state(data, file, text, line)
        if revision is None:
            revision = chosen.revision
        elif revision != chosen.revision:
            chosen.rollback(revision)
    elif revision is None:
        chosen, x = _from_model(data, file, text, line, flags)
    else:
        raise InputError(f"{file} holds one model, and only a pipe's state has checkpoints: drop --revision")
    found = {"line": chosen.name, **explain(chosen, x, against), "revision": revision}
    if as_json:
        print(json.dumps(plain(found)))
    else:
        print_explanation(found)


def _from_state(data: bytes, file: Path, text: bytes, line: str | None) -> tuple[Line, Any]:
    from streambayes.cli.inspect import chosen_line
    from streambayes.transports.pipe.state_file import station_from

    station = station_from(data, str(file))
    message = _message(text, station.registry.shape)
    chosen = chosen_line(station, line or (None if message.line is None else str(message.line)))
    return chosen, _features(text, station.registry.settings_of(chosen.name))


def _from_model(data: bytes, file: Path, text: bytes, line: str | None, flags: options.Flags) -> tuple[Line, Any]:
    from streambayes.formats.messages import line_name
    from streambayes.formats.model_file import model_and_origin
    from streambayes.line.line import Line

    model, origin = model_and_origin(data, str(file))
    settings = options.settings(ServiceSettings, flags)
    message = _message(text, settings.message_shape())
    name = line_name(next((each for each in (line, message.line, origin.get("line")) if each is not None), None))
    settings = settings.overruling(name, flags).of_line(name)
    return Line(model, settings, name=name), _features(text, settings)


def _features(text: bytes, of_line: ServiceSettings) -> Any:
    """Without the objects and arrays that this line ignores, whichever line the message names."""
    return _message(text, MessageShape(of_line, of_line.ignore)).x


def _text_of(reading: str) -> bytes:
    from streambayes.formats.messages import LARGEST_MESSAGE

    if reading.lstrip().startswith(("{", "[")):
        return reading.encode(errors="surrogateescape")
    if reading == "-":
        if sys.stdin.isatty():
            raise InputError("""give a reading, such as '{"tail": 11.0}', or the name of a file that holds one""")
        return sys.stdin.buffer.read(LARGEST_MESSAGE + 1)
    try:
        with open(reading, "rb") as source:
            return source.read(LARGEST_MESSAGE + 1)
    except OSError as error:
        raise InputError(
            f"""{reading:.200}: {error.strerror}. Give a file, or JSON such as '{{"tail": 11.0}}'"""
        ) from None


def _message(text: bytes, shape: MessageShape) -> Message:
    """What is JSON but no reading in the service's shape is taken as the features alone."""
    from streambayes.formats.messages import Message, Refused

    try:
        found = shape.decode(text)
    except Refused as refused:
        found = [refused]
    messages = found if isinstance(found, list) else [found]
    if len(messages) != 1:
        raise InputError(f"this array has {len(messages):,} readings, and explain takes one")
    if isinstance(messages[0], Message) and messages[0].x is not None:
        return messages[0]
    with suppress(ValueError, RecursionError):
        features = json.loads(text)
        wrapped = json.dumps({"x": features[0] if isinstance(features, list) else features}).encode()
        return MessageShape(None, shape.ignored).decode(wrapped)  # type: ignore[return-value]
    raise InputError(f"the reading cannot be used: {messages[0]}")
