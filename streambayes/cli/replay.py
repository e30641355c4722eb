"""`streambayes replay`."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from streambayes.cli import options, reading
from streambayes.cli.flags import without
from streambayes.errors import InputError

_OWN: options.Group = {
    "model": options.flag(list[str], "NAME", "adaptive (the default), gaussian or categorical. Repeat it to compare."),
    "train": Annotated[
        int | None,
        Option(metavar="N", min=0, help="Learn the first N rows, then only test. Asked rows are still learned."),
    ],
    "line": options.flag(str, "NAME", "Of messages, show and save this line alone. A table gets its settings."),
}
_OPTIONS = _OWN | reading.READING | without(options.LEARNING, "model") | options.SHAPE


@options.takes(_OPTIONS)
def command(
    files: reading.Files,
    as_json: options.Json = False,
    predictions: Annotated[Path | None, Option(metavar="OUT.csv", help="Write each row's prediction.")] = None,
    report: Annotated[Path | None, Option(metavar="OUT.html", help="Write the dashboard as one file.")] = None,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Keep the model that was learned.")] = None,
    *,
    flags: options.Flags,
) -> None:
    """Test-then-train over a recording: predict each row, score the prediction, then learn the row."""
    # Polars reads ahead while the model works, and would otherwise take the model's core too.
    os.environ.setdefault("POLARS_MAX_THREADS", str(max(1, (os.process_cpu_count() or 1) - 1)))
    from streambayes.cli.replaying import model_settings, play
    from streambayes.formats.atomic import check_outputs, replacing
    from streambayes.formats.messages import line_name
    from streambayes.recordings.predictions import PredictionsFile
    from streambayes.service.sources import config_file

    settings = model_settings(flags)
    if save and len(settings) > 1:
        raise InputError("--save keeps one model. Give --model once")
    inputs = [*("/dev/stdin" if file == "-" else file for file in (*files, flags.get("labels"))), config_file(flags)]
    check_outputs([predictions, report, save], [*inputs, *settings[0].model_files()])
    table = PredictionsFile() if predictions else None
    result = play(files, flags, settings, table)
    if save:
        from streambayes.cli.origins import of_replay
        from streambayes.formats import model_file

        model_file.save(result.only_line().model, save, of_replay(result, flags, settings[0]))
    if predictions and table:
        with replacing(predictions) as file:
            table.write(file)
    source = ", ".join(result.recording.names)
    if report or not as_json:
        from streambayes.cli.experiment import experiment

        used = settings[0].of_line(line_name(flags.get("line"))) if result.recording.columns else settings[0]
        made = experiment(flags, used, _OPTIONS, result.recording)
    if report:
        from streambayes.monitor.report import write_report

        notes, noun = result.recording.notes, "Line" if len(settings) == 1 else "Model"
        write_report(
            report, result.lines(), source=source, roles=result.roles(), notes=notes, noun=noun, experiment=made
        )
    if as_json:
        print(json.dumps(result.as_json(), allow_nan=False))
    else:
        from streambayes.monitor.summary import print_summary

        print_summary(result.lines(), source=source, roles=result.roles(), all_rows=result.all_rows, experiment=made)
