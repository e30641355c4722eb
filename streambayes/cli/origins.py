"""What the commands record in a model file about where it came from. A file is named without its folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from streambayes.formats.model_file import Origin, load_with_origin, model_digest

if TYPE_CHECKING:
    from streambayes.cli.flags import Flags
    from streambayes.cli.result import ReplayResult
    from streambayes.line.line import Line
    from streambayes.service.settings import ServiceSettings


def of_line(line: Line) -> Origin:
    counts = line.counts()
    return {"line": line.name, "revision": line.revision, "readings": counts["rows"], "labels": counts["labels"]}


def of_replay(result: ReplayResult, flags: Flags, settings: ServiceSettings) -> Origin:
    line, sources = result.only_line(), [*result.recording.names, *filter(None, [flags.get("labels")])]
    origin = {"command": "replay", "sources": [Path(each).name for each in sources], **of_line(line)}
    if (load := settings.of_line(line.name).load) is not None:
        origin["started_from"] = _of_file(load)
    return origin


def _of_file(path: Path) -> Origin:
    if not path.is_file():  # Such as a shell's pipe, which cannot be read again.
        return {"file": path.name}
    model, origin = load_with_origin(path)
    return {"file": path.name, "digest": model_digest(model)} | ({"time": origin["time"]} if "time" in origin else {})
