"""Turns either client's errors into the product's: those to retry, and those that need an operator."""

from streambayes.errors import InputError, StreambayesError
from streambayes.transports.kafka.clients.contract import LARGEST_RECORD, Displaced, Interrupted, TopicRefused
from streambayes.transports.kafka.settings import KafkaSettings

AUTHENTICATION, FENCED_INSTANCE = 58, 82
_TOPIC_REFUSALS = {37, 38, 40, 42, 44}
"""Invalid partitions, replication factor, configuration or request, and a policy violation."""

OAUTH_REMEDY = (
    "Use --client confluent, with sasl.oauthbearer.method=oidc, sasl.oauthbearer.token.endpoint.url, "
    "sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret in client_settings"
)
_DENIED = (
    "Kafka denies this user access ({detail}). Allow it to create, describe, read and write the topics {topics}, "
    "to read the group {name} and to write with transactional ids that start with {name}"
)
_CREDENTIALS = (
    "Kafka at {servers} refused the credentials ({detail}). "
    "Check sasl_mechanism, and the user and password, token or ticket"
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
    44: "the cluster's policy refuses a change to a topic ({detail}). Ask its operator to make the change",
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


def creation_failure(settings: KafkaSettings, code: int | None, detail: str) -> StreambayesError:
    """The same, for a request to create a topic."""
    if code in (29, 31):
        return TopicRefused(f"Kafka denies this user access: {detail}")
    return TopicRefused(detail) if code in _TOPIC_REFUSALS else failure(settings, code, detail)


def unusable_mechanism(settings: KafkaSettings, cause: str, remedy: str) -> InputError:
    cause = _without_secrets(settings, cause)
    return InputError(f"the {settings.client} client cannot log in with {settings.sasl_mechanism}: {cause}. {remedy}")


def unreachable(settings: KafkaSettings, detail: str) -> Interrupted:
    anonymous = settings.security_protocol == "SSL" and not settings.ssl_certificate_file
    certificate = ". If the broker wants a client certificate, give ssl_certificate_file" if anonymous else ""
    return Interrupted(
        f"cannot reach Kafka at {settings.servers} ({_without_secrets(settings, detail)}). Check that a broker runs "
        f"there, and that --bootstrap-servers and security_protocol ({settings.security_protocol}) are right"
        + certificate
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
