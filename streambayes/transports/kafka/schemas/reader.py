"""A `Reader` whose Avro and Protobuf messages arrive as JSON."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import cast

import msgspec

from streambayes.formats.framing import PREFIX_BYTES, marked
from streambayes.transports.kafka.clients.contract import Client, Fetched, Header, Interrupted
from streambayes.transports.kafka.schemas.registry import Format, Registry, Unusable
from streambayes.transports.kafka.settings import KafkaSettings

SCHEMA_HEADER = "__value_schema_id"
"""Has the prefix, where a serializer does not put it before the value."""
ASK_AGAIN_SECONDS = 60
"""For how long a schema that was unusable counts as such."""

_encode = msgspec.json.Encoder(decimal_format="number").encode


def translating(client: Client, settings: KafkaSettings) -> Client:
    """The client, with readers that share one cache of schemas."""
    reader = partial(TranslatingReader, client, Translator(Registry(settings)))
    return cast(Client, SimpleNamespace(Admin=client.Admin, Member=client.Member, Writer=client.Writer, Reader=reader))


class Translator:
    """A schema never changes, so each is fetched once. Known schemas go on working while the registry is away."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._formats: dict[bytes, Format] = {}
        self._unusable: dict[bytes, str] = {}
        self._forget_at = 0.0
        self._awaited: bytes | None = None

    def check(self) -> None:
        """Raises `Interrupted` for as long as the registry cannot answer what it was last asked."""
        if self._awaited is not None:
            self._fetch(self._awaited)

    def translated(self, batch: Fetched) -> Fetched:
        if time.monotonic() > self._forget_at:
            self._unusable, self._forget_at = {}, time.monotonic() + ASK_AGAIN_SECONDS
        headers = batch.headers or [None] * len(batch.values)
        return batch._replace(values=list(map(self._json, batch.values, headers, strict=True)))

    def _json(self, value: bytes | None, headers: Sequence[Header] | None) -> bytes | None:
        if value is None:
            return None
        framed = (dict(headers).get(SCHEMA_HEADER) or b"") + value if headers else value
        size = PREFIX_BYTES.get(framed[0]) if framed else None
        if size is None:
            return value
        if len(framed) < size:
            return marked(value, "the message ends within Schema Registry's prefix. Check the producer")
        prefix, body = framed[:size], framed[size:]
        if (known := self._formats.get(prefix) or self._fetch(prefix)) is None:
            return body if _is_json(body) else marked(value, self._unusable[prefix])
        if known.read is None:
            return body
        try:
            return _encode(known.read(body))
        except MemoryError:
            raise
        except Exception as error:  # Damaged bytes raise all kinds, from IndexError to the libraries' own.
            reason = f"{error!s:.200}" or "it ends too early"
            cause = f"the message does not fit its {known.name} schema ({reason}). Check the producer's serializer"
            return body if _is_json(body) else marked(value, cause)

    def _fetch(self, prefix: bytes) -> Format | None:
        if prefix not in self._unusable:
            self._awaited = None
            try:
                self._formats[prefix] = self._registry.format_of(prefix)
            except Unusable as error:
                self._unusable[prefix] = str(error)
            except Interrupted:
                self._awaited = prefix
                raise
        return self._formats.get(prefix)


class TranslatingReader:
    """Translates what others write. None can be made while a schema is awaited, so a worker stays not ready."""

    def __init__(self, client: Client, translator: Translator, settings: KafkaSettings) -> None:
        translator.check()
        self._reader, self._translator = client.Reader(settings), translator
        self._ours = {topic for role, topic in settings.topics._asdict().items() if role in ("state", "control")}
        self._translates = False

    def assign(self, topic: str, offsets: Mapping[int, int]) -> None:
        self._translates = topic not in self._ours
        self._reader.assign(topic, offsets)

    def read(self, seconds: float) -> list[Fetched]:
        batches = self._reader.read(seconds)
        return list(map(self._translator.translated, batches)) if self._translates else batches

    def close(self) -> None:
        self._reader.close()


def _is_json(body: bytes) -> bool:
    try:
        msgspec.json.decode(body, type=dict | list)
    except ValueError, RecursionError:
        return False
    return True
