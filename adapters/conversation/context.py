"""What every part of a conversation is given: the options, the time, and the two ways out."""

import os
import threading
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from itertools import count
from typing import Any, Protocol

from ..options import Options
from ..signals import Signal
from .buffer import EventBuffer, EventsWithIds
from .timers import Timers


class Stage(Protocol):
    """A test that runs an unchanged agent: it lends its time to conversations, and watches them."""

    def clock(self) -> float: ...
    def watch(self, core: Any) -> None: ...


STAGE: ContextVar[Stage | None] = ContextVar("turnkeeper stage", default=None)

next_number = count().__next__
"""Says which of two notes, calls or handles came first."""


class Context:
    def __init__(self, options: Options, began: float) -> None:
        self.options = options
        self.began = began
        """The clock time from which messages' times count."""
        self.id_prefix = f"turnkeeper_{os.urandom(5).hex()}_"
        """Of items and requests, which OpenAI allows 32 characters."""
        self.lock = threading.RLock()
        self.timers = Timers()
        self.timers.now = began
        self.events = EventsWithIds() if options.frame_ids else EventBuffer()
        """For the application."""
        self.signals: deque[Signal] = deque()
        """For the router, which passes them on to other parts."""
        self.reader: tuple[object, Callable[[], bool]] | None = None
        """The task that iterates over an attachment, and whether audio is waiting for it."""
