"""Replay's one pass over a recording, through a line for each model."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from streambayes.cli import options, reading
from streambayes.cli.progress import progress
from streambayes.cli.result import ReplayResult
from streambayes.errors import InputError
from streambayes.formats.messages import DEFAULT_LINE, line_name
from streambayes.formats.shapes import MessageShape
from streambayes.formats.suggestions import suggested_flags
from streambayes.line.line import Line
from streambayes.line.playback import Playback
from streambayes.line.settings import ModelSettings
from streambayes.models.kinds import KINDS
from streambayes.recordings.ahead import ahead
from streambayes.recordings.choices import listed
from streambayes.recordings.inference.order import RowBatch
from streambayes.recordings.inference.roles import CATEGORICAL, NUMERIC
from streambayes.recordings.inference.schema import TableSchema
from streambayes.recordings.predictions import DumpAnswers, PredictionsFile
from streambayes.recordings.recording import Recording
from streambayes.service.line_names import LineNames
from streambayes.service.settings import ServiceSettings
from streambayes.service.sources import flag_name

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_SAMPLES = 100
"""Of refused messages, to suggest settings from."""


def model_settings(flags: options.Flags) -> list[ServiceSettings]:
    """For each `--model`. In a comparison, a parameter goes to those models that have it."""
    kinds = list(dict.fromkeys(kind.strip().lower() for kind in flags.get("model", ())))
    taken = {kind: set(inspect.signature(KINDS[kind]).parameters) if kind in KINDS else set() for kind in kinds}
    some_take = set().union(*taken.values()) & ModelSettings.model_fields.keys()
    each = [flags | {"model": kind} | dict.fromkeys(some_take - taken[kind]) for kind in kinds]
    found = [options.settings(ServiceSettings, own) for own in each or [flags]]
    return [own.overruling(line_name(flags["line"]), flags) for own in found] if "line" in flags else found


def play(
    files: list[str], flags: options.Flags, settings: list[ServiceSettings], table: PredictionsFile | None
) -> ReplayResult:
    name, shared = line_name(flags.get("line")), settings
    settings = [each.of_line(name) for each in shared]
    starts = [each.loaded_model() for each in settings]
    with reading.open_recording(files, flags, settings[0], starts[0], learns=True) as recording:
        if (columns := recording.columns) is None:
            return _with_names_checked(_play_messages(recording, flags, shared, table))
        _check_line(recording, flags, shared[0])
        for name in sorted(flags.keys() & options.SHAPE):
            raise InputError(
                f"{flag_name(name)} is for JSON messages, and {recording.names[0]} is a table, or has no features "
                "where --x-field says. Drop that option, or give --x-field . for flat messages"
            )
        batches = recording.batches()
        if starts[0]:
            _check_known(recording, columns, list(dict.fromkeys(map(str, starts[0].columns.names))))
        lines = [line_for(recording, columns, *pair, name) for pair in zip(settings, starts, strict=True)]
        rows, all_rows = _play_table(batches, flags, lines, table)
        if not starts[0] and not lines[0].model.classes:
            raise InputError(f"no label came, so nothing was learned. {_remedy_for_no_labels(flags, settings[0])}")
        result = ReplayResult(
            recording, {line.model.kind: {line.name: line} for line in lines}, rows, all_rows=all_rows
        )
        return _with_names_checked(result)


def _check_line(recording: Recording, flags: options.Flags, settings: ServiceSettings) -> None:
    """A table names no line, so `--line` can only choose among the lines' settings."""
    if not settings.lines and "line" in flags:
        raise InputError(
            f"--line picks a line of messages or of the settings, and {recording.names[0]} is a table. Drop it"
        )
    if settings.lines and LineNames(settings.lines).table(line_name(flags.get("line"))) is None:
        if "line" in flags:
            raise InputError(
                f"--line {flags['line']}: the settings have no such line. They have {listed(settings.lines)}"
            )
        recording.note(f"The common settings are used. For those of {listed(settings.lines)}, give --line.")


def _with_names_checked(result: ReplayResult) -> ReplayResult:
    """Notes the names in the costs and purities that fit no class: a misspelled one silently changes decisions."""
    lines = result.lines().values()
    notes = {note: line.name for line in lines for note in line.stages.misfits().values() if note}
    for note, name in notes.items():
        result.recording.note(f"Line {name}: {note}" if len({line.name for line in lines}) > 1 else note)
    return result


def _play_table(
    source: Iterator[RowBatch], flags: options.Flags, lines: list[Line], table: PredictionsFile | None
) -> tuple[int, dict[str, Any]]:
    """Returns the count of rows and, under a label budget, each model's true scores."""
    train, rows = flags.get("train"), 0
    playbacks = {line.model.kind: Playback(line, flags.get("delay", 0), train) for line in lines}
    for line in lines:
        line.stages.teacher.checkpoints = None  # A replay never goes back.
    with ahead(source) as batches, progress("rows") as advance:
        for batch in batches:
            for kind, playback in playbacks.items():
                if table:
                    predictions, learned_only = playback.push(batch.readings), max((train or 0) - rows, 0)
                    table.add(
                        batch.rows, batch.readings.labels, predictions, kind if len(lines) > 1 else None, learned_only
                    )
                else:
                    playback.play(batch.readings)
            rows += len(batch.rows)
            advance(rows, batch.share)
    for playback in playbacks.values():
        playback.finish()
    if train is not None and train >= rows:
        raise InputError(f"--train {train} leaves none of the {rows:,} rows to test. Give a smaller number")
    return rows, {kind: scores for kind, playback in playbacks.items() if (scores := playback.all_rows())}


