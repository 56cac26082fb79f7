"""Tool calls that still need their one answer."""

from typing import TYPE_CHECKING

from . import _limits as limits
from ._errors import ArgumentValueError
from ._events import ToolCall, ToolCallCancelled
from ._timers import Alarm

if TYPE_CHECKING:
    from ._switchboard import Switchboard


class ToolCalls:
    __slots__ = ("_board", "_finished", "blocking", "names")

    def __init__(self, board: "Switchboard") -> None:
        self._board = board
        self.names: dict[str, str] = {}
        self.blocking: set[str] = set()
        self._finished: limits.Recent[str, None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)

    def knows(self, call_id: str) -> bool:
        return call_id in self.names or call_id in self._finished

    def open(self, call: ToolCall) -> None:
        board = self._board
        if len(self.names) >= limits.OPEN_TOOL_CALLS:
            raise limits.exceeded(limits.OPEN_TOOL_CALLS, "unanswered tool calls")
        self.names[call.call_id] = call.name
        board.events.items.append(call)
        if call.name not in board.options.background_tools:
            self.blocking.add(call.call_id)
            board.timers.start(Alarm(self._unblock, call.call_id), board.options.stall_timeout)
            board.floor.fire("tools_block")

    def answer(self, call_id: str, result: object) -> bool:
        if not self.knows(call_id):
            raise ArgumentValueError(f"call_id {call_id!r} is not a call that the model made")
        if call_id not in self.names:
            return False
        board = self._board
        board.floor.prompt(board.provider.tool_frame(call_id, self.names[call_id], result), answers=call_id)
        self._finish(call_id)
        return True

    def cancel(self, call_id: str) -> None:
        self._board.outbox.withdraw_answer(call_id)
        if call_id in self.names:
            self._board.events.items.append(ToolCallCancelled(call_id))
            self._finish(call_id)

    def _finish(self, call_id: str) -> None:
        del self.names[call_id]
        self._finished.remember(call_id, None)
        self._unblock(call_id)

    def _unblock(self, call_id: str) -> None:
        self._board.timers.stop(Alarm(self._unblock, call_id))
        self.blocking.discard(call_id)
        self._board.floor.fire("tools_block" if self.blocking else "tools_done")
