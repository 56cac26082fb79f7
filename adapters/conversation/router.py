"""Takes each input to the parts that it concerns, and passes on what they raise, in one loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from math import inf
from typing import TYPE_CHECKING

from ..events import Message, ToolCall
from ..machines import announcement, detector, floor, generation, tool_call
from ..providers import signals as wire
from ..providers.base import Provider, Wire
from ..signals import Signal
from ..text.halves import Halves
from . import signals
from .context import Context
from .delivery.delivery import Delivery
from .delivery.generation import Generation
from .delivery.outbox import Answer, Kind, Typed
from .delivery.tools import Call
from .handover import Handover
from .history.detector import Detector, Placement
from .history.history import History
from .playback.playback import Playback
from .playback_routes import PlaybackRoutes

if TYPE_CHECKING:
    from .delivery.silence import Silence


class Router(ABC):
    """What every provider shares. A subclass adds the rules for one way of naming messages and replies."""

    placement: Placement
    _last_unheard: object = None  # when the latest reply ended

    def __init__(self, context: Context, provider: type[Provider]) -> None:
        self.context, self.events, self.signals = context, context.events, context.signals
        self.provider = provider(self, context.options)
        self.history = History(context)
        self.delivery = Delivery(context, self.provider, self.ask)
        self.playback = Playback(context)
        self.floor, self.announcer = self.delivery.floor, self.delivery.announcer
        self.playback_routes = PlaybackRoutes(
            context, self.provider, self.history, self.delivery, self.playback
        )
        self.listener = self.playback_routes.listener
        self.handover = Handover(self.provider, self.history, self.delivery, self.listener)
        late_ends = provider.routing == "by order"
        self.generation = Generation(context, context.options.reply_timeout if late_ends else inf)
        self.gives_audio = context.options.gives_audio
        self.silence: Silence | None = None
        if context.options.idle_after is not None:
            from .delivery import silence  # only now, because declaring a chart takes milliseconds

            self.silence = silence.Silence(context, context.options.idle_after)
        self.settlings = 0
        """Counts the inputs that may have changed more than a text or a count of bytes."""
        self.working = False
        """Whether a background job is running."""
        self.on_closed: Callable[[], None] = lambda: None
        self.detector = Detector(context, self.place())
        self.halves = Halves()
        self.observers: list[Callable[[Signal], object]] = []

    # The loop.

    def drain(self) -> None:
        raised = self.signals
        while raised:
            signal = raised.popleft()
            for observer in self.observers:
                observer(signal)
            self.route(signal)

    def run(self, from_provider: Iterable[Signal]) -> None:
        """Apply the signals of one server event, each with all that follows from it."""
        try:
            for signal in from_provider:
                self.signals.append(signal)
                self.drain()
        finally:
            self.settle()

    def settle(self) -> None:
        """Send whatever may go, now that the whole of an input has been applied."""
        self.settlings += 1
        self.drain()
        self.floor.fire(floor.POLL)
        self.drain()
        if self.silence:
            self.silence.follow(quiet=not self.working and self.delivery.nothing_is_open())

    def route(self, signal: Signal) -> None:
        match signal:
            case signals.FloorFree():
                self.announcer.take_floor()
            case signals.ReplyBegan():
                self.announcer.fire(announcement.FRAMES_LEFT)
                self.history.reply_began()
                self.listener.reply_began()
                if self.silence:
                    self.silence.follow(quiet=False)
            case signals.ReplyOver():
                self.history.reply_over()
                self.listener.reply_over()
                self.generation.reply_over()
                if self.delivery.tools.answered:
                    self.delivery.tools.tell_answered(tool_call.REPLY_OVER)
            case wire.SpeechStarted(item):
                self.user_spoke()
                self.detector.provider_started(item)
                self.listener.speech(
                    self.playback_routes.undecided(), suspected=self.provider.routing == "by order"
                )
                self.floor.fire(floor.PROVIDER_SPEECH)
            case wire.SpeechStopped():
                self.user_finished()
                self.placement.speech_stopped()
                self.floor.fire(floor.PROVIDER_QUIET)
            case wire.UserText(item, delta):
                self.user_text(item, delta)
            case signals.Announced():
                self.floor.fire(floor.ANNOUNCED)
                self.history.notes.announced()
            case signals.Told(texts):
                self.history.notes.attempt.texts = texts
            case signals.AnnouncementOver():
                self.floor.fire(floor.ANNOUNCEMENT_OVER)
            case signals.AnnouncementUnanswered():
                self.announcer.fire(announcement.UNANSWERED)
            case signals.BackOff():
                self.floor.fire(floor.PROMPTED)
            case signals.ToolsChanged():
                self.delivery.tools_changed()
            case signals.ToolAnswered(call, result, reply):
                self.tool_answered(call, result, reply)
            case signals.ResultKnown(call, text):
                call.note.output = text
                call.note = None if call.is_in("finished") else call.note
            case signals.ResultLost(call, text):
                self.delivery.tell_instead(call, text)
            case signals.CallIdReused(call_id):
                self.delivery.forget_id(call_id)
            case signals.SlotTimedOut(slot):
                self.placement.timed_out(slot)
            case signals.ProviderSpeechStalled():
                self.placement.speech_stopped()
            case signals.ApplicationSpeechStalled():
                self.detector.fire(detector.APPLICATION_STOPPED)
            case signals.ReplyLost():
                self.history.flag_last_reply()
                self.end_messages()
                self.announcer.fire(announcement.CUT)
            case signals.Connected():
                self.provider.events_read = 0
                self.delivery.connected()
            case signals.Disconnected():
                self.announcer.fire(announcement.DISCONNECTED)
                self.leave_socket()
            case signals.CloseDue():
                self.close()
            case signals.Closed():
                self.on_closed()
                self.announcer.fire(announcement.CLOSED)
                self.delivery.tools.tell_answered(tool_call.CLOSED)
                self.leave_socket()
                self.drain()
                self.history.seal_all()
                self.announcer.fail_waiting()
            case signals.FloorClosed():
                self.announcer.fail_waiting()
                self.context.timers.clear()
            case signals.PollDue():
                self.drain()
                self.floor.fire(floor.POLL)
            case wire.Resumable():
                self.handover.handle_came()
            case signals.MessageHeard(slot) | signals.MessageUnheard(slot) if slot in self.handover.withheld:
                self.playback_routes.route(signal)
                self.handover.give_heard(slot)
            case _:
                self.playback_routes.route(signal)

    def leave_socket(self) -> None:
        self.delivery.outbox.leave_socket()
        self.delivery.tools.leave_socket()
        self.history.flag_last_reply()
        self.playback_routes.leave_socket()
        self.end_messages()
        self.listener.stop_waiting()
        self.placement.disconnected()

    def end_messages(self) -> None:
        if self.context.options.playback:
            self.listener.messages_ended(self.playback_routes.undecided())
        self.placement.turn_complete()

    def reply_ended(self, outcome: str, empty: bool) -> None:
        if outcome != "completed":
            self.history.flag_last_reply()
        elif self.observers and not empty and self._is_speaking_uncut():
            self.signals.append(signals.ReplyCompleted())
        self.end_messages()
        earlier, self._last_unheard = self._last_unheard, self.listener.last_unheard
        last = None if self._last_unheard is earlier else self._last_unheard  # this reply's own
        self.delivery.reply_ended(
            outcome, empty, last is not None or self.playback.is_in("server_playing"), last
        )

    def _is_speaking_uncut(self) -> bool:
        cut = any(slot.interrupted for slot in self.history.replies.values())
        return self.floor.is_in("speaking") and not cut

    def user_finished(self) -> None:
        self.generation.user_finished()
        self.drain()

    def end_if_played(self, *, lately: bool = True) -> None:
        if self.generation.has_played(lately=lately):
            self.generation.fire(generation.PLAYED_OUT)
            self.drain()
            self.signals.append(signals.PollDue())

    def user_spoke(self) -> None:
        self.announcer.fire(announcement.USER_SPOKE)
        self.user_is_there()

    def user_is_there(self) -> None:
        self.floor.fire(floor.STAY_ON)
        if self.delivery.tools.answered:
            self.delivery.tools.tell_answered(tool_call.USER_SPOKE)
        if self.silence:
            self.silence.user_spoke()

    def tool_called(self, made: ToolCall) -> Call | None:
        """Returns the call if it is new."""
        if call := self.delivery.tools.add(made):
            call.note = self.history.note_call(made)
        return call

    def tool_answered(self, call: Call, result: object, reply: bool) -> None:
        call.event_id = self.delivery.outbox.new_id("a")
        frame = self.provider.tool_frame(call.call_id, call.name, result, call.event_id, silent=not reply)
        content = Answer(call.call_id, result, reply)
        if reply:
            self.prompt(frame, call.call_id, call, content)
        else:
            self.delivery.outbox.put(frame, Kind.CONTEXT, call, content)

    def put_typed(self, message_id: int, text: str) -> str:
        """Returns its item's id."""
        self.handover.give_heard()
        item = self.delivery.outbox.new_id()
        self.prompt(self.provider.text_frame(text, item), item, None, Typed(message_id, text, item))
        return item

    # From the application.

    def tick(self) -> None:
        timers = self.context.timers
        for timer in timers.due():
            timers.ring(timer)
            self.drain()

    def set_user_speaking(self, speaking: bool) -> None:
        if speaking:
            self.user_spoke()
        elif self.floor.is_in("application_hears"):
            self.user_finished()
        self.detector.fire(detector.APPLICATION_STARTED if speaking else detector.APPLICATION_STOPPED)
        self.floor.fire(floor.APPLICATION_SPEECH if speaking else floor.APPLICATION_QUIET)

    def end_if_whole(self) -> None:
        """The socket is about to go."""
        if self.generation.is_whole:
            self.generation.fire(generation.SOCKET_GONE)
            self.drain()

    def disconnect(self, unsent: int = 0) -> None:
        self.end_if_whole()
        self.delivery.disconnect(unsent)
        self.drain()

    def restore(self) -> None:
        self._between_sockets()
        self.handover.restore()
        self.drain()

    def _between_sockets(self) -> None:
        self.disconnect()
        self.floor.fire(floor.SOCKET_GONE)  # again, for whatever came in after the drop
        self.drain()
        self.leave_socket()
        self.drain()

    def carry_on(self, *, resumed: bool) -> None:
        """On a new socket, where a question that the drop cut off gets its answer."""
        if resumed:
            self._between_sockets()
            self.handover.resume()
            self.drain()
        else:
            self.restore()
        asks = any(each.kind is Kind.PROMPT or each.content for each in self.delivery.outbox.waiting)
        if self.floor.is_in("cut_off") and not asks and self.history.ends_with_question():
            self.floor.fire(floor.WANT_REPLY)
        self.floor.fire(floor.CONNECT)

    def interrupt(self) -> None:
        self.playback_routes.cut()
        self.drain()
        self.history.flag_replies()
        self.announcer.fire(announcement.CUT)
        self.floor.fire(floor.STAY_ON)

    def close(self) -> None:
        self.end_if_played()
        self.playback_routes.cut_for_good()
        self.drain()
        self.floor.fire(floor.CLOSE)
        self.floor.fire(floor.POLL)

    def remember(self, message: Message) -> None:
        """It was committed before a snapshot, and a new session may replay it."""
        return

    def is_aside(self, response: object) -> bool:
        """Whether this response is out of band."""
        return False

    # What differs between providers.

    @abstractmethod
    def place(self) -> Placement:
        """Make, keep and return the `placement`."""

    @abstractmethod
    def ask(self, kind: Kind, owner: object) -> str | None:
        """Ask for a reply, where one must be asked for, and return the request's id."""

    @abstractmethod
    def send_text(self, text: str) -> None: ...

    @abstractmethod
    def prompt(self, frame: Wire, key: str, owner: object, content: Typed | Answer) -> None:
        """Send something that the model should reply to. `key` is the id of its item, or of its call."""

    # Deltas and audio, nearly all the traffic, come as calls.

    @abstractmethod
    def user_text(self, item: str | None, delta: str) -> None: ...

    @abstractmethod
    def reply_text(self, response: str | None, item: str | None, delta: str) -> None: ...

    @abstractmethod
    def reply_audio(self, response: str | None, item: str | None, data: wire.Chunk) -> None: ...
