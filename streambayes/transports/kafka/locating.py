"""Finding a service's state and readings topics from its name.

The group's offsets name the state topic in their metadata, and each snapshot names the readings topic.
"""

from contextlib import closing, suppress

from streambayes.errors import InputError
from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Admin, Interrupted, client_of
from streambayes.transports.kafka.restore import Restorer
from streambayes.transports.kafka.settings import KafkaSettings


def with_stored_topics(settings: KafkaSettings) -> KafkaSettings:
    """The settings, with the two topics filled in where the user did not name them."""
    if settings.state_topic and settings.readings_topic:
        return settings
    with closing(client_of(settings).Admin(settings)) as admin:
        read, states = _used_by_group(admin)
        state = settings.state_topic or _chosen(states, settings.topics.state)
        settings = settings.model_copy(update={"state_topic": state})
        readings = settings.readings_topic or _stored_name(admin, settings, read)
    return settings.model_copy(update={"readings_topic": readings or _chosen(read, settings.topics.readings)})


def check_defaults(admin: Admin, settings: KafkaSettings) -> None:
    """Stops a worker whose topic flag was forgotten, before it creates the default topic."""
    topics = settings.topics
    with suppress(Interrupted):  # A broker that cannot serve groups is reported when the worker joins.
        read, states = _used_by_group(admin)
        if admin.describe([topics.readings]):
            read = set()  # Its offsets go when it is made anew, so the snapshot has to decide.
        for role, used in ("readings", read), ("state", states):
            default = getattr(topics, role)
            if used and default not in used and getattr(settings, f"{role}_topic") is None:
                raise InputError(
                    f"the {role} topic of {settings.name} is {' or '.join(sorted(used))}, not {default}. "
                    f"Give --{role}-topic {min(used)}, or another --name"
                )


def _used_by_group(admin: Admin) -> tuple[set[str], set[str]]:
    """The readings topics and the state topics."""
    offsets = admin.group_offsets()
    return {topic for topic, _ in offsets}, {each.state_topic for each in offsets.values()} - {""}


def _chosen(used: set[str], default: str) -> str:
    return min(used) if len(used) == 1 else default


def _stored_name(admin: Admin, settings: KafkaSettings, read: set[str]) -> str | None:
    """The readings topic that a snapshot names. Format 1 has only its id, which is looked for among `read`."""
    state = admin.describe([settings.topics.state]).get(settings.topics.state)
    with closing(client_of(settings).Reader(settings)) as reader:
        restorer = Restorer(settings, ServiceSettings(), admin, reader)
        for number in range(state.partitions if state else 0):
            with suppress(store.Damaged):
                snapshot = store.stored_snapshot(restorer.records(number))
                same = (name for name in admin.describe(read) if admin.identity(name) == snapshot.topic)
                return snapshot.topic_name or next(same, None)
    return None
