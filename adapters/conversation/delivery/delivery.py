"""The delivery part as the router sees it: the floor, the announcer, tool calls and the outbox."""

import zlib
from collections.abc import Callable

from ... import limits
from ...machines import announcement, floor, tool_call
from ...providers.base import Provider, Wire
from ...text.json_text import as_text, cut_short
from ..context import Context
from .announcer import Announcer, Ask
from .floor import Floor
from .notification import Notice, Result
from .outbox import Outbox
from .tools import Call, ToolCalls

ANNOUNCEMENT, BEHIND_ANOTHER = "announcement", "another notification"


class Delivery:
    def __init__(self, context: Context, provider: Provider, ask: Ask) -> None:
        self._context = context
        self.outbox, self.floor, self.tools = Outbox(context.id_prefix), Floor(context), ToolCalls(context)
        self.announcer = Announcer(context, provider, self.outbox, ask)
        self.backlog = self.announcer.backlog
        self.notified = 0
        self.unfinished: dict[int, Result] = {}  # by number
        self._by_key: dict[str | None, Result] = {}
        self.shared_ids: limits.Recent[str, None] = limits.Recent(limits.REMEMBERED_IDS)
        """Of several calls whose results are all to come, so that only the text tells those apart."""
        self.cancel_as_input: Callable[[Result], bool] = self.announcer.cancel
        self.on_ended: list[Callable[[Result], None]] = []

    def _identity(self, notice: Notice) -> str | None:
        if notice.tool_call_id not in self.shared_ids:
            return notice.tool_call_id
        return f"{notice.tool_call_id}\0{zlib.crc32(notice.text.encode(errors='surrogatepass'))}"

    def notify(self, notice: Notice) -> Result:
        result = self.backlog.known(self._identity(notice))
        if result is None:
            self.backlog.check_room()
            result = self.enqueue(notice, unique=True)
        return result

    def enqueue(self, notice: Notice, *, unique: bool) -> Result:
        """If it is `unique`, its id is remembered, for deduplication."""
        if replaced := self._by_key.get(notice.key):
            self.announcer.cancel(replaced)
        self.notified += 1
        result = self.unfinished[self.notified] = Result(self._context, self, self.notified, notice)
        if notice.key is not None:
            self._by_key[notice.key] = result
        if unique:
            result.tool_call_id = self._identity(notice)
            self.backlog.remember(result)
        self.backlog.put(result, front=notice.priority == "high")
        result.start_waiting()
        return result

    def answer(self, call_id: str, result: object, reply: bool) -> bool:
        if self.tools.answer(call_id, result, reply):
            return True
        call, output = self.tools.find(call_id), as_text(result)
        if not (reply and call and call.superseded and hash(output) != call.answer_print):
            return False
        self._tell(call_id, call.superseded.pop(0), output)
        return True

    def tell_instead(self, call: Call, output: str) -> None:
        self.outbox.withdraw(call)
        self._tell(call.call_id, call.name, output)

    def _tell(self, call_id: str, name: str, output: str) -> None:
        """The real result may follow a "Started." under the same id, so this one is not remembered."""
        text = cut_short(f"The result of your earlier call to {name}: {output}", limits.MESSAGE_CHARACTERS)
        self.enqueue(Notice(text, tool_call_id=call_id), unique=False)

    def forget_id(self, call_id: str) -> None:
        if known := self.backlog.known(call_id):
            known.tool_call_id = None
        else:
            self.shared_ids.remember(call_id, None)
        self.backlog.forget_id(call_id)

    def in_line(self) -> list[Result]:
        return [*self.announcer.batch, *self.backlog.waiting]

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

    def send_failed(self) -> None:
        """The frame last taken could not be sent, though the connection stands."""
        self.floor.fire(floor.SEND_ENDED)
        for outgoing in self.outbox.last_batch:
            if isinstance(outgoing.owner, Call) and outgoing.owner in self.tools.answered:
                outgoing.owner.fire(tool_call.REFUSED)
            self.announcer.frame_failed(outgoing.owner)

    def tool_cancelled(self, call_id: str) -> None:
        if call := self.tools.find(call_id):
            self.outbox.withdraw(call)
        self.tools.cancel(call_id)

    def tools_changed(self) -> None:
        self.floor.fire(floor.TOOLS_BLOCK if self.tools.blocking else floor.TOOLS_DONE)

    def disconnect(self, unsent: int) -> None:
        if unsent:
            self.outbox.take_back(unsent)
            self.outbox.leave_socket()
        self.floor.fire(floor.DISCONNECT)

    def connected(self) -> None:
        self.tools.tell_all(tool_call.CONNECTED)
        if self.outbox.draws_reply():
            self.floor.fire(floor.PROMPTED)
