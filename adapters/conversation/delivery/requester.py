"""Asks for the reply to tool results and typed text, as the request chart directs."""

from ...machines import request
from ..context import Context, Part
from .outbox import Outbox


class Requester(Part, chart=request.RequestChart):
    def __init__(self, context: Context, outbox: Outbox) -> None:
        super().__init__(context)
        self._outbox = outbox
        self.id: str | None = None  # of our latest request
        self._unechoed: set[str] = set()
        self.attempts = 1

    def prompt(self, *keys: str) -> None:
        """A key is what the server's echo will name: a call's id, or an item's."""
        if not self.is_in("unechoed"):
            self._unechoed.clear()
        self._unechoed.update(keys)
        self.fire(request.PROMPT)

    def ask(self) -> None:
        self.id = self._outbox.request(self)

    def echoed(self, key: str) -> None:
        self._unechoed.discard(key)
        if not self._unechoed:
            self.fire(request.ECHOED)

    def refused(self, named: str | None, announcers: str | None) -> bool:
        """Returns whether it was the announcer's request, and may be repeated."""
        refused = named or announcers or self.id
        if not (refused and refused in (announcers, self.id) and self.fire(request.BUSY)):
            return False
        if refused == self.id:
            self.fire(request.REFUSED)
        return refused == announcers

    def response_began(self, answers: str | None) -> None:
        self.fire(request.OUR_REPLY if answers is not None and answers == self.id else request.OTHER_REPLY)

    def reply_ended(self, outcome: str, empty: bool) -> None:
        if outcome == "failed":
            self.fire(
                request.FAILED if self.attempts < self._context.options.max_attempts else request.FAILED_LAST
            )
        else:
            self.fire(request.CANCELLED if empty or outcome == "cancelled" else request.FINISHED)

    # Actions.

    def reset_attempts(self, _: None) -> None:
        self.attempts = 1

    def count_attempt(self, _: None) -> None:
        self.attempts += 1

    def forget_id(self, _: None) -> None:
        self.id = None
