"""Says which experiment a replay was, so that its figures are not taken for those of another."""

import json
import shlex
from collections.abc import Collection, Iterator
from datetime import date
from importlib.metadata import version

from streambayes.cli.flags import Flags
from streambayes.monitor.experiment import Experiment
from streambayes.recordings.recording import Recording
from streambayes.service.settings import ServiceSettings
from streambayes.service.sources import flag_name

_LONGEST_VALUE = 200


def experiment(flags: Flags, settings: ServiceSettings, names: Collection[str], recording: Recording) -> Experiment:
    """`names` are the command's options. Those that a file or a variable gave are listed as flags too."""
    elsewhere = (settings.model_fields_set & set(names)) - flags.keys()
    given = flags | settings.model_dump(mode="json", include=elsewhere, exclude_none=True)
    title, method = _method(flags, settings, recording)
    if conditions := dict(_conditions(flags, settings, recording)):
        *others, last = conditions
        title += f", with {', '.join(others)}{' and ' if others else ''}{last}"
    options = [option for name, value in given.items() for option in _options(name, value)]
    description = " ".join([method, *conditions.values()])
    return Experiment(title, description, options, date.today().isoformat(), version("streambayes"))


def _method(flags: Flags, settings: ServiceSettings, recording: Recording) -> tuple[str, str]:
    if recording.columns is None:
        return "Replay of messages", "Readings and labels came in the order of the file, as they would to the service."
    if not recording.columns.classes or flags.get("label_fraction") == 0:
        return "Prediction only", "No label came, so nothing was learned or scored."
    if (train := flags.get("train")) is None:
        return "Test-then-train", "Each row was predicted before its label was learned."
    rows = f"The first {train:,} rows were only learned. The rest" if train else "All rows"
    asked = ", but for those that the line asked about" if settings.label_budget else ""
    steered = " Their labels still steered the least purity, as on a frozen line." if settings.min_purity else ""
    return "Holdout", f"{rows} were only tested{asked}.{steered}"


def _conditions(flags: Flags, settings: ServiceSettings, recording: Recording) -> Iterator[tuple[str, str]]:
    """Each in a few words and in a sentence."""
    if settings.load:
        yield "a loaded model", f"The model started from {settings.load}."
    if flags.get("delay", 0) > 1:
        yield "late labels", f"Each label came {flags['delay']:,} rows late."
    if 0 < flags.get("label_fraction", 1) < 1:
        yield "part of the labels", f"Only {_percent(flags['label_fraction'])} of the rows kept their labels."
    if settings.label_budget and recording.columns:
        yield "a label budget", f"The line got only the labels that it asked for: {_percent(settings.label_budget)}."
    if "keep_order" in flags:
        yield "the file's order", "The rows were not shuffled."
    elif "shuffle" in flags:
        yield "shuffled rows", f"The rows were shuffled with seed {flags['shuffle']}."
    elif recording.shuffled:
        yield "shuffled rows", "The rows were sorted by class, so they were shuffled."


def _percent(share: float) -> str:
    return f"{100 * share:.10g} %"


def _options(name: str, value: object) -> list[str]:
    if isinstance(value, bool):
        return [flag_name(name if value else f"no_{name}")]
    if isinstance(value, list):
        values = [",".join(map(str, value))] if name == "classes" else value
        return [option for each in values for option in _options(name, each)]
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else str(value)
    return [f"{flag_name(name)} {shlex.quote(text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + '...')}"]
