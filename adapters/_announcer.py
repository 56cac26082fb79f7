"""Takes a conversation's notifications from the backlog to the provider, one at a time."""

from itertools import takewhile
from typing import TYPE_CHECKING

from ._backlog import Backlog
from ._notification import ENDED, Life, Notification
from ._types import Priority

if TYPE_CHECKING:
    from ._switchboard import Switchboard

ANNOUNCEMENT, BEHIND_ANOTHER = "announcement", "another notification"


class Announcer:
    __slots__ = ("_board", "_count", "backlog", "current")

    def __init__(self, board: "Switchboard") -> None:
        self._board = board
        self.backlog: Backlog[Life] = Backlog(lambda life: life.fire("dispatch"))
        # To the queue the model is always audible, so everything waits until the floor is offered.
        self.backlog.fire("audio_received")
        self.current: Life | None = None
        self._count = 0

    def notify(
        self, text: str, priority: Priority, tool_call_id: str | None, expires_in: float | None
    ) -> Notification:
        life = self.backlog.known(tool_call_id)
        if life is None:
            life = Life(self._board, self._count + 1, text, priority, tool_call_id, expires_in)
            self.backlog.fire("offer_high" if priority == "high" else "offer", life)
            self._count += 1
            life.entered_queue()
        return life.public

    def put_back(self, life: Life) -> None:
        """Return it to the front; a normal one stays behind high ones, which would only cancel it."""
        urgent = takewhile(lambda other: other.priority == "high", self.backlog.waiting)
        ahead = list(urgent) if life.priority == "normal" else []
        for each in [life, *reversed(ahead)]:
            self.backlog.put(each, front=True)

    def tell_current(self, event: str) -> None:
        if self.current is not None:
            self.current.fire(event)

    def take_floor(self) -> None:
        if self.current is not None:
            self.backlog.fire("proceed", lambda: self.tell_current("dispatch"))
        elif self.backlog.waiting:
            self._expire_front()
            self.backlog.fire("proceed", self.backlog.send_front)

    def press_if_urgent(self) -> None:
        self._expire_front()
        front, current = self.backlog.front, self.current
        if front and front.priority == "high" and not (current and current.priority == "high"):
            self.backlog.fire("proceed", lambda: self._board.floor.fire("urgent"))

    def _expire_front(self) -> None:
        # `tick` may be late, and a stale result must not slip out before it.
        while (front := self.backlog.front) and front.overdue:
            front.time_out()

    def fail_waiting(self) -> None:
        while front := self.backlog.front:
            front.fire("close")

    def reply_started(self, request: str | None) -> None:
        if self.current is not None and request is not None and request == self.current.request:
            self.current.request = None
            self.current.fire("claim")

    def overtaken(self) -> None:
        """The user got in first. Without request ids, the next reply cannot be taken for ours."""
        if not self._board.provider.takes_requests:
            self.tell_current("unanswered")

    def reasons(self, life: Life) -> tuple[str, ...]:
        if life.state in ENDED:
            return ()
        if life.is_in("asked") or life.is_in("announcing"):
            return (ANNOUNCEMENT,)
        reasons = ["hold"] * self.backlog.is_in("held") + self._board.floor.reasons()
        if life is not (self.current or self.backlog.front):
            reasons.append(BEHIND_ANOTHER)
        return tuple(dict.fromkeys(reasons))
