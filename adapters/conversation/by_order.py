"""The router for a provider without ids, where content draws a reply and order says whose it is."""

from typing import cast

from ..events import ToolCall
from ..machines import announcement, detector, exchange, floor, generation, reply, tool_call, utterance
from ..providers import signals as wire
from ..providers.base import Wire
from ..providers.fields import audio_size
from ..signals import Signal
from ..text.pace import seconds_to_say
from . import signals
from .delivery.outbox import Answer, Kind, Typed
from .delivery.tools import Call
from .history.exchange import Exchange
from .router import Router

# Audio of the words before a tool call can trail it (livekit/agents#7195). So where those words had a
# transcript, up to half a second of audio without one is not yet the answer to the result.
_TRAILING_BYTES = 24_000


class OrderRouter(Router):
    placement: Exchange

    def place(self) -> Exchange:
        self.placement = Exchange(self.history)
        return self.placement

    def route(self, signal: Signal) -> None:
        match signal:
            case signals.ReplySpoke():
                self.generation.speaks()
                self.floor.fire(floor.UNWANT_REPLY)
                # Our own voice detection may lag, and only playback gives us a way to cut.
                over_user = self.gives_audio and any(map(self.floor.is_in, ("provider_hears", "both_hear")))
                self.announcer.fire(announcement.REPLY_OVER_USER if over_user else announcement.REPLY_IN_TURN)
                self.announcer.fire(announcement.REPLY_BEGAN)
                if self.listener.is_cut():  # before its first word, so none of it will be heard
                    self.announcer.fire(announcement.CUT)
                if self.delivery.tools.answered:
                    self.delivery.tools.tell_answered(tool_call.REPLY_BEGAN)
            case signals.UserGotIn():  # without request ids, the next reply cannot be taken for ours
                self._user_got_in()
            case signals.UserAsked():
                self.floor.fire(floor.PROMPTED)
            case wire.TurnEnded(outcome):
                self.reply_ended(outcome, empty=False)
            case signals.FloorFree() | signals.ReplyBegan() | signals.ReplyOver():
                super().route(signal)  # in every turn, so ahead of the rarer ones
            case wire.ReplyText(delta):
                self.reply_text(None, None, delta)
            case wire.WrittenText(delta):
                self._written(delta if delta.isascii() else self.halves.mend("written", delta))
            case wire.ReplyAudio(data):
                self.reply_audio(None, None, data)
            case wire.Generated():
                super().route(signal)
                if self.floor.is_in("speaking"):
                    text = "".join(
                        slot.text for slot in self.history.under_way()[: not self.generation.new_audio]
                    )
                    self.generation.fire(
                        generation.GENERATION_OVER, seconds_to_say(text, self.context.options.speech_rate)
                    )
            case signals.EndMissing():
                self.reply_ended("completed", empty=False)
            case signals.Crossed():
                self.interrupt()
            case signals.RequestDue():
                self.delivery.outbox.put(self.provider.request_frame(""), Kind.PROMPT)
            case wire.Thinking():
                self.generation.goes_on()
                self.floor.fire(floor.THOUGHT)
            case wire.MessageEnded():
                self.end_messages()
                self._next_message()
            case wire.UserPreview(text):
                self._preview(text.strip())
            case wire.ToolCalled(call):
                self._tool_called(call)
            case wire.ToolCancelled(call_id):
                self.delivery.tool_cancelled(call_id)
            case wire.Interrupted():
                self._interrupted()
            case signals.ReplyCut():
                self.announcer.fire(announcement.CUT)
                self.announcer.fire(announcement.UNANSWERED)
            case signals.TurnDropped():
                self.placement.turn_dropped()
            case _:
                super().route(signal)

    def _user_got_in(self) -> None:
        self.user_spoke()
        self.announcer.fire(announcement.UNANSWERED)

    def _written(self, delta: str) -> None:
        if delta.isspace() and not self.history.replies:
            return
        if slot := self.placement.open_written():
            if line := slot.fire(reply.DELTA if delta.strip() else reply.SPACE, delta):
                self.events.show("assistant", line, slot)
            self.floor.fire(floor.OUTPUT)
        else:
            self.floor.fire(floor.BUSY)

    def _preview(self, line: str) -> None:
        if line:
            self.user_spoke()
            self.events.show("user", line, None)
            self.floor.fire(floor.USER_TEXT)
            self.floor.fire(floor.PROMPTED)

    def _tool_called(self, made: ToolCall) -> None:
        if call := self.tool_called(made):
            # A blocking call is not yet the telling: the model may end the turn, and speak once answered.
            if not call.is_in("blocking"):
                self.floor.fire(floor.OUTPUT)
            self.delivery.tools.tell_answered(tool_call.REPLY_BEGAN)
            self.placement.tool_called()
            self.generation.goes_on()
            self.floor.fire(floor.TOOL_CALL)
            self.announcer.fire(announcement.TOOL_CALL)

    def _next_message(self) -> None:
        """The reply goes on, and a cut of its last message does not silence the next."""
        self.listener.reply_over()
        if not self.floor.is_in("idle"):
            self.listener.reply_began()

    def tool_answered(self, call: Call, result: object, reply: bool) -> None:
        if reply and not call.is_in("same_socket") and self.announcer.is_in("asked"):
            self.announcer.fire(announcement.USER_SPOKE)  # as after speech, the next reply may be to this
            self.announcer.fire(announcement.UNANSWERED)
        if reply:
            self.end_if_played()
        if self.listener.is_cut():
            if self.history.replies:
                self.end_messages()
            self._next_message()
        super().tool_answered(call, result, reply)

    def _interrupted(self) -> None:
        self.generation.goes_on()
        self.listener.interrupt(self.playback_routes.undecided())
        self.drain()
        self.floor.fire(floor.STAY_ON)
        self.detector.fire(detector.INTERRUPTED)
        self.placement.fire(exchange.INTERRUPTED)
        self.floor.fire(floor.INTERRUPTED)
        self.announcer.fire(announcement.INTERRUPTED)
        self.floor.fire(floor.PROMPTED)

    def ask(self, kind: Kind, owner: object) -> None:
        """The text itself draws the reply."""

    def send_text(self, text: str) -> None:
        self.end_if_played()
        slot = self.history.add_typed(text)
        self._user_got_in()
        self.put_typed(slot.id, text)

    def prompt(self, frame: Wire, key: str, owner: object, content: Typed | Answer) -> None:
        self.delivery.outbox.put(frame, Kind.PROMPT, owner, content)
        self.floor.fire(floor.PROMPTED)

    def user_text(self, item: str | None, delta: str) -> None:
        placement, event = self.placement, floor.USER_TEXT
        if self.generation.is_in("generated"):
            self.end_if_played(lately=False)
        if not delta.isascii():
            delta = self.halves.mend("user", delta)
        if not delta or delta.isspace():
            if placement.latest is not None:
                placement.latest.fire(utterance.DELTA, delta)
        elif placement.latest is None:
            placement.fire(exchange.UNSIGNALLED_SPEECH)
            self.drain()
            placement.fire(exchange.USER_TEXT, delta)
        elif placement.fire(exchange.USER_TEXT, delta):
            event = floor.MORE_QUESTION
        self.floor.fire(event)

    def reply_text(self, response: str | None, item: str | None, delta: str) -> None:
        if not delta.isascii():
            if not (self.placement.spoken or delta.isspace()):
                self.placement.open_spoken()  # even if it is only half a character
            if not (delta := self.halves.mend("assistant", delta)):
                self.floor.fire(floor.OUTPUT)
                return
        slot = self.placement.spoken
        if slot is None:
            if delta.isspace():
                return  # a lone space starts nothing
            slot = self.placement.open_spoken()
        if line := slot.fire(reply.SPACE if delta.isspace() else reply.DELTA, delta):
            self.events.show("assistant", line, slot)
        self.floor.fire(floor.OUTPUT)

    def reply_audio(self, response: str | None, item: str | None, data: wire.Chunk) -> None:
        slot, event = self.placement.spoken or self.placement.open_spoken(), floor.OUTPUT
        if slot.is_in("awaiting_tool"):
            slot.audio_since_call += audio_size(data)
            if slot.audio_since_call <= _TRAILING_BYTES:
                event = floor.BUSY
        self.floor.fire(event)
        self.generation.new_audio += len(data) if type(data) is bytes else len(data) * 3 // 4
        if self.gives_audio and data:
            self.listener.audio(slot, cast(bytes, data))
