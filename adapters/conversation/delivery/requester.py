"""Asks for the reply to tool results and typed text, as the requester chart directs."""

from ...machines.call import requester
from ..context import Context, Part
from .outbox import Outbox


class Requester(Part, chart=requester.RequesterChart):
    # The last request may be ours or an announcement's.
    _last_request: str | None = None

    def __init__(self, context: Context, outbox: Outbox) -> None:
        super().__init__(context)
        self._outbox = outbox
        # This is the id of our latest request.
        self.id: str | None = None
        self._unechoed: set[str] = set()

    def prompt(self, *keys: str) -> None:
        """A key is what the server's echo will name: a call's id, or an item's."""
        if not self.is_in("unechoed"):
            self._unechoed.clear()
        self._unechoed.update(keys)
        self.fire(requester.PROMPT)

    def want_reply(self) -> None:
        """To speech, which the server has no need to echo."""
        self.fire(requester.PROMPT)

    def want_again(self) -> None:
        self.fire(requester.AGAIN)

    def want_none(self) -> None:
        self.fire(requester.DROPPED)

    def has_unseen(self) -> bool:
        """Whether text or a result has come that the reply under way, if any, knows nothing of."""
        return self.is_in("unechoed") or self.is_in("seen")

    def is_answering(self) -> bool:
        return self.is_in("answering")

    def reply_began(self) -> None:
        self.fire(requester.REPLY_BEGAN)

    def reply_lost(self) -> None:
        self.fire(requester.BROKE_OFF)

    def restored(self) -> None:
        self.fire(requester.RESTORED)

    def socket_gone(self) -> None:
        self.fire(requester.SOCKET_GONE)
        self.other_cause()

    def ask(self) -> None:
        self.id = self._outbox.request(self)
        self.request_made(self.id)

    def request_made(self, request: str | None) -> None:
        self._last_request = request
        self.fire(requester.REQUEST_MADE)

    def called_off(self) -> None:
        self.fire(requester.CALLED_OFF)

    def other_cause(self) -> None:
        self.fire(requester.OTHER_CAUSE)

    def presumed_request(self, named: str | None) -> str | None:
        """A response has begun. If it names no request, this is the one that it is taken to answer."""
        # Any response covers what the server has echoed, so then it need not be taken for ours.
        if self._outbox.has_request() or (self._last_request == self.id and self.is_in("seen")):
            self.other_cause()
        is_presumed = self.fire(requester.UNNAMED_REPLY if named is None else requester.NAMED_REPLY)
        return self._last_request if is_presumed else None

    def awaits_echo(self) -> bool:
        return self.is_in("unechoed")

    def echoed(self, key: str) -> None:
        self._unechoed.discard(key)
        if not self._unechoed:
            self.fire(requester.ECHOED)

    def refused(self, named: str | None, announcers: str | None) -> bool:
        """Returns whether the refused request was the announcer's, and may be repeated."""
        refused = named or announcers or self.id
        if not (refused and refused in (announcers, self.id) and self.fire(requester.BUSY)):
            return False
        if refused == self.id:
            self.fire(requester.REFUSED)
        return refused == announcers

    def response_began(self, answers: str | None) -> None:
        self.fire(
            requester.OUR_REPLY if answers is not None and answers == self.id else requester.OTHER_REPLY
        )

    def reply_ended(self, outcome: str, empty: bool) -> None:
        self.fire(
            requester.FINISHED if outcome in ("completed", "stopped") and not empty else requester.BROKE_OFF
        )

    # Actions.

    def forget_id(self, _: None) -> None:
        self.id = None
