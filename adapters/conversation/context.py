"""What every part of a conversation is given: the options, the time, and the two ways out."""

import threading
from collections import deque

from ..options import Options
from ..signals import Signal
from .buffer import EventBuffer
from .timers import Timers


class Context:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.lock = threading.RLock()
        self.timers = Timers()
        self.events = EventBuffer()
        """For the application."""
        self.signals: deque[Signal] = deque()
        """For the router, which passes them on to other parts."""
