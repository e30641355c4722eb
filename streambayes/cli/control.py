"""`streambayes control`"""

import getpass
import json
import socket
import uuid
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Exit, Option

from streambayes.cli import cluster, options
from streambayes.errors import InputError
from streambayes.formats.text import printable

if TYPE_CHECKING:
    from streambayes.service.commands import Report
    from streambayes.transports.kafka.commanding import Replies
    from streambayes.transports.kafka.settings import KafkaSettings

Name = Literal["load", "copy", "rollback", "freeze", "resume", "forget", "recalibrated", "acknowledge", "status"]
_TAKEN_BY = {
    "MODEL": ("load",),
    "--from": ("copy",),
    "--to": ("rollback",),
    "--last-labels": ("rollback",),
    "--sensor": ("recalibrated", "acknowledge"),
    "--kind": ("acknowledge",),
}


@options.takes(cluster.CONNECTION | cluster.STATE | cluster.COMMANDS)
def command(
    action: Annotated[Name, Argument(metavar="COMMAND", show_default=False, case_sensitive=False)],
    model: Annotated[Path | None, Argument(metavar="[MODEL]", help="For load.", show_default=False)] = None,
    line: Annotated[str | None, Option(metavar="NAME", help="The line. The default is the line `default`.")] = None,
    source: Annotated[str | None, Option("--from", metavar="NAME", help="For copy: the line to copy.")] = None,
    to: Annotated[
        int | None, Option(metavar="REVISION", min=1, max=10**18, help="For rollback: this revision, or before it.")
    ] = None,
    last_labels: Annotated[
        int | None, Option(metavar="N", min=1, max=10**18, help="For rollback: take back at least the last N labels.")
    ] = None,
    sensor: Annotated[
        list[str] | None, Option(metavar="NAME", help="For recalibrated and acknowledge. May be repeated.")
    ] = None,
    kind: Annotated[str | None, Option(metavar="ALARM", help="For acknowledge: only alarms of this kind.")] = None,
    partition: Annotated[int | None, Option(metavar="N", min=0, help="Only in this partition.")] = None,
    wait: Annotated[float, Option(metavar="SECONDS", min=0, help="How long to wait for the workers' reports.")] = 60,
    as_json: options.Json = False,
    *,
    flags: options.Flags,
) -> None:
    """Change one line of a running service. The command reaches all its partitions, and takes effect once.

    \b
    load MODEL     Put a model file in the line's place. Scores and waiting readings stay.
    copy --from    Do the same with another line's model.
    rollback       Go back to a checkpoint: the latest, unless --to or --last-labels asks for an earlier one.
    freeze         Stop learning from labels.
    resume         Learn again.
    forget         Drop the line, with its scores and waiting readings.
    recalibrated   Say that sensors were recalibrated or replaced: all, or those named with --sensor.
    acknowledge    Mark the active alarms as seen.
    status         Show the line's revision and checkpoints.
    """
    given = dict(zip(_TAKEN_BY, (model, source, to, last_labels, sensor, kind), strict=True))
    for option, actions in _TAKEN_BY.items():
        if given[option] and action not in actions:
            raise InputError(f"{option} is for {' and '.join(actions)}, not for {action}. Drop it")
        if not given[option] and actions == (action,) and action in ("load", "copy"):
            raise InputError(f"{action} needs {option}. See streambayes control --help")

    from streambayes.formats.messages import encode, line_name
    from streambayes.transports.kafka.commanding import give
    from streambayes.transports.kafka.orders import Order, order_from
    from streambayes.transports.kafka.settings import KafkaSettings

    settings = options.settings(KafkaSettings, flags)
    data, origin = model_in(model) if model else _model_of(settings, source) if source else (b"", "")
    details: dict[str, Any] = {"revision": to, "labels": last_labels, "sensors": tuple(sensor or ()), "kind": kind}
    order = Order(command=action, line=line_name(line), source=origin, partition=partition, **details, **signature())
    replies = give(settings, order_from(encode(order)), data, wait)
    if as_json:
        print(json.dumps({"id": order.id, **replies._asdict()}))
    _conclude(replies, not as_json, wait > 0)


def signature() -> dict[str, Any]:
    """A new command's id, and who gives it."""
    user = "unknown"
    with suppress(OSError):  # A container's user may have no name.
        user = getpass.getuser()
    return {"id": uuid.uuid4().hex, "by": f"{user}@{socket.gethostname()}"[:256]}


def model_in(path: Path) -> tuple[bytes, str]:
    """A model file's bytes, once they have proved sound, and its description for the audit trail."""
    from streambayes.formats.model_file import model_and_origin, model_digest, read_stored

    model, origin = model_and_origin(data := read_stored(path), str(path))
    made = f", made {origin['time']!s:.40}" if "time" in origin else ""
    return data, printable(f"{path.name} (digest {model_digest(model)}{made})")


def _model_of(settings: KafkaSettings, line: str) -> tuple[bytes, str]:
    from streambayes.formats.messages import line_name
    from streambayes.formats.model_file import digest, model_bytes
    from streambayes.transports.kafka.maintenance import export

    [exported] = export(settings, line_name(line), "--from")
    data = model_bytes(exported.model)
    return data, f"the model of the line {exported.line!r} (digest {digest(data)})"


def show(reports: list[Report]) -> None:
    """Partitions that say the same share a row."""
    partitions: dict[str, list[int]] = {}
    for report in reports:
        partitions.setdefault(report["message"], []).append(report["partition"])
    for message, numbers in partitions.items():
        print(printable(f"Partition{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}: {message}"))


def _conclude(replies: Replies, verbose: bool, waited: bool) -> None:
    found = [report for report in replies.reports if report["outcome"] != "skipped"]
    if verbose:
        show(found or replies.reports)
    if replies.silent and waited and replies.workers:
        raise InputError(
            f"no report yet from partition {', '.join(map(str, replies.silent))}, whose worker may be behind. The "
            f"command is stored and will take effect, so do not send it again. The report goes to the metrics topic"
        )
    if replies.silent and verbose:
        print("The command is stored." if replies.workers else "No worker runs. The command waits for one.")
    if any(report["outcome"] == "refused" for report in found) or not (found or replies.silent):
        raise Exit(1)
