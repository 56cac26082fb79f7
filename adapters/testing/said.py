"""What was really said, and how much of it the caller heard."""

from bisect import bisect_right
from dataclasses import dataclass, field

from ..events import Message
from ..shapes import Role
from ..text.pace import seconds_to_say, times
from ..wire import whole


@dataclass(eq=False)
class Said:
    """One stretch of speech, and as much of its text as has reached the client."""

    role: Role
    text: str = ""
    # An external or final transcript replaces the pieces.
    exact: str | None = None
    interrupted: bool = False
    # The server has made audio for this text.
    voiced: str = ""
    # That audio has this rate, as `speech_rate` gives it.
    rate: float | None = None
    # Each pair is the start and the end of some playing.
    played: list[tuple[float, float]] = field(default_factory=list)
    # The client has been told that the message has all been generated.
    generated: bool = False
    # The message is over on the wire.
    over: bool = False
    # A cut stopped the message before it was both over and heard.
    stopped: bool = False
    message_id: int | None = None

    def message(self) -> Message:
        return Message(self.role, whole(self.exact or self.text).strip(), self.interrupted)

    def seconds_heard(self) -> float:
        return sum(end - start for start, end in self.played)

    def characters_in(self, seconds: float) -> int:
        return bisect_right(times(self.voiced, self.rate), seconds + 0.005) - 1

    def words_heard(self, now: float) -> str:
        seconds = sum(max(min(end, now) - start, 0) for start, end in self.played)
        count = self.characters_in(seconds)
        return self.voiced if count >= len(self.voiced) else self.voiced[: count + 1].rpartition(" ")[0]

    def seconds_unheard(self) -> float:
        return seconds_to_say(self.voiced, self.rate) - self.seconds_heard()

    def heard_whole(self) -> bool:
        return not (self.stopped or self.interrupted) and self.seconds_unheard() < 0.01
