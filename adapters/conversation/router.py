"""Makes the parts that a provider's traits call for, and passes what they report to the routes."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, cast

from ..machines.runtime.declaring import Event
from ..machines.runtime.machine import Machine
from ..provider import Traits
from ..providers import why_no_hold
from . import absent
from .context import Context
from .delivery.delivery import Delivery
from .delivery.generation import Generation
from .handover import Handover
from .history.detector import Detector
from .history.history import History
from .history.placement import Placement
from .playback.no_hearing import NoHearing
from .playback.playback import Playback
from .status import Reporter
from .translator import Translator

if TYPE_CHECKING:
    from .delivery.fillers import Fillers
    from .delivery.prompter import Prompter
    from .delivery.protection import Protection
    from .delivery.renewal import Renewal
    from .delivery.requester import Requester
    from .delivery.response import Response
    from .delivery.silence import Silence
    from .delivery.voice import Voice
    from .history.replays import Replays
    from .hold import Hold
    from .playback.barge_in import BargeIn
    from .playback.captions import Captions

Fields = ParamSpec("Fields")
Route = Callable[..., None]
Observer = Callable[[str, tuple[Any, ...]], object]
"""Takes the name of a signal, a report or an input as its route begins, and the route's arguments."""


class _Slots:
    __slots__ = Traits._fields


@cache
def _quick(traits: Traits) -> Traits:
    """The same facts in slots. Every delta reads some, and a named tuple's fields take twice as long."""
    copy = _Slots()
    for name, value in traits._asdict().items():
        setattr(copy, name, value)
    return cast(Traits, copy)


