"""Confluent's own serializers, as a gateway would set them up."""

import json

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto

_BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}


def _bound(serializer):
    return lambda value, headers=None: serializer(value, SerializationContext("gateway", MessageField.VALUE, headers))


def avro(url, schema, references=(), conf=None):
    schema = Schema(json.dumps(schema), "AVRO", list(references))
    return _bound(AvroSerializer(SchemaRegistryClient({"url": url}), schema, conf=_BY_TOPIC | (conf or {})))


def protobuf(url, kind, conf=None):
    return _bound(ProtobufSerializer(kind, SchemaRegistryClient({"url": url}), _BY_TOPIC | (conf or {})))


def message_class(name, *files):
    """`files` are descriptors in Protobuf's text format, as protoc would make them."""
    pool = descriptor_pool.Default()
    for text in files:
        pool.Add(text_format.Parse(text, FileDescriptorProto()))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
