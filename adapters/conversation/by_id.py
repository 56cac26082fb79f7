"""The router for a provider that names its items and responses, and replies when it is asked to."""

from typing import cast

from ..events import Message
from ..machines import announcement, floor, generation, items, replays, reply, request, response, tool_call
from ..providers import signals as wire
from ..providers.base import Wire
from ..signals import Signal
from . import signals
from .delivery.outbox import Answer, Kind, Typed
from .delivery.requests import Requests
from .history.items import Items
from .history.replays import Item, Replays
from .response import Response
from .router import Router


class IdRouter(Router):
    placement: Items

    def place(self) -> Items:
        self.placement, self.response = Items(self.history), Response(self.context)
        self.requests, self.replays = Requests(self.context), Replays(self.history, self.placement)
        # A response created before the speech ends answers it all the same, from its first output.
        self._created = floor.THOUGHT if self.provider.responds_early else floor.OUTPUT
        return self.placement

    def settle(self) -> None:
        super().settle()
        if self.announcer.backlog.waiting:
            self.delivery.press_if_urgent()
            if self.signals:  # a cut may have freed the floor
                super().settle()

    def route(self, signal: Signal) -> None:
        placement = self.placement
        match signal:
            case wire.ResponseCreated():
                self.response.created(signal)
            case wire.ResponseDone():
                self._response_done(signal)
            case signals.ResponseBegan(answers):
                self._response_began(answers)
            case signals.ResponseEnded(outcome, empty):
                if outcome == "cancelled" and not empty:
                    self.listener.interrupt(self.playback_routes.undecided())
                self.reply_ended(outcome, empty)
                self.requests.reply_ended(outcome, empty)
            case signals.ReplyBegan():
                placement.fire(items.REPLY_BEGAN)
                super().route(signal)
            case signals.ReplyOver():
                placement.fire(items.REPLY_OVER)
                super().route(signal)
            case signals.ReplyLost():
                self.requests.fire(request.CANCELLED)
                super().route(signal)
            case wire.OutputAdded(response_id, item):
                self.response.output_added(response_id, item)
                if not self.response.is_aside(response_id):
                    self.generation.goes_on()
            case wire.Generated(item):
                super().route(signal)
                if self.floor.is_in("speaking") and item == next(reversed(self.history.replies), None):
                    self.generation.fire(generation.GENERATION_OVER)
            case signals.EndMissing():
                self.signals.append(signals.ResponseEnded("completed", False))
            case signals.Crossed():
                self.interrupt()
            case wire.Output(response_id, parts):
                if self.response.takes_output(response_id):
                    self.signals += parts
            case wire.ReplyTranscript(item, text):
                placement.reply_transcript(item, text)
                self.floor.fire(floor.OUTPUT)
            case wire.SpeechCommitted(item):
                self.user_spoke()
                placement.speech_committed(item)
                # A commit by hand ends the speech with no `speech_stopped`.
                self.floor.fire(floor.PROVIDER_QUIET if placement.is_in("none") else floor.PROMPTED)
            case wire.SpeechDiscarded():
                placement.speech_stopped()
                self.floor.fire(floor.SPEECH_DISCARDED)
            case wire.UserDraft(item, text):
                placement.user_draft(item, text)
                self.floor.fire(floor.USER_TEXT)
            case wire.AnswerEchoed(call_id):
                self.requests.echoed(call_id)
                self.delivery.tools.echoed(call_id)
            case signals.ResultLost(call):
                self.requests.echoed(call.call_id)  # no echo will come
                super().route(signal)
            case wire.ServerCallStarted(item):
                self.delivery.tools.server_call_started(item)
            case wire.ServerCallEnded(item):
                if self.delivery.tools.server_call_ended(item):
                    self.floor.fire(floor.PROMPTED)
            case wire.ItemPlaced(item, previous):
                self.response.item_placed(item)
                placement.item_placed(item, previous)
            case wire.AudioAdded(item):
                placement.utterance(item)
            case wire.UserTranscript(item, text):
                placement.user_transcript(item, text)
            case wire.MessageAdded(item, role, text):
                self.requests.echoed(item)
                if not self._is_ours(item):
                    self.replays.message_added(Item(item, role, text))
            case wire.MessageCut(item):
                placement.message_cut(item)
            case wire.Truncated(item):
                placement.message_cut(item)
                super().route(signal)
            case wire.Timed(item, stamp):
                placement.timed(item, stamp)
            case wire.ToolCalled(call):
                if self.tool_called(call):
                    self.floor.fire(floor.OUTPUT)
            case wire.RequestRefused(event_id):
                self._refused(event_id)
            case wire.FrameRefused(event_id):
                if event_id == self.announcer.item:
                    self.announcer.fire(announcement.TEXT_REFUSED)
                self.delivery.tools.refused(event_id)
            case wire.AnswerRefused(event_id):
                self.delivery.tools.refused(event_id if self._is_ours(event_id) else None)
            case wire.SessionReplaced():
                if self.floor.is_in("connected"):
                    self.disconnect()
                    self.floor.fire(floor.CONNECT)
                    self.drain()
                    self.provider.events_read = 1
            case signals.ReplyWanted():
                self.floor.fire(floor.WANT_REPLY)
            case signals.ReplyUnwanted():
                self.floor.fire(floor.UNWANT_REPLY)
            case signals.RequestDue():
                self.requests.id = self.ask(Kind.PROMPT, None)
            case signals.CancelDue():
                self.delivery.outbox.put(self.provider.cancel_frame(self.response.id), Kind.THIS_SOCKET)
            case _:
                super().route(signal)

    def _is_ours(self, name: str | None) -> bool:
        return name is not None and name.startswith(self.delivery.outbox.id_prefix)

    def _response_began(self, answers: str | None) -> None:
        self.replays.fire(replays.OTHER_REPLY if answers is None else replays.OUR_REPLY)
        if announces := answers is not None and answers == self.announcer.request:
            self.announcer.fire(announcement.REPLY_BEGAN)
        self.requests.reply_began(answers)
        if self.requests.is_in("answering"):
            self.delivery.tools.tell_answered(tool_call.REPLY_BEGAN)
        self.floor.fire(self._created)
        if announces and not self.floor.is_in("quiet"):
            self.signals.append(signals.Crossed())

    def user_spoke(self) -> None:
        self.replays.fire(replays.SPEECH)
        super().user_spoke()

    def restore(self) -> None:
        super().restore()
        self.requests.fire(request.RESTORED)
        self.drain()
        self.floor.fire(floor.UNWANT_REPLY)
        for outgoing in self.delivery.outbox.waiting:
            if isinstance(outgoing.content, Typed):
                self.requests.prompt(outgoing.content.item)

    def _response_done(self, done: wire.ResponseDone) -> None:
        if self.response.takes_end(done):
            if done.has_output:
                self.response.takes_output(done.id)
            self.signals += done.parts
            self.drain()
            self.response.fire(response.DONE, done)

    def _refused(self, named: str | None) -> None:
        event_id = named or self.announcer.request or self.requests.id
        if (
            event_id
            and event_id in (self.announcer.request, self.requests.id)
            and self.floor.fire(floor.REFUSED)
        ):
            if event_id == self.requests.id:
                self.requests.fire(request.REFUSED)
            else:
                self.announcer.fire(announcement.FRAMES_LEFT)
                self.announcer.fire(announcement.REFUSED)

    def leave_socket(self) -> None:
        self.requests.id = None
        self.response.leave_socket()
        super().leave_socket()
        self.replays.fire(replays.SOCKET_GONE)

    def interrupt(self) -> None:
        self.floor.fire(floor.STOP)
        super().interrupt()

    def remember(self, message: Message) -> None:
        self.replays.remember(message)

    def is_aside(self, response: object) -> bool:
        return self.response.is_aside(response)

    def ask(self, kind: Kind, owner: object) -> str:
        event_id = self.delivery.outbox.new_id()
        self.delivery.outbox.put(self.provider.request_frame(event_id), kind, owner)
        return event_id

    def send_text(self, text: str) -> None:
        slot = self.history.add_typed(text)
        slot.fix_place()
        self.user_is_there()
        self.placement.name(slot, self.put_typed(slot.id, text))

    def prompt(self, frame: Wire, key: str, owner: object, content: Typed | Answer) -> None:
        self.delivery.outbox.put(frame, Kind.CONTEXT, owner, content)
        self.requests.prompt(key)

    def user_text(self, item: str | None, delta: str) -> None:
        if not delta.isascii():
            delta = self.halves.mend(item, delta)
        if self.placement.user_text(item or "", delta):  # so the user is still talking
            self.user_spoke()
            self.floor.fire(floor.PROMPTED)
        self.floor.fire(floor.USER_TEXT)

    def reply_text(self, response: str | None, item: str | None, delta: str) -> None:
        if self.response.takes_output(response):
            if not delta.isascii():
                delta = self.halves.mend(item, delta)
            slot = self.history.replies.get(item) or self.placement.open_reply(item or "")
            if slot and (line := slot.fire(reply.DELTA if delta.strip() else reply.SPACE, delta)):
                self.events.show("assistant", line, slot)
            self.floor.fire(floor.OUTPUT)

    def reply_audio(self, response: str | None, item: str | None, data: wire.Chunk) -> None:
        if self.response.takes_output(response):
            self.floor.fire(floor.OUTPUT)
            if self.gives_audio and data:
                item = item or self.response.id or ""
                if slot := self.history.replies.get(item) or self.placement.open_reply(item):
                    self.listener.audio(slot, cast(bytes, data))