class Router:
    """An optional part is imported only when a call needs it, since declaring a chart takes milliseconds."""

    # With slots, a route reaches a part sooner.
    __slots__ = (
        *("context", "traits", "gives_audio", "timers", "reports", "routes", "observers", "unsettled"),
        "has_host",
        *("history", "placement", "detector", "replays", "stopwatch", "debts"),
        *("delivery", "answer", "session", "speakers", "floor"),
        *("announcer", "tools", "outbox", "generation", "briefing"),
        *("response", "requester", "prompter", "voice", "silence", "protection", "renewal"),
        *("playback", "hearing", "barge_in", "captions", "hold", "fillers"),
        *("reporter", "handover", "translator", "connection"),
    )

    def __init__(self, context: Context, translator: Translator, routes: Mapping[str, Route]) -> None:
        self.context, self.translator, self.routes = context, translator, routes
        self.traits, self.reports, self.timers = _quick(context.traits), context.reports, context.timers
        self.gives_audio = context.options.gives_audio
        """Whether any audio that comes is passed on to the application."""
        self.unsettled = False
        """Whether anything has been reported since the last input was settled."""
        self.has_host = False
        """Whether a framework keeps the socket, the tools and the player, as with `beside`."""
        self.observers: tuple[Observer, ...] = ()
        self.replays: Replays | absent.NoReplays = absent.REPLAYS
        self.response: Response | absent.NoResponse = absent.RESPONSE
        self.requester: Requester | absent.NoRequester = absent.REQUESTER
        self.prompter: Prompter | absent.NoPrompter = absent.PROMPTER
        self.voice: Voice | absent.NoVoice = absent.VOICE
        self.silence: Silence | absent.NoSilence = absent.SILENCE
        self.protection: Protection | absent.NoProtection = absent.PROTECTION
        self.renewal: Renewal | absent.NoRenewal = absent.RENEWAL
        self.barge_in: BargeIn | absent.NoBargeIn = absent.BARGE_IN
        self.captions: Captions | absent.NoCaptions = absent.CAPTIONS
        self.hold: Hold | absent.NoHold = absent.HOLD
        self.fillers: Fillers | absent.NoFillers = absent.FILLERS
        self.connection = absent.NoConnection()
        self._make_history()
        self._make_delivery()
        self._make_playback()
        self.handover = Handover(self.history, self.delivery, self.hearing)
        wants_status = context.options.status_events
        self.reporter = Reporter(context, self.delivery, self.generation) if wants_status else None

    def _make_history(self) -> None:
        self.history = history = History(self.context)
        self.debts = history.debts
        self.placement: Placement
        if self.traits.ids:
            from .history.items import Items
            from .history.replays import Replays

            self.placement = items = Items(history)
            self.replays = Replays(history, items)
        elif self.traits.marks_turns:
            from .history.exchange import Exchange

            self.placement = Exchange(history)
        else:
            from .history.segmenter import Segmenter

            self.placement = Segmenter(history)
        self.detector, self.stopwatch = Detector(self.context, self.placement), history.stopwatch

    def _make_delivery(self) -> None:
        context = self.context
        self.delivery = delivery = Delivery(context, self.translator.write, self.debts)
        self.session, self.speakers, self.floor = delivery.session, delivery.speakers, delivery.floor
        self.announcer, self.tools, self.outbox = delivery.announcer, delivery.tools, delivery.outbox
        self.generation, self.briefing, self.answer = Generation(context), delivery.briefing, delivery.answer
        if self.traits.requests:
            from .delivery.requester import Requester
            from .delivery.response import Response

            self.response, self.requester = Response(context), Requester(context, self.outbox)
        if not self.traits.answers_speech:
            from .delivery.prompter import Prompter

            self.prompter = prompter = Prompter(context)
            delivery.charts += (prompter,)
            if not self.traits.remembers:
                from .delivery.voice import Voice
                from .prompts import Prompts

                self.voice = Voice(context)
                self.translator.prompt = Prompts(self.history, delivery, prompter).messages
        if context.options.realtime_text:
            self.translator.preface = self.briefing.take_as_text
        if context.options.idle_after:
            self.need_silence().seconds = context.options.idle_after

    def _make_playback(self) -> None:
        context, options = self.context, self.context.options
        self.playback, self.hearing = Playback(context, options.stall_timeout), NoHearing()
        if options.playback == "provider":
            from .playback.server import ServerPlayer

            self.hearing = ServerPlayer(context, self.playback)
        elif options.playback:
            from .playback.player import Player

            self.hearing = Player(context, self.playback)
        if options.barge_in_after:
            from .playback.barge_in import BargeIn

            self.barge_in = BargeIn(context)
        is_off = options.barge_in_words == options.answer_after == 0
        if not (is_off or why_no_hold(self.traits, options)):
            self.need_hold()
        if options.captions == "heard":
            from .playback.captions import Captions

            self.captions = Captions(context, self.hearing)

    # Parts that are made when their feature is first used.

    def need_silence(self) -> "Silence":
        from .delivery.silence import Silence

        self.silence = self.silence or Silence(self.context)
        return self.silence

    def need_protection(self) -> None:
        from .delivery.protection import Protection

        self.protection = self.protection or Protection(self.context)

    def need_hold(self) -> None:
        from .hold import Hold

        if not self.hold:
            self.hold = Hold(self.context, self.history, self.delivery)
            self.hearing.keeps_audio = bool(self.hold.words_to_cut)
            self.delivery.charts += (self.hold,)

    def let_server_play(self) -> None:
        """With `playback="auto"`, the server has turned out to play the audio itself."""
        from .playback.server import ServerPlayer

        server = ServerPlayer(self.context, self.playback)
        server.take_over_from(self.hearing)
        self.hearing, self.handover.hearing, self.gives_audio = server, server, False
        if self.captions:
            self.captions.hearing = server

    def need_fillers(self) -> "Fillers":
        from .delivery.fillers import Fillers

        self.fillers = self.fillers or Fillers(self.context)
        return self.fillers

    def need_renewal(self) -> "Renewal":
        from .delivery.renewal import Renewal

        if not self.renewal:
            self.renewal = Renewal(self.context)
            self.delivery.charts += (self.renewal,)
        return self.renewal

    # Conditions that many routes ask.

    @property
    def protected(self) -> bool:
        """Whether speech with `interruptible=False` is under way, so that the user cuts nothing."""
        return bool(self.protection and self.protection.is_muted())

    @property
    def renewing(self) -> bool:
        """Whether the call is moving to a fresh session, so that this one is given nothing new."""
        return bool(self.renewal and self.renewal.is_under_way())

    @property
    def takes_context(self) -> bool:
        """Whether this session may be given context by itself. Otherwise that waits for text to go with."""
        return not self.renewing and self.session.is_in("opening")

    def leaves_speech_to_us(self) -> bool:
        """Whether the user has finished, and the session is set to give no reply until one is requested."""
        is_due = (
            self.speakers.is_in("quiet") and self.speakers.is_in("idle") and self.answer.is_in("expected")
        )
        return self.session.is_in("awaits_request") and is_due and not self.debts.results()

    def is_unanswered(self) -> bool:
        """Whether there is a debt of which no word of an answer has been heard, or is playing."""
        return not self.answer.is_in("called_off") and bool(self.debts.unpaid())

    # Following routes.

    def fire(self, machine: Machine, event: Event, data: object = None) -> None:
        """Give a chart an event, and route what it reports."""
        machine.fire(event, data)
        if self.reports:
            self.drain()

    def drain(self) -> None:
        """Route each report, with all that follows from it, before the next."""
        if waiting := self.reports:
            self.unsettled, reports = True, waiting[:]
            waiting.clear()
            for name, fields in reports:
                self.routes[name](self, *fields) if fields else self.routes[name](self)
                if waiting:
                    self.drain()

    def follow(
        self,
        route: Callable[Concatenate["Router", Fields], None],
        *fields: Fields.args,
        **named: Fields.kwargs,
    ) -> None:
        """Follow the route of an input from the application."""
        if self.reports:
            self.drain()
        for observer in self.observers:
            observer(route.__name__, fields)
        route(self, *fields, **named)
        if self.reports:
            self.drain()

    def watch(self, observer: Observer) -> None:
        self.observers += (observer,)
        self.routes = {name: partial(observed, observer, name, route) for name, route in self.routes.items()}

    def tick(self) -> None:
        for timer in self.timers.due():
            self.timers.ring(timer)
            self.drain()


def observed(observer: Observer, name: str, route: Route, router: Router, *fields: object) -> None:
    observer(name, fields)
    route(router, *fields)
