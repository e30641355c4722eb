"""`streambayes reset`"""

import time
from pathlib import Path
from typing import Annotated

from typer import Option

from streambayes.cli import cluster, control, options
from streambayes.errors import InputError


@options.takes(cluster.CONNECTION | cluster.WORK)
def command(
    line: Annotated[
        str | None, Option(metavar="NAME", help="Forget this line's model, scores and waiting readings.")
    ] = None,
    load: Annotated[
        Path | None, Option(metavar="MODEL", help="With --line: put this model in its place. Waiting readings stay.")
    ] = None,
    partition: Annotated[
        list[int] | None, Option(metavar="N", help="Forget all the lines of this partition. May be repeated.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Forget all lines.")] = False,
    from_beginning: Annotated[
        bool, Option("--from-beginning", help="Not with --line: read, and answer, the whole topic again.")
    ] = False,
    keep_snapshot: Annotated[
        bool, Option("--keep-snapshot", help="Where readings after the last snapshot are gone, go on from it.")
    ] = False,
    *,
    flags: options.Flags,
) -> None:
    """Reset a line or a whole service, or replace a line's model. Stop the workers first.

    For one line, `streambayes control` does the same while they run.

    It finds the service's topics from --name.
    The service goes on from where it was, so no reading is answered twice unless you give --from-beginning.
    """
    if sum([line is not None, bool(partition), everything, keep_snapshot]) != 1:
        raise InputError("say what to reset with one of --line NAME, --partition N, --all and --keep-snapshot")
    if load and line is None:
        raise InputError("--load needs --line NAME. To start every new line from a model, give the worker --load")
    if from_beginning and line is not None:
        raise InputError("--from-beginning needs a whole partition, not --line: its lines share one position")

    from streambayes.formats.messages import line_name
    from streambayes.service.commands import Command
    from streambayes.service.settings import ServiceSettings
    from streambayes.transports.kafka.maintenance import stopped_service
    from streambayes.transports.kafka.settings import KafkaSettings

    kafka, fresh = options.settings(KafkaSettings, flags), options.settings(ServiceSettings, flags)
    model, source = control.model_in(load) if load else (b"", "")
    signature = control.signature()
    signature["time"] = time.time_ns() // 10**6
    with stopped_service(kafka, fresh, signature) as service:
        if line is not None:
            order = Command(command="load" if load else "forget", line=line_name(line), source=source, **signature)
            control.show(service.command(order, model))
        elif keep_snapshot:
            kept = service.keep_snapshots(from_beginning)
            print(f"Went back to the last snapshot in {_listed(kept)}." if kept else "No partition needed that.")
        else:
            for number, offset in service.start_over(partition, from_beginning).items():
                print(f"Partition {number} is empty, and goes on from offset {offset}.")
        if service.repeated:
            print(f"Up to {service.repeated:,} messages will be answered again.")


def _listed(numbers: list[int]) -> str:
    return f"partition{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
