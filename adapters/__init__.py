"""Turn bookkeeping for realtime voice agents. Only the names listed here are public."""

from ._conversation import Conversation
from ._errors import ConnectionLostError, EventError, LimitError, TurnkeeperError
from ._events import Event, Message, MessageCommitted, NotificationChanged, ToolCall, ToolCallCancelled
from ._notification import Notification
from ._queue import BackgroundNotificationQueue
from ._transcript import TranscriptManager
from ._types import ReservingSink, TranscriptFrame, TranscriptSink, Turn
from .aio.attachment import Attachment, attach

__all__ = [
    "Attachment",
    "BackgroundNotificationQueue",
    "ConnectionLostError",
    "Conversation",
    "Event",
    "EventError",
    "LimitError",
    "Message",
    "MessageCommitted",
    "Notification",
    "NotificationChanged",
    "ReservingSink",
    "ToolCall",
    "ToolCallCancelled",
    "TranscriptFrame",
    "TranscriptManager",
    "TranscriptSink",
    "Turn",
    "TurnkeeperError",
    "attach",
]
