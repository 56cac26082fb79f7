"""What the models share. Each drives the real adapters, so the charts are composed as they run."""

from collections.abc import Callable, Hashable
from typing import Any, ClassVar

from .._conversation import Conversation
from .._timers import Alarm
from ..machines.explorer import ViolationError
from .properties import EXPECTED, Property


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
        except Exception as error:  # a chart's `never`, or an action run without the data it needs
            raise ViolationError(EXPECTED.name, str(error) or type(error).__name__) from error


class ConversationModel(BaseModel):
    """The clock stands still, and any armed timer may ring next: that covers every choice of timeouts."""

    def __init__(self, provider: str, **options: Any) -> None:
        self.conversation = Conversation(
            provider, clock=float, seal_timeout=0, reply_timeout=0, stall_timeout=0, max_history=0, **options
        )
        self.board = self.conversation._board
        self.tagged = self.board.provider.takes_requests
        self._ids = 0

    def new_id(self) -> str:
        self._ids += 1
        return str(self._ids)

    def name_of(self, callback: Any, key: str) -> str | None:
        """What to call this timer in a move, or None to leave it out of the model."""
        raise NotImplementedError

    def alarms(self) -> dict[str, Callable[[], object]]:
        named = {}
        for alarm in self.board.timers.deadlines:
            name = (
                self.name_of(alarm.callback, alarm.key) if type(alarm) is Alarm else self.name_of(alarm, "")
            )
            if name is not None:
                named[name] = alarm
        return named

    def ring(self, name: str) -> None:
        self.board.timers.ring(self.alarms()[name])
        self.board.settle()

    def settle_signals(self) -> None:
        """What `Conversation.receive` does once the provider has signalled."""
        if self.board.stirred:
            self.board.settle()
