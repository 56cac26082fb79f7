"""Counts the attempts at an answer, and gives it up, as the owed_answer chart directs."""

import logging
from typing import Protocol

from ...events import ReplyFailed
from ...machines.call import owed_answer
from ...shapes import FailureCause
from ..context import Context, Part

logger = logging.getLogger("turnkeeper")

_MOST_SILENT_ROUNDS = 20


class Debts(Protocol):
    def forget(self, *, keep_unasked: bool = False) -> None: ...


class OwedAnswer(Part, chart=owed_answer.OwedAnswerChart):
    interrupted_through = 0
    """The id of the latest message when the application last interrupted."""
    silent_rounds = 0
    """The replies in a row that only called tools, since either side said anything."""

    def __init__(self, context: Context, debts: Debts) -> None:
        super().__init__(context)
        self._debts, self.attempts = debts, 1
        self.cause: FailureCause = "timeout"
        """How the latest attempt went wrong, if it did."""

    def blame(self, cause: FailureCause) -> None:
        self.cause = cause

    def interrupted_at(self, message_id: int) -> None:
        self.interrupted_through = message_id

    def count_round(self, *, has_words: bool) -> None:
        self.silent_rounds = 0 if has_words else self.silent_rounds + 1

    def is_looping(self) -> bool:
        return self.silent_rounds >= _MOST_SILENT_ROUNDS

    # Actions.

    def start(self, _: object) -> None:
        self.attempts, self.cause = 1, "timeout"

    def count_attempt(self, _: object) -> None:
        self.attempts, self.cause = self.attempts + 1, "timeout"

    def blame_timeout(self, _: object) -> None:
        self.cause = "timeout"

    def blame_loop(self, _: object) -> bool:
        self.cause = "tool loop"
        return True

    def forget(self, _: object) -> None:
        self._debts.forget()

    def forget_answered(self, _: object) -> None:
        self._debts.forget(keep_unasked=True)

    def give_up(self, _: object) -> None:
        logger.warning("gave up on an answer after %d attempt(s): %s", self.attempts, self.cause)
        if self._context.options.failure_events:
            self._context.events.items.append(ReplyFailed(self.cause))
