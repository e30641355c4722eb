"""Turns either client's errors into the product's: those to retry, and those that need an operator."""

from streambayes.errors import InputError, StreambayesError
from streambayes.transports.kafka.clients.contract import LARGEST_RECORD, Displaced, Interrupted
from streambayes.transports.kafka.settings import KafkaSettings

AUTHENTICATION, FENCED_INSTANCE = 58, 82

_DENIED = (
    "Kafka denies this user access ({detail}). Allow it to create, describe, read and write the topics {topics}, "
    "to read the group {name} and to write with transactional ids that start with {name}"
)
_CREDENTIALS = (
    "Kafka at {servers} refused the credentials ({detail}). Check sasl_username, the password and sasl_mechanism"
)
_TOO_LARGE = (
    "a message is too large for its topic ({detail}). "
    f"Raise the topic's max.message.bytes: the worker's own topics need more than {LARGEST_RECORD}"
)
_BY_CODE = {  # The error codes of Kafka's protocol.
    10: _TOO_LARGE,
    18: _TOO_LARGE,
    23: "the group {name} has members that are not workers ({detail}). Use another --name",
    26: "the brokers do not allow this session time-out ({detail}). Change --session-seconds",
    29: _DENIED,
    30: _DENIED,
    31: _DENIED,
    33: _CREDENTIALS,
    38: "Kafka cannot create a topic with its default replication ({detail}). Create the topics yourself: {topics}",
    44: "the cluster's policy refuses a topic ({detail}). Create the topics yourself: {topics}",
    50: "a transaction needs more time than the brokers allow ({detail}). Raise their transaction.max.timeout.ms",
    53: _DENIED,
    AUTHENTICATION: _CREDENTIALS,
}


def failure(settings: KafkaSettings, code: int | None, detail: str) -> StreambayesError:
    """The product's error for one of a client's."""
    detail = _without_secrets(settings, detail)
    if code == FENCED_INSTANCE:
        return Displaced(f"another member has taken this worker's place in the group ({detail})")
    if code is None or code not in _BY_CODE:
        return Interrupted(f"Kafka at {settings.servers}: {detail}")
    names = {"servers": settings.servers, "name": settings.name, "topics": ", ".join(settings.topics)}
    return StreambayesError(_BY_CODE[code].format(detail=detail, **names))


def unreachable(settings: KafkaSettings, detail: str) -> Interrupted:
    return Interrupted(
        f"cannot reach Kafka at {settings.servers} ({_without_secrets(settings, detail)}). Check that a broker runs "
        f"there, and that --bootstrap-servers and security_protocol ({settings.security_protocol}) are right"
    )


def misconfigured(settings: KafkaSettings, detail: str) -> InputError:
    return InputError(
        f"the {settings.client} client refuses its settings ({_without_secrets(settings, detail)}). "
        f"Check the ssl_ files, and that client_settings uses that client's own names"
    )


def _without_secrets(settings: KafkaSettings, text: str) -> str:
    secrets = [settings.secret("sasl_password"), settings.secret("ssl_key_password")]
    secrets += [value for value in settings.client_settings.values() if isinstance(value, str) and len(value) > 3]
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return text
