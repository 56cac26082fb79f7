"""Tool calls that still need their one answer."""

import json
from dataclasses import replace
from typing import Any

from ... import limits
from ...errors import ArgumentValueError
from ...events import ToolCall, ToolCallCancelled
from ...machines import tool_call
from ...machines.runtime.machine import Machine
from ..context import Context
from ..signals import ToolAnswered, ToolsChanged
from ..timers import Timer

_SERVERS = "\0"  # before the id of a call that the server runs, which the application cannot answer


def as_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


class Call(Machine, chart=tool_call.ToolCallChart):
    def __init__(self, calls: "ToolCalls", call_id: str, name: str) -> None:
        super().__init__()
        self._calls, self._context = calls, calls.context
        self.call_id, self.name = call_id, name
        self.note: Any = None
        """Its place in the history, for the router."""
        self._timer = Timer(self, tool_call.STALL_TIMEOUT)

    def take_floor(self, _: None) -> None:
        self._context.timers.start(self._timer, self._context.options.stall_timeout)
        self._calls.blocking.add(self)
        self._context.signals.append(ToolsChanged())

    def yield_floor(self, _: object) -> None:
        self._timer.stop()
        self._calls.blocking.discard(self)
        self._context.signals.append(ToolsChanged())

    def send_answer(self, answer: tuple[object, bool]) -> bool:
        self._context.signals.append(ToolAnswered(self, *answer))
        return True

    def report_cancelled(self, _: None) -> None:
        self._context.events.items.append(ToolCallCancelled(self.call_id))

    def finish(self, _: object) -> None:
        self._calls.finished.remember(self.call_id, self._calls.open.pop(self.call_id))


class ToolCalls:
    """Finds a call by its id."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.open: dict[str, Call] = {}
        self.blocking: set[Call] = set()
        self.finished: limits.Recent[str, Call] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)

    def find(self, call_id: str) -> Call | None:
        return self.open.get(call_id) or self.finished.get(call_id)

    def _open(self, call_id: str, name: str) -> Call:
        if len(self.open) >= limits.OPEN_TOOL_CALLS:
            raise limits.exceeded(limits.OPEN_TOOL_CALLS, "unanswered tool calls")
        call = self.open[call_id] = Call(self, call_id, name)
        if name not in self.context.options.background_tools:
            call.fire(tool_call.BLOCK)
        return call

    def add(self, made: ToolCall) -> Call | None:
        """Returns the call if it is new."""
        if self.find(made.call_id):
            return None
        call = self._open(made.call_id, made.name)
        self.context.events.items.append(replace(made, start=self.context.timers.now - self.context.began))
        return call

    def server_call_started(self, item: str) -> None:
        if not self.find(_SERVERS + item):
            self._open(_SERVERS + item, _SERVERS)

    def server_call_ended(self, item: str) -> bool:
        """Returns whether it was running."""
        running = _SERVERS + item in self.open
        call = self.find(_SERVERS + item) or self._open(_SERVERS + item, _SERVERS)
        call.fire(tool_call.DONE_ELSEWHERE)  # also if its start is yet to be read, so that it is known
        return running

    def answer(self, call_id: str, result: object, reply: bool) -> bool:
        if (call := self.find(call_id)) is None:
            raise ArgumentValueError(f"call_id {call_id!r} is not a call that the model made")
        return bool(call.fire(tool_call.ANSWER, (result, reply)))

    def cancel(self, call_id: str) -> None:
        if call := self.find(call_id):
            call.fire(tool_call.CANCEL)
