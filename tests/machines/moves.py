"""Anything at all that either side of a call can do next, in any order: far more than a real server does."""

import json
from collections.abc import Callable
from typing import NamedTuple

from rig import Rig, brief

from turnkeeper import Audio, Conversation, NotificationChanged, StopAudio, ToolCall
from turnkeeper.conversation.conversation import core_of

SETUPS = [
    {"provider": provider, **options}
    for provider in ("gemini", "openai", "xai", "cascade")
    for options in (
        {},
        {"external_stt": True, "max_batch": 2},
        {"playback": "reported", "frame_ids": True, "audio_format": "audio/pcm;rate=3"},
        {"playback": "realtime", "idle_after": 30, "audio_format": "audio/pcm;rate=1"},
    )
] + [{"provider": "openai", "playback": "provider", "frame_ids": True}]
FOLLOWS = {
    None: "queued",
    "queued": "sent expired failed cancelled",
    "sent": "queued delivered failed cancelled",
}
FLAG = (False, False, True)


class Walk:
    """Makes moves, and checks the invariants after each."""

    def __init__(self, **options):
        self.options, self.call = options, Rig(background_tools=["background"], **options)
        self.changes, self.checked = {}, 0
        self.mark, self.lines, self.moved = 0, {}, False

    def make(self, move, **arguments):
        before = self.call.conversation
        move.make(self.call, **arguments)
        if self.call.conversation is not before:  # handles and displayed lines stay behind
            self.changes, self.lines, self.moved = {}, {}, True
        self.check()

    def check(self):
        call = self.call
        for event in call.seen[self.checked :]:
            if isinstance(event, NotificationChanged):
                earlier = self.changes.get(event.notification)
                assert event.state in FOLLOWS.get(earlier, "").split(), f"{earlier} became {event.state}"
                self.changes[event.notification] = event.state
                assert list(self.changes.values()).count("sent") <= self.options.get("max_batch", 1)
            elif isinstance(event, Audio):
                assert event.mark == self.mark + len(event.data)
                self.mark = event.mark
            elif isinstance(event, StopAudio):
                assert event.mark >= self.mark
                self.mark = event.mark
            elif isinstance(event, dict) and event.get("id"):
                self.lines[event["id"]] = event["text"], event["after"]
        self.checked = len(call.seen)
        for notification, state in self.changes.items():
            assert (notification.state, bool(notification.waiting_for)) == (state, state in FOLLOWS)
        committed = [line.rstrip("/") for line in call.committed]
        assert committed == [brief(each).rstrip("/") for each in call.history[: len(committed)]]
        if self.options.get("frame_ids") and not self.moved:
            history = call.history
            afters = [None, *(each.id for each in history)]
            shown = {key: line for key, line in self.lines.items() if line[0]}
            assert shown == {
                each.id: (each.text, after) for each, after in zip(history, afters, strict=False) if each.text
            }

    def come_to_rest(self):
        call = self.call
        call.set_held(False)
        call.set_playing(False)
        call.set_connected(True)
        core_of(call.conversation).end_send()
        for _ in range(100):
            call.wait(1_000)
            if not {"queued", "sent"} & {each.state for each in self.changes}:
                break
        self.check()
        assert not {"queued", "sent"} & set(self.changes.values())
        assert len(call.committed) == len(call.history)
        assert call.next_deadline is None or "idle_after" in self.options


class Move(NamedTuple):
    name: str
    make: Callable
    possible: Callable
    choices: dict


MOVES = []


def move(possible=lambda walk: True, **choices):
    return lambda make: MOVES.append(Move(make.__name__, make, possible, choices))


def on_gemini(walk):
    return walk.call.provider == "gemini"


def with_ids(walk):
    return walk.call.provider in ("openai", "xai")


def in_response(walk):
    return with_ids(walk) and bool(walk.call.wire.response)


def may_output(walk):
    return not with_ids(walk) or in_response(walk)


# The application.


@move(priority=("normal", "normal", "high"), expires_in=(None, 5), key=(None, None, "k"))
def notify(call, **options):
    call.notify("N", **options)


@move(lambda walk: not walk.call.closed)
def type_text(call):
    call.send_text("t")


@move(lambda walk: walk.call.of_type(ToolCall), age=(1, 2), reply=(True, True, False))
def answer(call, age, reply):
    call.answer_tool(call.of_type(ToolCall)[-age:][0].call_id, "r", reply=reply)


@move(setter=("set_held", "set_playing"), value=FLAG)
def set_flag(call, setter, value):
    getattr(call, setter)(value)


@move(speaking=(False, True))
def set_user_speaking(call, speaking):
    call.set_user_speaking(speaking)


@move(lost=FLAG)
def set_connected(call, lost):
    call.set_connected(not lost)


@move()
def restore(call):
    call.set_connected(True, restore=True)


@move(resumed=(True, True, False))
def carry_on(call, resumed):
    call.set_connected(False)
    core_of(call.conversation).carry_on(resumed and call.provider == "gemini")


# A call that is hanging up may close sooner or later, since what it waits for does not move.
@move(lambda walk: walk.checked > 5 and walk.call.snapshot()["state"] == "open")
def move_to_another_process(call):
    """It must equal a drop at this point."""
    assert call.seen  # events do not move
    core_of(call.conversation).end_send()
    old, snapshot = call.conversation, json.loads(json.dumps(call.snapshot()))
    new = Conversation.from_snapshot(snapshot, clock=call.clock)
    old.set_connected(False)
    assert as_it_stands(new) == as_it_stands(old)
    call.conversation = new


