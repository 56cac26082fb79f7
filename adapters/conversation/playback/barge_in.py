"""Times the user's speech, as the barge-in chart directs."""

from ...machines import barge_in
from ..context import Context, Timed


class BargeIn(Timed, chart=barge_in.BargeInChart):
    timeout = barge_in.SPEECH_TIMEOUT

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.options.barge_in_after)

    def speech(self) -> None:
        self.fire(barge_in.SPEECH)

    def speech_ended(self) -> None:
        self.fire(barge_in.SPEECH_ENDED)

    def has_lasted(self) -> bool:
        return self.is_in("lasting")
