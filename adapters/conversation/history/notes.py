"""Tool calls and notifications, which have places among the messages without being messages."""

from collections import deque
from dataclasses import dataclass, field

from ... import limits
from ..context import next_number


@dataclass(eq=False)
class ToolNote:
    call_id: str
    name: str
    arguments: str
    output: str | None = None
    """The answer as text, once there is one."""
    number: int = field(default_factory=next_number)
    told_instead: bool = False
    reply: str | None = None
    """Where we write the prompts: the id of the reply that made the call."""
    extra_content: str | None = None
    """As JSON text."""


@dataclass(eq=False)
class ToldNote:
    """One attempt at an announcement. It has texts only if it succeeded."""

    texts: list[str] = field(default_factory=list)
    number: int = field(default_factory=next_number)


Note = ToolNote | ToldNote
Placed = tuple[tuple[int, Note], ...]
"""A message's notes, each with the number of its characters that come first."""


class Notes:
    """The notes that wait for the next message, to go before it."""

    def __init__(self) -> None:
        self.waiting: deque[Note] = deque(maxlen=limits.NOTES)
        self.attempt = ToldNote()
        self._of_past_turns = 0

    def announced(self) -> None:
        if not self.attempt.texts and self.waiting and self.waiting[-1] is self.attempt:
            # The last attempt told nothing, so its note serves again.
            return
        self.attempt = ToldNote()
        self.waiting.append(self.attempt)

    def told(self, texts: list[str]) -> None:
        self.attempt.texts = texts

    def turn_over(self) -> None:
        self._of_past_turns = len(self.waiting)

    def take(self, count: int | None = None) -> Placed:
        taken = [self.waiting.popleft() for _ in range(len(self.waiting) if count is None else count)]
        self._of_past_turns = 0
        return tuple((0, note) for note in taken)

    def take_for_user(self, *, late: bool) -> Placed:
        """The notes that go before a user's message.

        An announcement stays for its own reply. A `late` question leaves the tool calls of its own turn.
        """
        count = self._of_past_turns if late else len(self.waiting)
        untold = count and self.waiting[count - 1] is self.attempt and not self.attempt.texts
        return self.take(count - bool(untold))
