"""How much a transaction may hold, and how long it may take, on a broker that may be slow or have a quota."""

import logging
import math

MOST_BYTES, THROTTLED_BYTES, LEAST_BYTES = 32 << 20, 256 << 10, 16 << 10
"""The limit on a transaction's size: with no trouble, the lowest after slow commits, the lowest after failed ones."""
SLOW_SECONDS = 3
"""A commit that takes longer is slow. The broker is assumed to take the limit's worth of bytes in this time."""
SLOWEST_RECORDS = 5000
"""Per second."""
RECOVERY_SECONDS, WARNING_SECONDS = 10, 60

QUOTA = "Kafka throttles this client's writes: raise its quota (producer_byte_rate) or the cluster's throughput units"

log = logging.getLogger(__name__)


class Pacing:
    """The limit falls when a commit is throttled, slow or fails, and doubles again after each quiet spell."""

    def __init__(self) -> None:
        self.limit = MOST_BYTES
        self._changed = self._warned = self._throttled = -math.inf

    def seconds_for(self, size: int, records: int) -> float:
        return SLOW_SECONDS * size / self.limit + records / SLOWEST_RECORDS

    def committed(self, size: int, throttled: bool, began: float, now: float) -> None:
        slow = now - began > SLOW_SECONDS and size > THROTTLED_BYTES
        if throttled or slow:
            self.limit, self._changed = min(self.limit, max(THROTTLED_BYTES, min(self.limit, size) // 2)), now
            self._throttled = now if throttled else self._throttled
            if now >= self._warned + WARNING_SECONDS:
                self._warned = now
                cause = QUOTA if throttled else "Kafka takes this worker's writes slowly: check the network and brokers"
                details = {"bytes": size, "seconds": round(now - began, 3)}
                log.warning("%s. Answers go on, in smaller transactions", cause, extra=details)
        elif now >= self._changed + RECOVERY_SECONDS:
            self.limit, self._changed = min(MOST_BYTES, 2 * self.limit), now

    def failed(self, size: int, throttled: bool, now: float) -> str:
        """Gives the likely cause to add to the error, if one is known."""
        self.limit, self._changed = max(LEAST_BYTES, min(self.limit, max(size, 4 * THROTTLED_BYTES)) // 4), now
        return f". {QUOTA}" if throttled or now < self._throttled + WARNING_SECONDS else ""
