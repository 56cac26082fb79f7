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
    exact: str | None = None  # an external or final transcript, which replaces the pieces
    interrupted: bool = False
    voiced: str = ""  # the text that the server has made audio for
    rate: float | None = None  # of that audio, as `speech_rate` gives it
    played: list[tuple[float, float]] = field(default_factory=list)  # from when to when
    generated: bool = False  # as far as the client has been told
    over: bool = False  # on the wire
    stopped: bool = False  # by a cut, before it was both over and heard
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
