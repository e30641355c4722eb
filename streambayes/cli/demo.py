"""`streambayes demo`"""

import math
import sys
from typing import Annotated

from typer import Option

from streambayes.cli import options
from streambayes.errors import InputError


@options.takes(options.LEARNING | options.HTTP)
def command(
    seconds: Annotated[
        float | None,
        Option(metavar="N", help="How long to run. The default is until Ctrl-C in a terminal, and else a minute."),
    ] = None,
    *,
    flags: options.Flags,
) -> None:
    """Run the service on a simulated fish line, with a dashboard and no broker.

    Within a minute the line meets late labels, a lamp that dims, a new species, a stuck sensor and foreign objects.
    """
    from streambayes.service.settings import ServiceSettings

    if seconds is not None and not seconds > 0:
        raise InputError(f"--seconds is {seconds:g}: give a number above 0")
    settings = options.settings(ServiceSettings, flags)

    from streambayes.monitor.demo import SECONDS_A_ROUND, Demo
    from streambayes.monitor.server import serve
    from streambayes.service.station import Station, warm_up

    start = settings.starting_models()
    with serve(settings.http or "127.0.0.1:0") as monitor:
        warm_up(settings, start)
        Demo(Station(settings, start), monitor).run(seconds or (math.inf if sys.stdout.isatty() else SECONDS_A_ROUND))
