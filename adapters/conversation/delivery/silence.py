"""Says when the call has gone quiet, as the silence chart directs."""

from ... import limits
from ...events import Idle
from ...machines import silence
from ..context import Timed


class Silence(Timed, chart=silence.SilenceChart):
    timeout = silence.IDLE_TIMEOUT
    count = 0

    def wait_for(self, seconds: float) -> None:
        self.seconds = seconds
        self.fire(silence.BUSY)  # so that the wait starts again

    def set_working(self, working: bool) -> None:
        self.fire(silence.JOBS_BEGAN if working else silence.JOBS_ENDED)

    def user_spoke(self) -> None:
        self.fire(silence.USER_SPOKE)

    def busy(self) -> None:
        self.fire(silence.BUSY)

    def follow(self, *, quiet: bool, only_sound: bool) -> None:
        self.fire(silence.NOTHING_OPEN if quiet else silence.ONLY_SOUND if only_sound else silence.BUSY)

    # Actions.

    def reset_count(self, _: None) -> None:
        self.count = 0

    def report_idle(self, _: None) -> None:
        self.count += 1
        if len(events := self._context.events.items) < limits.UNDRAINED_EVENTS:
            events.append(Idle(self.count))
