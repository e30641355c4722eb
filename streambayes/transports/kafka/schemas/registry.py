"""Fetches schemas, and tells a registry that is away from a schema that it does not have."""

import uuid
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import httpx2
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient, SchemaRegistryError

from streambayes.errors import InputError
from streambayes.transports.kafka.clients.contract import Interrupted
from streambayes.transports.kafka.schemas import avro, protobuf
from streambayes.transports.kafka.settings import KafkaSettings

_NOT_FOUND = (40401, 40402, 40403)
"""The registry's own codes, for a subject, a version and a schema. A bare 404 comes from a proxy or a wrong URL."""
_LARGEST_ID = 2**31 - 1
_BUILT_IN = ("confluent/", "google/protobuf/", "google/type/")


class Format(NamedTuple):
    """`read` gives plain values. It is `None` for JSON, which needs no translation."""

    name: str
    read: Callable[[bytes], Any] | None


class Unusable(InputError):
    """The registry has answered, and the message's schema is unknown or cannot be read."""


class Registry:
    def __init__(self, settings: KafkaSettings) -> None:
        self._url = settings.schema_registry_url
        conf: dict[str, Any] = {"url": self._url, "timeout": settings.timeout_seconds, "max.retries": 0}
        if settings.schema_registry_username:
            password = settings.secret("schema_registry_password")
            conf["basic.auth.user.info"] = f"{settings.schema_registry_username}:{password}"
        for name, path in {
            "ssl.ca.location": settings.schema_registry_ca_file,
            "ssl.certificate.location": settings.schema_registry_certificate_file,
            "ssl.key.location": settings.schema_registry_key_file,
        }.items():
            conf |= {name: str(path)} if path else {}
        try:  # A client keeps one form of each schema, so descriptors need a client of their own.
            self._texts, self._descriptors = SchemaRegistryClient(conf), SchemaRegistryClient(conf)
        except (OSError, ValueError) as error:
            raise InputError(f"the Schema Registry's certificates cannot be used: {error}") from None

    def format_of(self, prefix: bytes) -> Format:
        """Raises `Interrupted` while the registry is away, and a plain `InputError` if it refuses the credentials."""
        number = int.from_bytes(prefix[1:])
        key = str(uuid.UUID(int=number)) if prefix[0] else number
        try:
            if not prefix[0] and number > _LARGEST_ID:
                raise SchemaRegistryError(404, _NOT_FOUND[-1], "")
            name, build = self._fetched(key)
        except SchemaRegistryError as error:
            if error.error_code in _NOT_FOUND:
                raise Unusable(
                    f"the Schema Registry has no schema {key}, or lacks one that it refers to. "
                    "Check that the producer uses the registry of --schema-registry-url"
                ) from None
            if error.http_status_code in (401, 403):
                raise InputError(
                    f"the Schema Registry at {self._url} refuses to give the schema {key} (HTTP "
                    f"{error.http_status_code}). Check --schema-registry-username, its password and its rights"
                ) from None
            raise self._away(f"it answers with HTTP {error.http_status_code}") from None
        except httpx2.HTTPError as error:
            raise self._away(str(error) or type(error).__name__) from None
        except ValueError, TypeError, AttributeError, KeyError:
            raise self._away("its answer is not a schema") from None
        try:
            return Format(name, build())
        except Exception as error:  # Each library has errors of its own.
            raise Unusable(f"the {name} schema {key} cannot be used ({error!s:.200}). Send another") from None

    def _away(self, reason: str) -> Interrupted:
        return Interrupted(f"waiting for the Schema Registry at {self._url}: {reason}")

    def _fetched(self, key: int | str) -> tuple[str, Callable[[], Any]]:
        schema = _schema(self._texts, key, None)
        if schema.schema_type == "JSON":
            return "JSON", lambda: None
        if schema.schema_type == "PROTOBUF":
            schema = _schema(self._descriptors, key, "serialized")
            references = _references(self._descriptors, schema, "serialized", {})
            return "Protobuf", partial(protobuf.reader, _text(schema), dict(references.values()))
        references = _references(self._texts, schema, None, {})
        return "Avro", partial(avro.reader, _text(schema), [text for _, text in references.values()])


def _schema(client: Any, key: int | str, form: str | None) -> Schema:
    return client.get_schema(key, fmt=form) if isinstance(key, int) else client.get_schema_by_guid(key, form)


def _text(schema: Schema) -> str:
    if not schema.schema_str:
        raise ValueError
    return schema.schema_str


def _references(client: Any, schema: Schema, form: str | None, found: dict[Any, Any]) -> dict[Any, tuple[str, str]]:
    """The name and text of each schema that this one needs, after those that it needs itself."""
    for reference in schema.references or ():
        if reference.name not in found and not str(reference.name).startswith(_BUILT_IN):
            inner = client.get_version(reference.subject, reference.version, True, form).schema
            _references(client, inner, form, found)
            found[reference.name] = reference.name, _text(inner)
    return found
