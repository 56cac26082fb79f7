"""The router's routes into the playback part, and from there to the history and delivery."""

import importlib

from ..machines import announcement, floor, playback, reply
from ..providers import signals as wire
from ..providers.base import Provider
from ..signals import Signal
from . import signals
from .context import Context
from .delivery.delivery import Delivery
from .delivery.outbox import Kind
from .history.history import History
from .history.slots import ReplySlot
from .playback.listener import Listener
from .playback.playback import Playback

# Imported on first use, because declaring a chart takes milliseconds.
_SOURCES = {
    "reported": (".playback.players", "ReportedPlayer"),
    "realtime": (".playback.players", "RealtimePlayer"),
    "provider": (".playback.server", "ServerPlayer"),
}
_STAGES = {
    "started": playback.SERVER_STARTED,
    "stopped": playback.SERVER_STOPPED,
    "cleared": playback.SERVER_CLEARED,
}


class PlaybackRoutes:
    def __init__(
        self, context: Context, provider: Provider, history: History, delivery: Delivery, playing: Playback
    ) -> None:
        self._provider, self._history, self._playback = provider, history, playing
        self._floor, self._announcer, self._outbox = delivery.floor, delivery.announcer, delivery.outbox
        self._signals = context.signals
        self.listener = Listener()
        if context.options.playback is not None:
            module, name = _SOURCES[context.options.playback]
            self.listener = getattr(importlib.import_module(module, __package__), name)(context, playing)

    def undecided(self) -> list[ReplySlot]:
        """The messages under way, but for those whose fate is on its way to the history."""
        decided = [
            each.message
            for each in self._signals
            if isinstance(each, signals.MessageHeard | signals.MessageUnheard)
        ]
        return [slot for slot in self._history.under_way() if slot not in decided]

    def route(self, signal: Signal) -> None:
        listener, announcer = self.listener, self._announcer
        match signal:
            case signals.Playing(playing):
                self._floor.fire(floor.PLAYBACK_STARTED if playing else floor.PLAYBACK_STOPPED)
            case signals.MessageHeard(message):
                message.fire(reply.HEARD)
                announcer.playback_ended(message, announcement.HEARD)
            case signals.MessageShortened(message, played):
                message.fire(reply.SHORTENED, played)
            case signals.MessageUnheard(message, played):
                message.fire(reply.CUT, played)
                announcer.playback_ended(message, announcement.UNHEARD)
            case signals.AudioCut(harmless):
                announcer.fire(announcement.FINISHED if harmless else announcement.CUT)
                self._floor.fire(floor.STAY_ON)
            case signals.TruncateDue(item, milliseconds):
                self._outbox.put(self._provider.truncate_frame(item, milliseconds), Kind.THIS_SOCKET)
            case signals.DeleteDue(item):
                self._outbox.put(self._provider.delete_frame(item), Kind.THIS_SOCKET)
            case signals.CutDue():
                self.cut()
            case signals.ClearDue():
                self._outbox.put(self._provider.clear_frame(), Kind.THIS_SOCKET)
            case signals.ServerFinished():
                listener.server_finished(self.undecided())
                announcer.playback_ended(None, announcement.HEARD)
            case signals.ServerCleared():
                listener.server_cleared(self.undecided())
                self._miss()
            case signals.ServerAudioLost():
                announcer.fire(announcement.AUDIO_LOST)
            case wire.ServerPlayback(stage):
                self._playback.fire(_STAGES[stage])
                if stage == "started":
                    listener.server_started()
            case wire.Truncated(item, seconds):
                listener.truncated(self.undecided(), item, seconds)
                if self._playback.is_in("server_playing") and (
                    announcer.is_in("playing") or item in self._history.replies
                ):
                    self._miss()
            case wire.Generated(None):
                listener.generated(None)
            case wire.Generated(item):
                if slot := self._history.replies.get(item):
                    listener.generated(slot)
            case wire.FormatKnown(format):
                listener.format_known(format)
            case wire.BargeInAllowed(allowed):
                listener.allow_barge_in(allowed)

    def _miss(self) -> None:
        self._announcer.fire(announcement.CUT)
        self._announcer.playback_ended(None, announcement.UNHEARD)
        self._floor.fire(floor.STAY_ON)

    def cut(self) -> None:
        self.listener.interrupt(self.undecided())
        self._playback.fire(playback.CUT)

    def cut_for_good(self) -> None:
        self.listener.interrupt(self.undecided())
        self.listener.stop_waiting()

    def leave_socket(self) -> None:
        """A player goes on with what it has, but the server's audio is gone."""
        self._playback.fire(playback.SOCKET_GONE)  # first, so that an announcement uses no attempt
        self.listener.leave_socket(self.undecided())
