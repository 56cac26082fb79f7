"""A conversation's insides, as its public methods and turnkeeper's own shells reach them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf

from .. import checks, limits, providers
from ..audio import DEFAULT_FORMAT, Encoding
from ..audio import silence as silent_audio
from ..errors import EventError, LimitError
from ..machines.call import floor, session
from ..options import Options
from ..provider import Frame, Provider, Signal
from .context import Context
from .delivery.notification import NotificationMachine
from .recorder import Recorder, TextFile
from .router import Observer, Router
from .routes import ROUTES, holding, hosts, replies, sessions, speech, table
from .translator import Translator


class DeltaRouter(Router):
    """The routes of deltas as methods, so that a shipped provider reaches each in one call."""

    __slots__ = ()
    user_delta, reply_delta, reply_audio = speech.user_delta, replies.reply_delta, replies.reply_audio


class Core:
    _working = False

    def __init__(
        self, provider: Provider, options: Options, clock: Callable[[], float], record: TextFile | None
    ) -> None:
        self.options, self.clock = options, clock
        self.context = context = Context(options, provider.traits, clock())
        self.lock, self.timers, self.events = context.lock, context.timers, context.events
        self.provider = provider
        self.translator = Translator(context, self.provider, table.missing_trait)
        self.router = router = DeltaRouter(context, self.translator, ROUTES)
        self.history, self.delivery, self.outbox = router.history, router.delivery, router.outbox
        self.session, self.settlings = router.session, 0
        """Counts the inputs that may have changed more than a text or a count of bytes."""
        self.recorder = None if record is None else Recorder(record, router)
        self.watchers: list[Callable[[], object]] = []
        """Each is called after every input that is not a server event."""
        self.delivery.cancel_as_input = self.cancel
        # A call may be idle from its start.
        if options.idle_after:
            self.settle()

    @contextmanager
    def input(self, call: str, **arguments: object) -> Iterator[None]:
        """Wraps every input but a server event: takes the lock and the time, then settles and records."""
        with self.lock:
            self.timers.now = self.clock()
            yield
            self._finish_input(call, arguments)

    def settle(self) -> None:
        """Send whatever may go, now that the whole of an input has been applied."""
        router = self.router
        router.drain()
        router.routes["Settle"](router)
        self.settlings, router.unsettled = self.settlings + 1, False

    def watch(self, observer: Observer) -> None:
        """Tell the observer of each signal, report and input, as its route begins."""
        self.router.watch(observer)
        self.translator.read_deltas()

    def _finish_input(self, call: str, arguments: dict[str, object]) -> None:
        self.settle()
        self._note(call, arguments)
        for watcher in list(self.watchers):
            watcher()

    def _note(self, call: str, arguments: dict[str, object]) -> None:
        if self.recorder is not None:
            self.recorder.note(self.timers.now, call, arguments)

    def take(self, signals: Iterable[Signal]) -> None:
        """Apply the signals of one server event, each with all that follows from it."""
        router = self.router
        signals = self.translator.decoded(signals) if router.gives_audio else signals
        try:
            router.drain()
            for signal in signals:
                if not (router.hold and holding.keep_back(router, signal)):
                    router.routes[table.name_of(signal)](router, signal)
                router.drain()
        finally:
            self.session.fire(session.SERVER_EVENT)
            self.settle()

    def take_and_record(self, event: object) -> None:
        assert self.recorder is not None
        signals: Iterable[Signal] = ()
        if self.session.is_in("closed") and not self.translator.awaits_last_usage:
            return
        try:
            if not self.translator.pass_delta(event, self.router):
                signals = self.translator.read(event)
            if signals or self.router.reports or self.router.unsettled:
                self.take(signals)
        except EventError:
            raise
        except LimitError:
            # Any parts of the event before the refused part have been applied.
            self._note("receive", {"event": self.recorder.kept(event, signals), "over_limit": True})
            raise
        self._note("receive", {"event": self.recorder.kept(event, signals)})

    def check_room(self) -> None:
        if len(self.events.items) >= limits.UNDRAINED_EVENTS:
            raise limits.exceeded(limits.UNDRAINED_EVENTS, "undrained events; call events()")
        self.outbox.check_room()

    def cancel(self, result: NotificationMachine) -> bool:
        with self.input("cancel", notification=result.number):
            return self.delivery.announcer.cancel(result)

    def answer_tool(self, call_id: str, result: object, reply: bool) -> bool:
        checks.call_id("call_id", call_id)
        checks.flag("reply", reply)
        result, router = checks.json_copy("result", result), self.router
        with self.input("answer_tool", call_id=call_id, result=result, reply=reply):
            self.check_room()
            reply = reply and not router.leaving
            return not router.closed and self.delivery.answer_call(call_id, result, reply)

    def set_working(self, working: bool) -> None:
        """Whether a background job is running, which keeps the call from being idle."""
        self._working = working
        if self.options.idle_after and working != self.router.floor.is_in("working"):
            with self.input("set_working", working=working):
                self.router.floor.fire(floor.JOBS_BEGAN if working else floor.JOBS_ENDED)

    def set_idle_after(self, seconds: float | None) -> None:
        options = replace(self.options, idle_after=seconds)
        with self.input("set_idle_after", seconds=seconds):
            self.options = self.context.options = options
            # The wait starts again.
            self.router.floor.fire(floor.BUSY)
        self.set_working(self._working)

    @property
    def muted(self) -> bool:
        return self.router.protected

    def unless_muted(self, microphone: bytes, encoding: Encoding | None) -> bytes:
        if not self.muted:
            return microphone
        format = self.translator.input_format or self.options.audio_format or DEFAULT_FORMAT
        return silent_audio(len(microphone), encoding or format.encoding)

    def played(self, mark: int) -> None:
        with self.lock:
            self.timers.now = self.clock()
            self.router.hearing.played(mark)
            if self.router.captions:
                self.context.tell("CaptionsDue")
            self._finish_count("played", mark)

    def _finish_count(self, call: str, mark: int | None) -> None:
        """A count of bytes comes for each chunk, and mostly changes only a number, so it need not settle."""
        if self.context.reports or mark is None:
            self._finish_input(call, {"mark": mark})
        elif self.recorder is not None:
            self._note(call, {"mark": mark})

    def given(self, mark: int | None) -> None:
        """The application has read the audio up to this mark, or with None all. Unread audio cannot play."""
        with self.lock:
            self.timers.now, hearing = self.clock(), self.router.hearing
            if mark is None or hearing.is_waiting():
                hearing.give(mark)
            else:
                # The chunk only adds to what is playing.
                hearing.given = mark
            self._finish_count("given", mark)

    def data_to_send(self) -> list[Frame]:
        with self.lock:
            if not self.outbox.waiting or self.session.is_in("disconnected"):
                return []
            self.timers.now = self.clock()
            frames = self.delivery.take_frames(inf)
            # A reply has begun by being requested, and something urgent may stop it.
            if self.context.reports:
                self.settle()
                frames += self.delivery.take_frames(inf) if self.outbox.waiting else []
                self.router.drain()
            self._note("data_to_send", {})
            return frames

    def begin_send(self) -> Frame | None:
        """Take one frame, so that the others can still be withdrawn. No reply is awaited until `end_send`."""
        with self.lock:
            if not self.outbox.waiting or self.session.is_in("disconnected"):
                return None
            with self.input("begin_send"):
                if frames := self.delivery.take_frames(1):
                    self.session.fire(session.SEND_BEGAN)
                return frames[0] if frames else None

    def end_send(self) -> None:
        with self.input("end_send"):
            self.router.follow(sessions.send_ended)

    def send_failed(self) -> None:
        """In place of `end_send`, if the SDK refused the frame."""
        with self.input("send_failed"):
            self.router.follow(sessions.send_ended)
            self.delivery.send_failed()

    def rejected(self) -> None:
        """The server has closed the socket over something that we sent, which must not go round for ever."""
        with self.input("rejected"):
            self.router.follow(sessions.rejected)

    def carry_on(self, resumed: bool) -> None:
        """`stay_attached` has a new socket, whose session is new unless it has `resumed` by a handle."""
        with self.input("carry_on", resumed=resumed):
            if not self.session.is_in("closed"):
                self.router.follow(sessions.carry_on, resumed)

    def start_afresh(self) -> None:
        """In place of `carry_on`, if the session is to have no history."""
        with self.input("start_afresh"):
            if not self.session.is_in("closed"):
                self.router.follow(sessions.start_afresh)

    def handle_given(self) -> None:
        """The application has a handle that covers the call so far."""
        with self.input("handle_given"):
            self.router.handover.handle_came()

    def expect_audio(self) -> None:
        """The call has a voice, so from its first reply on, words that get no audio were not heard."""
        with self.input("expect_audio"):
            self.router.hearing.promise_audio()

    def set_host(self) -> None:
        """From now on a framework keeps the socket, the tools and the player."""
        with self.input("set_host"):
            self.router.has_host = True

    def host_connected(
        self, resumed: bool, asks: bool, background_tools: list[str], realtime_text: bool
    ) -> None:
        """The host has a new socket. The last two arguments add to the options of the same names."""
        tools = checks.names("background_tools", background_tools)
        with self.input(
            "host_connected", resumed=resumed, asks=asks, background_tools=tools, realtime_text=realtime_text
        ):
            tools = tuple(dict.fromkeys(self.options.background_tools + tools))
            self.options = self.context.options = replace(self.options, background_tools=tools)
            if realtime_text and not self.options.realtime_text:
                self._use_realtime_text()
            if not self.session.is_in("closed"):
                self.router.follow(hosts.host_connected, resumed, asks)

    def _use_realtime_text(self) -> None:
        options = replace(self.options, realtime_text=True)
        self.provider = providers.suited_to(type(self.provider), options)()
        self.options = self.context.options = options
        self.context.traits = self.provider.traits
        self.translator.provider = self.provider
        self.translator.preface = self.router.briefing.take_as_text

    def host_awaits(self, call_id: str) -> None:
        checks.call_id("call_id", call_id)
        with self.input("host_awaits", call_id=call_id):
            self.router.follow(hosts.host_awaits, call_id)

    def host_result(self, call_id: str, result: str, reply: bool) -> None:
        checks.call_id("call_id", call_id)
        checks.text("result", result)
        with self.input("host_result", call_id=call_id, result=result, reply=reply):
            self.router.follow(hosts.host_result, call_id, result, reply)

    def host_cut(self) -> None:
        with self.input("host_cut"):
            self.router.follow(hosts.host_cut)

    def host_typed(self, text: str) -> None:
        checks.words("text", text)
        with self.input("host_typed", text=text):
            if not self.session.is_in("closed"):
                self.router.follow(hosts.host_typed, text)

    def renew(self, now: bool) -> None:
        with self.input("renew", now=now):
            self.session.fire(session.RENEW if self.router.connected and not now else session.RENEW_NOW)

    def from_snapshot(self, snapshot: object) -> None:
        # The import waits until now, to keep `import turnkeeper` quick.
        from .snapshots import format, load

        checked = format.read(snapshot)
        with self.input("from_snapshot", snapshot=snapshot):
            load.load(self.router, checked)
