"""One background result: what the application holds, and the actions of the notification chart."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, cast

from ...backlog import Backlog
from ...machines import notification
from ...machines.runtime.machine import Machine
from ...shapes import Priority
from ..context import Context
from ..timers import Timer

logger = logging.getLogger("turnkeeper")

NotificationState = Literal["queued", "sent", "delivered", "expired", "failed"]
ENDED = ("delivered", "expired", "failed")


class Notification:
    """A background result on its way to the caller. `Conversation.notify` makes one."""

    __slots__ = ("_result",)

    def __init__(self, result: "Result") -> None:
        self._result = result

    @property
    def text(self) -> str:
        return self._result.text

    @property
    def priority(self) -> Priority:
        return self._result.priority

    @property
    def tool_call_id(self) -> str | None:
        return self._result.tool_call_id

    @property
    def attempts(self) -> int:
        """The sends that count towards `max_attempts`."""
        return self._result.attempts

    @property
    def state(self) -> NotificationState:
        """`queued` or `sent`, and in the end `delivered`, `expired` or `failed`."""
        return self._result.state

    @property
    def waiting_for(self) -> tuple[str, ...]:
        """What keeps it back right now. Empty once it has ended."""
        result = self._result
        with result.context.lock:
            return () if result.state in ENDED else result.reasons(result)

    async def outcome(self) -> NotificationState:
        """Wait until it has ended, in any thread's event loop, and return that state."""
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # that loop has been closed
                loop.call_soon_threadsafe(ended.set)

        result = self._result
        with result.context.lock:
            if result.state in ENDED:
                return result.state
            result.waiters.append(wake)
        try:
            await ended.wait()
        finally:
            with result.context.lock:
                result.waiters.remove(wake)
        return result.state

    def __repr__(self) -> str:
        return f"<Notification {self._result.number} {self.state}>"


@dataclass(frozen=True, slots=True)
class NotificationChanged:
    """`state` is the one that the notification entered; by now it may be in a later one."""

    notification: Notification
    state: NotificationState


class Result(Machine, chart=notification.NotificationChart):
    def __init__(
        self,
        context: Context,
        backlog: Backlog["Result"],
        reasons: Callable[["Result"], tuple[str, ...]],
        number: int,
        text: str,
        priority: Priority,
        tool_call_id: str | None,
        expires_in: float | None,
    ) -> None:
        super().__init__()
        self.context, self._backlog, self.reasons = context, backlog, reasons
        self.number, self.text = number, text
        self.priority, self.tool_call_id = priority, tool_call_id
        self.expires_at = math.inf if expires_in is None else context.timers.now + expires_in
        self.attempts = 0
        self.waiters: list[Callable[[], None]] = []
        self.public = Notification(self)
        self._timer = Timer(self, notification.EXPIRE)

    @property
    def state(self) -> NotificationState:
        return cast(NotificationState, self.configuration[0])

    def expire_if_overdue(self) -> bool:
        overdue = self.state == "queued" and self.expires_at < self.context.timers.now
        if overdue:
            self.fire(notification.EXPIRE)
        return overdue

    def start_waiting(self) -> None:
        self.report(None)
        self.context.timers.start_at(self._timer, self.expires_at)

    # Actions.

    def report(self, _: None) -> None:
        state = self.state
        logger.info("notification %d %s", self.number, state)
        self.context.events.items.append(NotificationChanged(self.public, state))
        if state in ENDED:
            for wake in self.waiters:
                wake()

    def leave_queue(self, _: None) -> None:
        self._timer.stop()
        self._backlog.remove(self)

    def count_attempt(self, _: None) -> None:
        self.attempts += 1

    def uncount_attempt(self, _: None) -> None:
        self.attempts -= 1

    def requeue(self, _: None) -> None:
        """Return to the front; a normal one stays behind high ones, which would only cancel it."""
        urgent = takewhile(lambda other: other.priority == "high", self._backlog.waiting)
        ahead = list(urgent) if self.priority == "normal" else []
        for each in [self, *reversed(ahead)]:
            self._backlog.put(each, front=True)
        self.start_waiting()
