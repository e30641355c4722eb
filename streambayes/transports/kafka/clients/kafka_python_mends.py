"""Mends for faults inside kafka-python 3.0. Importing this applies those that no setting can reach."""

from typing import Any

from kafka import errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.manager import KafkaConnectionManager
from kafka.record.default_records import DefaultRecordBatch

_strict_read = DefaultRecordBatch._read_msg


class _Lenient(bytearray):
    """Its slices decode whatever they hold."""

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return _Lenient(found) if isinstance(at, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _read_record(batch: Any) -> Any:
    """The broker stores a header name that is not UTF-8, and kafka-python's own never gets past it."""
    try:
        return _strict_read(batch)
    except UnicodeDecodeError:
        batch._buffer = _Lenient(batch._buffer)
        return _strict_read(batch)


def _contains_abort_marker(_self: object, batch: Any) -> bool:
    """kafka-python's own fails on an empty control batch, which the log cleaner leaves in a compacted topic."""
    return batch.is_control_batch and any(record.abort for record in batch)


DefaultRecordBatch._read_msg = _read_record
Fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


class Connections(KafkaConnectionManager):
    """kafka-python's own tries a wrong password until its time is up, and then does not say what went wrong."""

    complaint = "no answer"

    async def _build_transport(self, node: Any, **options: Any) -> Any:
        transport = await super()._build_transport(node, **options)
        receive = transport._sock_recv

        def data_first() -> tuple[bytes, Exception | None]:
            """A broker hangs up as it refuses a password, and kafka-python drops what comes with the end."""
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

        connection._sasl_authenticate = noting_refusals
        await super()._connect(node, connection, **options)
        if error := connection.close_future.exception:
            self.complaint = str(error)
        if refusals:
            self._auth_failures[node.node_id] = refusals[0]
