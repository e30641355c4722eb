"""How to reach Kafka, and what the service's topics are called."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from streambayes.errors import InputError

_LEGAL_NAME = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,200}")
_SERVER = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::(\d{1,5}))?", re.ASCII)
_URL = re.compile(rf"https?://{_SERVER.pattern}(/[\w.~%/:-]*)?", re.ASCII)
_TLS_FILES = ("ca", "certificate", "key")
_RESERVED = {
    "acks",
    "allow.auto.create.topics",
    "auto.offset.reset",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.partition.eof",
    "group.id",
    "group.instance.id",
    "group.protocol",
    "isolation.level",
    "partition.assignment.strategy",
    "request.required.acks",
    "transactional.id",
}


class Topics(NamedTuple):
    readings: str
    predictions: str
    metrics: str
    dead_letters: str
    state: str
    labels: str
    control: str

    @property
    def written(self) -> tuple[str, ...]:
        """Those that the workers write."""
        return self.predictions, self.metrics, self.dead_letters, self.state


class KafkaSettings(BaseModel):
    """Each field but the passwords is a flag, with its docstring as the help."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True, use_attribute_docstrings=True
    )

    bootstrap_servers: tuple[str, ...] = ("127.0.0.1:9092",)
    """Kafka's brokers, each as HOST:PORT."""
    name: str = "streambayes"
    """The group id and the topics' prefix."""
    client: Literal["kafka-python", "confluent"] = "kafka-python"
    """The client library. confluent is faster, and needs its extra."""
    client_settings: dict[str, bool | int | float | str] = Field(default={}, repr=False)
    """Further settings for the client, by its own names."""

    readings_topic: str | None = None
    """The default is NAME.readings."""
    predictions_topic: str | None = None
    """The default is NAME.predictions."""
    metrics_topic: str | None = None
    """The default is NAME.metrics."""
    dead_letters_topic: str | None = None
    """The default is NAME.dead-letters."""
    state_topic: str | None = None
    """The default is NAME.state."""
    labels_topic: str | None = None
    """The default is NAME.labels."""
    control_topic: str | None = None
    """The default is NAME.control."""
    partitions: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """The partitions of a new readings topic. The default is 1."""
    replication_factor: Annotated[int, Field(ge=1, le=32_767)] | None = None
    """The replicas of each topic that is created. The default is one for each broker, up to 3."""

    worker_id: str | None = None
    """A stable name, unique in the group, for a quick restart after a crash."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a new service begins in the readings and the labels. One that has a state goes on from there."""
    early_label_seconds: Annotated[float, Field(ge=0, le=86_400)] = 15
    """How long a label on the labels topic waits for a reading that has not come."""
    session_seconds: Annotated[float, Field(ge=1, le=300)] = 10
    """How long a silent worker keeps its partitions."""
    snapshot_seconds: Annotated[float, Field(gt=0, le=3600)] = 5
    """How often to store the models and send scores."""
    timeout_seconds: Annotated[float, Field(ge=1, le=300)] = 10
    """How long to wait for a broker."""

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """How to connect."""
    ssl_ca_file: Path | None = None
    """The certificates to trust. The default is the system's."""
    ssl_certificate_file: Path | None = None
    """This client's certificate."""
    ssl_key_file: Path | None = None
    """This client's key."""
    ssl_key_password: SecretStr | None = None
    ssl_key_password_file: Path | None = None
    """A file with the key's password."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI", "OAUTHBEARER"] = "PLAIN"
    """How to log in."""
    sasl_username: str | None = None
    """The user, for PLAIN and SCRAM."""
    sasl_password: SecretStr | None = None
    sasl_password_file: Path | None = None
    """A file with the password. Or set STREAMBAYES_SASL_PASSWORD."""

    schema_registry_url: str | None = None
    """The Schema Registry, for Avro and Protobuf messages. Commas separate several servers. It needs its extra."""
    schema_registry_username: str | None = None
    """The registry's user, or API key."""
    schema_registry_password: SecretStr | None = None
    schema_registry_password_file: Path | None = None
    """A file with the registry's password. Or set STREAMBAYES_SCHEMA_REGISTRY_PASSWORD."""
    schema_registry_ca_file: Path | None = None
    """The certificates to trust for the registry. The default is the usual public ones."""
    schema_registry_certificate_file: Path | None = None
    """This client's certificate for the registry."""
    schema_registry_key_file: Path | None = None
    """That certificate's key."""

    @property
    def topics(self) -> Topics:
        return Topics(
            *(getattr(self, f"{role}_topic") or f"{self.name}.{role.replace('_', '-')}" for role in Topics._fields)
        )

    @property
    def servers(self) -> str:
        return ",".join(self.bootstrap_servers)

    def secret(self, name: str) -> str | None:
        """A password, from its setting or from the file that the setting NAME_file names."""
        if (path := getattr(self, f"{name}_file")) is None:
            given = getattr(self, name)
            return given and given.get_secret_value()
        try:
            return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not in UTF-8. Save the password with that encoding") from None

    @field_validator("bootstrap_servers")
    @classmethod
    def _servers_are_addresses(cls, servers: tuple[str, ...]) -> tuple[str, ...]:
        found = [_SERVER.fullmatch(server.strip()) for server in servers]
        if not found or not all(match and 0 < int(match[2] or 9092) < 65536 for match in found):
            shown = re.sub(r"[^/]*@", "...@", ",".join(servers))  # A URL may hold a password.
            raise ValueError(f"{shown!r} is not a list of addresses. Write HOST:PORT, as in 127.0.0.1:9092")
        return tuple(f"{match[1]}:{match[2] or 9092}" for match in found if match)

    @field_validator("name", "worker_id", *(f"{role}_topic" for role in Topics._fields))
    @classmethod
    def _kafka_takes_the_name(cls, name: str | None) -> str | None:
        if name is not None and not _LEGAL_NAME.fullmatch(name):
            raise ValueError(f"Kafka does not take the name {name!r:.100}. Use up to 200 of A-Z a-z 0-9 . _ -")
        return name

    @field_validator("client_settings")
    @classmethod
    def _none_is_reserved(cls, given: dict[str, object]) -> dict[str, object]:
        for name in given:
            if name.replace("_", ".") in _RESERVED:
                raise ValueError(f"{name} cannot be changed, since exactly-once delivery rests on it. Remove it")
        return given

    @field_validator("schema_registry_url")
    @classmethod
    def _registry_is_a_url(cls, urls: str | None) -> str | None:
        """No error shows the value, which may hold a password."""
        if urls and "@" in urls:
            raise ValueError("a password in a URL would reach the log. Set schema_registry_username and its password")
        if urls is not None and not all(_URL.fullmatch(url.strip()) for url in urls.split(",")):
            raise ValueError("it is not a URL. Write one such as http://127.0.0.1:8081")
        return urls

    @field_validator(*(f"{use}_{kind}_file" for use in ("ssl", "schema_registry") for kind in _TLS_FILES))
    @classmethod
    def _file_is_there(cls, path: Path | None) -> Path | None:
        if path is not None and not path.is_file():
            raise ValueError(f"there is no file {path}")
        return path

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if len(set(self.topics)) < len(self.topics):
            raise ValueError(f"each topic needs a name of its own, not {', '.join(self.topics)}")
        sasl, tls = self.security_protocol.startswith("SASL"), self.security_protocol.endswith("SSL")
        for name in self.model_fields_set:
            if (name.startswith("sasl_") and not sasl) or (name.startswith("ssl_") and not tls):
                wanted = "SASL_SSL" if sasl or name.startswith("sasl_") else "SSL"
                raise ValueError(
                    f"{name} is set, but security_protocol is {self.security_protocol}. Set it to {wanted}"
                )
        for name in ("sasl_password", "ssl_key_password", "schema_registry_password"):
            if getattr(self, name) and getattr(self, f"{name}_file"):
                raise ValueError(f"both {name} and {name}_file are set. Remove one")
        if bool(self.schema_registry_username) != bool(
            self.schema_registry_password or self.schema_registry_password_file
        ):
            raise ValueError("the registry needs both schema_registry_username and its password, or neither")
        credentials = self.sasl_username and (self.sasl_password or self.sasl_password_file)
        if sasl and not credentials and self.sasl_mechanism not in ("GSSAPI", "OAUTHBEARER"):
            raise ValueError(f"{self.security_protocol} needs sasl_username, and sasl_password or sasl_password_file")
        return self
