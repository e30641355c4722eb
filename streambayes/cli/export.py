"""`streambayes export`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streambayes.cli import cluster, options
from streambayes.formats.atomic import check_outputs
from streambayes.formats.text import printable


@options.takes(cluster.CONNECTION | cluster.STATE)
def command(
    out: Annotated[Path, Argument(metavar="OUT", help="The model file to write.", show_default=False)],
    line: Annotated[str, Option(metavar="NAME", help="The line whose model to write.")] = "default",
    as_json: options.Json = False,
    *,
    flags: options.Flags,
) -> None:
    """Write a service's model to a file, while its workers run or not.

    A line that is spread over partitions is merged into one model.
    """
    from streambayes.service.sources import config_file
    from streambayes.transports.kafka.settings import KafkaSettings

    settings = options.settings(KafkaSettings, flags)
    check_outputs([out], [config_file(flags)])

    from streambayes.formats.model_file import save
    from streambayes.transports.kafka.locating import with_stored_topics
    from streambayes.transports.kafka.maintenance import export

    settings = with_stored_topics(settings)
    model, offsets = export(settings, line)
    save(model, out)
    if as_json:
        print(json.dumps({"line": line, "topic": settings.topics.readings, "offsets": offsets}))
    else:
        where = ", ".join(f"offset {offset} of partition {number}" for number, offset in offsets.items())
        print(printable(f"Wrote the line {line!r} to {out}. It reflects {settings.topics.readings} before {where}."))
