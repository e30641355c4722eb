"""Where a partition goes on after a reset, so that no reading is answered twice."""

import logging
from contextlib import suppress
from typing import NamedTuple

from streambayes.errors import InputError
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import GroupOffset
from streambayes.transports.kafka.restore import Restorer

log = logging.getLogger(__name__)


class Resumption(NamedTuple):
    offset: int
    repeated: int
    """At most this many messages from `offset` on were answered before."""
    last: int | None
    """The fingerprint of the last message that was answered."""


def resumption(
    restorer: Restorer, number: int, records: store.Changes, group: GroupOffset | None, from_beginning: bool
) -> Resumption:
    """`records` is the partition's state, which may be damaged. `group` is its offset in the readings topic."""
    snapshot = position = None
    with suppress(InputError):
        snapshot = store.stored_snapshot(records)
    with suppress(InputError):
        position = store.stored_position(records)
    source, (first, end), last = restorer.source, restorer.bounds(number), position.last if position else None
    where = f"partition {number} of {source.name}"
    stale = group is not None and group.topic_id not in ("", source.id)
    moved, group = source.differs_from(snapshot) if snapshot else stale, None if stale else group

    answered: int | None  # The offset below which readings have their answers, if that is known.
    if moved and group:  # The service has read this topic before. Another program may have set an offset with no id.
        answered = group.offset if group.topic_id else None
    elif moved:
        answered = _after_copy(restorer, number, position) if position else first
    elif position:
        answered = position.offset if position.offset <= end or source.id else None
    elif group:
        answered = group.offset
    else:
        answered = None if records else first

    if answered is None:
        if end > first and not from_beginning:
            raise InputError(
                f"it is not known how far {where} was answered, so up to {end - first:,} messages would be answered "
                f"again. Give --from-beginning to accept that; nothing was changed"
            )
        answered = end
    if answered > end:
        log.warning("The service had reached offset %d, but %s has been cut back to %d", answered, where, end)
    answered = min(max(answered, first), end)
    return Resumption(first, answered - first, last) if from_beginning else Resumption(answered, 0, last)


def _after_copy(restorer: Restorer, number: int, position: store.Position) -> int:
    """The offset after the last answered message, if this topic has a copy of it, as a mirror does. Else the first."""
    first, end = restorer.bounds(number)
    same_place = max(first, position.offset - 1), min(end, position.offset)
    for start, stop in (same_place, (first, end)) if position.last is not None else ():
        for batch in restorer.read(restorer.source.name, number, start, stop):
            for index, offset in enumerate(batch.offsets):
                if batch.fingerprint(index) == position.last:
                    log.info("Partition %d is a copy, and was answered up to offset %d", number, offset)
                    return offset + 1
    return first
