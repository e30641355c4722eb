"""Avro and Protobuf through a Schema Registry. Messages become JSON as they are read."""
