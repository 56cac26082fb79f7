"""Time that passes only when told to."""

from . import checks
from .conversation.conversation import Conversation


class FakeClock:
    """Pass it as a `Conversation`'s `clock`."""

    def __init__(self, now: float = 0.0) -> None:
        self.now = now

    def __call__(self) -> float:
        return self.now

    def advance(self, seconds: float, *conversations: Conversation) -> None:
        """Move on, ticking the conversations at each of their deadlines on the way, as a real loop would."""
        checks.seconds("seconds", seconds)
        end = self.now + seconds
        while due := [at for each in conversations if (at := each.next_deadline) is not None and at <= end]:
            self.now = max(self.now, min(due))
            for conversation in conversations:
                conversation.tick()
        self.now = end
