"""The router for a provider that names its items and responses, and replies when it is asked to."""

from ..machines import announcement, floor, items, reply, response
from ..providers import signals as wire
from ..providers.base import Wire
from ..signals import Signal
from . import signals
from .delivery.outbox import Kind
from .history.items import Items
from .response import Response
from .router import Router


class IdRouter(Router):
    placement: Items
    request: str | None = None  # our latest request for a reply to a tool result or typed text

    def place(self) -> Items:
        self.placement, self.response = Items(self.history), Response(self.context)
        return self.placement

    def settle(self) -> None:
        super().settle()
        if self.announcer.backlog.waiting:
            self.delivery.press_if_urgent()
            self.drain()

    def route(self, signal: Signal) -> None:
        placement = self.placement
        match signal:
            case wire.ResponseCreated():
                self.response.created(signal)
            case wire.ResponseDone():
                self._response_done(signal)
            case signals.ResponseBegan(request):
                if request is not None and request == self.announcer.request:
                    self.announcer.fire(announcement.REPLY_BEGAN)
                self.floor.fire(floor.OUTPUT)
            case signals.ResponseEnded(outcome, empty):
                self.reply_ended(outcome, empty)
            case signals.ReplyBegan():
                placement.fire(items.REPLY_BEGAN)
                self.history.reply_began()
            case signals.ReplyOver():
                placement.fire(items.REPLY_OVER)
                self.history.reply_over()
            case wire.Output(response_id, parts):
                if self.response.takes_output(response_id):
                    self.signals += parts
            case wire.ReplyTranscript(item, text):
                placement.reply_transcript(item, text)
                self.floor.fire(floor.OUTPUT)
            case wire.SpeechCommitted(item):
                placement.speech_committed(item)
                self.floor.fire(floor.PROMPTED)
            case wire.ItemPlaced(item, previous):
                placement.item_placed(item, previous)
            case wire.AudioAdded(item):
                placement.utterance(item)
            case wire.UserTranscript(item, text):
                placement.user_transcript(item, text)
            case wire.MessageAdded(item, role, text):
                placement.message_added(item, role, text)
            case wire.MessageCut(item):
                placement.message_cut(item)
            case wire.ToolCalled(call):
                if self.delivery.tools.add(call):
                    self.floor.fire(floor.OUTPUT)
            case wire.RequestRefused(request):
                self._refused(request)
            case signals.RequestDue():
                self.request = self.ask(Kind.PROMPT)
            case signals.CancelDue():
                self.delivery.outbox.put(self.provider.cancel_frame(self.response.id), Kind.THIS_SOCKET)
            case _:
                super().route(signal)

    def _response_done(self, done: wire.ResponseDone) -> None:
        if self.response.takes_end(done):
            if done.has_output:
                self.response.takes_output(done.id)
            self.signals += done.parts
            self.drain()
            self.response.fire(response.DONE, done)

    def _refused(self, request: str) -> None:
        if request in (self.announcer.request, self.request) and self.floor.fire(floor.REFUSED):
            if request == self.request:
                self.request = None
                self.floor.fire(floor.WANT_REPLY)
            else:
                self.announcer.fire(announcement.REFUSED)

    def leave_socket(self) -> None:
        self.request = None
        super().leave_socket()

    def ask(self, kind: Kind) -> str:
        request = self.delivery.outbox.new_id()
        self.delivery.outbox.put(self.provider.request_frame(request), kind)
        return request

    def send_text(self, text: str) -> None:
        slot, item = self.history.add_typed(text), self.delivery.outbox.new_id()
        slot.fix_place()
        self.placement.name(slot, item)
        self.prompt(self.provider.text_frame(text, item))

    def prompt(self, frame: Wire, answers: str | None = None) -> None:
        self.delivery.outbox.put(frame, Kind.CONTEXT, answers)
        self.floor.fire(floor.WANT_REPLY)

    def user_text(self, item: str | None, delta: str) -> None:
        self.placement.user_text(item or "", delta)
        self.floor.fire(floor.USER_TEXT)

    def reply_text(self, response: str | None, item: str | None, delta: str) -> None:
        if self.response.takes_output(response):
            slot = self.history.replies.get(item) or self.placement.open_reply(item or "")
            if slot and (line := slot.fire(reply.DELTA if delta.strip() else reply.SPACE, delta)):
                self.events.show("assistant", line)
            self.floor.fire(floor.OUTPUT)

    def reply_audio(self, response: str | None) -> None:
        if self.response.takes_output(response):
            self.floor.fire(floor.OUTPUT)
