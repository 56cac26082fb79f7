"""One background result, and the actions of the notification chart."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ._events import NotificationChanged, NotificationState
from ._outbox import Kind
from ._types import Priority
from .machines.notification import NotificationChart
from .machines.table import Machine

if TYPE_CHECKING:
    from ._switchboard import Switchboard

logger = logging.getLogger("turnkeeper")

_PUBLIC_STATES: dict[str, NotificationState] = {
    "queued": "queued",
    "asked": "sent",
    "announcing": "sent",
    "refused": "sent",
    "missed": "sent",
    "delivered": "delivered",
    "expired": "expired",
    "failed": "failed",
}
ENDED = ("delivered", "expired", "failed")


class Notification:
    """A background result on its way to the caller. `Conversation.notify` makes one."""

    __slots__ = ("_life",)

    def __init__(self, life: "Life") -> None:
        self._life = life

    @property
    def text(self) -> str:
        return self._life.text

    @property
    def priority(self) -> Priority:
        return self._life.priority

    @property
    def tool_call_id(self) -> str | None:
        return self._life.tool_call_id

    @property
    def attempts(self) -> int:
        """The sends that count towards `max_attempts`."""
        return self._life.attempts

    @property
    def state(self) -> NotificationState:
        """`queued` or `sent`, and in the end `delivered`, `expired` or `failed`."""
        return self._life.state

    @property
    def waiting_for(self) -> tuple[str, ...]:
        """What keeps it back right now. Empty once it has ended."""
        with self._life.board.lock:
            return self._life.board.announcer.reasons(self._life)

    async def outcome(self) -> NotificationState:
        """Wait until it has ended, in any thread's event loop, and return that state."""
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # that loop has been closed
                loop.call_soon_threadsafe(ended.set)

        life = self._life
        with life.board.lock:
            if life.state in ENDED:
                return life.state
            life.waiters.append(wake)
        try:
            await ended.wait()
        finally:
            with life.board.lock:
                life.waiters.remove(wake)
        return life.state

    def __repr__(self) -> str:
        return f"<Notification {self._life.number} {self.state}>"


class Life(Machine, chart=NotificationChart):
    __slots__ = (
        "attempts",
        "board",
        "expires_at",
        "number",
        "priority",
        "public",
        "request",
        "text",
        "tool_call_id",
        "waiters",
    )

    def __init__(
        self,
        board: "Switchboard",
        number: int,
        text: str,
        priority: Priority,
        tool_call_id: str | None,
        expires_in: float | None,
    ) -> None:
        super().__init__()
        self.board, self.number, self.text = board, number, text
        self.priority, self.tool_call_id = priority, tool_call_id
        self.expires_at = math.inf if expires_in is None else board.timers.now + expires_in
        self.attempts = 0
        self.request: str | None = None
        self.waiters: list[Callable[[], None]] = []
        self.public = Notification(self)

    @property
    def state(self) -> NotificationState:
        return _PUBLIC_STATES[self.row.configuration[0]]

    @property
    def overdue(self) -> bool:
        return self.expires_at < self.board.timers.now

    def entered_queue(self) -> None:
        self.report(None)
        if self.overdue:
            self.time_out()
        elif self.expires_at < math.inf:
            self.board.timers.deadlines[self.time_out] = self.expires_at

    def time_out(self) -> None:
        self.fire("expire")

    def report(self, _: None) -> None:
        state = self.state
        logger.info("notification %d %s", self.number, state)
        self.board.events.items.append(NotificationChanged(self.public, state))
        if state in ENDED:
            for wake in self.waiters:
                wake()

    def leave_queue(self, _: None) -> None:
        self.board.timers.stop(self.time_out)
        self.board.announcer.backlog.remove(self)

    def send_text(self, _: None) -> None:
        self.attempts += 1
        outbox = self.board.outbox
        outbox.put(self.board.provider.notification_frame(self.text, outbox.new_id()), Kind.PASSING)

    def ask(self, _: None) -> None:
        board = self.board
        if board.provider.takes_requests:
            self.request = board.outbox.new_id()
            board.outbox.put(board.provider.request_frame(self.request), Kind.PASSING)
        board.announcer.current = self
        board.floor.fire("launch")

    def pause(self, _: None) -> None:
        self.request = None
        self.board.floor.fire("land")

    def leave_flight(self, _: None) -> None:
        self.board.announcer.current = None
        self.pause(None)

    def back_off(self, _: None) -> None:
        self.board.floor.fire("prompted")

    def count_attempts(self, _: None) -> None:
        self.fire("retry" if self.attempts < self.board.options.max_attempts else "give_up")

    def refund(self, _: None) -> None:
        self.attempts -= 1

    def requeue(self, _: None) -> None:
        self.board.announcer.put_back(self)
        self.entered_queue()
