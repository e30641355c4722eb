"""The ways in which messages reach a station: a pipe, or Kafka."""
