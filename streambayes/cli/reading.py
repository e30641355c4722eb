"""The options that say how to read a recording, which replay and feed share."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from itertools import combinations
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from streambayes.cli.flags import Flags, Group, flag
from streambayes.errors import InputError
from streambayes.formats.mapping import ShapeSettings
from streambayes.recordings.choices import Choices, listed
from streambayes.service.sources import flag_name

if TYPE_CHECKING:
    from streambayes.line.settings import LineSettings
    from streambayes.models.base import BayesClassifier
    from streambayes.recordings.recording import Recording

Files = Annotated[
    list[str],
    Argument(
        metavar="FILE...",
        help="CSV, Parquet, JSON Lines, xlsx, ARFF or .mat; - for stdin; or a set such as river:ImageSegments.",
        show_default=False,
    ),
]

READING: Group = {
    "label": flag(str, "COLUMN", "The label's column, by name or number. The default is the last."),
    "label_from_name": Annotated[
        bool | None, Option("--label-from-name", help="Each file is one class, named after it.")
    ],
    "labels": flag(str, "FILE", "A table with the labels, joined by a column that both files have, or row by row."),
    "join": flag(
        str, "COLUMN", "With --labels: the id's column, READINGS=LABELS if its names differ, or several as A,B."
    ),
    "no_labels": Annotated[bool | None, Option("--no-labels", help="No column is a label.")],
    "shuffle": Annotated[int | None, Option(metavar="SEED", min=0, max=2**32 - 1, help="Shuffle the rows.")],
    "keep_order": Annotated[bool | None, Option("--keep-order", help="Do not shuffle a file that is sorted by class.")],
    "delay": Annotated[int | None, Option(metavar="N", min=0, help="Labels come N readings late.")],
    "label_fraction": flag(float, "F", "Only this share of the labels comes, from 0 to 1."),
    "separator": flag(str, "MARK", "What separates a CSV file's cells, such as ';' or tab."),
    "decimal": flag(str, "MARK", "The decimal mark: point or comma."),
    "encoding": flag(str, "NAME", "A text file's encoding, such as cp1250."),
    "header": Annotated[bool | None, Option("--header/--no-header", help="Whether the table has a row of names.")],
    "sheet": flag(str, "NAME", "The workbook's sheet."),
    "variable": flag(str, "NAME", "The .mat file's matrix of features."),
}
_DECIMALS = {"point": ".", "dot": ".", ".": ".", "comma": ",", ",": ","}
_AT_ODDS = [
    ("shuffle", "keep_order"),
    *combinations(("label", "label_from_name", "no_labels"), 2),
    ("labels", "label_from_name"),
    ("labels", "no_labels"),
]
_FOR_TABLES = ("label", "label_from_name", "labels", "no_labels", "shuffle", "delay", "label_fraction", "train")


@contextmanager
def open_recording(
    files: list[str],
    flags: Flags,
    settings: LineSettings,
    model: BayesClassifier | None = None,
    learns: bool = False,
) -> Iterator[Recording]:
    """The recording, once its options have been checked against each other and against its columns.

    `learns` says that the caller learns from it, and so needs labels or a model.
    """
    from streambayes.recordings.recording import Recording

    for one, other in _AT_ODDS:
        if one in flags and other in flags:
            raise InputError(f"{flag_name(one)} and {flag_name(other)} are at odds. Give one")
    if "join" in flags and "labels" not in flags:
        raise InputError("--join says how a file of labels is joined. Name that file with --labels")
    given = given_choices(flags)
    given |= {"ignore": settings.ignore, "categorical": settings.categorical, "keep": settings.keep}
    given |= {"classes": settings.classes, "needs_labels": learns and model is None}
    if isinstance(settings, ShapeSettings):
        given["shape"] = settings
    if model is not None:
        columns = model.columns
        given["known"] = dict(zip(map(str, columns.names), columns.categorical, strict=True))
        given["categories"] = {str(name): frozenset(columns.codes[at]) for name, at in columns.texts.items()}
    with closing(Recording(files, Choices(**given, labelled="no_labels" not in flags))) as recording:
        _check_options(recording, flags, settings)
        yield recording


def given_choices(flags: Flags) -> dict[str, Any]:
    """The fields of `Choices` that the flags set."""
    if not 0 <= flags.get("label_fraction", 1) <= 1:
        raise InputError(f"--label-fraction is {flags['label_fraction']}: give a share from 0 to 1, such as 0.1")
    given = {each.name: flags[each.name] for each in fields(Choices) if each.name in flags}
    if "decimal" in given:
        if given["decimal"].lower() not in _DECIMALS:
            raise InputError(f"--decimal is {given['decimal']!r}: give point or comma")
        given["decimal"] = _DECIMALS[given["decimal"].lower()]
    return given


def _check_options(recording: Recording, flags: Flags, settings: LineSettings) -> None:
    from streambayes.recordings.inference.schema import LABEL

    if recording.columns is None:
        refuse_table_options(flags, f"{recording.names[0]} holds the service's messages")
        return
    for name in ("ignore", "categorical", "keep"):
        for wanted in flags.get(name, ()):
            column = recording.columns.resolve(wanted, flag_name(name))
            if name == "ignore" and recording.columns.roles[column] == LABEL:
                raise InputError(
                    f"--ignore {wanted} is the label's column. Drop that option, or take another as the label"
                )
    for name in ("ignore", "categorical", "keep"):  # A file of settings may also serve other recordings.
        if absent := [wanted for wanted in getattr(settings, name) if recording.columns.find(wanted) is None]:
            recording.note(f"The setting {name} names {listed(absent)}, but there is no such column.")


def refuse_table_options(flags: Flags, cause: str) -> None:
    for name in _FOR_TABLES:
        if name in flags:
            raise InputError(f"{cause}, which bring their own order and labels. Drop {flag_name(name)}")
