"""Noticing that committed output does not reach `read_committed` consumers."""

import logging
from collections.abc import Collection, Mapping

from streambayes.transports.kafka.clients.contract import Admin
from streambayes.transports.kafka.settings import KafkaSettings

CHECK_SECONDS, REPEAT_SECONDS = 5, 60
GRACE_SECONDS = 30
"""Beyond the session. Brokers look for timed-out transactions, such as a dead worker's, every 10 s."""
HANGING = (
    "Kafka 4.3.0 to 4.4.0 can lose a transaction's marker (KAFKA-20734). "
    "Find the transaction with kafka-transactions.sh find-hanging, and end it with kafka-transactions.sh abort"
)

log = logging.getLogger(__name__)


class StallDetector:
    """A log is stalled when its last stable offset stays put below its end. `counts` gives the topics' partitions."""

    def __init__(self, admin: Admin, settings: KafkaSettings, counts: Mapping[str, int], own: Collection[int]) -> None:
        self.stalled = False
        self._admin, self._seconds = admin, settings.session_seconds + GRACE_SECONDS
        outputs = settings.topics.written if own else ()
        self._logs = {topic: {number % counts[topic] for number in own} for topic in outputs}
        self._since: dict[tuple[str, int, int], float] = {}
        self._check_at = self._report_at = 0.0

    def check(self, now: float) -> None:
        """Call it between this worker's transactions."""
        if now < self._check_at:
            return
        self._check_at, held = now + CHECK_SECONDS, []
        for topic, numbers in self._logs.items():
            ends = self._admin.offsets(topic, numbers, "end")
            stable = self._admin.offsets(topic, numbers, "stable")
            held += [(topic, number, offset) for number, offset in stable.items() if offset < ends[number]]
        self._since = {place: self._since.get(place, now) for place in held}
        stalls = {place: now - since for place, since in self._since.items() if now - since > self._seconds}
        if stalls and now >= self._report_at:
            self._report_at = now + REPEAT_SECONDS
            for (topic, number, offset), seconds in stalls.items():
                log.error(
                    "The last stable offset of partition %d of %s has stayed at %d for %.0f s, so consumers do not "
                    "see what was committed after it. A transaction is still open there. %s",
                    *(number, topic, offset, seconds, HANGING),
                )
        elif self.stalled and not stalls:
            self._report_at = now
            log.info("The last stable offsets move again")
        self.stalled = bool(stalls)
