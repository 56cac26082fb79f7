"""Times the user's speech for the interruption chart."""

from ...machines import interruption
from ..context import Context, Timed


class Interruption(Timed, chart=interruption.InterruptionChart):
    timeout = interruption.SPEECH_TIMEOUT

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.options.barge_in_after)

    def has_lasted(self) -> bool:
        return not self.seconds or self.is_in("lasting")
