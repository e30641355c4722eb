"""Finding a service's topics from its name.

The group's offsets name its other topics in their metadata, and each snapshot names the readings topic.
"""

from contextlib import closing, suppress

from streambayes.errors import InputError
from streambayes.service.settings import ServiceSettings
from streambayes.transports.kafka import store
from streambayes.transports.kafka.clients.contract import Admin, Interrupted, client_of
from streambayes.transports.kafka.restore import Restorer
from streambayes.transports.kafka.settings import KafkaSettings


def with_stored_topics(settings: KafkaSettings) -> KafkaSettings:
    """The settings, with the topics filled in where the user did not name them."""
    with closing(client_of(settings).Admin(settings)) as admin:
        used = _used_by_group(admin)
        found = _filled_in(settings, used)
        readings = settings.readings_topic or _stored_name(admin, found, used["readings"])
    return found.model_copy(update={"readings_topic": readings}) if readings else found


def with_used_topics(admin: Admin, settings: KafkaSettings) -> KafkaSettings:
    """As `with_stored_topics`, from the group's offsets alone. It needs no right to read the state."""
    return _filled_in(settings, _used_by_group(admin))


def check_defaults(admin: Admin, settings: KafkaSettings) -> None:
    """Stops a worker whose topic flag was forgotten, before it creates the default topic."""
    topics = settings.topics
    with suppress(Interrupted):  # A broker that cannot serve groups is reported when the worker joins.
        by_role = _used_by_group(admin)
        del by_role["metrics"]  # Nothing is lost if that one changes.
        if admin.describe([topics.readings]):
            del by_role["readings"]  # Its offsets go when it is made anew, so the snapshot has to decide.
        for role, used in by_role.items():
            default = getattr(topics, role)
            if used and default not in used and getattr(settings, f"{role}_topic") is None:
                raise InputError(
                    f"the {role} topic of {settings.name} is {' or '.join(sorted(used))}, not {default}. "
                    f"Give --{role}-topic {min(used)}, or another --name"
                )


def _used_by_group(admin: Admin) -> dict[str, set[str]]:
    """The topics by their roles."""
    offsets, roles = admin.group_offsets(), ("state", "labels", "control", "metrics")
    named = {role: {getattr(each, f"{role}_topic") for each in offsets.values()} - {""} for role in roles}
    return {"readings": {topic for topic, _ in offsets}} | named


def _filled_in(settings: KafkaSettings, used: dict[str, set[str]]) -> KafkaSettings:
    found = {f"{role}_topic": min(names) for role, names in used.items() if len(names) == 1}
    return settings.model_copy(update={key: name for key, name in found.items() if getattr(settings, key) is None})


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
