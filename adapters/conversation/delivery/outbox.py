"""Client frames until they are sent, and what a lost connection does to them."""

from enum import Enum, auto
from typing import NamedTuple

from ... import limits
from ...providers.base import Wire


class Kind(Enum):
    THIS_SOCKET = auto()
    """Means nothing on a new connection: a cancel, or an announcement, which is queued again."""
    CONTEXT = auto()
    """Must arrive, and draws no reply by itself."""
    PROMPT = auto()
    """Must arrive, and draws a reply."""


class Outgoing(NamedTuple):
    frame: Wire
    kind: Kind
    answers: str | None


class Outbox:
    def __init__(self) -> None:
        self.waiting: list[Outgoing] = []
        self._drained: list[Outgoing] = []
        self._numbers = 0

    def new_id(self) -> str:
        """An id for an item or a request. A counter, so that a replay sends the same frames."""
        self._numbers += 1
        return f"turnkeeper_{self._numbers}"

    def check_room(self) -> None:
        if len(self.waiting) >= limits.UNDRAINED_FRAMES:
            raise limits.exceeded(limits.UNDRAINED_FRAMES, "unsent frames; call data_to_send()")

    def put(self, frame: Wire, kind: Kind, answers: str | None = None) -> None:
        self.waiting.append(Outgoing(frame, kind, answers))

    def drain(self) -> list[Wire]:
        self._drained, self.waiting = self.waiting, []
        return [outgoing.frame for outgoing in self._drained]

    @property
    def last_batch_size(self) -> int:
        return len(self._drained)

    def take_back(self, count: int) -> None:
        """Return the end of the last batch drained to the front."""
        if count:
            self.waiting[:0] = self._drained[-count:]
            self._drained = []

    def leave_socket(self) -> None:
        self.waiting = [outgoing for outgoing in self.waiting if outgoing.kind is not Kind.THIS_SOCKET]

    def withdraw_answer(self, call_id: str) -> None:
        self.waiting = [outgoing for outgoing in self.waiting if outgoing.answers != call_id]

    def draws_reply(self) -> bool:
        return any(outgoing.kind is Kind.PROMPT for outgoing in self.waiting)
