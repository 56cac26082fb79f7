"""What must hold after each move of a whole call, judged from its inputs and outputs alone."""

import json
import re
from collections import Counter
from typing import Any

from ...conversation.conversation import Conversation
from ...conversation.delivery.notification import ENDED, Notification, NotificationChanged
from ...events import Audio, Idle, Message, MessageCommitted, Status, StopAudio
from ...providers.base import Wire
from .. import properties as must
from ..model import ConversationModel

_FOLLOWS = {
    None: "queued",
    "queued": "sent expired failed cancelled",
    "sent": "queued delivered failed cancelled",
}
_STOPS_ANYTHING = ("interrupt", "close", "end cancelled", "move", "drop", "leave")
_REQUESTS = ("response.create", "request_reply")


def as_it_stands(conversation: Conversation) -> object:
    """But for what only time would show: which messages are final yet, and audio that plays on."""
    snapshot = conversation.snapshot()
    messages = [
        [each[name] for name in ("id", "role", "text", "interrupted")] for each in snapshot["messages"]
    ]
    due = [
        each for each in snapshot["notifications"] if (each["expires_in"] or 1) > 0 and "audio" not in each
    ]
    # The next session marks each call like this.
    calls = [each | {"session_gone": True} for each in snapshot["calls"]]
    rest = ("typed", "held", "turn_id", "contexts", "summary", "usage")
    return messages, due, calls, *map(snapshot.get, rest)


