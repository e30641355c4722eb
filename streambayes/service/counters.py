"""What a station has handled since its state began."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, Self

from streambayes.service.alarms import ServiceAlarms
from streambayes.service.refusals import RefusalWatch

LATEST = 20


@dataclass(slots=True)
class Counters:
    """`readings` and `labels` count those that were taken. A reading that carries its label counts in both."""

    messages: int = 0
    readings: int = 0
    labels: int = 0
    dead_letters: int = 0
    causes: deque[str] = field(default_factory=lambda: deque(maxlen=LATEST))
    commands: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=LATEST))
    rests: dict[str, int] = field(default_factory=dict)
    """For each line whose silence is expected, how many readings it had answered. No result depends on it."""
    alarms: ServiceAlarms = field(default_factory=ServiceAlarms)
    refusals: RefusalWatch = field(init=False)

    def __post_init__(self) -> None:
        self.refusals = RefusalWatch(self.alarms)

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("messages", "readings", "labels", "dead_letters")}

    def state(self) -> dict[str, Any]:
        watched = {"alarms": self.alarms.state(), "refusals": self.refusals.state(), "rests": dict(self.rests)}
        return {**self.counts(), "causes": list(self.causes), "commands": list(self.commands), **watched}

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Self:
        counters = cls()
        for name in counters.counts():
            setattr(counters, name, int(state[name]))
        counters.causes.extend(map(str, state["causes"]))
        counters.commands.extend(map(dict, state.get("commands", ())))
        counters.rests = {str(name): int(count) for name, count in state.get("rests", {}).items()}
        counters.alarms.restore(state["alarms"])
        counters.refusals.restore(state["refusals"])
        return counters
