"""The actions of the floor chart, which says who may speak. They keep timers and raise signals."""

from ...machines import floor
from ...machines.runtime.machine import Machine
from .. import signals
from ..context import Context
from ..timers import Timer

_REASONS = {
    "held": "hold",
    "hanging_up": "hold",
    "sending": "connection",
    "disconnected": "connection",
    **dict.fromkeys(["provider_hears", "application_hears", "both_hear"], "user"),
    **dict.fromkeys(["speaking", "thinking", "awaiting_tool"], "reply"),
    **dict.fromkeys(["due", "overdue"], "owed reply"),
    "tool_open": "tool call",
    "playing": "playback",
    "wanted": "owed reply",
}


class Floor(Machine, chart=floor.FloorChart):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._timers, self._signals = context.timers, context.signals
        self._stall_timeout, self._reply_timeout = (
            context.options.stall_timeout,
            context.options.reply_timeout,
        )
        self._speech_timer = Timer(self, floor.SPEECH_TIMEOUT)
        self._stall_timer = Timer(self, floor.STALL_TIMEOUT)
        self._due_timer = Timer(self, floor.DUE_TIMEOUT)
        self._flight_timer = Timer(self, floor.FLIGHT_TIMEOUT)

    def reasons(self) -> list[str]:
        return [reason for state, reason in _REASONS.items() if self.is_in(state)]

    def resume_sending(self, _: None) -> None:
        self._signals.append(signals.Connected())

    def leave_socket(self, _: None) -> None:
        self._signals.append(signals.Disconnected())

    def end_call(self, _: None) -> None:
        self._signals.append(signals.Closed())

    def close_now(self, _: None) -> None:
        self._signals.append(signals.CloseDue())

    def poll_again(self, _: None) -> None:
        self._signals.append(signals.PollDue())

    def offer_floor(self, _: None) -> None:
        self._signals.append(signals.FloorFree())

    def fail_waiting(self, _: None) -> None:
        self._signals.append(signals.FloorClosed())

    def watch_speech(self, _: None) -> None:
        self._timers.start(self._speech_timer, self._stall_timeout)

    def unwatch_speech(self, _: None) -> None:
        self._speech_timer.stop()

    def end_provider_speech(self, _: None) -> None:
        self._signals.append(signals.ProviderSpeechStalled())

    def end_application_speech(self, _: None) -> None:
        self._signals.append(signals.ApplicationSpeechStalled())

    def begin_reply(self, _: None) -> None:
        self._signals.append(signals.ReplyBegan())

    def begin_speaking(self, _: None) -> None:
        self._signals.append(signals.ReplySpoke())

    def watch_reply(self, _: None) -> None:
        self._timers.start(self._stall_timer, self._stall_timeout)

    def put_off_stall(self, _: None) -> None:
        self._stall_timer.due = self._timers.now + self._stall_timeout  # it is running, so this is enough

    def cut_reply(self, _: None) -> None:
        self._signals.append(signals.ReplyCut())

    def abandon_reply(self, _: None) -> None:
        self._signals.append(signals.ReplyLost())

    def end_reply(self, _: None) -> None:
        self._stall_timer.stop()
        self._signals.append(signals.ReplyOver())

    def start_due_timer(self, _: None) -> None:
        self._timers.start(self._due_timer, self._reply_timeout)

    def stop_due_timer(self, _: None) -> None:
        self._due_timer.stop()

    def drop_turn(self, _: None) -> None:
        self._signals.append(signals.TurnDropped())

    def start_flight_timer(self, _: None) -> None:
        self._timers.start(self._flight_timer, self._reply_timeout)

    def stop_flight_timer(self, _: None) -> None:
        self._flight_timer.stop()

    def give_up_waiting(self, _: None) -> None:
        self._signals.append(signals.AnnouncementUnanswered())

    def request_reply(self, _: None) -> None:
        self._signals.append(signals.RequestDue())

    def allow_repeat(self, _: None) -> bool:
        return True

    def cancel_reply(self, _: None) -> None:
        self._signals.append(signals.CancelDue())

    def cut_audio(self, _: None) -> None:
        self._signals.append(signals.CutDue())
