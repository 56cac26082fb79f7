"""A server that sends anything at any time: far more than a real server does, and in any order."""

from collections.abc import Callable, Mapping
from typing import Any

from ..conversation.conversation import Event
from ..conversation.delivery.notification import NotificationChanged
from ..events import Idle, ToolCall
from ..providers.base import Wire
from ..wire import wire_for
from .scenario import Scenario
from .simulator import Agent, SimulatedCall

_REQUESTS = ("response.create", "request_reply", "request_speech")
_BYTES_A_SECOND = 48_000
_LONGEST_WAITS = 150


class DisorderlyCall(SimulatedCall):
    """The server reads no frame, so nothing says what is right. The call must still come to rest."""

    is_replying = False
    is_draining = True
    """Whether the application takes each frame as soon as it is made."""

    def __init__(
        self, scenario: Scenario, agent: Agent, tools: Mapping[str, Wire], options: dict[str, Any]
    ) -> None:
        super().__init__(scenario, agent, tools, options)
        self.provider, self.wire = scenario.provider, wire_for(scenario.provider)
        self.frames: list[Wire] = []
        self.calls: list[str] = []
        if self.provider == "gpt-live":
            self.wire.now = self._world.clock

    def misbehave(self, how: str) -> None:
        for event in moves_of(self.provider)[how](self):
            self._note("<-", event)
            self._pass_on(event)

    def latest(self, *kinds: str) -> Wire | None:
        return next((frame for frame in reversed(self.frames) if frame.get("type") in kinds), None)

    def _take_frames(self) -> list[Wire]:
        self.frames += self.conversation.data_to_send() if self.is_draining else []
        return []

    def _follow(self, event: Event) -> None:
        self._idle_in_a_row = event.count if isinstance(event, Idle) else 0
        if isinstance(event, ToolCall):
            self.calls.append(event.call_id)
        elif isinstance(event, NotificationChanged) and event.notification not in self.notifications:
            self.notifications.append(event.notification)

    def _require(self, holds: object, what: str) -> None:
        """The orderly server's truth says nothing of this call."""

    def finish(self) -> None:
        # A call that is idle may still be waiting for a transcript, or for a stalled reply.
        self.advance(_LONGEST_WAITS)
        super().finish()

    def _check_at_rest(self) -> None:
        for each in self.conversation.notifications:
            if not {"hold", "connection", "playback", "tool call"} & set(each.waiting_for):
                self._fail(f"{each.text!r} is still {each.state}, waiting for {each.waiting_for}")
        if any(message.pending for message in self.conversation.history):
            self._fail("a message is never committed")


Move = Callable[[DisorderlyCall], list[Wire]]


def _starts(call: DisorderlyCall, *, asked: bool = True) -> list[Wire]:
    call.is_replying = True
    events: list[Wire] = call.wire.reply_starts(call.latest(*_REQUESTS) if asked else None)
    return events


def _in_reply(move: Move, *, ends: bool = False) -> Move:
    """Output needs a reply to name. A cascade's is the latest that was requested."""

    def make(call: DisorderlyCall) -> list[Wire]:
        needs_start = call.provider != "gpt-live" and (call.provider == "cascade" or not call.is_replying)
        events = (_starts(call) if needs_start else []) + move(call)
        call.is_replying = not ends
        return events

    return make


def _ends(*how: str) -> Move:
    return _in_reply(lambda call: call.wire.reply_ends(*how), ends=True)


def _calls(name: str) -> Move:
    return _in_reply(lambda call: call.wire.calls(f"c{len(call.calls)}", name))


def _audio(seconds: float) -> Move:
    return _in_reply(lambda call: call.wire.audio(bytes(round(seconds * _BYTES_A_SECOND))))


def _together(*moves: Move) -> Move:
    return lambda call: [event for move in moves for event in move(call)]


def _event(kind: str, **fields: object) -> Move:
    return lambda call: call.wire.event(kind, **fields)


def _refuses(kind: str, *code: str) -> Move:
    return lambda call: call.wire.refuses(call.latest(kind) or {}, *code)


def _echoes(call: DisorderlyCall) -> list[Wire]:
    frame = call.latest("conversation.item.create")
    return call.wire.adds(frame["item"]) if frame else []


def _adds(role: str, text: str) -> Move:
    content = [{"type": "input_text" if role == "user" else "output_text", "text": text}]
    return lambda call: call.wire.adds({"type": "message", "role": role, "content": content})


def _replays(age: int) -> Move:
    return lambda call: [
        event for each in call.conversation.history[-age:][:1] for event in _adds(each.role, each.text)(call)
    ]


def _settings(*, answers: bool = True, interrupts: bool = True, speaks: bool = True) -> Move:
    detection = {"create_response": answers, "interrupt_response": interrupts}
    heard = {"turn_detection": detection, "transcription": {"model": "any"} if answers else None}
    session = {"output_modalities": ["audio" if speaks else "text"], "audio": {"input": heard}}
    return _event("session.updated", session=session)


def _speech(kind: str, **fields: object) -> Move:
    return lambda call: [{"type": kind, **fields}]


