"""Tool calls, from the model's asking until their results have reached it."""

import json
import zlib
from typing import Any

from ... import checks, limits
from ...errors import LimitError, UnknownToCallError
from ...events import ToolCall, ToolCallCancelled
from ...machines.items import tool_call
from ...machines.runtime.declaring import Event
from ...provider import AnswerCall
from ...text.json_text import arguments_of, as_text
from ..context import Context, Part, next_number
from ..timers import Timer

# The id of a call that the server runs begins with this, so that the application cannot answer the call.
SERVERS = "\0"
_UNNAMED = "turnkeeper_call_"
# A renamed id keeps this many characters, so that the whole fits the 40 that Chat Completions takes.
_RENAMED_ID_START = 30
# Audio of fewer seconds than this may only be the end of the words before the call.
_TALKED_PAST = 0.5


def _parsed(arguments: dict[str, Any] | str) -> tuple[dict[str, Any], str | None]:
    """Text that is no JSON object is the model's mistake, so the call still needs its answer."""
    try:
        parsed = checks.json_copy(
            "arguments", json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
        )
    except (ValueError, RecursionError, LimitError):
        parsed = None
    return (parsed, None) if isinstance(parsed, dict) else ({}, str(arguments))


class ToolCallMachine(Part, chart=tool_call.ToolCallChart):
    reply: str | None = None
    # The arguments are kept only until the history has them.
    arguments = ""
    # The model had given this many seconds of audio when it made the call.
    audio_before = 0.0

    def __init__(self, calls: "ToolCalls", call_id: str, name: str, digest: str) -> None:
        super().__init__(calls.context)
        self._calls = calls
        self.call_id, self.name, self.digest = call_id, name, digest
        self.number = next_number()
        self.superseded: list[str] = []
        """The names of earlier calls that were still open when this one took their id."""
        self.answer_print: int | None = None
        # The result is kept until it has reached the model.
        self.result: object = None
        # The id of the answer's frame is kept until the server echoes the answer.
        self.event_id: str | None = None
        self.note: Any = None
        """The call's place in the history, where its result is written."""
        self._stall_timer = Timer(self, tool_call.STALL_TIMEOUT)
        self._reply_timer = Timer(self, tool_call.REPLY_TIMEOUT)

    def is_repeated_by(self, digest: str) -> bool:
        return self.is_in("same_socket") or (self.digest == digest and not self.is_in("new_session"))

    def is_blocking(self) -> bool:
        return self.is_in("blocking")

    def is_on_its_socket(self) -> bool:
        return self.is_in("same_socket")

    def is_forgotten(self) -> bool:
        """Whether the session that made this call is gone, so that the model knows no such call."""
        return self.is_in("new_session")

    def keep_note(self, note: object, audio_before: float) -> None:
        self.note, self.arguments, self.audio_before = note, "", audio_before

    def add_output(self, result: str) -> None:
        """Other code has sent a result. A streaming tool sends several, and the latest are kept."""
        self.note.output = "\n".join(filter(None, (self.note.output, result)))[-limits.MESSAGE_CHARACTERS :]
        self.note.told_instead |= self.is_forgotten()

    def answer(self, result: object, event_id: str, *, reply: bool) -> AnswerCall:
        call_id = None if self.call_id.startswith(_UNNAMED) else self.call_id
        return AnswerCall(
            call_id, self.name, result, event_id, reply, self.name in self._context.options.background_tools
        )

    # Actions.

    def take_floor(self, _: None) -> None:
        self._context.timers.start(self._stall_timer, self._context.options.stall_timeout)
        self._calls.blocking.add(self)
        self.tell("ToolsChanged")

    def yield_floor(self, _: object) -> None:
        self._stall_timer.stop()
        self._calls.blocking.discard(self)
        self.tell("ToolsChanged")

    def keep_result(self, result: object) -> bool:
        self.note.output = text = as_text(result)
        self.result, self.answer_print = result, hash(text)
        return True

    def send_answer(self, result: object) -> None:
        self._calls.answered.remember(self, None)
        self.tell("ToolAnswered", self, result, True)

    def send_quietly(self, result: object) -> None:
        self.result = self.note = None
        self.tell("ToolAnswered", self, result, False)

    def start_timer(self, _: object) -> None:
        self._context.timers.start(self._reply_timer, self._context.options.reply_timeout)

    def stop_timer(self, _: None) -> None:
        self._reply_timer.stop()

    def forget_answer(self, _: object) -> None:
        self._reply_timer.stop()
        self._calls.answered.pop(self, None)
        self.result = None

    def notify(self, _: object) -> None:
        self.note.told_instead = True
        self.tell("ResultLost", self, as_text(self.result))

    def report_cancelled(self, _: None) -> None:
        self._context.events.items.append(ToolCallCancelled(self.call_id))

    def finish(self, _: object) -> None:
        self._calls.finished.remember(self.call_id, self._calls.open.pop(self.call_id))


