"""`streambayes export`"""

import hashlib
import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from streambayes.cli import cluster, options
from streambayes.errors import InputError
from streambayes.formats.atomic import check_outputs
from streambayes.formats.text import printable


@options.takes(cluster.CONNECTION | cluster.STATE)
def command(
    out: Annotated[
        Path, Argument(metavar="OUT", help="The model file to write. With --all, a folder.", show_default=False)
    ],
    line: Annotated[
        str | None, Option(metavar="NAME", help="The line whose model to write. The default is `default`.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Write a file for each line.")] = False,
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
    if everything and line is not None:
        raise InputError("--all and --line are at odds. Give one")
    if everything and out.is_file():
        raise InputError(f"{out} is a file, and --all writes a folder. Name a folder")
    check_outputs([] if everything else [out], [config_file(flags)])

    from streambayes.formats.messages import line_name
    from streambayes.formats.model_file import save
    from streambayes.transports.kafka.locating import with_stored_topics
    from streambayes.transports.kafka.maintenance import export

    settings = with_stored_topics(settings)
    topic, written = settings.topics.readings, []
    for name, model, offsets in export(settings, None if everything else line_name(line)):
        path = out / file_name(name) if everything else out
        if everything:
            out.mkdir(parents=True, exist_ok=True)
        made = {"command": "export", "service": settings.name, "line": name, "topic": topic, "offsets": offsets}
        save(model, path, made)
        written.append({"line": name, "file": str(path), "topic": topic, "offsets": offsets})
        if not as_json:
            where = ", ".join(f"offset {offset} of partition {number}" for number, offset in offsets.items())
            print(printable(f"Wrote the line {name!r} to {path}. It reflects {topic} before {where}."))
    if as_json:
        print(json.dumps({"lines": written} if everything else written[0]))


def file_name(line: str) -> str:
    """Lines get different files, also where a file system ignores letter case.

    >>> file_name("belt-2"), file_name("../Belt 2")
    ('belt-2.model', '___Belt_2.2f5cd1c1e6a4.model')
    """
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,99}", line):
        return f"{line}.model"
    return f"{re.sub('[^A-Za-z0-9_]', '_', line)[:100]}.{hashlib.sha256(line.encode()).hexdigest()[:12]}.model"
