"""Composes the charts: routes each provider-neutral event to the history and to the floor."""

import threading

from ._announcer import Announcer
from ._events import EventBuffer, ToolCall
from ._exchange import Exchange
from ._floor import APPLICATION, PROVIDER, Floor
from ._history import History
from ._items import Items
from ._options import Options
from ._outbox import Outbox
from ._slots import EXTERNAL, UserSlot
from ._timers import Timers
from ._tools import ToolCalls
from ._types import Role
from .providers._base import Outcome, Provider


class Switchboard:
    """Implements `Signals`. After an input that left it `stirred`, the owner calls `settle`."""

    def __init__(self, provider: type[Provider], options: Options) -> None:
        self.options = options
        self.lock = threading.RLock()
        self.stirred = False
        self.provider_signals_speech = False
        self.timers, self.events, self.outbox = Timers(), EventBuffer(), Outbox()
        self.history = History(options, self.timers, self.events)
        self.floor = Floor(self)
        self.announcer = Announcer(self)
        self.tools = ToolCalls(self)
        self.placement = Items(self.history) if provider.names_items else Exchange(self)
        self.provider = provider(self, options)

    def settle(self) -> None:
        """Send whatever may go, now that the whole of an input has been applied."""
        self.floor.fire("poll")
        if self.provider.takes_requests:
            self.announcer.press_if_urgent()
        self.stirred = False

    # From the application.

    @property
    def application_marks_speech(self) -> bool:
        """Only an external STT needs its marks, and only until the provider sends its own."""
        return self.options.external_stt and not self.provider_signals_speech

    def set_user_speaking(self, speaking: bool) -> None:
        if not speaking:
            self.speech_over(APPLICATION)
            self.floor.speech_stopped(APPLICATION)
            return
        # The provider's own signals, once seen, mark utterances better: they share its transcripts' clock.
        if self.application_marks_speech:
            self._open_speech(None)
        elif not self.provider_signals_speech and isinstance(self.placement, Exchange):
            self.placement.speech_suspected()
        self.floor.speech_started(APPLICATION)

    def set_connected(self, connected: bool, unsent: int) -> None:
        self.outbox.take_back(unsent)
        if unsent:
            self.outbox.drop_passing()
        self.floor.fire("connect" if connected else "disconnect")

    def send_text(self, text: str) -> None:
        self.history.check_room()
        item = self.outbox.new_id()
        self.history.add_whole(UserSlot, text, item if self.provider.names_items else None, placed=True)
        self.announcer.overtaken()
        self.floor.prompt(self.provider.text_frame(text, item))

    def transcribed(self, turn_id: int, text: str) -> bool:
        slot = self.history.by_turn.get(turn_id)
        return slot is not None and slot.report(EXTERNAL, text)

    # From the floor.

    def speech_over(self, source: str) -> None:
        if source == PROVIDER or not self.provider_signals_speech:
            self.placement.speech_stopped()

    def turn_dropped(self) -> None:
        if isinstance(self.placement, Exchange):
            self.placement.drop_turn()

    def _open_speech(self, item: str | None) -> None:
        if isinstance(self.placement, Exchange):
            self.placement.speech_started()
        else:
            self.placement.speech_started(item, over_reply=not self.floor.is_in("idle"))

    # From any provider.

    def speech_started(self, item: str | None) -> None:
        if self.application_marks_speech:
            self.placement.confirm_early_speech()
        self._open_speech(item)
        self.stirred = self.provider_signals_speech = True
        self.floor.speech_started(PROVIDER)

    def speech_stopped(self) -> None:
        self.stirred = True
        self.speech_over(PROVIDER)
        self.floor.speech_stopped(PROVIDER)
        self.floor.fire("prompted")

    def user_text(self, item: str | None, delta: str) -> None:
        self.placement.user_text(item, delta)
        if self.floor.speakers:
            self.floor.user_heard()

    def user_preview(self, text: str) -> None:
        if line := text.strip():
            self.events.show("user", line)
            self.floor.user_heard()
            self.floor.fire("prompted")

    def reply_started(self, request: str | None) -> None:
        self.announcer.reply_started(request)
        self.floor.fire("output")

    def reply_audio(self) -> None:
        if not self.history.replies:
            self.placement.open_reply(None)
        floor = self.floor
        floor.row, act = floor.row["output"]  # `fire`, without the cost of calling it on every chunk
        act(floor, None)

    def reply_text(self, item: str | None, delta: str) -> None:
        slot = self.history.replies.get(item)
        if slot is None:
            if item is None and not delta.strip():
                return  # a lone space starts nothing
            self.placement.open_reply(item)
            slot = self.history.replies.get(item)
        if slot is not None:
            reply = slot.reply
            row, act = reply.row["space" if delta.isspace() or not delta else "text"]
            line, reply.row = act(reply, delta), row
            if line:
                self.events.show("assistant", line)
        floor = self.floor
        floor.row, act = floor.row["output"]
        act(floor, None)

    def reply_thinking(self) -> None:
        self.floor.fire("think")

    def reply_ended(self, outcome: Outcome, empty: bool) -> None:
        self.stirred = True
        if outcome != "completed" and self.history.replies:
            next(reversed(self.history.replies.values())).interrupted = True
        self.placement.turn_complete()
        if outcome == "cancelled":
            self.announcer.tell_current("cut_off")
        else:
            self.announcer.tell_current("said_nothing" if empty or outcome == "failed" else "finish")
        if empty:
            self.floor.fire("reply_empty")
        self.floor.fire("reply_ended")

    def tool_called(self, call: ToolCall) -> None:
        if not self.tools.knows(call.call_id):
            self.tools.open(call)
            self.floor.fire("output", call.call_id in self.tools.blocking)
            if slot := self.history.replies.get(None):  # named items have no seam: each is a message
                slot.reply.fire("tool_call")
            if not self.provider.takes_requests:
                self.floor.fire("call")

    def tool_cancelled(self, call_id: str) -> None:
        self.stirred = True
        self.tools.cancel(call_id)

    def request_refused(self, request: str) -> None:
        self.stirred = True
        self.floor.request_refused(request)

    def playback(self, playing: bool) -> None:
        self.stirred = True
        self.floor.set_playing(PROVIDER, playing)

    # From a provider that names no items.

    @property
    def _exchange(self) -> Exchange:
        assert isinstance(self.placement, Exchange)
        return self.placement

    def interrupted(self) -> None:
        self.stirred = True
        self._exchange.fire("interrupted")
        self.floor.fire("interrupted")
        self.floor.fire("prompted")

    def message_ended(self) -> None:
        self._exchange.turn_complete()

    # From a provider that names its items.

    @property
    def _items(self) -> Items:
        assert isinstance(self.placement, Items)
        return self.placement

    def speech_committed(self, item: str) -> None:
        self._items.speech_committed(item)
        self.floor.fire("prompted")

    def audio_added(self, item: str) -> None:
        self._items.utterance(item)

    def user_transcript(self, item: str, text: str) -> None:
        self._items.user_transcript(item, text)

    def message_added(self, item: str, role: Role, text: str) -> None:
        self._items.message_added(item, role, text)

    def item_placed(self, item: str, previous: str | None) -> None:
        self._items.item_placed(item, previous)

    def reply_transcript(self, item: str, text: str) -> None:
        self._items.open_reply(item)
        if slot := self.history.replies.get(item):
            slot.restate(text)
        self.floor.fire("output")

    def message_cut(self, item: str) -> None:
        self.history.flag_interrupted(item)
