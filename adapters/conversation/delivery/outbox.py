"""Client frames until they are sent, and what a lost connection does to them."""

from collections import Counter, deque
from collections.abc import Callable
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


class Typed(NamedTuple):
    message_id: int
    text: str
    item: str


class Answer(NamedTuple):
    call_id: str
    result: object
    reply: bool


class Outgoing(NamedTuple):
    frame: Wire
    kind: Kind
    owner: object
    """What may withdraw it: the call that it answers, or the announcer."""
    content: Typed | Answer | None
    """What it says, in terms that another provider could take."""


class Outbox:
    def __init__(self, id_prefix: str) -> None:
        self.waiting: deque[Outgoing] = deque()
        self.last_batch: list[Outgoing] = []
        self.id_prefix = id_prefix
        self._numbers: Counter[str] = Counter()

    def new_id(self, series: str = "") -> str:
        """Counted, so that a replay sends the same frames. A new use needs a new series, or logs shift."""
        self._numbers[series] += 1
        return f"{self.id_prefix}{series}{self._numbers[series]}"

    def check_room(self) -> None:
        if len(self.waiting) >= limits.UNDRAINED_FRAMES:
            raise limits.exceeded(limits.UNDRAINED_FRAMES, "unsent frames; call data_to_send()")

    def put(
        self, frame: Wire, kind: Kind, owner: object = None, content: Typed | Answer | None = None
    ) -> None:
        self.waiting.append(Outgoing(frame, kind, owner, content))

    def put_first(self, first: list[Outgoing]) -> None:
        self.waiting.extendleft(reversed(first))

    def take(self, count: int) -> list[Wire]:
        self.last_batch = [self.waiting.popleft() for _ in range(count)]
        return [outgoing.frame for outgoing in self.last_batch]

    def take_back(self, count: int) -> None:
        """Return the end of the last batch to the front."""
        self.put_first(self.last_batch[-count:])
        self.last_batch = []

    def keep(self, wanted: Callable[[Outgoing], bool]) -> None:
        self.waiting = deque(filter(wanted, self.waiting))

    def leave_socket(self) -> None:
        self.keep(lambda outgoing: outgoing.kind is not Kind.THIS_SOCKET)

    def holds(self, owner: object) -> bool:
        return any(outgoing.owner is owner for outgoing in self.waiting)

    def withdraw(self, owner: object) -> None:
        self.keep(lambda outgoing: outgoing.owner is not owner)

    def draws_reply(self) -> bool:
        return any(outgoing.kind is Kind.PROMPT for outgoing in self.waiting)