class Checks(ConversationModel):
    checks = (
        *(must.HELD, must.OVER_USER, must.BUSY, must.CANCEL, must.ONE_IN_FLIGHT, must.PROMPT, must.HEARD),
        *(must.CANCELLED, must.PROTECTED, must.UNMUTES, must.CONTEXT_ONCE, must.RENEWED, must.FRAME_ORDER),
        *(must.ATTEMPTS, must.WHOLE_REPLY, must.SNAPSHOT, must.SHOWN, must.RESULT_KEPT),
        *(must.SLOTS_SEAL, must.NOTIFICATIONS_END),
    )

    def __init__(self, provider: str, **options: Any) -> None:
        super().__init__(provider, frozenset(), **options)
        self.provider, self.options, self.move_made = provider, self.core.options, ""
        self.was_cancelled = self.was_overtaken = self.was_interrupted = self.plays_recording = False
        self.offline = self.was_muted = self.speaking = self.renewing = self.may_unmute = False
        self.mark = self.heard = 0
        # This is the application's own voice detection.
        self.suspects = False
        self.speech_began = 0.0
        self.states: dict[Notification, str | None] = {}
        # This maps a notification's text to its attempts.
        self.allowed: dict[str, int] = {}
        self.protected: set[str] = set()
        self.fillers: set[str] = set()
        self.unwanted: set[Notification] = set()
        self.contexts: list[str] = []
        # These texts have been given to the current session.
        self.given: Counter[str] = Counter()
        self.after_renewal: set[str] = set()
        # No frame has had these results.
        self.owed: set[str] = set()
        # The keys are replies.
        self.words: dict[str, list[str]] = {}
        self.final: set[int] = set()
        self.lines: dict[int, str] = {}
        self.status = self.conversation.status
        self.request: Wire | None = None

    def unfinished(self) -> str | None:
        waits_for_text = self.provider == "cascade" or self.options.realtime_text
        left = {
            must.UNMUTES: self.conversation.muted,
            must.RENEWED: self.renewing,
            must.NOTIFICATIONS_END: self.states,
            must.RESULT_KEPT: self.owed,
            must.CONTEXT_ONCE: not waits_for_text and not all(map(self.given.get, self.contexts)),
            must.SLOTS_SEAL: any(each.pending for each in self.conversation.history),
        }
        return next((each.name for each, is_left in left.items() if is_left), None)

    def apply(self, move: str) -> None:
        self.move_made = move
        super().apply(move)

    def observe(self) -> None:
        conversation = self.conversation
        urgent = any(each.priority == "high" for each in self.states)
        frames, events = conversation.data_to_send(), conversation.events()
        for event in events:
            self._check_event(event)
        cancelled = [each.get("reply") for each in frames]
        self.was_cancelled = any(each.get("type") == "cancel" for each in frames)
        if self.request and self.request.get("id", "") in cancelled:
            self.request = None
        for frame in frames:
            if frame.get("id", "") not in cancelled and not (self.offline and conversation.closed):
                self._check_frame(frame)
        if StopAudio in map(type, events) or any(each.get("type", "").endswith("cancel") for each in frames):
            self._check_cut(urgent or self.move_made == "notify high", StopAudio in map(type, events))
        self._check_notifications()
        for message in conversation.history:
            if not message.pending and message.id not in self.final:
                self._check_whole(message)
        shown = self.status if self.options.status_events else conversation.status
        must.SHOWN.require(shown == conversation.status, "the status changed with no event")
        must.SHOWN.require(shown.connected != (self.offline or conversation.closed), "connected is wrong")
        self.was_muted = conversation.muted
        self.plays_recording = any(each.text.startswith("recorded") for each in self.states)

    def _check_event(self, event: object) -> None:
        match event:
            case NotificationChanged(notification, state):
                self._check_change(notification, state)
            case Audio(data, mark):
                must.STOPS.require(mark == self.mark + len(data), "the marks do not add up")
                self.mark = mark
            case StopAudio(mark):
                self.mark = self.heard = mark
            case Status():
                must.SHOWN.require(event != self.status, "a status came twice")
                self.status = event
            case Idle():
                must.BUSY.require(not (self.states or self.offline or self.held), "idle, with something open")
            case MessageCommitted(message) if self.options.frame_ids and self.move_made != "move":
                must.SHOWN.require(self.lines.pop(message.id) == message.text, "its last frame differs")
            case {"id": int(number), "text": str(text), "partial": partial, "role": role}:
                grows = text.startswith(self.lines.get(number, "")) or not partial
                must.SHOWN.require(grows or role == "user" or self.options.captions != "heard", "it shrank")
                self.lines[number] = text

    def _check_change(self, notification: Notification, state: str) -> None:
        before, most = (
            self.states.get(notification),
            self.allowed.get(notification.text, self.options.max_attempts),
        )
        must.HONEST.require(state in _FOLLOWS[before].split(), f"{before} became {state}")
        self.states[notification] = state
        must.ATTEMPTS.require(notification.attempts <= most, "it was sent too often")
        if state == "sent":
            must.HELD.require(not self.held, "sent while held")
            must.OVER_USER.require(not self.speaking, "sent while the user speaks")
            # A filler needs no session.
            is_filler = notification.text in self.fillers
            must.BUSY.require(is_filler or not self.offline, "sent while disconnected")
            must.RENEWED.require(is_filler or not self.renewing, "sent to the old session")
            must.CANCELLED.require(notification not in self.unwanted, "sent after it was cancelled")
            # A filler does not undo the tool call that unmuted.
            self.may_unmute &= is_filler
        elif state == "failed" and not (self.conversation.closed or self.move_made == "move"):
            must.ATTEMPTS.require(notification.attempts == most, "it failed with attempts to spare")
        if state in ENDED:
            self.owed.discard(notification.text.split()[-1])
            del self.states[notification]

    def _check_notifications(self) -> None:
        sent = [each for each in self.states if each.state == "sent" and each.text not in self.fillers]
        protected = [each for each in sent if each.text in self.protected]
        must.ONE_IN_FLIGHT.require(len(sent) <= (1 if protected else self.options.max_batch), "too many")
        must.UNMUTES.require(protected or not self.conversation.muted, "muted, with nothing to protect")
        must.PROTECTED.require(self.conversation.muted or not protected or self.may_unmute, "not muted")
        for each, state in self.states.items():
            must.HONEST.require(each.state == state, "its state changed with no event")
            must.PROMPT.require(each.waiting_for, "it waits for nothing")

    def _check_cut(self, urgent: bool, stops_audio: bool) -> None:
        move, is_cascade = self.move_made, self.provider == "cascade"
        if move in _STOPS_ANYTHING or self.conversation.closed or self.offline:
            return
        has_silent_player = stops_audio and self.options.playback in ("auto", "reported")
        # A silent cascade, or a silent player, is given up.
        if move == "wait" and (is_cascade or has_silent_player):
            return
        # An earlier reply was taken for this reply, and missed.
        if move == "start asked" and self.was_overtaken:
            return
        # The first audio belongs to a reply that was stopped.
        if move.startswith(("start", "say")) and not self.mark:
            return
        if move == "type" and not (self.was_muted and self.conversation.muted):
            return
        # The reply was on its way when the application interrupted.
        if self.was_interrupted and move.startswith(("start", "say", "call")):
            return
        must.PROTECTED.require(not (self.was_muted and self.conversation.muted), "protected speech was cut")
        must.PROTECTED.require(
            not self.was_muted or not move.startswith("speech_starts"), "speech cut protected speech"
        )
        lasted = self.now - self.speech_began >= self.options.barge_in_after
        by_speech = (
            (self.speaking or move.startswith(("wait", "hear"))) and lasted and self.provider != "gpt-live"
        )
        by_speech |= move.startswith("hears") and self.plays_recording
        by_speech |= (
            is_cascade and move.startswith(("hear", "speech_starts", "suspect yes")) and not stops_audio
        )
        if not (by_speech or (self.suspects and move.startswith(("start", "say", "call")))):
            must.CANCEL.require(urgent, "nothing is urgent, and nobody has spoken for long enough")
            must.HELD.require(not self.held, "cut while held")
            must.RENEWED.require(not self.renewing, "cut for what only the next session is given")

    def _check_frame(self, frame: Wire) -> None:
        texts = re.findall(r"(?:context|news|typed|result)\d+", json.dumps(frame))
        self.owed -= set(texts)
        must.BUSY.require(not self.offline, "a frame left while disconnected")
        if self.provider == "cascade" and "messages" in frame:
            self.given.clear()
            must.FRAME_ORDER.require(frame["messages"][-1]["role"] != "assistant", "it calls for no reply")
            texts = [each for each in texts if not (each.startswith("result") and self.renewing)]
        self.given.update(texts)
        for text in texts:
            must.RENEWED.require(text not in self.after_renewal, f"{text} reached the old session")
            must.CONTEXT_ONCE.require(
                self.given[text] == 1 or text not in self.contexts, f"{text} came twice"
            )
            if text.startswith(("news", "typed")) and not self.renewing:
                must.FRAME_ORDER.require(all(map(self.given.get, self.contexts)), f"{text} passed a context")
        if frame.get("type") in _REQUESTS and self.provider != "gpt-live":
            self.request, self.was_overtaken = frame, False
            for each in self.states:
                in_flight = each.waiting_for == ("announcement",) and each.text.startswith("news")
                must.FRAME_ORDER.require(
                    not in_flight or self.given[each.text] or self.mark, "request before text"
                )

    def _check_whole(self, message: Message) -> None:
        self.final.add(message.id)
        words = f"{message.text} {message.unheard}".replace(".", "").split()
        if message.role == "assistant" and (whole := self.words.get(words[0].partition("w")[0])):
            must.WHOLE_REPLY.require(words == whole[: len(words)], f"{words} is not the start of {whole}")
            must.WHOLE_REPLY.require(
                len(words) == len(whole) or self.move_made == "move", f"{whole} lost words"
            )
            must.WHOLE_REPLY.require(
                message.interrupted or not message.unheard, "it is cut, but not interrupted"
            )
