"""Noticing labels that no partition took, or that several took.

No worker sees all of that. So each partition's tally goes with its offset in the group, and partition 0 adds them up.
"""

from collections import deque
from collections.abc import Sequence

from streambayes.service.entries import Entry
from streambayes.transports.kafka.cursors import Tally
from streambayes.transports.kafka.partition import Partition

CHECKS = 3
"""A gap counts once it has lasted this many checks. Workers may read the labels' partitions in different orders."""
CLEARS_AFTER = 20
"""Labels that are finished with no new gap."""
_RAISED = {
    "labels_unmatched": (
        "At least {total:,} of the {read:,} labels on {topic} found no reading of their own. The dead letters say why. "
        "Check that the lab writes ids and lines as the gateway does. If readings leave too early, raise --waiting-mib."
    ),
    "labels_ambiguous": (
        "Labels on {topic} were taken {total:,} times too often, since several partitions hold their ids. Give each "
        "label its line, or each item an id of its own, and roll the lines back."
    ),
}
_CLEARED = "The latest labels on {topic} each found one reading."


class GapWatch:
    def __init__(self, partition: Partition, topic: str) -> None:
        self._partition, self._topic = partition, topic
        self._recent: dict[str, deque[int]] = {kind: deque([0], CHECKS) for kind in _RAISED}

    def check(self, tallies: Sequence[Tally]) -> bool:
        """Takes the tallies of all partitions. Says whether this one has something to commit.

        Both gaps are lower bounds, since the partitions are not equally far.
        """
        taken, read = sum(each.taken for each in tallies), max(each.read for each in tallies)
        finished = min(each.finished for each in tallies)
        partition, alarms = self._partition, []
        before = dict(gaps := partition.cursors.gaps)
        for kind, gap in (("labels_unmatched", finished - taken), ("labels_ambiguous", taken - read)):
            self._recent[kind].append(gap)
            known, since = gaps.get(kind, (0, 0))
            if (total := min(self._recent[kind])) > known:
                gaps[kind] = total, finished
                alarms.append((kind, True, _RAISED[kind].format(total=total, read=read, topic=self._topic)))
            elif gap <= known and finished >= since + CLEARS_AFTER:
                alarms.append((kind, False, _CLEARED.format(topic=self._topic)))
        if alarms := [each for each in alarms if each[1] != (each[0] in partition.station.alarms)]:
            partition.apply(Entry(alarms=alarms))
        return bool(alarms) or gaps != before
