"""The options of the commands that talk to Kafka. Passwords have none, since a command line is no secret."""

from pathlib import Path

from streambayes.cli.options import CLUSTER, Group, flag

CONNECTION: Group = CLUSTER | {
    "client": flag(str, "NAME", "kafka-python (the default), or confluent, which is faster and needs its extra."),
    "client_settings": flag(str, "JSON", "Further settings for the client, by its own names."),
    "timeout_seconds": flag(float, "N", "How long to wait for a broker. The default is 10."),
    "security_protocol": flag(str, "NAME", "PLAINTEXT (the default), SSL, SASL_PLAINTEXT or SASL_SSL."),
    "ssl_ca_file": flag(Path, "FILE", "The certificates to trust. The default is the system's."),
    "ssl_certificate_file": flag(Path, "FILE", "This client's certificate."),
    "ssl_key_file": flag(Path, "FILE", "This client's key."),
    "ssl_key_password_file": flag(Path, "FILE", "A file with the key's password."),
    "sasl_mechanism": flag(str, "NAME", "PLAIN (the default), SCRAM-SHA-256, SCRAM-SHA-512, GSSAPI or OAUTHBEARER."),
    "sasl_username": flag(str, "NAME", "The user, for PLAIN and SCRAM."),
    "sasl_password_file": flag(Path, "FILE", "A file with the password. Or set STREAMBAYES_SASL_PASSWORD."),
    "readings_topic": flag(str, "TOPIC", "The default is NAME.readings."),
}
CREATION: Group = {"partitions": flag(int, "N", "The partitions of a new readings topic. The default is 1.")}
STATE: Group = {"state_topic": flag(str, "TOPIC", "The default is NAME.state.")}
WORK: Group = STATE | {
    "predictions_topic": flag(str, "TOPIC", "The default is NAME.predictions."),
    "metrics_topic": flag(str, "TOPIC", "The default is NAME.metrics."),
    "dead_letters_topic": flag(str, "TOPIC", "The default is NAME.dead-letters."),
    "session_seconds": flag(float, "N", "How long a silent worker keeps its partitions. The default is 10."),
}
