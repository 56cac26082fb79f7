"""Turn bookkeeping for realtime voice agents. Only the names listed here are public."""

from importlib import import_module
from typing import TYPE_CHECKING

from .audio import AudioFormat
from .conversation.conversation import Conversation, Event
from .conversation.delivery.notification import Notification, NotificationChanged
from .errors import ConnectionLostError, EventError, LimitError, TurnkeeperError
from .events import (
    Audio,
    CloseCalledOff,
    Idle,
    KeysEntered,
    Message,
    MessageCommitted,
    ReplyFailed,
    Status,
    StopAudio,
    ToolCall,
    ToolCallCancelled,
    Usage,
)
from .options import BACKCHANNELS
from .shapes import ReservingSink, TranscriptFrame, TranscriptSink, Turn

if TYPE_CHECKING:
    from .aio.attachment import Attachment, attach, stay_attached
    from .aio.transports import Transport
    from .documented.queue import BackgroundNotificationQueue
    from .documented.transcript import TranscriptManager
    from .hosts.beside import beside
    from .pipeline.parts import Blocked, Pipeline, Word
else:
    # Declaring a chart takes milliseconds, so these are imported when they are first named.
    _LATER = {
        "Attachment": ".aio.attachment",
        "attach": ".aio.attachment",
        "stay_attached": ".aio.attachment",
        "beside": ".hosts.beside",
        "Blocked": ".pipeline.parts",
        "Pipeline": ".pipeline.parts",
        "Word": ".pipeline.parts",
        "Transport": ".aio.transports",
        "BackgroundNotificationQueue": ".documented.queue",
        "TranscriptManager": ".documented.transcript",
    }

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(_LATER[name], __name__), name))

    def __dir__():
        return sorted({*globals(), *_LATER})


__all__ = [
    "BACKCHANNELS",
    "Attachment",
    "Audio",
    "AudioFormat",
    "BackgroundNotificationQueue",
    "Blocked",
    "CloseCalledOff",
    "ConnectionLostError",
    "Conversation",
    "Event",
    "EventError",
    "Idle",
    "KeysEntered",
    "LimitError",
    "Message",
    "MessageCommitted",
    "Notification",
    "NotificationChanged",
    "Pipeline",
    "ReplyFailed",
    "ReservingSink",
    "Status",
    "StopAudio",
    "ToolCall",
    "ToolCallCancelled",
    "TranscriptFrame",
    "TranscriptManager",
    "TranscriptSink",
    "Transport",
    "Turn",
    "TurnkeeperError",
    "Usage",
    "Word",
    "attach",
    "beside",
    "stay_attached",
]
