"""The options that several commands share. A new field of a class of settings appears here by itself."""

from pathlib import Path

from pydantic import BaseModel

from streambayes.cli.flags import Flags, Group, Json, flag, flags_of, only, takes
from streambayes.formats.mapping import ShapeSettings
from streambayes.line.settings import LineSettings, ModelSettings
from streambayes.service.settings import LearningSettings, ServiceSettings
from streambayes.service.sources import read_settings
from streambayes.transports.kafka.settings import KafkaSettings

__all__ = ["Flags", "Group", "Json", "flag", "takes"]

CONFIG: Group = {"config": flag(Path, "FILE.toml", "Read settings from a file. Flags and STREAMBAYES_* variables win.")}
LEARNING = flags_of(ModelSettings) | flags_of(LineSettings) | flags_of(LearningSettings) | CONFIG
SHAPE = flags_of(ShapeSettings)
SERVICE = LEARNING | flags_of(ServiceSettings)
HTTP = only(SERVICE, "http")


def settings[Settings: BaseModel](kind: type[Settings], flags: Flags) -> Settings:
    """A command's settings of one kind, from its flags, the variables and the file that all commands may share."""
    return read_settings(kind, flags, others=(ServiceSettings, KafkaSettings))
