"""Creating the service's topics, and checking that they can keep its promises."""

import logging
import time
from collections.abc import Collection, Mapping

from streambayes.errors import InputError
from streambayes.transports.kafka.clients.contract import LARGEST_RECORD, Admin, Interrupted, Topic
from streambayes.transports.kafka.settings import KafkaSettings

READINGS_CONFIG = {"cleanup.policy": "delete"}
OUTPUT_CONFIG = {"cleanup.policy": "delete", "max.message.bytes": str(LARGEST_RECORD + 50_000)}
STATE_CONFIG = OUTPUT_CONFIG | {
    "cleanup.policy": "compact",
    # The active segment is never compacted, and a restore reads all that is not.
    "segment.bytes": str(16 << 20),
    "segment.ms": "60000",
    "min.cleanable.dirty.ratio": "0.1",
    "min.compaction.lag.ms": "0",
    # Transaction markers stay this long too. Reading one partition's state must not take longer.
    "delete.retention.ms": "300000",
}

log = logging.getLogger(__name__)


def ensure_readings(admin: Admin, settings: KafkaSettings) -> int:
    """Gives the readings topic's number of partitions. An absent topic is created, to fit any state that is stored."""
    name, state = settings.topics.readings, settings.topics.state
    if not (found := admin.describe([name])):
        stored = admin.describe([state]).get(state)
        wanted = settings.partitions or (stored.partitions if stored else 1)
        found = _ensure(admin, settings, {name: READINGS_CONFIG}, wanted)
    partitions = found[name].partitions
    if settings.partitions not in (None, partitions):
        log.warning("%s exists with %d partitions, so --partitions is ignored", name, partitions)
    return partitions


def ensure_all(admin: Admin, settings: KafkaSettings) -> dict[str, int]:
    """Creates the topics that are absent, checks the others, and gives each one's number of partitions."""
    topics = settings.topics
    configs = dict.fromkeys((topics.predictions, topics.metrics, topics.dead_letters), OUTPUT_CONFIG)
    configs |= {topics.state: STATE_CONFIG, topics.readings: READINGS_CONFIG}
    found = _ensure(admin, settings, configs, ensure_readings(admin, settings))
    if found[topics.state].cleanup not in ("compact", None):
        raise InputError(
            f"{topics.state} has cleanup.policy={found[topics.state].cleanup}, so Kafka would delete the models in it. "
            f"Set its cleanup.policy to compact"
        )
    for name in (topics.readings, topics.predictions, topics.dead_letters):
        if "compact" in (found[name].cleanup or ""):
            raise InputError(
                f"{name} is compacted, so Kafka would keep only the last message of each key. "
                f"Set its cleanup.policy to delete"
            )
    return {name: topic.partitions for name, topic in found.items()}


def wait_for(admin: Admin, settings: KafkaSettings, names: Collection[str], partitions: int = 1) -> dict[str, Topic]:
    """Describes topics that were just created or grown. Brokers hear of that a moment later."""
    deadline = time.monotonic() + settings.timeout_seconds
    while time.monotonic() < deadline:
        found = admin.describe(names)
        if all(name in found and found[name].partitions >= partitions for name in names):
            return found
        time.sleep(0.05)
    raise Interrupted(f"Kafka at {settings.servers} does not yet show all of {', '.join(names)}. Try again")


def _ensure(
    admin: Admin, settings: KafkaSettings, configs: Mapping[str, Mapping[str, str]], partitions: int
) -> dict[str, Topic]:
    found = admin.describe(configs)
    absent = [name for name in configs if name not in found]
    for name in absent:
        admin.create(name, partitions, configs[name])
    if not absent:
        return found
    log.info("Created %s with %d partition%s", ", ".join(absent), partitions, "s" * (partitions > 1))
    return wait_for(admin, settings, configs)
