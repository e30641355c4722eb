"""What a line does when it is told that sensors were cleaned, recalibrated or replaced."""

import difflib
from collections.abc import Sequence
from typing import Any

from streambayes.errors import InputError
from streambayes.line.health.alarms import KINDS
from streambayes.line.health.watch import Watch
from streambayes.line.health.wording import listed
from streambayes.line.intake.values import shown


def recalibrated(watch: Watch, sensors: Sequence[Any]) -> str:
    """No `sensors` means all. Returns what was done, in words."""
    known = list(dict.fromkeys(watch.columns.names))
    names = list(dict.fromkeys(each for name in sensors for each in _meant_by(name, known))) or known
    if not known:
        return "The line has had no sensor values yet, so nothing changes."
    columns = [column for name in names for column in watch.columns.of(name)]
    repairer, repairs = watch.repairer, watch.checks.repairs
    left_out, corrected = repairer.left_out[repairs.left_out], set(repairer.corrected.tolist()) & set(columns)
    repairer.note_recalibration(columns)
    ended = [key for key in watch.log.active if key[1] not in KINDS[key[0]].subjects(watch)]
    for kind, subject in ended:
        watch.log.close(kind, subject, watch.totals.readings, "The line was told of a recalibration.")
    done = [f"A shift in {listed(names) if sensors else 'any sensor'} is now expected, and will be corrected."]
    if back := [name for name in left_out if name not in repairer.left_out[repairs.left_out]]:
        done.append(f"Used again: {listed(back)}.")
    if corrected:
        done.append("The old correction has ended.")
    if ended:
        done.append(f"Alarms cleared: {len(ended)}.")
    return " ".join(done)


def _meant_by(name: Any, known: list[Any]) -> list[Any]:
    """The name of an object or array in a message stands for the features in it: `nir` for `nir.0` and `nir.1`."""
    if meant := [name] if name in known else [each for each in known if str(each).startswith(f"{name}.")]:
        return meant
    raise InputError(f"the line has no sensor {shown(name)}: {_choice(name, known)}")


def _choice(name: Any, known: list[Any]) -> str:
    spellings = {str(each).casefold(): each for each in known}
    if close := difflib.get_close_matches(str(name).casefold(), spellings, 1):
        return f"did you mean {shown(spellings[close[0]])}?"
    return f"give one of {listed(known)}" if known else "it has had no sensor values yet"
