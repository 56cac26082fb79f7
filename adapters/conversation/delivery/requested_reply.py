"""Follows the provider's responses by id, as the requested_reply chart directs."""

from ... import limits
from ...machines.call import requested_reply
from ..context import Context, Timed


class RequestedReply(Timed, chart=requested_reply.RequestedReplyChart):
    timeout = requested_reply.OUTPUT_TIMEOUT
    is_speech = False
    """Whether the latest request was for the voice alone, so that no model saw a prompt."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.options.reply_timeout)
        self.id: str | None = None
        # The replies to these requests are to be stopped as they begin.
        self._called_off: tuple[str, ...] = ()
        # Deltas can trail a cancel.
        self._finished: limits.Recent[str, None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)

    def _is_over(self, reply: str | None) -> bool:
        """A provider that remembers nothing has no reply but the one that we last requested."""
        return reply in self._finished or not self._context.traits.remembers

    def created(self, reply: str | None, request: str | None) -> None:
        if not self._is_over(reply):
            self.fire(
                requested_reply.CREATED_AGAIN if reply and reply == self.id else requested_reply.CREATED,
                (reply, request),
            )

    def speech_requested(self, request: str) -> None:
        self.is_speech = True
        self.fire(requested_reply.REQUESTED, (request, request))

    def requested(self, request: str) -> None:
        self.is_speech = False
        self.fire(requested_reply.REQUESTED, (request, request))

    def socket_gone(self) -> None:
        self.fire(requested_reply.SOCKET_GONE)

    def is_awaited(self) -> bool:
        """Whether a reply has been requested, and has given nothing yet."""
        return self.is_in("awaited")

    def call_off(self, request: str) -> None:
        self._called_off = (*self._called_off[-3:], request)

    def is_called_off(self, request: str | None) -> bool:
        return request in self._called_off

    def is_open(self) -> bool:
        return not self.is_in("none")

    def takes_output(self, reply: str | None) -> bool:
        """Whether this output belongs to the conversation."""
        if reply == self.id or reply is None:
            self.fire(requested_reply.OUTPUT)
        elif self._is_over(reply):
            return False
        else:
            self.fire(requested_reply.OTHER_OUTPUT, reply)
        return True

    def ended(self, reply: str | None, outcome: str) -> None:
        if reply in (None, self.id) or (self.id is None and not self._is_over(reply)):
            if finished := reply or self.id:
                self._finished.remember(finished, None)
            self.fire(requested_reply.DONE, outcome)

    # Actions.

    def begin(self, ids: tuple[str | None, str | None]) -> None:
        self.id = ids[0]
        self.tell("ResponseBegan", ids[1])

    def follow(self, reply: str) -> None:
        self.id = reply

    def end_as_cancelled(self, _: object) -> None:
        self.tell("ResponseEnded", "cancelled", False)

    def end(self, outcome: str) -> None:
        self.id = None
        self.tell("ResponseEnded", outcome, False)

    def end_empty(self, outcome: str) -> None:
        self.id = None
        self.tell("ResponseEnded", outcome, True)

    def let_go(self, _: None) -> None:
        self.id = None
