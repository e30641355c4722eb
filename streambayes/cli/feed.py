"""`streambayes feed`."""

import logging
import math
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from typer import Argument, Option

from streambayes.cli import cluster, options, reading
from streambayes.errors import InputError

if TYPE_CHECKING:
    from streambayes.formats.shapes import MessageShape
    from streambayes.recordings.recording import Recording

SIMULATED = "simulated"
LARGEST_BATCH = 5000
TICK = 0.02
"""Seconds between batches, at a set rate."""

log = logging.getLogger(__name__)


class _Outgoing(NamedTuple):
    line: str
    data: bytes
    readings: int


@options.takes(
    reading.READING | options.LEARNING | options.SHAPE | cluster.CONNECTION | cluster.CREATION | cluster.LABELS
)
def command(
    files: Annotated[
        list[str] | None, Argument(metavar="[FILE]...", help="What replay reads, or `simulated`.", show_default=False)
    ] = None,
    rate: Annotated[float | None, Option(metavar="N", help="Readings a second. The default is no limit.")] = None,
    line: Annotated[str | None, Option(metavar="NAME", help="The line that the readings belong to.")] = None,
    seed: Annotated[
        bool, Option("--seed", help="Teach every partition the labelled rows, by the labels topic. None is answered.")
    ] = False,
    stdout: Annotated[bool, Option("--stdout", help="Print the messages, as for pipe, and not send them.")] = False,
    *,
    flags: options.Flags,
) -> None:
    """Send a recording to the readings topic, in replay's order. The FILE `simulated` is an endless fish line.

    With --labels and no FILE, send a lab's table of ids and results to the labels topic. --join names its column of
    ids, --label that of the results, and --line-field that of the lines.
    """
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"--rate is {rate}: give readings a second, such as 100")
    if not files and (seed or "labels" not in flags):
        raise InputError("give a recording as FILE, or a lab's results with --labels FILE")
    with ExitStack() as stack:
        outgoing = _outgoing(files, line, seed, stdout, flags, stack) if files else _lab_results(line, stdout, flags)
        _send(_paced(outgoing, rate), "readings" if files and not seed else "labels", stdout, flags)


def _send(
    batches: Iterator[list[_Outgoing]], role: Literal["readings", "labels"], stdout: bool, flags: options.Flags
) -> None:
    if stdout:
        for batch in batches:
            sys.stdout.buffer.write(b"".join([each.data + b"\n" for each in batch]))
            sys.stdout.buffer.flush()
        return
    from streambayes.transports.kafka.sending import send
    from streambayes.transports.kafka.settings import KafkaSettings

    settings = options.settings(KafkaSettings, flags)
    sent, topic = send(settings, role, ([(each.line, each.data) for each in batch] for batch in batches))
    log.info("Sent %s messages to %s.", f"{sent:,}", topic)


def _lab_results(line: str | None, stdout: bool, flags: options.Flags) -> list[_Outgoing]:
    """The labels topic takes our own shape whatever the service's paths are. A pipe needs those paths."""
    from streambayes.formats.shapes import MessageShape
    from streambayes.formats.text import printable
    from streambayes.recordings.choices import Choices
    from streambayes.recordings.lab_sheet import lab_labels
    from streambayes.service.settings import ServiceSettings

    for option in {"shuffle", "delay", "label_fraction", "label_budget", "no_labels", "label_from_name"} & flags.keys():
        raise InputError(f"--{option.replace('_', '-')} is for a recording, and not for a lab's results. Drop it")
    settings = options.settings(ServiceSettings, flags)
    choices = replace(Choices(**reading.given_choices(flags)), classes=settings.classes, shape=settings)
    labels = lab_labels(flags["labels"], choices, line, lambda text: log.info("%s", printable(text)))
    shape = MessageShape(settings if stdout else None)
    return [_Outgoing(str(label.line or ""), shape.encode(label), 1) for label in labels]


