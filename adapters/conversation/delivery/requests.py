"""Asks for the reply to tool results and typed text, as the request chart directs."""

from ...machines import request
from ...machines.runtime.machine import Machine
from ..context import Context
from ..signals import BackOff, ReplyUnwanted, ReplyWanted


class Requests(Machine, chart=request.RequestChart):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.id: str | None = None  # of our latest request
        self._unechoed: set[str] = set()
        self._attempts = 1

    def prompt(self, key: str) -> None:
        """`key` is what the server's echo will name: a call's id, or an item's."""
        if not self.is_in("unechoed"):
            self._unechoed.clear()
        self._unechoed.add(key)
        self.fire(request.PROMPT)

    def echoed(self, key: str) -> None:
        self._unechoed.discard(key)
        if not self._unechoed:
            self.fire(request.ECHOED)

    def reply_began(self, answers: str | None) -> None:
        self.fire(request.OUR_REPLY if answers is not None and answers == self.id else request.OTHER_REPLY)

    def reply_ended(self, outcome: str, empty: bool) -> None:
        if outcome == "failed":
            self.fire(
                request.FAILED if self._attempts < self._context.options.max_attempts else request.FAILED_LAST
            )
        else:
            self.fire(request.CANCELLED if empty or outcome == "cancelled" else request.FINISHED)

    # Actions.

    def reset_attempts(self, _: None) -> None:
        self._attempts = 1

    def count_attempt(self, _: None) -> None:
        self._attempts += 1

    def want(self, _: None) -> None:
        self.id = None
        self._context.signals.append(ReplyWanted())

    def unwant(self, _: None) -> None:
        self._context.signals.append(ReplyUnwanted())

    def back_off(self, _: None) -> None:
        self._context.signals.append(BackOff())
