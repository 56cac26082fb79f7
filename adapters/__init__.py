"""Turn bookkeeping for realtime voice agents. Only the names listed here are public."""

from ._errors import LimitError, TurnkeeperError
from ._queue import BackgroundNotificationQueue
from ._transcript import TranscriptManager
from ._types import ReservingSink, TranscriptFrame, TranscriptSink, Turn

__all__ = [
    "BackgroundNotificationQueue",
    "LimitError",
    "ReservingSink",
    "TranscriptFrame",
    "TranscriptManager",
    "TranscriptSink",
    "Turn",
    "TurnkeeperError",
]
