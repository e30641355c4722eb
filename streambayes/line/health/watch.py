"""A line's alarms: turns the flags of the compiled checks into entries of the log."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.errors import InputError
from streambayes.line.health.alarms import KINDS, WORSE
from streambayes.line.health.checks import Checks
from streambayes.line.health.log import Alarm, AlarmLog
from streambayes.line.health.repairer import Repairer
from streambayes.line.health.set_aside import set_aside
from streambayes.line.health.tally import BLOCK
from streambayes.line.intake.values import shown
from streambayes.line.scoring.scoreboard import Scoreboard
from streambayes.line.scoring.skill import Skill
from streambayes.line.settings import LineSettings

if TYPE_CHECKING:
    from streambayes.models.base import BayesClassifier

_NAMED = 10


class Watch:
    """Time is counted in readings, so the alarms are the same however the readings were batched or restored."""

    def __init__(self, checks: Checks, board: Scoreboard, model: BayesClassifier, settings: LineSettings) -> None:
        self.checks: Checks = checks
        self.totals, self.columns, self.settings = board.totals, model.columns, settings
        self.skill: Skill = board.skill
        self.repairer: Repairer = Repairer(model, checks, board.totals, settings)
        self._model = model
        self.log: AlarmLog = AlarmLog()
        self.bins: dict[str, Any] = {}
        """The records of the bins that are held at a purity, by name."""
        checks.foreign.expected = settings.false_alarm_rate

    def restore(self, log: Mapping[str, Any]) -> None:
        self.log = AlarmLog.restore(log)
        for kind, name in [
            key for key in self.log.active if key[1] in self.settings.ignore and key[0] != "settings_misfit"
        ]:
            self.log.close(kind, name, self.totals.readings, f"Sensor {name} is now ignored.")
        for name in self.settings.keep:
            self.checks.sensors["aside"][self.columns.of(name)] = 0
            if ("feature_set_aside", name) in self.log.active:
                self.log.close("feature_set_aside", name, self.totals.readings, f"The feature {name} is used again.")

    def settle_purity(self) -> None:
        """Clears the alarms about purity that new settings have ended."""
        for kind, name in list(self.log.active):
            if kind.startswith("purity_") and name not in KINDS[kind].subjects(self):
                self.log.close(kind, name, self.totals.readings, "Its setting has changed.")

    def note_misfit(self, setting: str, message: str | None) -> None:
        """Raises the alarm that a setting does not fit this line, or with no `message` clears it."""
        key, reading = ("settings_misfit", setting), self.totals.readings
        active = self.log.active.get(key)
        if message is None and active:
            self.log.close(*key, reading, f"The setting {setting} now fits the line.")
        elif message and not (active and active["message"] == message):
            (self.log.reword if active else self.log.open)(*key, reading, message)

    def add_features(self) -> None:
        """Take in the features that the model has gained."""
        self.checks.sensors["numeric"] = np.logical_not(self.columns.categorical)

    @property
    def alarms(self) -> list[Alarm]:
        """The active alarms and the last hundred to have ended."""
        return self.log.latest()

    def take_alarms(self) -> list[Alarm]:
        """What was raised or cleared since the last call."""
        taken, self.log.untaken = self.log.untaken, []
        return taken

    def acknowledge(self, kind: str | None, feature: str | None) -> str:
        """The usual levels stay as they are, since repairs are judged by them. A further rise is announced anew."""
        if kind is not None and kind not in KINDS:
            raise InputError(f"there is no kind of alarm {shown(kind)}: give one of {', '.join(KINDS)}")
        log = self.log
        matching = [key for key in log.active if kind in (None, key[0]) and feature in (None, _text(key[1]))]
        if not matching:
            others = f"no active alarm matches: name one of {_named(list(log.active))}"
            raise InputError(others if log.active else "the line has no active alarm to acknowledge")
        new = [key for key in matching if "acknowledged" not in log.active[key]]
        for name, subject in new:
            log.acknowledge(name, subject, self.totals.readings)
            if name in WORSE:
                share, since = WORSE[name].shares(self.checks)
                since.start_from(share)
        return f"Acknowledged {_named(new)}." if new else f"Already acknowledged: {_named(matching)}."

    def update(self, may_adopt: bool) -> None:
        """Acts on what the checks have found, and brings the log up to date."""
        self.checks.changed, reading, left_out = 0, self.totals.readings, self.checks.repairs.left_out
        set_aside(self.checks, self.columns, self.settings)
        self.repairer.review(may_adopt)
        holding = {(name, subject) for name, kind in KINDS.items() for subject in kind.subjects(self)}
        for name, subject in [key for key in self.log.active if key not in holding]:
            self.log.close(name, subject, reading, KINDS[name].cleared(self, subject))
        for name, subject in list(self.log.active) if self.checks.repairs.left_out != left_out else ():
            if subject in set(self.repairer.left_out[self.checks.repairs.left_out]) - set(
                self.repairer.left_out[left_out]
            ):
                self.log.reword(name, subject, reading, KINDS[name].raised(self, subject))
        for name, worse in WORSE.items():
            share, since = worse.shares(self.checks)
            if since.risen and share.risen:
                self.log.reword(name, None, reading, worse.message(share, since))
            if since.seen and (since.risen or not share.risen):
                since.start_from(None)
        for name, subject in sorted(holding - self.log.active.keys(), key=lambda key: (key[0], str(key[1]))):
            self.log.open(name, subject, reading, KINDS[name].raised(self, subject))

    def latest(self, name: Any) -> np.ndarray:
        """A feature's values in the latest `BLOCK` readings, without the missing ones."""
        return self.checks.latest(self.columns.in_use(name), BLOCK)

    def learned_level(self, column: int) -> float:
        """A sensor's mean over all that the model has learned."""
        counts, means, _ = self._model.moments([column])
        return float(np.nansum(counts * means[:, 0]) / counts[~np.isnan(means[:, 0])].sum())

    def view(self) -> dict[str, np.ndarray]:
        """The latest readings and foreign objects: a row each, in the model's columns."""
        recent = self.checks.recent
        ordinary = np.flatnonzero(recent.flags[: self.totals.readings] == 0)
        return {
            "readings": recent.values[ordinary],
            "predictions": recent.classes[ordinary],
            "foreign": recent.foreign[: self.totals.foreign].copy(),
        }


def _text(subject: object) -> str | None:
    return None if subject is None else str(subject)


def _named(alarms: Sequence[tuple[str, str | None]]) -> str:
    names = [kind if subject is None else f"{kind} ({subject})" for kind, subject in alarms[:_NAMED]]
    return ", ".join(names) + (f" and {len(alarms) - _NAMED:,} more" if len(alarms) > _NAMED else "")