def _outgoing(
    files: list[str], line: str | None, seed: bool, stdout: bool, flags: options.Flags, stack: ExitStack
) -> Iterator[_Outgoing]:
    """Opens the recording at once, so that a mistake shows before a broker is asked for anything."""
    from streambayes.formats.messages import Message, line_name
    from streambayes.formats.shapes import MessageShape
    from streambayes.service.settings import ServiceSettings

    name, settings = line_name(line), options.settings(ServiceSettings, flags)
    shape = MessageShape(settings, settings.ignore)
    if seed and ("delay" in flags or "label_budget" in flags or files == [SIMULATED]):
        raise InputError("--seed takes a table's labelled rows as they are. Drop --delay and --label-budget")
    if files == [SIMULATED]:
        from streambayes.recordings.simulator import fish_line

        reading.refuse_table_options(flags, "the simulated line sends messages")
        _refuse_budget(flags)
        messages: Iterator[Message] = (Message(**message, line=line) for message in fish_line())
    else:
        from streambayes.recordings.feeding import as_messages, asked_only

        settings = settings.overruling(name, flags).of_line(name)
        start = settings.loaded_model() if settings.label_budget else None
        recording = stack.enter_context(reading.open_recording(files, flags, settings, start))
        if recording.columns is None:
            _refuse_budget(flags)
            if seed:
                raise InputError(f"{recording.names[0]} holds messages, and --seed takes a table. Drop --seed")
            if line is not None:
                raise InputError(f"{recording.names[0]} holds messages, which name their own lines. Drop --line")
            return (_as_it_is(data, shape) for part in recording.messages() for data in part.data)
        batches, delay = recording.batches(), flags.get("delay", 0)
        if settings.label_budget and not seed:
            from streambayes.cli.replaying import line_for

            delay = max(delay, 1)  # A label that was asked for follows its reading.
            batches = asked_only(batches, line_for(recording, recording.columns, settings, start), delay)
        messages = as_messages(batches, line, delay)
        if seed:
            messages = (
                Message(line=line, x=each.x, y=each.y, predict=False) for each in messages if each.y is not None
            )
        _refuse_a_sheet(recording)
        _warn_of_codes(recording)
    shape = MessageShape() if seed and not stdout else shape
    return (_Outgoing(name, shape.encode(message), message.x is not None) for message in messages)


def _refuse_a_sheet(recording: Recording) -> None:
    from streambayes.line.intake.counters import names_an_id
    from streambayes.recordings.inference.roles import CATEGORICAL, NUMERIC

    assert recording.columns
    features = [*recording.columns.with_role(NUMERIC), *recording.columns.with_role(CATEGORICAL)]
    if all(names_an_id(name) or name.lower() == "line" for name in features):
        name = recording.names[0]
        raise InputError(f"{name} has no sensor's values. If it holds a lab's results, give it as --labels {name}")


def _refuse_budget(flags: options.Flags) -> None:
    if "label_budget" in flags:
        raise InputError("messages bring their own labels, and only a table's can be withheld. Drop --label-budget")


def _as_it_is(data: bytes, shape: MessageShape) -> _Outgoing:
    from streambayes.formats.messages import DEFAULT_LINE, Message, line_name

    with suppress(InputError):
        decoded = shape.decode(data)
        usable = [each for each in (decoded if isinstance(decoded, list) else [decoded]) if isinstance(each, Message)]
        if usable:
            return _Outgoing(line_name(usable[0].line), data, sum(each.x is not None for each in usable))
    return _Outgoing(DEFAULT_LINE, data, 0)


def _warn_of_codes(recording: Recording) -> None:
    """A message cannot say that a number is a code, or that a class was declared."""
    from streambayes.line.intake.values import read_value
    from streambayes.recordings.choices import listed
    from streambayes.recordings.inference.roles import CATEGORICAL

    columns = recording.columns
    assert columns
    if columns.classes and (exact := columns.classes.names.exact):
        recording.note(
            f"The service takes {listed(sorted(exact))} as they are written only if its --classes lists them."
        )
    categories = {name: columns.categories[name] for name in columns.with_role(CATEGORICAL)}
    coded = [name for name, each in categories.items() if any(type(read_value(v)) is float for v in each.values)]
    if coded:
        recording.note(f"The numbers in {listed(coded)} are codes. Give the service --categorical for each, too.")


def _paced(messages: Iterable[_Outgoing], rate: float | None) -> Iterator[list[_Outgoing]]:
    """Batches, each given when its last reading is due."""
    batch: list[_Outgoing] = []
    due, held = time.monotonic(), 0
    for message in messages:
        batch.append(message)
        held += message.readings
        if len(batch) == LARGEST_BATCH or (rate and held >= rate * TICK):
            yield _when_due(batch, due := _next_due(due, held, rate))
            batch, held = [], 0
    if batch:
        yield _when_due(batch, _next_due(due, held, rate))


def _next_due(due: float, readings: int, rate: float | None) -> float:
    """When the next batch is due. After a stall, it catches up by one second at most."""
    return max(due, time.monotonic() - 1) + (readings / rate if rate else 0)


def _when_due(batch: list[_Outgoing], due: float) -> list[_Outgoing]:
    time.sleep(min(max(due - time.monotonic(), 0), 1e8))
    return batch
