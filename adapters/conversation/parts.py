"""Makes the parts that a provider's traits and the options call for."""

from functools import cache
from typing import TYPE_CHECKING, cast

from ..machines.runtime.machine import Machine
from ..provider import Traits
from ..providers import why_no_hold
from . import absent
from .context import Context
from .delivery.delivery import Delivery
from .delivery.interruption import Interruption
from .delivery.reply_progress import ReplyProgress
from .handover import Handover
from .history.history import History
from .history.placement import Placement
from .playback.no_hearing import NoHearing
from .playback.playback import Playback
from .translator import Translator
from .user_turn import UserTurn

if TYPE_CHECKING:
    from .delivery.fillers import Fillers
    from .delivery.requested_reply import RequestedReply
    from .delivery.requester import Requester
    from .history.replays import Replays
    from .hold import Hold
    from .playback.captions import Captions


class _Slots:
    __slots__ = Traits._fields


@cache
def _quick(traits: Traits) -> Traits:
    """The same facts in slots. Every delta reads some, and a named tuple's fields take twice as long."""
    copy = _Slots()
    for name, value in traits._asdict().items():
        setattr(copy, name, value)
    return cast(Traits, copy)


class Parts:
    """An optional part is imported only when a call needs it, since declaring a chart takes milliseconds."""

    # With slots, a route reaches a part sooner.
    __slots__ = (
        *("context", "traits", "gives_audio", "timers", "has_host"),
        *("history", "placement", "user_turn", "replays", "stopwatch", "debts"),
        *("delivery", "owed_answer", "session", "speakers", "floor"),
        *("announcer", "tools", "outbox", "reply_progress", "briefing"),
        *("requested_reply", "requester"),
        *("playback", "hearing", "interruption", "captions", "hold", "fillers"),
        *("handover", "translator", "connection"),
    )

    def __init__(self, context: Context, translator: Translator) -> None:
        self.context, self.translator = context, translator
        self.traits, self.timers = _quick(context.traits), context.timers
        self.gives_audio = context.options.gives_audio
        """Whether any audio that comes is passed on to the application."""
        self.has_host = False
        """Whether a framework keeps the socket, the tools and the player, as with `beside`."""
        self.replays: Replays | absent.NoReplays = absent.REPLAYS
        self.requested_reply: RequestedReply | absent.NoRequestedReply = absent.REQUESTED_REPLY
        self.requester: Requester | absent.NoRequester = absent.REQUESTER
        self.interruption = Interruption(context)
        self.captions: Captions | absent.NoCaptions = absent.CAPTIONS
        self.hold: Hold | absent.NoHold = absent.HOLD
        self.fillers: Fillers | absent.NoFillers = absent.FILLERS
        self.connection = absent.NoConnection()
        self._make_history()
        self._make_delivery()
        self._make_playback()
        self.handover = Handover(self.history, self.delivery, self.hearing)

    def _make_history(self) -> None:
        self.history = history = History(self.context)
        self.debts = history.debts
        self.placement: Placement
        if self.traits.ids:
            from .history.by_id import ById
            from .history.replays import Replays

            self.placement = items = ById(history)
            self.replays = Replays(history, items)
        elif self.traits.marks_turns:
            from .history.by_order import ByOrder

            self.placement = ByOrder(history)
        else:
            from .history.by_time import ByTime

            self.placement = ByTime(history)
        self.user_turn, self.stopwatch = UserTurn(self.context, self.placement), history.stopwatch

    def _make_delivery(self) -> None:
        context = self.context
        self.delivery = delivery = Delivery(context, self.translator.write, self.debts)
        self.session, self.speakers, self.floor = delivery.session, delivery.speakers, delivery.floor
        self.announcer, self.tools, self.outbox = delivery.announcer, delivery.tools, delivery.outbox
        self.briefing, self.owed_answer = delivery.briefing, delivery.owed_answer
        self.reply_progress = ReplyProgress(context)
        if self.traits.requests:
            from .delivery.requested_reply import RequestedReply
            from .delivery.requester import Requester

            self.requested_reply, self.requester = RequestedReply(context), Requester(context, self.outbox)
        if not self.traits.remembers:
            from .prompts import Prompts

            self.translator.prompt = Prompts(self.history, delivery, self.user_turn).messages
        if context.options.realtime_text:
            self.translator.preface = self.briefing.take_as_text

    def _make_playback(self) -> None:
        context, options = self.context, self.context.options
        self.playback, self.hearing = Playback(context, options.stall_timeout), NoHearing()
        if options.playback == "provider":
            from .playback.server import ServerPlayer

            self.hearing = ServerPlayer(context, self.playback)
        elif options.playback:
            from .playback.player import Player

            self.hearing = Player(context, self.playback)
        is_off = options.barge_in_words == options.answer_after == 0
        if not (is_off or why_no_hold(self.traits, options)):
            self.need_hold()
        if options.captions == "heard":
            from .playback.captions import Captions

            self.captions = Captions(context, self.hearing)

    def machines(self) -> list[Machine]:
        """The call-wide charts that this call has so far."""
        parts = (getattr(self, name) for name in Parts.__slots__)
        return [each for each in parts if isinstance(each, Machine)]

    # Parts that are made when their feature is first used.

    def need_hold(self) -> None:
        from .hold import Hold

        if not self.hold:
            self.hold = Hold(self.context, self.history, self.delivery)
            self.hearing.keeps_audio = bool(self.hold.words_to_cut)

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
