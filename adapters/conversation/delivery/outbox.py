"""Client frames until they are sent, and what a lost connection does to them."""

from collections import deque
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
    owner: object
    """What may withdraw it: the id of the call that it answers, or the announcer."""


class Outbox:
    def __init__(self) -> None:
        self.waiting: deque[Outgoing] = deque()
        self.last_batch: list[Outgoing] = []
        self._numbers = 0

    def new_id(self) -> str:
        """An id for an item or a request. A counter, so that a replay sends the same frames."""
        self._numbers += 1
        return f"turnkeeper_{self._numbers}"

    def check_room(self) -> None:
        if len(self.waiting) >= limits.UNDRAINED_FRAMES:
            raise limits.exceeded(limits.UNDRAINED_FRAMES, "unsent frames; call data_to_send()")

    def put(self, frame: Wire, kind: Kind, owner: object = None) -> None:
        self.waiting.append(Outgoing(frame, kind, owner))

    def take(self, count: int) -> list[Wire]:
        self.last_batch = [self.waiting.popleft() for _ in range(count)]
        return [outgoing.frame for outgoing in self.last_batch]

    def take_back(self, count: int) -> None:
        """Return the end of the last batch to the front."""
        self.waiting.extendleft(reversed(self.last_batch[-count:]))
        self.last_batch = []

    def leave_socket(self) -> None:
        self.waiting = deque(outgoing for outgoing in self.waiting if outgoing.kind is not Kind.THIS_SOCKET)

    def holds(self, owner: object) -> bool:
        return any(outgoing.owner == owner for outgoing in self.waiting)

    def withdraw(self, owner: object) -> None:
        self.waiting = deque(outgoing for outgoing in self.waiting if outgoing.owner != owner)

    def draws_reply(self) -> bool:
        return any(outgoing.kind is Kind.PROMPT for outgoing in self.waiting)
