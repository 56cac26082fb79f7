"""What was really said, and how much of it the caller heard."""

from dataclasses import dataclass, field

from ..events import Message
from ..shapes import Role
from ..wire import whole

SPEECH_RATE = 15
"""The characters a second at which the simulated model speaks."""


@dataclass(eq=False)
class Said:
    """One stretch of speech, and as much of its text as has reached the client."""

    role: Role
    text: str = ""
    exact: str | None = None  # an external or final transcript, which replaces the pieces
    interrupted: bool = False
    voiced: str = ""  # the text that the server has made audio for
    played: list[tuple[float, float]] = field(default_factory=list)  # from when to when
    over: bool = False  # on the wire
    stopped: bool = False  # by a cut, before it was both over and heard
    message_id: int | None = None

    def message(self) -> Message:
        return Message(self.role, whole(self.exact or self.text).strip(), self.interrupted)

    def seconds_heard(self) -> float:
        return sum(end - start for start, end in self.played)

    def words_heard(self, now: float) -> str:
        seconds = sum(max(min(end, now) - start, 0) for start, end in self.played)
        count = int(seconds * SPEECH_RATE + 0.1)
        return self.voiced if count >= len(self.voiced) else self.voiced[: count + 1].rpartition(" ")[0]

    def seconds_unheard(self) -> float:
        return len(self.voiced) / SPEECH_RATE - self.seconds_heard()

    def heard_whole(self) -> bool:
        return not (self.stopped or self.interrupted) and self.seconds_unheard() < 0.01
