"""What every part of a conversation is given: the options, the time, and the two ways out."""

import logging
import os
import threading
from collections.abc import Callable
from contextvars import ContextVar
from itertools import count
from typing import Any, Protocol

from ..machines.runtime.declaring import Event
from ..machines.runtime.machine import Machine
from ..options import Options
from ..provider import Traits
from .buffer import EventBuffer, EventsWithIds
from .timers import Timer, Timers


class Stage(Protocol):
    """A test that runs an unchanged agent: it lends its time to conversations, and watches them."""

    def clock(self) -> float: ...
    def watch(self, core: Any) -> None: ...


STAGE: ContextVar[Stage | None] = ContextVar("turnkeeper stage", default=None)

ID_START = "turnkeeper_"

next_number = count().__next__
"""Says which of two notes, calls or handles came first."""


class CallFacts(Protocol):
    """What a part knows of the facts. A guard reads any of them, by its name."""

    @property
    def reasons_to_wait(self) -> tuple[str, ...]: ...


class Context:
    facts: CallFacts
    _warned: tuple[str, ...] = ()
    on_wait_chosen: Callable[[float], object] | None = None
    """Is given each result of an `answer_after` function, for the call log."""

    def __init__(self, options: Options, traits: Traits, began: float) -> None:
        self.options, self.traits = options, traits
        self.began = began
        """The clock time from which messages' times count."""
        self.id_prefix = f"{ID_START}{os.urandom(5).hex()}_"
        """Begins the ids of our items and requests. A provider may allow only 32 characters."""
        self.lock = threading.RLock()
        self.timers = Timers()
        self.timers.now = began
        self.events = EventsWithIds() if options.frame_ids else EventBuffer()
        """What the application is yet to be given."""
        self.reports: list[tuple[str, tuple[Any, ...]]] = []
        """What the router is yet to route: each report's name, and its fields."""
        self.reader: tuple[object, Callable[[], bool]] | None = None
        """The task that iterates over an attachment, and whether audio is waiting for it."""

    def tell(self, report: str, *fields: object) -> None:
        self.reports.append((report, fields))

    def warn_once(self, warning: str) -> None:
        """For a mistake in the call's settings, which would otherwise be logged at every reply."""
        if warning not in self._warned:
            self._warned += (warning,)
            logging.getLogger("turnkeeper").warning(warning)


class Part(Machine):
    """A machine of a conversation."""

    def __init__(self, context: Context) -> None:
        Machine.__init__(self)
        self._context = context

    @property
    def facts(self) -> object:
        return self._context.facts

    def tell(self, report: str, *fields: object) -> None:
        self._context.reports.append((report, fields))


class Timed(Part):
    """A part with one timer, which gives it the event `timeout` after `seconds`."""

    timeout: Event
    seconds: float

    def __init__(self, context: Context, seconds: float | None = None) -> None:
        super().__init__(context)
        self._timer = Timer(self, self.timeout)
        if seconds is not None:
            self.seconds = seconds

    def start_timer(self, _: object) -> None:
        self._context.timers.start(self._timer, self.seconds)

    def stop_timer(self, _: object) -> None:
        self._timer.stop()
