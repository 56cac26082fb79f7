"""The three charts that say who may speak. Their actions only keep timers."""

from ...machines import floor, session, speakers
from ..context import Context, Part, Timed
from ..timers import Timer


class Session(Part, chart=session.SessionChart): ...


class Speakers(Part, chart=speakers.SpeakersChart):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._timers, self._stall_timeout = context.timers, context.options.stall_timeout
        self._speech_timer = Timer(self, speakers.SPEECH_TIMEOUT)
        self._stall_timer = Timer(self, speakers.STALL_TIMEOUT)
        self._due_timer = Timer(self, speakers.DUE_TIMEOUT)

    def provider_hears(self) -> bool:
        return self.is_in("provider_hears") or self.is_in("both_hear")

    def watch_speech(self, _: None) -> None:
        self._timers.start(self._speech_timer, self._stall_timeout)

    def unwatch_speech(self, _: None) -> None:
        self._speech_timer.stop()

    def watch_reply(self, _: None) -> None:
        self._timers.start(self._stall_timer, self._stall_timeout)

    def put_off_stall(self, _: None) -> None:
        self._stall_timer.due = self._timers.now + self._stall_timeout  # the timer is running already

    def unwatch_reply(self, _: None) -> None:
        self._stall_timer.stop()

    def start_due_timer(self, _: None) -> None:
        self._timers.start(self._due_timer, self._context.options.reply_timeout)

    def start_back_off(self, seconds: float) -> None:
        self._timers.start(self._due_timer, seconds)

    def stop_due_timer(self, _: object) -> None:
        self._due_timer.stop()


class Floor(Timed, chart=floor.FloorChart):
    timeout = floor.FLIGHT_TIMEOUT