class ToolCalls:
    """Finds a call by its id."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.open: dict[str, ToolCallMachine] = {}
        self.blocking: set[ToolCallMachine] = set()
        self.finished: limits.Recent[str, ToolCallMachine] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)
        self.answered: limits.Recent[ToolCallMachine, None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)
        """The calls whose results the model has yet to reply to."""
        self.unnamed = 0
        # The results for these replies await a request.
        self._batches: frozenset[str | None] = frozenset()

    def find(self, call_id: str) -> ToolCallMachine | None:
        return self.open.get(call_id) or self.finished.get(call_id)

    def open_call(self, call_id: str, name: str, digest: str = "") -> ToolCallMachine:
        if len(self.open) >= limits.OPEN_TOOL_CALLS:
            raise limits.exceeded(limits.OPEN_TOOL_CALLS, "unanswered tool calls")
        self.finished.pop(call_id, None)
        call = self.open[call_id] = ToolCallMachine(self, call_id, name, digest)
        if name not in self.context.options.background_tools:
            call.fire(tool_call.BLOCK)
        return call

    def add(
        self, call_id: str | None, name: str, arguments: dict[str, Any] | str, reply: str | None
    ) -> ToolCallMachine | None:
        """Returns the call if it is new. A later session may use an id again, or repeat the very call."""
        if not call_id:
            self.unnamed += 1
            call_id = f"{_UNNAMED}{self.unnamed}"
        made = ToolCall(call_id, name, *_parsed(arguments), self.context.timers.now - self.context.began)
        # With a digest, a repeat of this call can be recognised without keeping its arguments.
        digest = f"{zlib.crc32(f'{name}({arguments_of(made)})'.encode(errors='surrogatepass')):08x}"
        known = self.find(call_id)
        if known and reply is not None and known.reply == reply:
            if known.digest == digest or self.context.traits.remembers:
                return None
            # Some endpoints give every call the same id. We write the prompts, so we can give it another.
            return self.add(f"{call_id[:_RENAMED_ID_START]}_{digest}", name, arguments, reply)
        if known and self.context.traits.remembers and known.is_repeated_by(digest):
            return None
        was_open = call_id in self.open
        if known and known.is_in("blocking"):
            known.fire(tool_call.MOVED_ON)
        call = self.open_call(call_id, name, digest)
        # Arguments that were not JSON are stored as `{}`.
        call.reply, call.arguments = reply, as_text(made.arguments)
        if known:
            call.superseded = [*known.superseded[-100:], *[known.name] * was_open]
            self.context.tell("CallIdReused", call_id)
        self.context.events.items.append(made)
        return call

    def server_call_started(self, item: str, reply: str | None) -> None:
        if not self.find(SERVERS + item):
            self.open_call(SERVERS + item, SERVERS).reply = reply

    def batch(self, call: ToolCallMachine) -> None:
        self._batches |= {call.reply} if call.is_in("same_socket") else set()

    def take_batches(self) -> bool:
        """Whether any reply has ended, and has all its calls answered."""
        complete = self._batches - {call.reply for call in self.open.values() if call.is_in("same_socket")}
        self._batches -= complete
        return bool(complete)

    def forget_batches(self) -> None:
        self._batches = frozenset()

    def server_call_ended(self, item: str) -> bool:
        """Returns whether the call was running."""
        running = SERVERS + item in self.open
        call = self.find(SERVERS + item) or self.open_call(SERVERS + item, SERVERS)
        # The call's start may be read only later, and is then ignored.
        call.fire(tool_call.DONE_ELSEWHERE)
        return running

    def answer(self, call_id: str, result: object, reply: bool) -> bool:
        if (call := self.find(call_id)) is None:
            raise UnknownToCallError(f"call_id {call_id!r} is not a call that the model made")
        return bool(call.fire(tool_call.ANSWER if reply else tool_call.ANSWER_QUIETLY, result))

    def echoed(self, call_id: str) -> None:
        if call := self.find(call_id):
            call.event_id = None
            call.fire(tool_call.DONE_ELSEWHERE)

    def refused(self, event_id: str | None) -> None:
        """An answer was refused. If the refusal names none, it is the oldest that has not been echoed."""
        unechoed = (call for call in self.answered if call.event_id and event_id in (None, call.event_id))
        if call := next(unechoed, None):
            call.fire(tool_call.REFUSED)

    def cancel(self, call_id: str) -> None:
        if call := self.find(call_id):
            call.fire(tool_call.CANCEL)

    def reply_ended(self, audio_so_far: float) -> None:
        for call in [call for call in self.blocking if audio_so_far - call.audio_before > _TALKED_PAST]:
            call.fire(tool_call.TALKED_PAST)

    def move_on(self) -> None:
        for call in list(self.open.values()):
            call.fire(tool_call.MOVED_ON)

    def tell_answered(self, event: Event) -> None:
        for call in list(self.answered):
            call.fire(event)

    def awaits_reply_on_later_socket(self) -> bool:
        return any(not call.is_in("same_socket") for call in self.answered)

    def remembered(self) -> list[ToolCallMachine]:
        return list(dict.fromkeys([*self.answered, *self.open.values(), *self.finished.values()]))

    def tell_all(self, event: Event) -> None:
        for call in self.remembered():
            call.fire(event)

    def leave_socket(self) -> None:
        self.forget_batches()
        for call in [call for call in self.open.values() if call.name == SERVERS]:
            call.fire(tool_call.DONE_ELSEWHERE)
        for call in self.remembered():
            # The next session may use that reply's id again.
            call.reply = None
            call.fire(tool_call.SOCKET_GONE)
