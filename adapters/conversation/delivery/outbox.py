"""Commands until they are sent, and what a lost connection does to them. They become frames as they leave."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ... import limits
from ...provider import (
    AnswerCall,
    Cancel,
    ClearAudio,
    Command,
    Frame,
    RequestReply,
    RequestSpeech,
    Say,
    Seed,
    Truncate,
)
from ..context import Context

logger = logging.getLogger("turnkeeper")


class Kind(Enum):
    THIS_SOCKET = auto()
    """Is dropped with its socket: a cancel, or an announcement, whose notification is queued again."""
    CONTEXT = auto()
    """Must arrive, and draws no reply by itself."""
    PROMPT = auto()
    """Must arrive, and draws a reply."""


class Typed(NamedTuple):
    message_id: int


@dataclass(eq=False, slots=True)
class Outgoing:
    command: Command | None
    """None for frames that the provider has made by itself."""
    kind: Kind = Kind.THIS_SOCKET
    owner: object = None
    """Whose it is: the call that it answers, the announcer, or a typed message."""
    frames: deque[Frame] | None = None
    """The frames still to send, once the first has left. From then on it cannot be withdrawn."""


_REMEMBERED_TYPED = 100


class Outbox:
    # Each pair is a message's id, and the id that a refusal of that message would name.
    _typed_items: tuple[tuple[int, str], ...] = ()

    def __init__(self, context: Context, write: Callable[[Command], list[Frame]]) -> None:
        self._context, self._write = context, write
        self.waiting: deque[Outgoing] = deque()
        # This list has the command of each frame that was last taken.
        self.last_batch: list[Outgoing] = []
        # Parked text was typed, and waits for a renewal or for protected speech to end.
        self.parked: tuple[Outgoing, ...] = ()
        self._numbers: dict[str, int] = {}

    def new_id(self, series: str = "") -> str:
        """Ids are counted, so that a replay sends the same frames.

        A new kind of id needs its own `series`. Otherwise the ids that old logs name would shift.
        """
        self._numbers[series] = self._numbers.get(series, 0) + 1
        return f"{self._context.id_prefix}{series}{self._numbers[series]}"

    @property
    def seed_id(self) -> str:
        return f"{self._context.id_prefix}h"

    def made(self, name: str | None) -> bool:
        return name is not None and name.startswith(self._context.id_prefix)

    def check_room(self) -> None:
        if len(self.waiting) + len(self.parked) >= limits.UNDRAINED_FRAMES:
            raise limits.exceeded(limits.UNDRAINED_FRAMES, "unsent frames; call data_to_send()")

    def put(self, command: Command, kind: Kind = Kind.THIS_SOCKET, owner: object = None) -> None:
        self.waiting.append(Outgoing(command, kind, owner))

    def put_content(self, command: Say | AnswerCall, owner: object, *, reply: bool = True) -> None:
        self.put(command, Kind.PROMPT if reply and not self._context.traits.requests else Kind.CONTEXT, owner)

    def say_typed(self, message_id: int, text: str, item: str, parked: bool) -> None:
        self._typed_items = (*self._typed_items[1 - _REMEMBERED_TYPED :], (message_id, item))
        self.put_content(Say("user", text, item), Typed(message_id))
        if parked:
            self.parked += (self.waiting.pop(),)

    def request(self, owner: object = None, kind: Kind = Kind.PROMPT) -> str:
        self._drop_unsent_requests()
        self.put(RequestReply(request := self.new_id()), kind, owner)
        return request

    def _drop_unsent_requests(self) -> None:
        """A stateless provider gives one reply at a time, and each request has the whole prompt."""
        if not self._context.traits.remembers:
            self.keep(lambda each: not isinstance(each.command, RequestReply) or bool(each.frames))

    def request_speech(self, text: str) -> str:
        self._drop_unsent_requests()
        self.put(RequestSpeech(request := self.new_id("s"), text))
        return request

    def resume_tools(self) -> None:
        self.request(kind=Kind.CONTEXT)

    def cancel(self, reply: str | None) -> None:
        self.put(Cancel(reply))

    def truncate(self, item: str, milliseconds: int | None) -> None:
        self.put(Truncate(item, milliseconds))

    def clear_audio(self) -> None:
        self.put(ClearAudio())

    def put_frames(self, frames: Iterable[Frame]) -> None:
        if ready := deque(frames):
            self.waiting.append(Outgoing(None, frames=ready))

    def put_first(self, first: list[Outgoing]) -> None:
        self.waiting.extendleft(reversed(first))

    def take(self, most: float, on_failure: Callable[[object], None]) -> list[Frame]:
        """`on_failure` is given the owner of each command that the provider cannot write."""
        taken: list[Frame] = []
        self.last_batch = []
        while self.waiting and len(taken) < most:
            front = self.waiting.popleft()
            if front.frames is None and front.command is not None:
                try:
                    front.frames = deque(self._write(front.command))
                except Exception as error:
                    logger.warning(
                        "the provider could not write %s (%s)",
                        *(type(each).__name__ for each in (front.command, error)),
                    )
                    on_failure(front.owner)
            while front.frames and len(taken) < most:
                taken.append(front.frames.popleft())
                self.last_batch.append(front)
            if front.frames:
                self.waiting.appendleft(front)
        return taken

    def take_back(self, count: int) -> None:
        """The socket has gone, and the end of the last batch with it."""
        self.waiting = deque(dict.fromkeys([*self.last_batch[-count:], *self.waiting]))
        self.last_batch = []
        self.leave_socket()

    def forget_parked(self) -> None:
        self.parked = ()

    def keep(self, wanted: Callable[[Outgoing], bool]) -> None:
        self.waiting = deque(filter(wanted, self.waiting))

    def leave_socket(self) -> None:
        self.waiting += self.parked
        self.parked = ()
        self.keep(lambda outgoing: outgoing.kind is not Kind.THIS_SOCKET)
        for outgoing in self.waiting:
            # The next socket needs all of the command's frames.
            outgoing.frames = None

    def holds(self, owner: object) -> bool:
        return any(outgoing.owner is owner and not outgoing.frames for outgoing in self.waiting)

    def withdraw(self, owner: object) -> bool:
        held = self.holds(owner)
        self.keep(lambda outgoing: outgoing.owner is not owner or bool(outgoing.frames))
        return held

    def typed(self) -> list[int]:
        return [
            each.owner.message_id for each in (*self.waiting, *self.parked) if isinstance(each.owner, Typed)
        ]

    def item_of(self, message_id: int) -> str | None:
        return dict(self._typed_items).get(message_id)

    def typed_as(self, item: str | None) -> int | None:
        return next((message_id for message_id, each in self._typed_items if each == item), None)

    def take_parked(self) -> list[tuple[int, Say]]:
        parked, self.parked = self.parked, ()
        return [
            (each.owner.message_id, each.command)
            for each in parked
            if isinstance(each.owner, Typed) and isinstance(each.command, Say)
        ]

    def has_request(self) -> bool:
        return any(isinstance(each.command, RequestReply) for each in self.waiting)

    def parked_ids(self) -> set[int]:
        return {each.owner.message_id for each in self.parked if isinstance(each.owner, Typed)}

    def typed_items(self) -> list[str]:
        return [
            each.command.id
            for each in self.waiting
            if isinstance(each.command, Say) and each.command.role == "user"
        ]

    def draws_reply(self) -> bool:
        return any(outgoing.kind is Kind.PROMPT for outgoing in self.waiting)

    def asks(self) -> bool:
        return any(
            each.kind is not Kind.THIS_SOCKET and not isinstance(each.command, Seed) for each in self.waiting
        )
