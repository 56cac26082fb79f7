"""The delivery part as the router sees it: the floor, the announcer, tool calls and the outbox."""

from ...machines import announcement, floor
from ...providers.base import Provider, Wire
from ...shapes import Priority
from ..context import Context
from .announcer import Announcer, Ask
from .floor import Floor
from .notification import Notification, Result
from .outbox import Outbox
from .tools import ToolCalls

ANNOUNCEMENT, BEHIND_ANOTHER = "announcement", "another notification"


class Delivery:
    def __init__(self, context: Context, provider: Provider, ask: Ask) -> None:
        self._context = context
        self.outbox, self.floor, self.tools = Outbox(), Floor(context), ToolCalls(context)
        self.announcer = Announcer(context, provider, self.outbox, ask)
        self._notified = 0

    def notify(
        self, text: str, priority: Priority, tool_call_id: str | None, expires_in: float | None
    ) -> Notification:
        backlog = self.announcer.backlog
        result = backlog.known(tool_call_id)
        if result is None:
            result = Result(
                self._context,
                backlog,
                self._reasons,
                self._notified + 1,
                text,
                priority,
                tool_call_id,
                expires_in,
            )
            backlog.admit(result, front=priority == "high")
            self._notified += 1
            result.start_waiting()
        return result.public

    def _reasons(self, result: Result) -> tuple[str, ...]:
        announcer = self.announcer
        if result is announcer.current and self.floor.is_in("in_flight"):
            return (ANNOUNCEMENT,)
        reasons = self.floor.reasons()
        if result is not (announcer.current or announcer.backlog.front):
            reasons.append(BEHIND_ANOTHER)
        return tuple(dict.fromkeys(reasons))

    def press_if_urgent(self) -> None:
        front, current = self.announcer.fresh_front(), self.announcer.current
        if front and front.priority == "high" and not (current and current.priority == "high"):
            self.floor.fire(floor.URGENT)

    def take_frames(self, count: int) -> list[Wire]:
        frames = self.outbox.take(count)
        self.announcer.frames_taken()
        return frames

    def reply_ended(self, outcome: str, empty: bool) -> None:
        self.announcer.fire(announcement.FRAMES_LEFT)  # a turn has gone by, whether or not they were drained
        if outcome == "cancelled":
            self.announcer.fire(announcement.CUT)
        else:
            said_nothing = empty or outcome != "completed"
            self.announcer.fire(announcement.SAID_NOTHING if said_nothing else announcement.FINISHED)
        if empty:
            self.floor.fire(floor.REPLY_EMPTY)
        self.floor.fire(floor.REPLY_ENDED)

    def tool_cancelled(self, call_id: str) -> None:
        self.outbox.withdraw(call_id)
        self.tools.cancel(call_id)

    def tools_changed(self) -> None:
        self.floor.fire(floor.TOOLS_BLOCK if self.tools.blocking else floor.TOOLS_DONE)

    def set_connected(self, connected: bool, unsent: int) -> None:
        if unsent:
            self.outbox.take_back(unsent)
            self.outbox.leave_socket()
        self.floor.fire(floor.CONNECT if connected else floor.DISCONNECT)

    def connected(self) -> None:
        if self.outbox.draws_reply():
            self.floor.fire(floor.PROMPTED)
