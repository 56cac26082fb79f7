"""Takes each input to the parts that it concerns, and passes on what they raise, in one loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable

from ..machines import announcement, detector, floor, playback
from ..providers import signals as wire
from ..providers.base import Provider, Wire
from ..signals import Signal
from ..text.halves import Halves
from . import signals
from .context import Context
from .delivery.delivery import Delivery
from .delivery.outbox import Kind
from .history.detector import Detector, Placement
from .history.history import History
from .playback.playback import Playback


class Router(ABC):
    """What every provider shares. A subclass adds the rules for one way of naming messages and replies."""

    placement: Placement

    def __init__(self, context: Context, provider: type[Provider]) -> None:
        self.context, self.events, self.signals = context, context.events, context.signals
        self.provider = provider(self, context.options)
        self.history = History(context)
        self.delivery = Delivery(context, self.provider, self.ask)
        self.playback = Playback(context)
        self.floor, self.announcer = self.delivery.floor, self.delivery.announcer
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
        self.drain()
        self.floor.fire(floor.POLL)
        self.drain()

    def route(self, signal: Signal) -> None:
        match signal:
            case signals.FloorFree():
                self.announcer.take_floor()
            case signals.ReplyBegan():
                self.announcer.fire(announcement.FRAMES_LEFT)
                self.history.reply_began()
            case signals.ReplyOver():
                self.history.reply_over()
            case wire.SpeechStarted(item):
                self.announcer.fire(announcement.USER_SPOKE)
                self.detector.provider_started(item)
                self.floor.fire(floor.PROVIDER_SPEECH)
            case wire.SpeechStopped():
                self.placement.speech_stopped()
                self.floor.fire(floor.PROVIDER_QUIET)
            case wire.UserText(item, delta):
                self.user_text(item, delta)
            case wire.ServerPlaying(playing):
                self.playback.fire(playback.SERVER_STARTED if playing else playback.SERVER_STOPPED)
            case signals.ClearDue():
                self.delivery.outbox.put(self.provider.clear_frame(), Kind.THIS_SOCKET)
            case signals.CutDue():
                self.playback.fire(playback.CUT)
            case signals.Playing(playing):
                self.floor.fire(floor.PLAYBACK_STARTED if playing else floor.PLAYBACK_STOPPED)
            case signals.Announced():
                self.floor.fire(floor.ANNOUNCED)
            case signals.AnnouncementOver():
                self.floor.fire(floor.ANNOUNCEMENT_OVER)
            case signals.AnnouncementUnanswered():
                self.announcer.fire(announcement.UNANSWERED)
            case signals.BackOff():
                self.floor.fire(floor.PROMPTED)
            case signals.ToolsChanged():
                self.delivery.tools_changed()
            case signals.ToolAnswered(call_id, name, result):
                self.prompt(self.provider.tool_frame(call_id, name, result), call_id)
            case signals.SlotTimedOut(slot):
                self.placement.timed_out(slot)
            case signals.ProviderSpeechStalled():
                self.placement.speech_stopped()
            case signals.ApplicationSpeechStalled():
                self.detector.fire(detector.APPLICATION_STOPPED)
            case signals.ReplyLost():
                self.history.flag_replies()
                self.placement.turn_complete()
                self.announcer.fire(announcement.CUT)
            case signals.Connected():
                self.delivery.connected()
            case signals.Disconnected():
                self.announcer.fire(announcement.DISCONNECTED)
                self.leave_socket()
            case signals.Closed():
                self.announcer.fire(announcement.CLOSED)
                self.leave_socket()
                self.history.seal_all()
            case signals.FloorClosed():
                self.announcer.fail_waiting()
                self.context.timers.clear()

    def leave_socket(self) -> None:
        self.delivery.outbox.leave_socket()
        self.history.flag_replies()
        self.placement.disconnected()
        self.playback.fire(playback.SERVER_STOPPED)

    def reply_ended(self, outcome: str, empty: bool) -> None:
        if outcome != "completed":
            self.history.flag_last_reply()
        self.placement.turn_complete()
        self.delivery.reply_ended(outcome, empty)

    # From the application.

    def tick(self) -> None:
        timers = self.context.timers
        for timer in timers.due():
            timers.ring(timer)
            self.drain()

    def set_user_speaking(self, speaking: bool) -> None:
        if speaking:
            self.announcer.fire(announcement.USER_SPOKE)
        self.detector.fire(detector.APPLICATION_STARTED if speaking else detector.APPLICATION_STOPPED)
        self.floor.fire(floor.APPLICATION_SPEECH if speaking else floor.APPLICATION_QUIET)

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
    def prompt(self, frame: Wire, key: str) -> None:
        """Send something that the model should reply to. `key` is the id of its item, or of its call."""

    # Deltas and audio, nearly all the traffic, come as calls.

    @abstractmethod
    def user_text(self, item: str | None, delta: str) -> None: ...

    @abstractmethod
    def reply_text(self, response: str | None, item: str | None, delta: str) -> None: ...

    @abstractmethod
    def reply_audio(self, response: str | None, item: str | None, data: wire.Chunk) -> None: ...
