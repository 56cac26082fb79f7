"""Keeps what the user is still owed an answer to, as the answer chart directs."""

import logging
from collections.abc import Mapping
from typing import Protocol

from ... import limits
from ...events import ReplyFailed
from ...machines import answer
from ...shapes import FailureCause
from ..context import Context, Part

logger = logging.getLogger("turnkeeper")


class Said(Protocol):
    """A message with text."""

    @property
    def id(self) -> int: ...
    @property
    def role(self) -> str: ...
    @property
    def text(self) -> str: ...


class Answer(Part, chart=answer.AnswerChart):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.attempts = 1
        self.cause: FailureCause = "timeout"
        """How the latest attempt went wrong, if it did."""
        self.results: tuple[object, ...] = ()
        """The notes of the tool results that are owed a reply."""
        self.closed_through = 0
        """The user's messages up to this id need no answer, whether or not they got one."""
        self.interrupted_through = 0
        """The id of the latest message when the application last interrupted."""
        self.was_typed = False
        """Whether the user's latest words were typed, so that a reply needs no audio."""
        self._before_result: tuple[int, Mapping[int, int]] | None = None

    def ask(self, message_id: int, *, typed: bool) -> None:
        self.closed_through, self.was_typed = min(self.closed_through, message_id - 1), typed
        self.fire(answer.ASKED)

    def ask_about(self, note: object, last_id: int, said_so_far: Mapping[int, int]) -> None:
        """A result has come. `said_so_far` has the length of each open reply, which may go on after it."""
        self.results = (*self.results[1 - limits.RESTORED_ENTRIES :], note)
        self.count_words_after(last_id, said_so_far)
        self.fire(answer.ASKED)

    def count_words_after(self, last_id: int, said_so_far: Mapping[int, int]) -> None:
        self._before_result = last_id, said_so_far

    def told_instead(self, note: object) -> None:
        self.results = tuple(each for each in self.results if each is not note)

    def fail(self, cause: FailureCause, *, may_retry: bool = True) -> None:
        self.cause = cause
        has_another = may_retry and self.attempts < self._context.options.max_attempts
        self.fire(answer.FAILED if has_another else answer.FAILED_LAST)

    def is_unanswered(self, last: Said | None) -> bool:
        """`last` is the call's latest message that asks or answers anything, or None after a tool call."""
        if last is not None and last.role == "user":
            return last.id > self.closed_through or bool(self.results)
        if not (self.results and self._before_result):
            return False
        last_id, said_so_far = self._before_result
        return last is None or (
            last.id <= last_id and len(last.text) <= said_so_far.get(last.id, len(last.text))
        )

    # Actions.

    def start(self, _: object) -> None:
        self.attempts, self.cause = 1, "timeout"

    def count_attempt(self, _: object) -> None:
        self.attempts, self.cause = self.attempts + 1, "timeout"

    def forget(self, _: object) -> None:
        self.results = ()

    def give_up(self, _: object) -> None:
        logger.warning("gave up on an answer after %d attempt(s): %s", self.attempts, self.cause)
        if self._context.options.failure_events:
            self._context.events.items.append(ReplyFailed(self.cause))
