"""The three charts that say who may speak. Their actions only keep timers."""

from ...events import CloseCalledOff
from ...machines import floor, session, speakers
from ...provider import Configured
from ..context import Context, Part
from ..timers import Timer

# For a stateless model, speech with no end is taken to have stopped after this many seconds without text.
_AFTER_A_DRAFT, _WITHOUT_DRAFTS = 5, 25


class Session(Part, chart=session.SessionChart):
    def configure(self, settings: Configured) -> None:
        for value, if_true, if_false in (
            (settings.answers_speech, session.SET_TO_ANSWER, session.SET_NOT_TO_ANSWER),
            (settings.transcribes, session.SET_TO_TRANSCRIBE, session.SET_NOT_TO_TRANSCRIBE),
            (settings.speaks, session.SET_TO_SPEAK, session.SET_TO_WRITE),
        ):
            if value is not None:
                self.fire(if_true if value else if_false)


class Speakers(Part, chart=speakers.SpeakersChart):
    _longest_silence: float = _WITHOUT_DRAFTS

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._timers, self._stall_timeout = context.timers, context.options.stall_timeout
        self._speech_timer = Timer(self, speakers.SPEECH_TIMEOUT)
        self._stall_timer = Timer(self, speakers.STALL_TIMEOUT)
        self._due_timer = Timer(self, speakers.DUE_TIMEOUT)

    def provider_hears(self) -> bool:
        return self.is_in("provider_hears") or self.is_in("both_hear")

    def watch_speech(self, _: None) -> None:
        self._longest_silence = _WITHOUT_DRAFTS
        self.watch_again(None)

    def watch_draft(self, _: None) -> None:
        self._longest_silence = _AFTER_A_DRAFT
        self.watch_again(None)

    def watch_again(self, _: None) -> None:
        is_own_detector = not self._context.traits.remembers and self.is_in("provider_hears")
        seconds = min(self._longest_silence, self._stall_timeout) if is_own_detector else self._stall_timeout
        self._timers.start(self._speech_timer, seconds)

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


class Floor(Part, chart=floor.FloorChart):
    leave_timer: Timer | None = None

    def start_timer(self, seconds: float) -> None:
        self.leave_timer = Timer(self, floor.LEAVE_TIMEOUT)
        self._context.timers.start(self.leave_timer, seconds)

    def report_called_off(self, _: None) -> None:
        self._context.events.items.append(CloseCalledOff())