def as_it_stands(conversation):
    """But for what only time would show: which messages are final yet, and audio that plays on."""
    snapshot = conversation.snapshot()
    messages = [
        (each["id"], each["role"], each["text"], each["interrupted"]) for each in snapshot["messages"]
    ]
    due = [each for each in snapshot["notifications"] if each["expires_in"] is None or each["expires_in"] > 0]
    return messages, due, snapshot["calls"], snapshot["typed"], snapshot["held"], snapshot["turn_id"]


@move(lambda walk: walk.options.get("external_stt") and walk.call.turn_id, text=("x", ""))
def transcribed(call, text):
    call.transcribed(call.turn_id, text)


@move(seconds=(1, 11, 11, 125))
def wait(call, seconds):
    call.wait(seconds)


@move(lambda walk: walk.checked > 20)
def close(call):
    call.close()


@move(lambda walk: walk.changes, age=(1, 2))
def cancel(call, age):
    call.of_type(NotificationChanged)[-age:][0].notification.cancel()


@move()
def interrupt(call):
    call.interrupt()


@move(lambda walk: walk.checked > 20)
def hang_up(call):
    call.close(when_heard=True)


@move(lambda walk: walk.options.get("playback") == "reported" and walk.mark, short=(0, 0, 1, 5))
def played(call, short):
    call.played(max(call.of_type(Audio)[-1].mark - short, 0) if call.of_type(Audio) else 0)


@move()
def drain(call):
    call.sent("")


@move()
def send_one_frame(call):
    core = core_of(call.conversation)
    core.end_send() if core.session.is_in("sending") else core.begin_send()


# The provider.


@move()
def speech_starts(call):
    call.speech_starts()


@move(commits=(True, True, False))
def speech_stops(call, commits):
    call.feed(call.wire.speech_stops()[: None if commits else 1])


@move(delta=("u", "u", " "))
def hears(call, delta):
    call.hears(delta)


@move(may_output, delta=("a", "a", " "))
def says(call, delta):
    call.says(delta)


@move(may_output)
def voices(call):
    call.audio()


@move(lambda walk: on_gemini(walk) or in_response(walk))
def finishes_generating(call):
    call.content(generationComplete=True) if call.provider == "gemini" else call.message_ends()


@move(with_ids, allowed=(True, True, False))
def updates_session(call, allowed):
    call.event("session.updated", session={"turn_detection": {"interrupt_response": allowed}})


@move(lambda walk: with_ids(walk) and walk.call.wire.last_item)
def truncates(call):
    call.truncates(call.wire.last_item, 100)


@move(on_gemini)
def stops_short(call):
    call.is_stopped()


@move(may_output, name=("lookup", "background"))
def calls(call, name):
    call.calls(f"c{len(call.of_type(ToolCall))}", name)


@move(may_output, how=("reply_ends", "reply_is_cut"))
def ends(call, how):
    getattr(call, how)()


@move(asked=(False, True))
def starts(call, asked):
    call.reply_starts(call.request if asked else None)


@move(asked=(True, True, False), ends=(True, True, False))
def replies_aloud(call, asked, ends):
    call.reply_starts(call.request if asked else None)
    call.says("aa bb")
    call.audio()
    if call.provider in ("openai", "xai") and core_of(call.conversation).options.playback in (
        None,
        "provider",
    ):
        call.playback("started")
    if ends:
        call.reply_ends()


@move(on_gemini)
def gives_handle(call):
    call.receive({"sessionResumptionUpdate": {"newHandle": "h", "resumable": True}})


@move(on_gemini)
def writes(call):
    call.writes("w")


@move(on_gemini, sign=("thinks", "interrupts", "audio"))
def gives_sign(call, sign):
    getattr(call, sign)()


@move(lambda walk: on_gemini(walk) and walk.call.of_type(ToolCall))
def cancels_call(call):
    call.cancels_call(call.of_type(ToolCall)[-1].call_id)


@move(lambda walk: not on_gemini(walk), text=("U", ""))
def transcribes(call, text):
    call.transcribes(text)


@move(with_ids, how=("commits", "hears"))
def names_a_new_item(call, how):
    call.wire.utterance = call.wire.new_id("item")
    call.commits() if how == "commits" else call.hears("u")


@move(with_ids)
def refuses(call):
    call.refuses(call.request or {})


@move(with_ids, refused=FLAG)
def takes_item(call, refused):
    for frame in [frame for frame in call.frames if "item" in frame][-1:]:
        call.refuses(frame, "invalid_value") if refused else call.adds(frame["item"])


@move(in_response)
def fails(call):
    call.reply_ends("failed")


@move(with_ids)
def drafts(call):
    call.drafts("D")


@move(with_ids)
def discards_speech(call):
    call.event("input_audio_buffer.cleared")


@move(with_ids, stage=("in_progress", "completed"), item=("m1", "m2", "m3"))
def runs_tool(call, stage, item):
    call.event(f"response.mcp_call.{stage}", item_id=item)


@move(with_ids)
def seeds(call):
    call.adds({"role": "assistant", "content": [{"type": "output_text", "text": "A"}]})


@move(lambda walk: with_ids(walk) and walk.call.history, age=(1, 2, 3))
def replays(call, age):
    message = call.history[-age:][0]
    kind = "input_text" if message.role == "user" else "output_text"
    call.adds({"role": message.role, "content": [{"type": kind, "text": message.text}]})


@move(with_ids)
def replaces_session(call):
    call.event("session.created", session={})


@move(in_response)
def restates(call):
    call.event("response.output_text.done", item_id=call.wire.last_item or "none", text="A")


@move(with_ids, again=(False, True))
def loses_track(call, again):
    """The same response is created twice, or one begins unseen."""
    if again and call.wire.response:
        call.event("response.created", response=call.wire.response)
    else:
        call.wire.reply_starts()


@move(with_ids, stage=("started", "stopped", "cleared"))
def server_playback(call, stage):
    call.event(f"output_audio_buffer.{stage}")