def _remedy_for_no_labels(flags: options.Flags, settings: ServiceSettings) -> str:
    if "no_labels" in flags:
        return "To predict without labels, start from a model with --load"
    if settings.label_budget:
        return "Give a larger --label-budget, or some first rows with --train"
    if "label_fraction" in flags:
        return "Give a larger --label-fraction"
    return "Take another column as the label, or start from a model with --load"


def line_for(
    recording: Recording,
    columns: TableSchema,
    settings: ServiceSettings,
    start: BayesClassifier | None,
    name: str = DEFAULT_LINE,
) -> Line:
    """A line whose settings name the columns as the recording does."""
    model = start or settings.new_model()
    numeric, categorical = columns.with_role(NUMERIC), columns.with_role(CATEGORICAL)
    if categorical and not model.takes_categories:
        if not numeric:
            remedy = "Load another model" if start else "Choose another model"
            raise InputError(f"the {model.kind} model takes numbers, and every feature is categorical. {remedy}")
        recording.note(f"The {model.kind} model takes numbers only, and does without {listed(categorical)}.")
    if numeric and not model.takes_numbers:
        recording.note(f"The {model.kind} model takes each number as a category, in {listed(numeric)}.")
    ranges = {columns.find(name) or name: ends for name, ends in settings.ranges.items()}
    if absent := [name for name in ranges if name not in columns.roles]:
        recording.note(f"There is a range for {listed(absent)}, but no such column.")
    coded, unused = (tuple(categorical), ()) if model.takes_categories else ((), tuple(categorical))
    changes: dict[str, object] = {"ranges": ranges, "categorical": coded, "ignore": unused}
    changes["keep"] = tuple(sorted(columns.named_by("keep")))
    if columns.classes and columns.classes.names.exact:
        changes["classes"] = tuple(columns.classes.declared)
    return Line(model, settings.model_copy(update=changes), name=name)


def _check_known(recording: Recording, columns: TableSchema, known: list[str]) -> None:
    features = columns.with_role(NUMERIC, CATEGORICAL)
    absent = [name for name in known if name not in features]
    if absent and len(absent) == len(known):
        raise InputError(
            f"the loaded model knows {listed(known)}, and {recording.names[0]} has {listed(features)}. "
            "Give the columns the model's names"
        )
    if absent:
        recording.note(f"The loaded model also knows {listed(absent)}, which count as missing here.")


def _play_messages(
    recording: Recording,
    flags: options.Flags,
    settings: list[ServiceSettings],
    table: PredictionsFile | None,
) -> ReplayResult:
    """As `pipe` would: what the service refuses is counted, and the rest goes on."""
    from streambayes.service.station import Station

    starts = [each.starting_models() for each in settings]
    stations = {
        start[None].kind if None in start else each.model: Station(each, start)
        for each, start in zip(settings, starts, strict=True)
    }
    first, first_refusal = next(iter(stations.values())), None
    shape, samples = first.registry.shape, list[bytes]()
    with ahead(recording.messages()) as parts, progress("messages") as advance:
        for part in parts:
            singles = [
                (line, each) for line, data in zip(part.lines, part.data, strict=True) for each in _split(data, shape)
            ]
            messages = [data for _, data in singles]
            for kind, station in stations.items():
                batch = station.play(messages)
                for refusal in batch.refusals[:1]:
                    first_refusal = first_refusal or f"{part.file}, line {singles[refusal.source][0]}: {refusal.cause}"
                samples += [refusal.data for refusal in batch.refusals[: _SAMPLES - len(samples)]]
                if table:
                    refused = {refusal.source for refusal in batch.refusals}
                    taken = [None if at in refused else data for at, data in enumerate(messages)]
                    dump = DumpAnswers(batch.sources, batch.predicted, batch.errors)
                    table.add_messages(taken, shape, dump, station.lines, kind if len(stations) > 1 else None)
            advance(first.counters.messages, part.share)
    if 2 * first.counters.dead_letters > first.counters.messages and (suggested := suggested_flags(samples, shape)):
        first_refusal = f"{first_refusal}. To read them as they are, try: {suggested}"
    if not first.lines:
        raise InputError(f"no message could be used. The first: {first_refusal}")
    if first_refusal:
        recording.note(
            f"Refused, as by the service: {first.counters.dead_letters:,} messages. The first: {first_refusal}"
        )
    if unused := first.unused_tables():
        recording.note(f"There are settings for {listed(unused)}, but the messages have no such line.")
    names = [line_name(flags["line"])] if "line" in flags else list(first.lines)
    if names[0] not in first.lines:
        raise InputError(f"--line {flags['line']}: the messages have no such line. They have {listed(first.lines)}")
    played = {kind: {name: each.lines[name] for name in names if name in each.lines} for kind, each in stations.items()}
    return ReplayResult(recording, played, dead_letters=first.counters.dead_letters)


def _split(data: bytes, shape: MessageShape) -> list[bytes]:
    """An array's or an envelope's readings, so that each answer has a message of its own."""
    with suppress(InputError):
        if (elements := shape.split(data)) is not None:
            return [each if each.startswith(b"{") and shape.split(each) is None else b"null" for each in elements]
    return [data]
