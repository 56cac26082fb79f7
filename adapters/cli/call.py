"""What happened in a replayed call, and when: gathered by watching its `Conversation`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..conversation.conversation import Conversation, core_of
from ..conversation.delivery.delivery import ANNOUNCEMENT, BEHIND_ANOTHER
from ..conversation.delivery.notification import ENDED, Notification, NotificationChanged, result_of
from ..conversation.history.slots import Slot
from ..events import Audio, Message, ToolCall, ToolCallCancelled, Usage
from ..text.json_text import arguments_of, as_text


@dataclass
class Speech:
    message: Message
    began: float
    ended: float
    sealed: float
    played: "Span | None" = None
    """When the caller heard it, where playback is followed."""


@dataclass
class Span:
    """A stretch of time with one meaning."""

    label: str
    began: float
    ended: float


@dataclass
class Tool:
    name: str
    began: float
    ended: float = 0
    outcome: str = "no answer in the log"
    arguments: str = ""
    result: str | None = None


@dataclass
class Fate:
    number: int
    text: str
    began: float
    state: str = "queued"
    attempts: int = 0
    waits: list[Span] = field(default_factory=list)
    flights: list[Span] = field(default_factory=list)
    open_span: Span | None = None


@dataclass
class Step:
    """Something that the application did to steer the call."""

    kind: str
    time: float
    text: str


@dataclass
class Call:
    provider: str
    timed: bool
    """Whether times are seconds from the start. If not, they are line numbers."""
    length: float = 0
    speech: list[Speech] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    fates: list[Fate] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    sent: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def messages(self) -> list[Message]:
        return [speech.message for speech in self.speech if speech.message.text]


class Watcher:
    def __init__(self, conversation: Conversation, call: Call, start: float) -> None:
        self._call, self._start = call, start
        self._core = core_of(conversation)
        self._core.history.on_commit.append(self._note_slot)
        self._core.watch(self._note_route)
        self._by_item: dict[str | None, Speech] = {}
        self._answered: list[object] = []
        self._tools: dict[object, Tool] = {}
        self._fates: dict[Notification, Fate] = {}
        self._head: Notification | None = None
        # This maps a message's id to the time at which its reply ended on the wire.
        self._generated: dict[int, float] = {}
        self._audio_began: dict[int | None, float] = {}
        self._played: dict[int, Span] = {}
        self._player_free = 0.0
        self._replying: Sequence[Slot] = ()

    def _note_slot(self, slot: Slot) -> None:
        sealed = self._core.timers.now if slot.sealed_at is None else slot.sealed_at
        ended = sealed if slot.ended is None else min(slot.ended, sealed)
        ended = self._generated.pop(slot.id, ended - self._start)
        began, played = slot.began - self._start, self._played.pop(slot.id, None)
        self._by_item[slot.item] = speech = Speech(slot.message(), began, ended, sealed - self._start, played)
        self._call.speech.append(speech)

    def _note_route(self, name: str, fields: tuple[Any, ...]) -> None:
        now = self._core.timers.now - self._start
        match name, fields:
            case "ToolEnded.answered", [signal]:
                self.answered(signal.call_id)
                if (tool := self._tools.get(signal.call_id)) and signal.result is not None:
                    tool.result = signal.result
            case "ToolAnswered" | "ResultLost", [call, result, *_] if tool := self._tools.get(call.call_id):
                tool.result = as_text(result)
            case "MessageEnded.cut" | "MessageEnded.truncated", [signal]:
                if speech := self._by_item.get(signal.item or ""):
                    speech.message = replace(speech.message, interrupted=speech.message.role == "assistant")
            case "ServerPlayback.started", _:
                self._audio_began[None] = now
            case "MessageHeard" | "MessageUnheard", [slot, *_]:
                arrived = self._audio_began.pop(slot.id, self._audio_began.get(None))
                if arrived is not None:
                    self._played[slot.id] = Span("heard", min(max(arrived, self._player_free), now), now)
                    self._player_free = now

    def answered(self, call_id: object) -> None:
        self._answered += [call_id] if isinstance(call_id, str) else []

    def steered(self, name: str, arguments: dict[str, Any]) -> None:
        match name, arguments:
            case "add_context", {"content": content, "key": key}:
                text = content if isinstance(content, str) else f"{len(content)} messages"
                kind, text = "context", f"{key}: " * bool(key) + (text.strip() or "(removed)")
            case "condense", {"summary": summary, "through": through}:
                kind, text = "summary", f"through message {through}: {summary}"
            case "renew", {"now": now}:
                kind, text = "renewal", "at once" if now else "once all is heard"
            case _:
                return
        self._call.steps.append(Step(kind, self._core.timers.now - self._start, text))

    def after_input(self, now: float) -> None:
        now = self._call.length = max(self._call.length, now - self._start)
        self._note_answers()
        for event in self._core.events.drain():
            if isinstance(event, ToolCall):
                self._tools[event.call_id] = tool = Tool(event.name, now, arguments=arguments_of(event))
                self._call.tools.append(tool)
            elif isinstance(event, Audio):
                self._audio_began.setdefault(event.message_id, now)
            elif isinstance(event, ToolCallCancelled):
                self._end_tool(event.call_id, "cancelled")
            elif isinstance(event, NotificationChanged):
                self._note_change(event)
        for slot in self._replying:
            if slot.is_in("playing"):
                self._generated[slot.id] = now
        self._replying = self._core.history.under_way()
        # Only the first in line waits for the floor itself; looking at no other keeps this linear.
        announcer = self._core.router.announcer
        first = announcer.batch[0] if announcer.batch else announcer.backlog.front
        head = first.public if first else None
        if self._head is not None and self._head is not head and self._head.state == "queued":
            self._switch(self._fates[self._head], BEHIND_ANOTHER)
        if head is not None:
            self._switch(self._fates[head], " + ".join(head.waiting_for))
        self._head = head

    def _note_answers(self) -> None:
        while self._answered:
            self._end_tool(self._answered.pop(), "answered")

    def _end_tool(self, call_id: object, outcome: str) -> None:
        if tool := self._tools.pop(call_id, None):
            tool.ended, tool.outcome = self._call.length, outcome

    def _note_change(self, event: NotificationChanged) -> None:
        fate = self._fates.get(event.notification)
        if fate is None:
            fate = self._fates[event.notification] = Fate(
                result_of(event.notification).number, event.notification.text, self._call.length
            )
            self._call.fates.append(fate)
        fate.state, fate.attempts = event.state, event.notification.attempts
        label = None if event.state in ENDED else ANNOUNCEMENT if event.state == "sent" else BEHIND_ANOTHER
        self._switch(fate, label)

    def _switch(self, fate: Fate, label: str | None) -> None:
        now, span = self._call.length, fate.open_span
        if span is not None:
            if span.label == label:
                return
            spans = fate.flights if span.label == ANNOUNCEMENT else fate.waits
            if spans and (spans[-1].label, spans[-1].ended) == (span.label, span.began):
                spans[-1].ended = now
            elif now > span.began:
                spans.append(Span(span.label, span.began, now))
        fate.open_span = None if label is None else Span(label, now, now)

    def finish(self) -> None:
        """The log has ended, whether or not the call had."""
        self._note_answers()
        self._call.usage = self._core.translator.usage
        for slot in self._core.history.slots:
            self._note_slot(slot)
        for tool in self._tools.values():
            tool.ended = self._call.length
        for fate in self._call.fates:
            self._switch(fate, None)
