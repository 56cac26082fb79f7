"""The timers and frames of the floor chart, which says who may speak."""

from typing import TYPE_CHECKING

from ._outbox import Kind
from ._timers import Alarm
from .machines.floor import FloorChart
from .machines.table import Machine
from .providers._base import Wire

if TYPE_CHECKING:
    from ._switchboard import Switchboard

PROVIDER, APPLICATION = "provider", "application"

_REASONS = {
    "disconnected": "connection",
    "user_speaking": "user",
    "speaking": "reply",
    "thinking": "reply",
    "calling": "reply",
    "owed": "owed reply",
    "wanted": "owed reply",
    "tool_open": "tool call",
    "playing": "playback",
}


class Floor(Machine, chart=FloorChart):
    """The provider and the application each report speech and playback; either one's word counts."""

    __slots__ = (
        "_board",
        "_debt_alarm",
        "_reply_alarm",
        "_stall",
        "_timers",
        "players",
        "refusals",
        "request",
        "speakers",
    )

    def __init__(self, board: "Switchboard") -> None:
        super().__init__()
        self._board, self._timers, self._stall = board, board.timers, board.options.stall_timeout
        # Bound once, because these two deadlines are set on every delta.
        self._reply_alarm, self._debt_alarm = self.reply_stalled, self.debt_lapsed
        self.speakers: set[str] = set()
        self.players: set[str] = set()
        self.request: str | None = None  # our latest request for a reply to a tool result or typed text
        self.refusals = 0  # since a reply last began

    def reasons(self) -> list[str]:
        return [_REASONS[state] for state in self.row.configuration if state in _REASONS]

    # What the switchboard reports.

    def speech_started(self, source: str) -> None:
        self.speakers.add(source)
        self.user_heard()
        self.fire("speech_started")

    def user_heard(self) -> None:
        for source in sorted(self.speakers):
            self._timers.start(Alarm(self.speech_stalled, source), self._stall)

    def speech_stopped(self, source: str, event: str = "speech_stopped") -> None:
        if source in self.speakers:
            self.speakers.remove(source)
            self._timers.stop(Alarm(self.speech_stalled, source))
            if not self.speakers:
                self.fire(event)

    def set_playing(self, source: str, playing: bool) -> None:
        alarm = Alarm(self.playback_stalled, source)
        if playing:
            self.players.add(source)
            if source == PROVIDER:
                self._timers.start(alarm, self._stall)
        else:
            self.players.discard(source)
            self._timers.stop(alarm)
        self.fire("playback_started" if self.players else "playback_stopped")

    def prompt(self, frame: Wire, answers: str | None = None) -> None:
        """Send something that the model should reply to."""
        if self._board.provider.takes_requests:
            self._board.outbox.put(frame, Kind.CONTEXT, answers)
            self.fire("want_reply")
        else:
            self._board.outbox.put(frame, Kind.PROMPT, answers)
            self.fire("prompted")

    def request_refused(self, request: str) -> None:
        announcement = self._board.announcer.current
        is_announcement = announcement is not None and request == announcement.request
        if is_announcement or request == self.request:
            self.refusals += 1
            if self.refusals > 1:
                return  # no reply in sight: let the request time out, rather than ask for ever
            if is_announcement:
                self._board.announcer.tell_current("refuse")
            else:
                self.request = None
                self.fire("want_reply")

    # Timers.

    def speech_stalled(self, source: str) -> None:
        self._board.speech_over(source)
        self.speech_stopped(source, "speech_lapsed")

    def playback_stalled(self, source: str) -> None:
        self.set_playing(source, False)

    def reply_stalled(self) -> None:
        self.fire("reply_lost")
        self.lapse_if_overdue(None)

    def debt_lapsed(self) -> None:
        self.fire("lapse")

    def flight_lapsed(self) -> None:
        self.fire("flight_lapse")

    # Actions.

    def resume_sending(self, _: None) -> None:
        if self._board.outbox.draws_reply():
            self.fire("prompted")

    def drop_connection(self, _: None) -> None:
        self._board.announcer.tell_current("lose")
        self._leave_the_provider()

    def hang_up(self, _: None) -> None:
        self._board.announcer.tell_current("close")
        self._leave_the_provider()
        self._board.history.seal_all()
        self._timers.deadlines.clear()

    def _leave_the_provider(self) -> None:
        self._board.outbox.drop_passing()
        self.request, self.refusals = None, 0
        self.fire("reply_lost")
        self._board.placement.disconnected()
        self.speech_stopped(PROVIDER)
        self.set_playing(PROVIDER, False)
        self.fire("forgive")

    def offer_floor(self, _: None) -> None:
        self._board.announcer.take_floor()

    def fail_waiting(self, _: None) -> None:
        self._board.announcer.fail_waiting()

    def expect_reply(self, _: None) -> None:
        self.fire("prompted")

    def prolong_debt(self, _: None) -> None:
        self.fire("prolong")

    def lapse_if_overdue(self, _: None) -> None:
        if self._debt_alarm not in self._timers.deadlines:
            self.fire("lapse")

    def begin_reply(self, _: None) -> None:
        self._board.stirred |= self._board.provider.takes_requests  # something urgent may cancel it
        self._board.history.reply_began()
        self.refusals = 0

    def claim_reply(self, is_blocking_call: bool | None) -> None:
        # A blocking call is not yet the telling: the model may end the turn, and speak once it is answered.
        if not (self._board.provider.takes_requests or is_blocking_call):
            self._board.announcer.tell_current("claim")

    def watch_reply(self, _: None) -> None:
        timers = self._timers
        timers.deadlines[self._reply_alarm] = timers.now + self._stall

    def concede(self, _: None) -> None:
        self._board.announcer.tell_current("cut_off")
        self._board.announcer.overtaken()

    def abandon_reply(self, _: None) -> None:
        self._board.history.flag_replies()
        self._board.placement.turn_complete()
        self._board.announcer.tell_current("cut_off")

    def end_reply(self, _: None) -> None:
        self._timers.stop(self._reply_alarm)
        self._board.history.reply_ended()
        self.fire("reply_over")

    def start_debt_timer(self, _: None) -> None:
        timers = self._timers
        timers.deadlines[self._debt_alarm] = timers.now + self._board.options.reply_timeout

    def stop_debt_timer(self, _: None) -> None:
        self._timers.stop(self._debt_alarm)

    def drop_turn(self, _: None) -> None:
        self.fire("reply_lost")
        self._board.turn_dropped()

    def request_reply(self, _: None) -> None:
        self.request = self._board.outbox.new_id()
        self._board.outbox.put(self._board.provider.request_frame(self.request), Kind.PROMPT)

    def start_flight_timer(self, _: None) -> None:
        self._timers.start(self.flight_lapsed, self._board.options.reply_timeout)

    def stop_flight_timer(self, _: None) -> None:
        self._timers.stop(self.flight_lapsed)

    def miss_announcement(self, _: None) -> None:
        self._board.announcer.tell_current("unanswered")

    def cancel_reply(self, _: None) -> None:
        self._board.outbox.put(self._board.provider.cancel_frame(), Kind.PASSING)
