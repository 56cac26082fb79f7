"""The barge-in chart only keeps a timer."""

from ...machines import barge_in
from ..context import Context, Timed


class BargeIn(Timed, chart=barge_in.BargeInChart):
    timeout = barge_in.SPEECH_TIMEOUT

    def __init__(self, context: Context) -> None:
        super().__init__(context, context.options.barge_in_after)