_says = _in_reply(lambda c: c.wire.says(" aa bb."))
_whole_reply = _together(_says, _audio(1), _ends())
_OUTPUT: dict[str, Move] = {
    "hears a word": lambda c: c.wire.hears(" uu"),
    "hears a space": lambda c: c.wire.hears(" "),
    "says words": _says,
    "says a space": _in_reply(lambda c: c.wire.says(" ")),
    "gives short audio": _audio(0.2),
    "gives long audio": _audio(3),
    "speaks aloud": _together(_says, _audio(2)),
    "calls a tool": _calls("lookup"),
    "calls a background tool": _calls("background"),
}
_TURNS: dict[str, Move] = _OUTPUT | {
    "hears speech begin": lambda c: c.wire.speech_starts(),
    "hears speech end": lambda c: c.wire.speech_stops(),
    "ends its reply": _ends(),
    "cuts its reply": _in_reply(lambda c: c.wire.reply_is_cut(), ends=True),
    "gives a whole reply": _whole_reply,
}
_FINAL_TEXT: dict[str, Move] = {
    "transcribes": lambda c: c.wire.transcribes("Two whole words."),
    "transcribes nothing": lambda c: c.wire.transcribes(""),
    "fails": _ends("failed"),
}
_GEMINI: dict[str, Move] = _TURNS | {
    "thinks": lambda c: c.wire.thinks(),
    "writes": lambda c: c.wire.writes("ww"),
    "is interrupted": lambda c: c.wire.interrupts(),
    "stops short": lambda c: c.wire.is_stopped(),
    "finishes generating": lambda c: c.wire.content(generationComplete=True),
    "goes on to another message": lambda c: c.wire.turn_completes("IN_PROGRESS"),
    "cancels a call": lambda c: c.wire.cancels_call(c.calls[-1]) if c.calls else [],
    "gives a handle": lambda c: [{"sessionResumptionUpdate": {"newHandle": "h", "resumable": True}}],
}
_OPENAI: dict[str, Move] = {
    **_TURNS,
    **_FINAL_TEXT,
    "starts the requested reply": _starts,
    "starts a reply unasked": lambda c: _starts(c, asked=False),
    "gives a whole reply unasked": _together(lambda c: _starts(c, asked=False), _whole_reply),
    "trails a finished reply": lambda c: c.wire.says(" cc") if c.wire.response else [],
    "creates its reply again": _in_reply(
        lambda c: c.wire.event("response.created", response=c.wire.response)
    ),
    "begins a reply unseen": lambda c: _starts(c, asked=False)[:0],
    "finishes a message": _in_reply(lambda c: c.wire.message_ends()),
    "restates a message": _in_reply(
        lambda c: _event("response.output_text.done", item_id=c.wire.last_item or "none", text="A")(c)
    ),
    "truncates a message": lambda c: c.wire.truncates(c.wire.last_item or "none", 100),
    "hears speech end, and commits none": lambda c: c.wire.speech_stops()[:1],
    "commits speech that it never signalled": lambda c: c.wire.commits(c.wire.new_id("item")),
    "hears a word of speech that it never signalled": lambda c: c.wire.hears("u", c.wire.new_id("item")),
    "drafts": lambda c: c.wire.drafts("D"),
    "discards speech": _event("input_audio_buffer.cleared"),
    "echoes an item": _echoes,
    "refuses an item": _refuses("conversation.item.create", "invalid_value"),
    "refuses a request": _refuses("response.create"),
    "adds a question": _adds("user", "Q"),
    "adds a reply": _adds("assistant", "A"),
    **{f"replays message {-age}": _replays(age) for age in (1, 2, 3)},
    "starts a tool": _event("response.mcp_call.in_progress", item_id="m"),
    "ends a tool": _event("response.mcp_call.completed", item_id="m"),
    "replaces its session": _event("session.created", session={}),
    "has the usual settings": _settings(),
    "answers no speech": _settings(answers=False),
    "allows no barge-in": _settings(interrupts=False),
    "only writes": _settings(speaks=False),
    "starts playing": _event("output_audio_buffer.started"),
    "stops playing": _event("output_audio_buffer.stopped"),
    "clears its audio": _event("output_audio_buffer.cleared"),
}
_CASCADE: dict[str, Move] = {
    **_TURNS,
    **_FINAL_TEXT,
    "transcribes a backchannel": lambda c: c.wire.transcribes("Mm-hm."),
    "drafts": lambda c: c.wire.transcribes("A draft of words", "draft"),
    "blocks its reply": _ends("blocked"),
    "sets a wait": _speech("user_stopped", wait=1),
    "discards speech": _speech("user_stopped", how="discarded"),
    **{f"hears {item} begin": _speech("user_started", item=item) for item in "AB"},
    **{f"hears {item} end": _speech("user_stopped", item=item) for item in "AB"},
    **{f"transcribes {item}": _speech("user_text", item=item, text="Yes and", mode="final") for item in "AB"},
}
_GPT_LIVE: dict[str, Move] = {
    **_OUTPUT,
    "hears a long word": lambda c: c.wire.hears(" uu.", 2),
    "says a long word": lambda c: c.wire.says(" aa", 2),
    "delegates": lambda c: c.wire.delegates(),
    "ends its delegation": lambda c: c.wire.backend("completed"),
}


def moves_of(provider: str) -> Mapping[str, Move]:
    return {"gemini": _GEMINI, "cascade": _CASCADE, "gpt-live": _GPT_LIVE}.get(provider, _OPENAI)
