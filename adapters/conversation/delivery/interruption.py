"""Times the user's speech, and mutes it for protected notifications, as the interruption chart directs."""

from ...machines.call import interruption
from ..context import Context, Timed


class Interruption(Timed, chart=interruption.InterruptionChart):
    timeout = interruption.SPEECH_TIMEOUT

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.options.barge_in_after)

    def has_lasted(self) -> bool:
        return not self.seconds or self.is_in("lasting")

    def announced(self, protected: bool) -> None:
        # The attempt before this one may have ended in this very input.
        self.fire(interruption.ATTEMPT_OVER)
        if protected:
            self.fire(interruption.PROTECTED_SENT)

    def is_muted(self) -> bool:
        return not self.is_in("unmuted")
