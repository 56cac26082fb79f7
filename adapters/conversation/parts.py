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
from .delivery.reply_end import ReplyEnd
from .handover import Handover
from .history.detector import Detector
from .history.history import History
from .history.placement import Placement
from .playback.no_hearing import NoHearing
from .playback.playback import Playback
from .translator import Translator

if TYPE_CHECKING:
    from .delivery.fillers import Fillers
    from .delivery.keypad import Keypad
    from .delivery.protection import Protection
    from .delivery.renewal import Renewal
    from .delivery.requested_reply import RequestedReply
    from .delivery.requester import Requester
    from .delivery.silence import Silence
    from .delivery.user_turn import UserTurn
    from .delivery.voice import Voice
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
        *("history", "placement", "detector", "replays", "stopwatch", "debts"),
        *("delivery", "owed_answer", "session", "speakers", "floor"),
        *("announcer", "tools", "outbox", "reply_end", "briefing"),
        *("requested_reply", "requester", "user_turn", "voice", "silence", "protection", "renewal"),
        *("playback", "hearing", "interruption", "captions", "hold", "fillers", "keypad"),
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
        self.user_turn: UserTurn | absent.NoUserTurn = absent.USER_TURN
        self.voice: Voice | absent.NoVoice = absent.VOICE
        self.silence: Silence | absent.NoSilence = absent.SILENCE
        self.protection: Protection | absent.NoProtection = absent.PROTECTION
        self.renewal: Renewal | absent.NoRenewal = absent.RENEWAL
        self.interruption = Interruption(context)
        self.captions: Captions | absent.NoCaptions = absent.CAPTIONS
        self.hold: Hold | absent.NoHold = absent.HOLD
        self.fillers: Fillers | absent.NoFillers = absent.FILLERS
        self.keypad: Keypad | None = None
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
        self.detector, self.stopwatch = Detector(self.context, self.placement), history.stopwatch

    def _make_delivery(self) -> None:
        context = self.context
        self.delivery = delivery = Delivery(context, self.translator.write, self.debts)
        self.session, self.speakers, self.floor = delivery.session, delivery.speakers, delivery.floor
        self.announcer, self.tools, self.outbox = delivery.announcer, delivery.tools, delivery.outbox
        self.reply_end, self.briefing, self.owed_answer = (
            ReplyEnd(context),
            delivery.briefing,
            delivery.owed_answer,
        )
        if self.traits.requests:
            from .delivery.requested_reply import RequestedReply
            from .delivery.requester import Requester

            self.requested_reply, self.requester = RequestedReply(context), Requester(context, self.outbox)
        if not self.traits.answers_speech:
            from .delivery.user_turn import UserTurn

            self.user_turn = prompter = UserTurn(context)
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

    def need_keypad(self) -> "Keypad":
        from .delivery.keypad import Keypad

        self.keypad = self.keypad or Keypad(self.context)
        return self.keypad

    def need_renewal(self) -> "Renewal":
        from .delivery.renewal import Renewal

        self.renewal = self.renewal or Renewal(self.context)
        return self.renewal
