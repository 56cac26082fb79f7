"""The actions of the two charts that say who may speak: they keep timers, and report idleness."""

from math import inf

from ... import limits
from ...events import CloseCalledOff, Idle
from ...machines.call import floor, speakers
from ..context import Context, Part
from ..timers import Timer

# For a stateless model, speech with no end is taken to have stopped after this many seconds without text.
_AFTER_A_DRAFT, _WITHOUT_DRAFTS = 5, 25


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
        # The timer is running already, so only its time changes.
        self._stall_timer.due = self._timers.now + self._stall_timeout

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
    idle_count = 0

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._idle_timer = Timer(self, floor.IDLE_TIMEOUT)

    def start_idle_timer(self, _: None) -> None:
        self._context.timers.start(self._idle_timer, self._context.options.idle_after or inf)

    def stop_idle_timer(self, _: None) -> None:
        self._idle_timer.stop()

    def reset_count(self, _: None) -> None:
        self.idle_count = 0

    def report_idle(self, _: None) -> None:
        self.idle_count += 1
        if len(events := self._context.events.items) < limits.UNDRAINED_EVENTS:
            events.append(Idle(self.idle_count))

    def start_leave_timer(self, seconds: float) -> None:
        self.leave_timer = Timer(self, floor.LEAVE_TIMEOUT)
        self._context.timers.start(self.leave_timer, seconds)

    def report_called_off(self, _: None) -> None:
        self._context.events.items.append(CloseCalledOff())
