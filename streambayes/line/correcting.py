"""A second label of another class takes the place of the first, in the scores and in the long memories."""

import numpy as np

from streambayes.errors import InputError
from streambayes.line.intake.values import shown
from streambayes.line.ledger import Given
from streambayes.line.predictions import OUTCOME_WORDS, outcomes_of
from streambayes.line.scoring.corrections import rescore
from streambayes.line.stages import Stages
from streambayes.line.steps import CORRECTED
from streambayes.models.steps import LEARN, ONE_SIDED


def take_back_label(stages: Stages, name: str, record: bytes, code: int) -> tuple[bytes, int]:
    """Gives the record and the operations by which the class `code` is then checked and learned like any label."""
    layout, teacher = stages.layout, stages.teacher
    given = Given(*(layout.field(record, field) for field in Given._fields))
    if given.label == code and not teacher.holds_another(given):
        stages.board.unknown_labels += 1
        raise InputError(
            f"no reading with the id {shown(name)} is waiting for a label: it was labelled before, as this class"
        )
    if teacher.teaching.frozen:
        raise InputError(f"the line is frozen, so resume it and then correct the label of {shown(name)} again")
    row = np.frombuffer(layout.row(record))
    outcome, chances = outcomes_of(row[None, layout.results])[0], row[layout.results][OUTCOME_WORDS:]
    rescore(stages.board, outcome, chances, code)
    # The short memories keep the first label, so the second would only teach the model to distrust them.
    operations = LEARN | CORRECTED | ONE_SIDED * teacher.correct(row[: layout.shape.values], given)
    teacher.corrections += given.label != code
    stages.check_settings()
    return layout.header + row.tobytes(), operations
