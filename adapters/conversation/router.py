"""Makes the parts that a provider's traits call for, and follows the routes between them."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from ..provider import Provider, Traits
from .context import Context
from .delivery.delivery import Delivery
from .delivery.generation import Generation
from .handover import Handover
from .history.detector import Detector
from .history.history import History
from .playback.listener import Listener
from .playback.playback import Playback
from .routes import ROUTES, steps
from .translator import Translator

if TYPE_CHECKING:
    from .delivery.prompter import Prompter
    from .delivery.protection import Protection
    from .delivery.renewal import Renewal
    from .delivery.requester import Requester
    from .delivery.response import Response
    from .delivery.silence import Silence
    from .history.exchange import Exchange
    from .history.items import Items
    from .history.replays import Replays
    from .history.segmenter import Segmenter
    from .playback.barge_in import BargeIn
    from .playback.captions import Captions
    from .status import Reporter

PARTS = (
    *("history", "placement", "detector", "replays", "stopwatch"),
    *("delivery", "session", "speakers", "floor", "announcer", "tools", "outbox", "generation"),
    *("response", "requester", "prompter", "silence", "briefing", "protection", "renewal"),
    *(
        "playback",
        "listener",
        "sound",
        "captions",
        "reporter",
        "handover",
        "translator",
        "connection",
        "timers",
    ),
)
_PLAYERS = {
    "reported": "players.ReportedPlayer",
    "realtime": "players.RealtimePlayer",
    "provider": "server.ServerPlayer",
}


@cache
def _class(path: str) -> Any:
    """Imported on first use, because declaring a chart takes milliseconds."""
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(f".{module}", __package__), name)


class Connection:
    """What keeps the sockets, if anything does."""

    def reply_ended(self, messages: dict[Any, Any]) -> None: ...
    def session_ending(self, seconds: float) -> None: ...
    def handle_came(self, handle: str) -> None: ...
    def fatal(self, cause: str) -> None: ...


class Routes(dict[str, steps.Route]):
    """The table for one set of facts and parts. Conversations share it; a route is made on first use."""

    def __init__(self, facts: steps.Facts, parts: steps.Facts, traced: bool) -> None:
        self.facts, self.parts, self.traced = facts, parts, traced

    def __missing__(self, name: str) -> steps.Route:
        head, written = ROUTES[name]
        source = steps.source_of(name, steps.fields_of(head), written, self.facts, self.parts, self.traced)
        exec(compile(source, f"<route {name}>", "exec"), names := dict[str, Any](self.facts, routes=self))
        self[name] = names["route"]
        return self[name]


@cache
def _routes(traits: Traits, playback: str | None, present: tuple[bool, ...], traced: bool) -> Routes:
    facts = {name: value for name, value in traits._asdict().items() if isinstance(value, bool)}
    facts |= {"follows_playback": playback is not None, "gives_audio": playback in ("reported", "realtime")}
    parts = dict(zip(PARTS, present, strict=True))
    return Routes(facts | {"waits_to_cut": parts["sound"]}, parts, traced)


class Router:
    """A part that the traits or options do not call for is None."""

    __slots__ = (*PARTS, "context", "reports", "routes", "observers", "unsettled", "settlings")

    def __init__(self, context: Context, provider: Provider) -> None:
        traits, options = context.traits, context.options
        self.context, self.reports, self.timers = context, context.reports, context.timers
        self.translator, self.connection = Translator(context, provider), Connection()

        self.history = history = History(context)
        placement = (
            "items.Items"
            if traits.ids
            else "exchange.Exchange"
            if traits.marks_turns
            else "segmenter.Segmenter"
        )
        self.placement: Exchange | Items | Segmenter = _class(f"history.{placement}")(history)
        self.detector, self.stopwatch = Detector(context, self.placement), history.stopwatch
        self.replays: Replays | None = (
            _class("history.replays.Replays")(history, self.placement) if traits.ids else None
        )

        self.delivery = delivery = Delivery(context, self.translator.write)
        self.session, self.speakers, self.floor = delivery.session, delivery.speakers, delivery.floor
        self.announcer, self.tools, self.outbox = delivery.announcer, delivery.tools, delivery.outbox
        self.generation, self.briefing = Generation(context), delivery.briefing
        self.response: Response | None = self._part("delivery.response.Response", traits.requests)
        self.requester: Requester | None = self._part(
            "delivery.requester.Requester", traits.requests, self.outbox
        )
        self.prompter: Prompter | None = self._part("delivery.prompter.Prompter", not traits.answers_speech)
        delivery.charts += (self.prompter,) if self.prompter else ()
        self.silence: Silence | None = self._part(
            "delivery.silence.Silence", options.idle_after, options.idle_after
        )
        self.protection: Protection | None = None
        self.renewal: Renewal | None = None

        self.playback = Playback(context, options.stall_timeout)
        self.listener = Listener()
        if options.playback:
            self.listener = _class(f"playback.{_PLAYERS[options.playback]}")(context, self.playback)
        self.sound: BargeIn | None = self._part("playback.barge_in.BargeIn", options.barge_in_after)
        self.captions: Captions | None = self._part(
            "playback.captions.Captions", options.captions == "heard", self.listener
        )
        self.reporter: Reporter | None = self._part(
            "status.Reporter", options.status_events, delivery, self.generation
        )
        self.handover = Handover(history, delivery, self.listener)
        if not traits.remembers:
            self.translator.prompt = _class("prompts.Prompts")(history, delivery, self.prompter).messages

        self.observers: list[Callable[[str, dict[str, Any]], object]] = []
        self.unsettled = False
        self.settlings = 0
        """Counts the inputs that may have changed more than a text or a count of bytes."""
        self.choose_routes()

    def _part(self, path: str, wanted: object, *arguments: object) -> Any:
        return _class(path)(self.context, *arguments) if wanted else None

    def need(self, name: str) -> Any:
        """A part of delivery, made when its feature is first used so that other calls do not pay for it."""
        if getattr(self, name) is None:
            setattr(self, name, part := self._part(f"delivery.{name}.{name.title()}", True))
            self.delivery.charts += (part,) if name == "renewal" else ()
            self.choose_routes()
        return getattr(self, name)

    def choose_routes(self) -> None:
        present = tuple(getattr(self, name) is not None for name in PARTS)
        self.routes = _routes(
            self.context.traits, self.context.options.playback, present, bool(self.observers)
        )
        self.translator.use(self.routes, self)

    def watch(self, observer: Callable[[str, dict[str, Any]], object]) -> None:
        """It is told of each route as that begins, with its fields."""
        self.observers.append(observer)
        self.choose_routes()

    def observe(self, name: str, fields: dict[str, Any]) -> None:
        for observer in self.observers:
            observer(name, fields)

    def follow(self, name: str, *fields: object) -> None:
        self.drain()
        self.routes[name](self, *fields)

    def drain(self) -> None:
        """The rule of order: what a step reports is routed, with all that follows, before the next step."""
        if self.reports:
            self.unsettled, reports = True, self.reports[:]
            self.reports.clear()
            for name, fields in reports:
                self.routes[name](self, *fields)

    def settle(self) -> None:
        """Send whatever may go, now that the whole of an input has been applied."""
        self.follow("Settle")
        self.settlings, self.unsettled = self.settlings + 1, False

    def tick(self) -> None:
        for timer in self.timers.due():
            self.timers.ring(timer)
            self.drain()
