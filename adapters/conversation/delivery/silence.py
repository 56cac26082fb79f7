"""Says when the call has gone quiet, as the silence chart directs."""

from ... import limits
from ...events import Idle
from ...machines import silence
from ..context import Context, Part
from ..timers import Timer


class Silence(Part, chart=silence.SilenceChart):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._seconds = context.options.idle_after or 0
        self._timer = Timer(self, silence.IDLE_TIMEOUT)
        self.count = 0

    def follow(self, quiet: bool) -> None:
        self.fire(silence.NOTHING_OPEN if quiet else silence.BUSY)

    # Actions.

    def start_timer(self, _: None) -> None:
        self._context.timers.start(self._timer, self._seconds)

    def stop_timer(self, _: None) -> None:
        self._timer.stop()

    def reset_count(self, _: None) -> None:
        self.count = 0

    def report_idle(self, _: None) -> None:
        self.count += 1
        if len(events := self._context.events.items) < limits.UNDRAINED_EVENTS:
            events.append(Idle(self.count))
