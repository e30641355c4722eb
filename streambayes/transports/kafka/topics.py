"""Creating the service's topics, and checking that they can keep its promises."""

import logging
import time
from collections.abc import Collection, Mapping

from streambayes.errors import InputError, StreambayesError
from streambayes.transports.kafka.clients.contract import LARGEST_RECORD, Admin, Interrupted, Topic, TopicRefused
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

MOST_REPLICAS = 3

log = logging.getLogger(__name__)


def ensure_input(admin: Admin, settings: KafkaSettings, name: str) -> int:
    """Gives the number of partitions of the readings or the labels. An absent topic is created, to fit any state."""
    return ensure(admin, settings, {name: READINGS_CONFIG}, _partitions(admin, settings))[name].partitions


def ensure_all(admin: Admin, settings: KafkaSettings) -> dict[str, int]:
    """Creates the topics that are absent, checks the others, and gives each one's number of partitions."""
    topics = settings.topics
    configs = {topics.readings: READINGS_CONFIG, topics.state: STATE_CONFIG, topics.labels: READINGS_CONFIG}
    configs |= dict.fromkeys((topics.predictions, topics.metrics, topics.dead_letters, topics.control), OUTPUT_CONFIG)
    found = ensure(admin, settings, configs, _partitions(admin, settings))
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


def warn_of_one_replica(admin: Admin, settings: KafkaSettings) -> None:
    state = admin.describe([settings.topics.state]).get(settings.topics.state)
    if state and state.replicas == 1 and settings.replication_factor is None and admin.brokers() > 1:
        log.warning(
            "%s has one replica, so the loss of one broker can lose the models. "
            "Add replicas with kafka-reassign-partitions.sh",
            settings.topics.state,
        )


def wait_for(admin: Admin, settings: KafkaSettings, names: Collection[str], partitions: int = 1) -> dict[str, Topic]:
    """Describes topics that were just created or grown. Brokers hear of that a moment later."""
    deadline = time.monotonic() + settings.timeout_seconds
    while time.monotonic() < deadline:
        found = admin.describe(names)
        if all(name in found and found[name].partitions >= partitions for name in names):
            return found
        time.sleep(0.05)
    raise Interrupted(f"Kafka at {settings.servers} does not yet show all of {', '.join(names)}. Try again")


def ensure(
    admin: Admin, settings: KafkaSettings, configs: Mapping[str, Mapping[str, str]], partitions: int
) -> dict[str, Topic]:
    """Creates those of the topics that are absent, and describes them all. Labels and commands get one partition."""
    found = admin.describe(configs)
    if not (absent := [name for name in configs if name not in found]):
        return found
    replicas = settings.replication_factor or min(MOST_REPLICAS, admin.brokers())
    counts = {name: 1 if name in (settings.topics.labels, settings.topics.control) else partitions for name in absent}
    for done, name in enumerate(absent):
        try:
            _create(admin, settings, name, counts[name], configs[name], replicas)
        except TopicRefused as refusal:
            commands = "".join(
                f"\n  kafka-topics.sh --bootstrap-server {settings.servers} --create --topic {each} "
                f"--partitions {counts[each]} --config cleanup.policy={configs[each]['cleanup.policy']}"
                for each in absent[done:]
            )
            raise StreambayesError(
                f"the cluster refuses to create {name} ({refusal}). Create these topics yourself, with up to "
                f"{MOST_REPLICAS} replicas:{commands}"
            ) from None
    log.info(
        "Created %s", ", ".join(f"{name} ({count} partition{'s' * (count > 1)})" for name, count in counts.items())
    )
    return wait_for(admin, settings, configs)


def _create(
    admin: Admin, settings: KafkaSettings, name: str, partitions: int, config: Mapping[str, str], replicas: int
) -> None:
    """A managed cluster may refuse our tuning, and may also insist on its own replication."""
    policy = {"cleanup.policy": config["cleanup.policy"]}
    try:
        admin.create(name, partitions, config, replicas)
    except TopicRefused as refusal:
        try:
            admin.create(name, partitions, policy, replicas)
        except TopicRefused:
            if settings.replication_factor:
                raise
            admin.create(name, partitions, policy)
        log.warning("The cluster refused the settings of %s (%s), so it has only its cleanup.policy", name, refusal)


def _partitions(admin: Admin, settings: KafkaSettings) -> int:
    """How many a new topic gets."""
    readings, state = settings.topics.readings, settings.topics.state
    if found := admin.describe([readings]).get(readings):
        if settings.partitions not in (None, found.partitions):
            log.warning("%s exists with %d partitions, so --partitions is ignored", readings, found.partitions)
        return found.partitions
    stored = admin.describe([state]).get(state)
    return settings.partitions or (stored.partitions if stored else 1)
