"""What a `Conversation` tells the application."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ._limits import UNDRAINED_PARTIAL_CHARACTERS
from ._types import Role, TranscriptFrame

if TYPE_CHECKING:
    from ._notification import Notification

NotificationState = Literal["queued", "sent", "delivered", "expired", "failed"]

_FRAME_OVERHEAD = 200


@dataclass(frozen=True, slots=True)
class Message:
    """One message of the history. While it is `pending`, its text may still change."""

    role: Role
    text: str
    interrupted: bool = False
    pending: bool = False


@dataclass(frozen=True, slots=True)
class MessageCommitted:
    """A message has its final text, and so have all before it."""

    message: Message


@dataclass(frozen=True, slots=True)
class ToolCall:
    """The model called a tool. If it wrote no JSON object, `arguments` is empty and `unparsed` has it."""

    call_id: str
    name: str
    arguments: dict[str, Any]
    unparsed: str | None = None


@dataclass(frozen=True, slots=True)
class ToolCallCancelled:
    """The provider no longer wants an answer to this call."""

    call_id: str


@dataclass(frozen=True, slots=True)
class NotificationChanged:
    """`state` is the one that the notification entered; by now it may be in a later one."""

    notification: "Notification"
    state: NotificationState


Event = TranscriptFrame | MessageCommitted | ToolCall | ToolCallCancelled | NotificationChanged


class EventBuffer:
    """Events until they are drained. Partial frames left to pile up give way to the newest."""

    __slots__ = ("_room", "items")

    def __init__(self) -> None:
        self.items: list[Event] = []
        self._room = UNDRAINED_PARTIAL_CHARACTERS

    def show(self, role: Role, line: str) -> None:
        self._room -= len(line) + _FRAME_OVERHEAD
        if self._room < 0:
            self.items[:] = [item for item in self.items if not (isinstance(item, dict) and item["partial"])]
            self._room = UNDRAINED_PARTIAL_CHARACTERS
        self.items.append({"type": "transcript", "role": role, "text": line, "partial": True})

    def drain(self) -> list[Event]:
        items, self.items, self._room = self.items, [], UNDRAINED_PARTIAL_CHARACTERS
        return items
