"""One background result: what the application holds, and the actions of the notification chart."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, NamedTuple, Protocol, cast

from ...backlog import Backlog
from ...errors import TurnkeeperError
from ...machines.items import notification
from ...machines.runtime.machine import Machine
from ...shapes import Priority
from ..context import Context
from ..timers import Timer

logger = logging.getLogger("turnkeeper")

NotificationState = Literal["queued", "sent", "delivered", "expired", "failed", "cancelled"]
ENDED = ("delivered", "expired", "failed", "cancelled")
_LEFT_OUT = {"interruptible": True, "audio": None, "during": None, "delay": 0, "verb": "notify"}
_BLOCKS_AUDIO = (
    "outcome() is awaited in the task that reads the attachment, so no audio can be played; "
    "await it in another task, or watch for NotificationChanged"
)


class Notice(NamedTuple):
    """The arguments of `notify`, `generate_reply` or `say`, which `verb` names."""

    text: str
    priority: Priority = "normal"
    tool_call_id: str | None = None
    expires_in: float | None = None
    key: str | None = None
    max_attempts: int | None = None
    interruptible: bool = True
    audio: bytes | None = None
    during: str | None = None
    delay: float = 0
    verb: Literal["notify", "generate_reply", "say"] = "notify"

    @property
    def goes_alone(self) -> bool:
        return not self.interruptible or self.audio is not None or self.verb != "notify"

    def as_json(self) -> dict[str, Any]:
        written = self._asdict() | {"audio": self.audio and len(self.audio)}
        return {name: value for name, value in written.items() if _LEFT_OUT.get(name, ...) != value}


class Keeper(Protocol):
    """What a notification needs of the conversation that has it."""

    backlog: Backlog["NotificationMachine"]
    cancel_as_input: Callable[["NotificationMachine"], bool]

    def reasons(self, result: "NotificationMachine") -> tuple[str, ...]: ...
    def ended(self, result: "NotificationMachine") -> None: ...


class Notification:
    """A background result on its way to the caller. `Conversation.notify` makes one."""

    __slots__ = ("_result",)

    def __init__(self, result: "NotificationMachine") -> None:
        self._result = result

    @property
    def text(self) -> str:
        """What the model is given."""
        return self._result.text

    @property
    def priority(self) -> Priority:
        """`"normal"` or `"high"`."""
        return self._result.priority

    @property
    def tool_call_id(self) -> str | None:
        """Of the call whose result it is, if any."""
        return self._result.notice.tool_call_id

    @property
    def attempts(self) -> int:
        """The sends that count towards `max_attempts`."""
        return self._result.attempts

    @property
    def state(self) -> NotificationState:
        """`queued` or `sent`, and in the end `delivered`, `expired`, `failed` or `cancelled`."""
        return self._result.state

    @property
    def waiting_for(self) -> tuple[str, ...]:
        """What keeps it back right now. Empty once it has ended."""
        result = self._result
        with result.context.lock:
            return () if result.state in ENDED else result.keeper.reasons(result)

    def cancel(self) -> bool:
        """Withdraw it, from any thread.

        Returns:
            True if it is now `cancelled`. False if it had ended, or its frames have gone out. It then
            ends as `delivered` if it is heard whole, and otherwise as `cancelled`, never told again.
        """
        return self._result.keeper.cancel_as_input(self._result)

    async def outcome(self) -> NotificationState:
        """Wait until it has ended, in any thread's event loop, and return that state.

        Raises:
            TurnkeeperError: It is awaited in the task that iterates over the attachment, so that its
                audio would never be played.
        """
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            # The waiter's loop may have been closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(ended.set)

        result = self._result
        with result.context.lock:
            if result.state in ENDED:
                return result.state
            result.waiters.append(wake)
        try:
            while (reader := result.context.reader) and reader[0] is asyncio.current_task():
                if ended.is_set():
                    break
                if reader[1]():
                    raise TurnkeeperError(_BLOCKS_AUDIO)
                await asyncio.sleep(0.02)
            await ended.wait()
        finally:
            with result.context.lock:
                result.waiters.remove(wake)
        return result.state

    def __repr__(self) -> str:
        return f"<Notification {self._result.number} {self.state}>"


def result_of(notification: Notification) -> "NotificationMachine":
    """For turnkeeper's own shells. It is not public."""
    return notification._result


@dataclass(frozen=True, slots=True)
class NotificationChanged:
    """`state` is the one that the notification entered; by now it may be in a later one."""

    notification: Notification
    state: NotificationState


class NotificationMachine(Machine, chart=notification.NotificationChart):
    is_live = True
    """False for one that a snapshot found ended, and keeps only for deduplication."""

    def __init__(self, context: Context, keeper: Keeper, number: int, notice: Notice) -> None:
        super().__init__()
        self.context, self.keeper, self._backlog = context, keeper, keeper.backlog
        self.number, self.text, self.key = number, notice.text, notice.key
        self.notice, self.priority = notice, notice.priority
        self.tool_call_id: str | None = None
        """The notice's `tool_call_id`, for as long as that takes part in deduplication."""
        self.max_attempts = notice.max_attempts or context.options.max_attempts
        self.expires_at = math.inf if notice.expires_in is None else context.timers.now + notice.expires_in
        self.attempts = 0
        self.waiters: list[Callable[[], None]] = []
        self.public = Notification(self)
        self._timer = Timer(self, notification.EXPIRE)

    @property
    def state(self) -> NotificationState:
        return "sent" if self.is_in("unwanted") else cast(NotificationState, self.configuration[0])

    def gives_way_to_words(self) -> bool:
        return self.notice.verb == "generate_reply" and self.notice.interruptible

    def take_place(self, *, again: bool) -> None:
        """Words for `say` go first, then high priority, then the rest. `again` is first among its like."""
        is_first = again or self.priority == "high"
        if not is_first and self.notice.verb != "say":
            self._backlog.put(self, front=False)
            return
        limit = self.rank() + (not is_first)
        ahead = list(takewhile(lambda other: other.rank() < limit, self._backlog.waiting))
        for each in [self, *reversed(ahead)]:
            self._backlog.put(each, front=True)

    def rank(self) -> int:
        return 0 if self.notice.verb == "say" else 1 if self.priority == "high" else 2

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
        is_news = state == "failed" and self.is_live
        logger.log(logging.WARNING if is_news else logging.INFO, "notification %d %s", self.number, state)
        self.context.events.items.append(NotificationChanged(self.public, state))
        if state in ENDED:
            # A finished notification may be kept for deduplication, which needs no audio.
            self.notice = self.notice._replace(audio=None)
            self.keeper.ended(self)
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
        self.take_place(again=True)
        self.start_waiting()
