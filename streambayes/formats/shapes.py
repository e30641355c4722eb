"""Messages in the producer's own shape."""

from pydantic import BaseModel, ConfigDict

from streambayes.formats import messages
from streambayes.formats.messages import LARGEST_MESSAGE, Message, Refused
from streambayes.formats.paths import first


class ShapeSettings(BaseModel):
    """Where a message has its parts. Each is a list of dotted paths, of which the first that is present counts."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    id_field: tuple[str, ...] = ("id",)
    """Where a message has its id, as a dotted path."""
    line_field: tuple[str, ...] = ("line",)
    """Where a message names its line."""
    y_field: tuple[str, ...] = ("y",)
    """Where a message has its label."""


class MessageShape:
    def __init__(self, settings: ShapeSettings) -> None:
        self._paths = {"id": settings.id_field, "line": settings.line_field, "y": settings.y_field}

    def decode(self, data: bytes | None, largest: int = LARGEST_MESSAGE) -> Message | list[Message | Refused]:
        return messages.decode(data, largest)

    def decode_label(self, data: bytes | None, largest: int = LARGEST_MESSAGE) -> Message | list[Message | Refused]:
        """A message of the labels topic."""
        if not data or len(data) > largest:
            return messages.decode(data, largest)
        value = messages._value(data)
        if type(value) is not list:
            return self._label(value)
        labels: list[Message | Refused] = []
        for element in value:
            try:
                labels.append(self._label(element))
            except Refused as refused:
                labels.append(refused)
        return labels

    def element_bytes(self, data: bytes) -> list[bytes]:
        return list(map(bytes, messages.element_bytes(data)))

    def _label(self, value: object) -> Message:
        found = {role: first(value, (*paths, role)) for role, paths in self._paths.items()}
        return messages._message({role: each.value for role, each in found.items() if each})
