"""The service on Kafka: client adapters, topics, the state store and the worker."""
