"""The delivery part as the router sees it: the floor, the announcer, tool calls and the outbox."""

from collections.abc import Callable

from ...machines import announcement, floor
from ...providers.base import Provider, Wire
from ..context import Context
from .announcer import Announcer, Ask
from .floor import Floor
from .notification import Notice, Result
from .outbox import Outbox
from .tools import ToolCalls

ANNOUNCEMENT, BEHIND_ANOTHER = "announcement", "another notification"


class Delivery:
    def __init__(self, context: Context, provider: Provider, ask: Ask) -> None:
        self._context = context
        self.outbox, self.floor, self.tools = Outbox(), Floor(context), ToolCalls(context)
        self.announcer = Announcer(context, provider, self.outbox, ask)
        self.backlog = self.announcer.backlog
        self.notified = 0
        self.unfinished: dict[int, Result] = {}  # by number
        self._by_key: dict[str | None, Result] = {}
        self.cancel_as_input: Callable[[Result], bool] = self.announcer.cancel
        self.on_ended: list[Callable[[Result], None]] = []

    def notify(self, notice: Notice) -> Result:
        result = self.backlog.known(notice.tool_call_id)
        if result is None:
            self.backlog.check_room()
            result = self.enqueue(notice)
            self.backlog.remember(result)
        return result

    def enqueue(self, notice: Notice) -> Result:
        """Without deduplication."""
        if replaced := self._by_key.get(notice.key):
            self.announcer.cancel(replaced)
        self.notified += 1
        result = self.unfinished[self.notified] = Result(self._context, self, self.notified, notice)
        if notice.key is not None:
            self._by_key[notice.key] = result
        self.backlog.put(result, front=notice.priority == "high")
        result.start_waiting()
        return result

    def ended(self, result: Result) -> None:
        del self.unfinished[result.number]
        if self._by_key.get(result.key) is result:
            del self._by_key[result.key]
        for observer in self.on_ended:
            observer(result)

    def reasons(self, result: Result) -> tuple[str, ...]:
        batch = self.announcer.batch
        if result in batch and not self.announcer.is_in("unrequested"):
            return (ANNOUNCEMENT,)
        reasons = self.floor.reasons()
        if result not in batch and (batch or result is not self.backlog.front):
            reasons.append(BEHIND_ANOTHER)
        return tuple(dict.fromkeys(reasons))

    def nothing_is_open(self) -> bool:
        return not (self.unfinished or self.tools.open) and self.floor.would(floor.POLL, Floor.offer_floor)

    def press_if_urgent(self) -> None:
        front = self.announcer.fresh_front()
        if (
            front
            and front.priority == "high"
            and all(each.priority != "high" for each in self.announcer.batch)
        ):
            self.floor.fire(floor.URGENT)

    def take_frames(self, count: int) -> list[Wire]:
        frames = self.outbox.take(count)
        self.announcer.frames_taken()
        return frames

    def reply_ended(self, outcome: str, empty: bool, playing: bool, message: object) -> None:
        """If it is still `playing`, `message` is its last, or None where only the server follows that."""
        self.announcer.fire(announcement.FRAMES_LEFT)  # a turn has gone by, whether or not they were drained
        if outcome == "cancelled":
            self.announcer.fire(announcement.CUT)
        elif empty or outcome != "completed":
            self.announcer.fire(announcement.SAID_NOTHING)
        elif playing:
            self.announcer.fire(announcement.STILL_PLAYING, message)
        else:
            self.announcer.fire(announcement.FINISHED)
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
