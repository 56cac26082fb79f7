"""The delivery part as the router sees it: the floor, the announcer, tool calls and the outbox."""

import zlib
from collections.abc import Callable

from ... import limits
from ...machines.items import tool_call
from ...provider import Command, Frame
from ...text.json_text import as_text, cut_short
from ..context import Context
from .announcer import Announcer
from .briefing import Briefing
from .floor import Floor, Speakers
from .notification import Notice, NotificationMachine
from .outbox import Outbox, Typed
from .owed_answer import Debts, OwedAnswer
from .session import Session
from .tools import ToolCallMachine, ToolCalls

ANNOUNCEMENT, BEHIND_ANOTHER = "announcement", "another notification"


class Delivery:
    def __init__(self, context: Context, write: Callable[[Command], list[Frame]], debts: Debts) -> None:
        self._context = context
        self.session, self.speakers, self.floor = Session(context), Speakers(context), Floor(context)
        self.outbox, self.tools = Outbox(context, write), ToolCalls(context)
        self.owed_answer = OwedAnswer(context, debts)
        self.announcer, self.briefing = Announcer(context, self.outbox), Briefing(context, self.outbox)
        self.backlog = self.announcer.backlog
        self.notified = 0
        # The keys are the notifications' numbers.
        self.unfinished: dict[int, NotificationMachine] = {}
        self.spoken_once: dict[NotificationMachine, int] = {}
        """Each unfinished `say` and `generate_reply`, with the id of the last message before it."""
        self._by_key: dict[str | None, NotificationMachine] = {}
        self.shared_ids: limits.Recent[str, None] = limits.Recent(limits.REMEMBERED_IDS)
        """Ids that several calls have used. Their results are told apart by their texts."""
        self.cancel_as_input: Callable[[NotificationMachine], bool] = self.announcer.cancel
        self.on_queued: list[Callable[[NotificationMachine], None]] = []
        self.on_ended: list[Callable[[NotificationMachine], None]] = []

    def _identity(self, notice: Notice) -> str | None:
        if notice.tool_call_id not in self.shared_ids:
            return notice.tool_call_id
        return f"{notice.tool_call_id}\0{zlib.crc32(notice.text.encode(errors='surrogatepass'))}"

    def notify(self, notice: Notice) -> NotificationMachine:
        result = self.backlog.known(self._identity(notice))
        if result is None:
            self.backlog.check_room()
            result = self.enqueue(notice, unique=True)
        return result

    def enqueue(self, notice: Notice, *, unique: bool, is_live: bool = True) -> NotificationMachine:
        """With `unique`, the notice's `tool_call_id` is remembered. One that has ended is not `is_live`."""
        if replaced := self._by_key.get(notice.key):
            self.announcer.cancel(replaced)
        self.notified += 1
        result = self.unfinished[self.notified] = NotificationMachine(
            self._context, self, self.notified, notice
        )
        result.is_live = is_live
        if notice.key is not None:
            self._by_key[notice.key] = result
        if unique:
            result.tool_call_id = self._identity(notice)
            self.backlog.remember(result)
        if notice.during is None:
            result.take_place(again=False)
        result.start_waiting()
        for observer in self.on_queued if is_live else ():
            observer(result)
        return result

    def speak_once(self, result: NotificationMachine, after_message: int) -> None:
        self.spoken_once[result] = after_message

    def answer_call(self, call_id: str, result: object, reply: bool) -> bool:
        if self.tools.answer(call_id, result, reply):
            return True
        call, output = self.tools.find(call_id), as_text(result)
        if not (reply and call and call.superseded and hash(output) != call.answer_print):
            return False
        self._tell(call_id, call.superseded.pop(0), output)
        return True

    def put_answer(self, call: ToolCallMachine, result: object, reply: bool) -> None:
        call.event_id = self.outbox.new_id("a")
        self.outbox.put_content(call.answer(result, call.event_id, reply=reply), call, reply=reply)

    def tell_instead(self, call: ToolCallMachine, output: str) -> None:
        self.outbox.withdraw(call)
        self._tell(call.call_id, call.name, output)

    def _tell(self, call_id: str, name: str, output: str) -> None:
        """This takes no part in deduplication: it may only say "Started.", with the real result to come."""
        text = cut_short(f"The result of your earlier call to {name}: {output}", limits.MESSAGE_CHARACTERS)
        self.enqueue(Notice(text, tool_call_id=call_id), unique=False)

    def forget_id(self, call_id: str) -> None:
        if known := self.backlog.known(call_id):
            known.tool_call_id = None
        else:
            self.shared_ids.remember(call_id, None)
        self.backlog.forget_id(call_id)

    def in_line(self) -> list[NotificationMachine]:
        fillers = (each for each in self.unfinished.values() if each.notice.during is not None)
        return [*fillers, *self.announcer.batch, *self.backlog.waiting]

    def ended(self, result: NotificationMachine) -> None:
        del self.unfinished[result.number]
        self.spoken_once.pop(result, None)
        if self._by_key.get(result.key) is result:
            del self._by_key[result.key]
        for observer in self.on_ended:
            observer(result)

    def reasons(self, result: NotificationMachine) -> tuple[str, ...]:
        batch = self.announcer.batch
        if result in batch and not self.announcer.is_in("unrequested"):
            return (ANNOUNCEMENT,)
        if result.notice.during is not None:
            return (ANNOUNCEMENT,) if result.state == "sent" else ("tool call",)
        is_behind = result not in batch and bool(batch or result is not self.backlog.front)
        return self._context.facts.reasons_to_wait + (BEHIND_ANOTHER,) * is_behind

    def take_frames(self, most: float) -> list[Frame]:
        frames = self.outbox.take(most, self._frame_failed)
        self.announcer.frames_taken()
        return frames

    def send_failed(self) -> None:
        """The frame last taken could not be sent, though the connection stands."""
        for outgoing in self.outbox.last_batch:
            self._frame_failed(outgoing.owner)

    def _frame_failed(self, owner: object) -> None:
        if isinstance(owner, ToolCallMachine) and owner in self.tools.answered:
            owner.fire(tool_call.REFUSED)
        elif isinstance(owner, Typed):
            self._context.tell("TypedRefused", owner.message_id)
        self.announcer.frame_failed(owner)

    def tool_cancelled(self, call_id: str) -> None:
        if call := self.tools.find(call_id):
            self.outbox.withdraw(call)
        self.tools.cancel(call_id)
