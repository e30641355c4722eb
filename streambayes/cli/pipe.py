"""`streambayes pipe`"""

import gc
import json
import logging
import signal
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from streambayes.cli import options
from streambayes.formats.atomic import check_outputs, replacing
from streambayes.formats.text import printable

if TYPE_CHECKING:
    from streambayes.service.settings import ServiceSettings
    from streambayes.service.station import Station
    from streambayes.transports.pipe.state_file import StateFile

log = logging.getLogger(__name__)


@options.takes(options.SERVICE)
def command(
    state: Annotated[
        Path | None, Option(metavar="FILE", help="Resume from this file, and save to it every few seconds and at exit.")
    ] = None,
    dead_letters: Annotated[
        Path | None, Option(metavar="FILE", help="Append dead letters to this file. The default is stderr.")
    ] = None,
    scores: Annotated[Path | None, Option(metavar="OUT.json", help="Write each line's scores here at exit.")] = None,
    *,
    flags: options.Flags,
) -> None:
    """Run the service on JSON Lines, from stdin to stdout.

    Each line is a message such as {"id": "a17", "x": {"tail": 11.0}, "y": "salmon"}, and is answered as it comes.
    """
    from streambayes.service.settings import ServiceSettings
    from streambayes.service.sources import config_file

    settings = options.settings(ServiceSettings, flags)
    check_outputs([state, dead_letters, scores], [*settings.model_files(), config_file(flags), "/dev/stdin"])

    from streambayes.transports.pipe.loop import Pipe
    from streambayes.transports.pipe.state_file import StateFile

    with ExitStack() as stack:
        monitor = None
        if settings.http:
            from streambayes.monitor.server import serve

            monitor = stack.enter_context(serve(settings.http))
        file = None if state is None else stack.enter_context(closing(StateFile(state)))
        station = _station(settings, file)
        pipe = Pipe(
            station,
            answers=stack.enter_context(open(sys.stdout.fileno(), "wb", 0, closefd=False)),
            dead_letters=stack.enter_context(
                open(dead_letters or sys.stderr.fileno(), "ab", 0, closefd=bool(dead_letters))
            ),
            state=file,
            beat=None if monitor is None else partial(monitor.beat, {0: station}),
        )
        if sys.stdin.isatty():
            log.info('Type a message a line, such as {"x": {"tail": 11.0}, "y": "salmon"}. Ctrl-D ends.')
        gc.freeze()  # The collector need not walk the compiler's objects again and again.
        pipe.run(sys.stdin.fileno())
    if scores is not None:
        with replacing(scores) as output:
            output.write(json.dumps(station.scores()).encode() + b"\n")
    log.info("%s", _summary(station))
    if pipe.stopped_by == signal.SIGINT:
        raise Exit(130)


def _station(settings: ServiceSettings, file: StateFile | None) -> Station:
    from streambayes.service.configuration import in_words
    from streambayes.service.station import Station, warm_up

    start = settings.starting_models()
    station = None if file is None else file.resume()
    if station is None:
        station = Station(settings, start)
        if file is not None:
            file.save(station)
    else:
        log.info("Resuming after %s messages.", f"{station.counters.messages:,}")
        for change in station.reconfigure(settings, start):
            log.info("%s", printable(in_words(change)))
        for name in [name for name, line in station.lines.items() if line.frozen]:
            log.warning("The line %s is frozen, and learns nothing. See streambayes rollback --help.", printable(name))
    warm_up(station.settings, start)
    return station


def _summary(station: Station) -> str:
    from streambayes.line.health.wording import listed

    counters = station.counters
    text = f"Readings: {counters.readings:,}. Labels: {counters.labels:,}. Dead letters: {counters.dead_letters:,}."
    if station.lines and (unused := station.unused_tables()):
        text += printable(f" Lines that have settings but no reading yet: {listed(unused)}.")
    if len(station.lines) == 1:
        [(name, scores)] = station.scores().items()
        if (accuracy := scores["estimated"]["accuracy"]) is not None:
            text += f" Accuracy on the line {printable(name)}: {accuracy:.1%}."
    return text
