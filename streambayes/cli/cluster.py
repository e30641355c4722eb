"""The options of the commands that talk to Kafka. A new field of `KafkaSettings` joins `CONNECTION` by itself."""

from streambayes.cli.flags import flags_of, only, without
from streambayes.cli.options import CONFIG
from streambayes.transports.kafka.settings import KafkaSettings

ALL = flags_of(KafkaSettings) | CONFIG
CREATION = only(ALL, "partitions", "replication_factor")
STATE = only(ALL, "state_topic")
LABELS = only(ALL, "labels_topic")
COMMANDS = LABELS | only(ALL, "control_topic", "metrics_topic")
WORK = STATE | COMMANDS | only(ALL, "predictions_topic", "dead_letters_topic", "session_seconds")
CONNECTION = without(ALL, *CREATION, *WORK, "worker_id", "snapshot_seconds", "start", "early_label_seconds")
