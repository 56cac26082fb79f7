"""The router for a provider without ids, where content draws a reply and order says whose it is."""

from ..events import ToolCall
from ..machines import announcement, detector, exchange, floor, reply, utterance
from ..providers import signals as wire
from ..providers.base import Wire
from ..signals import Signal
from . import signals
from .delivery.outbox import Kind
from .history.exchange import Exchange
from .router import Router


class OrderRouter(Router):
    placement: Exchange

    def place(self) -> Exchange:
        self.placement = Exchange(self.history)
        return self.placement

    def route(self, signal: Signal) -> None:
        match signal:
            case signals.ReplySpoke():
                self.announcer.fire(announcement.REPLY_BEGAN)
            case signals.UserGotIn():  # without request ids, the next reply cannot be taken for ours
                self.announcer.fire(announcement.UNANSWERED)
            case signals.UserAsked():
                self.floor.fire(floor.PROMPTED)
            case wire.TurnEnded(outcome):
                self.reply_ended(outcome, empty=False)
            case signals.FloorFree() | signals.ReplyBegan() | signals.ReplyOver():
                super().route(signal)  # in every turn, so ahead of the rarer ones
            case wire.ReplyText(delta):
                self.reply_text(None, None, delta)
            case wire.ReplyAudio():
                self.reply_audio(None)
            case wire.Thinking():
                self.floor.fire(floor.THOUGHT)
            case wire.MessageEnded():
                self.placement.turn_complete()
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

    def _preview(self, line: str) -> None:
        if line:
            self.events.show("user", line)
            self.floor.fire(floor.USER_TEXT)
            self.floor.fire(floor.PROMPTED)

    def _tool_called(self, made: ToolCall) -> None:
        if call := self.delivery.tools.add(made):
            # A blocking call is not yet the telling: the model may end the turn, and speak once answered.
            if not call.is_in("blocking"):
                self.floor.fire(floor.OUTPUT)
            self.placement.tool_called()
            self.floor.fire(floor.TOOL_CALL)
            self.announcer.fire(announcement.TOOL_CALL)

    def _interrupted(self) -> None:
        self.detector.fire(detector.INTERRUPTED)
        self.placement.fire(exchange.INTERRUPTED)
        self.floor.fire(floor.INTERRUPTED)
        self.announcer.fire(announcement.INTERRUPTED)
        self.floor.fire(floor.PROMPTED)

    def ask(self, kind: Kind) -> None:
        """The text itself draws the reply."""

    def send_text(self, text: str) -> None:
        self.history.add_typed(text)
        self.announcer.fire(announcement.UNANSWERED)
        self.prompt(self.provider.text_frame(text, self.delivery.outbox.new_id()))

    def prompt(self, frame: Wire, answers: str | None = None) -> None:
        self.delivery.outbox.put(frame, Kind.PROMPT, answers)
        self.floor.fire(floor.PROMPTED)

    def user_text(self, item: str | None, delta: str) -> None:
        placement, event = self.placement, floor.USER_TEXT
        if not delta.strip():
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
        slot = self.history.replies.get(None)
        if slot is None:
            if delta.isspace():
                return  # a lone space starts nothing
            slot = self.placement.open_reply()
        if line := slot.fire(reply.SPACE if delta.isspace() else reply.DELTA, delta):
            self.events.show("assistant", line)
        self.floor.fire(floor.OUTPUT)

    def reply_audio(self, response: str | None) -> None:
        if not self.history.replies:
            self.placement.open_reply()
        self.floor.fire(floor.OUTPUT)
