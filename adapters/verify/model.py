"""What the models share. Each drives the public methods, so the charts are composed as they run."""

import math
from collections.abc import Hashable
from typing import Any, ClassVar

from ..conversation.conversation import Conversation, core_of
from ..conversation.history.notes import ToolNote
from ..machines.call.requester import NAMED_REPLY
from ..machines.call.session import SERVER_EVENT
from ..machines.runtime.explorer import ViolationError
from ..providers.base import Wire
from ..wire import wire_for
from .properties import EXPECTED, Property

STEP = 2
"""The seconds that the move `wait` lets pass. Every timeout is one or two steps."""


class BaseModel:
    """A move is a method's name, followed by its arguments."""

    checks: ClassVar[tuple[Property, ...]]
    quiet: ClassVar[tuple[str, ...]]

    def key(self) -> Hashable:
        raise NotImplementedError

    def moves(self) -> list[str]:
        raise NotImplementedError

    def unfinished(self) -> str | None:
        raise NotImplementedError

    def observe(self) -> None:
        """Check what the last move did."""

    def is_quiet(self, move: str) -> bool:
        return move.startswith(self.quiet)

    def apply(self, move: str) -> None:
        name, *arguments = move.split()
        try:
            getattr(self, name)(*arguments)
            self.observe()
        except ViolationError:
            raise
        except Exception as error:
            # A chart's `never` raises, and so does an action that runs without the data it needs.
            raise ViolationError(EXPECTED.name, str(error) or type(error).__name__) from error


class ConversationModel(BaseModel):
    """Moves are server events, public methods and the passing of time. Only keys look inside."""

    held = False
    options_off: ClassVar[dict[str, Any]] = {"playback": None}
    """An exhaustive model follows audio only if that is its subject. The random walks draw the default too.
    """

    def __init__(self, provider: str, features: frozenset[str], **options: Any) -> None:
        self.features, self._numbers = features, 0
        self.now: float = 1
        self.stall_steps = 2 if "slow stalls" in features else 1
        timeouts: dict[str, Any] = {
            "max_history": 0,
            "seal_timeout": STEP,
            "reply_timeout": STEP,
            "stall_timeout": STEP * self.stall_steps,
        }
        self.conversation = Conversation(
            provider, clock=lambda: self.now, **timeouts | self.options_off | options
        )
        self.core = core_of(self.conversation)
        self.has_ids = provider != "gemini"
        self.wire: Any = wire_for(provider)
        if self.core.router.requester and "unnamed replies" not in features:
            self.core.router.requester.fire(NAMED_REPLY)

    def floor(self) -> list[Any]:
        """The charts that say who may speak. Whether the server was heard from matters to no move here."""
        router = self.core.router
        router.session.fire(SERVER_EVENT)
        return [router.session, router.speakers, router.floor, router.owed_answer]

    def debt(self) -> Hashable:
        """What the owed_answer chart's next events depend on."""
        router = self.core.router
        answer, debts = router.owed_answer, router.debts
        owed = None if answer.is_in("settled") else (answer.attempts, bool(debts.results()))
        unpaid = debts.unpaid()
        kinds = frozenset(
            (isinstance(each.subject, ToolNote), each.asked_after == math.inf, each.subject in unpaid)
            for each in debts
            if isinstance(each.subject, ToolNote) or each.subject.text
        )
        return owed, kinds, router.unanswered, self.has_ids and router.history.has_transcripts()

    def new_number(self) -> int:
        self._numbers += 1
        return self._numbers

    def feed(self, events: list[Wire]) -> None:
        for event in events:
            self.conversation.receive(event)

    def wait(self) -> None:
        end = self.now + STEP
        while (due := self.conversation.next_deadline) is not None and due <= end:
            self.now = max(self.now, due)
            self.conversation.tick()
        self.now = end

    def hold(self) -> None:
        self.held = True
        self.conversation.set_held(True)

    def release(self) -> None:
        self.held = False
        self.conversation.set_held(False)

    def timers(self) -> dict[object, frozenset[tuple[str, float]]]:
        """For each machine, the events that it will get and how soon."""
        found: dict[object, frozenset[tuple[str, float]]] = {}
        for timer in self.core.timers.running():
            found[timer.machine] = found.get(timer.machine, frozenset()) | {
                (timer.event, round(timer.due - self.now, 6))
            }
        return found
