"""Patches for bugs in kafka-python. They replace private names, so pyproject.toml pins its exact version.

Importing this module patches two of its classes. tests/kafka/test_patches.py fails when a patch is no longer needed.
"""

from typing import Any

from kafka import errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.manager import KafkaConnectionManager
from kafka.record.default_records import DefaultRecordBatch

original_read_msg = DefaultRecordBatch._read_msg
original_contains_abort_marker = Fetcher.PartitionRecords._contains_abort_marker


class _Text(bytearray):
    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _Lenient:
    """A view of a buffer. Its slices replace invalid UTF-8 when they are decoded."""

    def __init__(self, buffer: bytearray) -> None:
        self._buffer = buffer

    def __getitem__(self, at: Any) -> Any:
        return _Text(self._buffer[at]) if isinstance(at, slice) else self._buffer[at]


def _read_record(batch: Any) -> Any:
    """The broker accepts a header name that is not UTF-8. Unpatched, every read of that record fails.

    The record is given with no headers.
    """
    try:
        return original_read_msg(batch)
    except UnicodeDecodeError:
        strict = batch._buffer
        batch._buffer = _Lenient(strict)
        record = original_read_msg(batch)
        record.headers.clear()
        batch._buffer = strict
        return record


def _contains_abort_marker(_self: object, batch: Any) -> bool:
    """The original fails on an empty control batch, which the log cleaner leaves in a compacted topic."""
    return batch.is_control_batch and any(record.abort for record in batch)


DefaultRecordBatch._read_msg = _read_record
Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


class Connections(KafkaConnectionManager):
    """Reports why a connection failed. The original retries a wrong password until it times out, with no cause."""

    last_error = "no answer"
    throttled = False
    """Set when a broker throttles a connection. kafka-python tells this only to its log and its metrics."""

    async def _build_transport(self, node: Any, **options: Any) -> Any:
        transport = await super()._build_transport(node, **options)
        receive = transport._sock_recv

        def data_first() -> tuple[bytes, Exception | None]:
            """A broker closes the connection as it refuses a password. The original drops the data that came last."""
            data, error = receive()
            return data, None if data else error

        transport._sock_recv = data_first
        return transport

    async def _connect(self, node: Any, connection: Any, **options: Any) -> None:
        authenticate, refusals = connection._sasl_authenticate, []

        async def noting_refusals(*arguments: Any) -> None:
            try:
                await authenticate(*arguments)
            except (errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError) as refusal:
                refusals.append(refusal)
                raise
            except Exception as error:
                if type(error).__module__.startswith("gssapi"):  # As for a service that Kerberos does not know.
                    refusals.append(errors.SaslAuthenticationFailedError(str(error)))
                raise

        def noting_throttles(response: Any) -> None:
            self.throttled |= bool(getattr(response, "throttle_time_ms", 0))
            type(connection)._maybe_throttle(connection, response)

        connection._sasl_authenticate, connection._maybe_throttle = noting_refusals, noting_throttles
        await super()._connect(node, connection, **options)
        if error := connection.close_future.exception:
            self.last_error = str(error)
        if refusals:
            self._auth_failures[node.node_id] = refusals[0]
