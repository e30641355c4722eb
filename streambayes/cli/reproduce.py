"""`streambayes reproduce`"""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from streambayes.cli.flags import Json
from streambayes.formats.text import printable

_STAND_IN = (
    "This is not the original data. It is a simulated stand-in of the same shape, so it cannot confirm the"
    " tutorial's 88.6%. If you have the tutorial's data1.mat, pass it to this command."
)


def command(
    file: Annotated[
        Path | None, Argument(metavar="[FILE.mat]", help="3 x 3000: two features and a label of +1 or -1.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Repeat the two published experiments.

    Each is streamed a sample at a time and checked against a batch computation. Without a file it uses simulated fish.
    """
    from streambayes.experiments import fish, tables

    result = {
        "source": "simulated fish" if file is None else str(file),
        "note": _STAND_IN if file is None else None,
        "train": fish.TRAIN,
        "test": fish.TEST,
        **fish.run(*fish.read_samples(file)),
        "tables": tables.run(),
    }
    print(json.dumps(result) if as_json else "\n".join([*_fish(result), "", *_tables(result["tables"])]))


def _fish(result: dict[str, Any]) -> list[str]:
    meanings = {
        "textbook": "the maximum-likelihood classifier",
        "published": "the tutorial's arithmetic, which divides by all samples",
    }
    return [
        f"1. Two kinds of fish: learn {result['train']} samples, test {result['test']} ({printable(result['source'])})",
        *(f"   {sentence.rstrip('.')}." for sentence in (result["note"] or "").split(". ") if sentence),
        "",
        "              accuracy   agrees with batch",
        *(
            f"   {name:<10} {result[name]['accuracy']:>8.1%}   {result[name]['agrees_with_batch']:>3} of"
            f" {result['test']}          {meaning}"
            for name, meaning in meanings.items()
        ),
    ]


def _tables(result: dict[str, Any]) -> list[str]:
    return [
        f"2. Frequency tables: {result['rows']} rows of four binary features",
        f"   Training errors: {result['training_errors']}. Agrees with batch: {result['agrees_with_batch']} of"
        f" {result['rows']}. The row {result['query']} is class {result['prediction']}.",
        "",
        "   class   likelihood   probability with alpha=1",
        *(
            f"   {label:<7} {likelihood:>10.2f}   {result['smoothed_probabilities'][label]:.4f}"
            for label, likelihood in result["likelihoods"].items()
        ),
    ]
