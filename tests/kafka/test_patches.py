"""Each bug of kafka-python that we patch is still there. When a test here fails, delete its patch."""

import socket
import tomllib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import pytest
from kafka import KafkaAdminClient
from kafka.errors import CorruptRecordError, KafkaTimeoutError
from kafka.net.transport import KafkaTCPTransport
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from streambayes.transports.kafka.clients import kafka_python_patches as patches


def batch_of(*headers):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 20)
    for offset, name in enumerate(headers):
        builder.append(offset, 0, b"key", b"value", [(name, b"1")])
    return builder.build()


def test_the_installed_version_is_the_pinned_one():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert f"kafka-python=={version('kafka-python')}" in project["dependencies"]


def test_a_header_name_that_is_not_utf8_still_fails(monkeypatch):
    data = batch_of("size").replace(b"size", b"s\xf6ze")
    assert [record.value for record in DefaultRecordBatch(data)] == [b"value"]
    monkeypatch.setattr(DefaultRecordBatch, "_read_msg", patches.original_read_msg)
    with pytest.raises(CorruptRecordError, match="UnicodeDecodeError"):
        list(DefaultRecordBatch(data))


def test_an_empty_control_batch_still_fails():
    data = batch_of()
    data[22] |= DefaultRecordBatch.CONTROL_MASK  # The low byte of the batch's attributes.
    assert not patches._contains_abort_marker(None, DefaultRecordBatch(data))
    with pytest.raises(StopIteration):
        patches.original_contains_abort_marker(None, iter(DefaultRecordBatch(data)))


def test_data_that_comes_with_the_end_of_a_connection_is_still_dropped():
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            theirs.send(b"refused")
        transport = KafkaTCPTransport(Mock(wait_read=AsyncMock()), ours)
        transport._protocol, transport._read = (protocol := Mock()), True
        with suppress(StopIteration):
            transport._read_from_sock().send(None)
    protocol.connection_lost.assert_called()
    protocol.data_received.assert_not_called()


def test_a_wrong_password_still_ends_in_a_time_out(own_broker):
    with pytest.raises(KafkaTimeoutError):
        KafkaAdminClient(
            bootstrap_servers=own_broker.secure_address,
            security_protocol="SASL_SSL",
            ssl_cafile=own_broker.certificate,
            sasl_mechanism="PLAIN",
            sasl_plain_username="plant",
            sasl_plain_password="wrong",
            bootstrap_timeout_ms=2000,
        )
