"""The options of the commands that talk to Kafka. A new field of `KafkaSettings` joins `CONNECTION` by itself."""

from streambayes.cli.flags import flags_of, only, without
from streambayes.cli.options import CONFIG
from streambayes.transports.kafka.settings import KafkaSettings

ALL = flags_of(KafkaSettings) | CONFIG
CREATION = only(ALL, "partitions", "replication_factor")
STATE = only(ALL, "state_topic")
WORK = STATE | only(ALL, "predictions_topic", "metrics_topic", "dead_letters_topic", "session_seconds")
CONNECTION = without(ALL, *CREATION, *WORK, "worker_id", "snapshot_seconds")
