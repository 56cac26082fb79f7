"""A pipeline of the application's own models."""

import asyncio
import base64
import json

import pytest
from rig import Rig
from scripted import Sockets

from turnkeeper import Conversation, EventError, NotificationChanged, StopAudio
from turnkeeper.testing import Scenario, simulate

LONG = "We are open from nine until five on every day but Sunday."


class Cascade(Rig):
    def __init__(self, **options):
        super().__init__("cascade", **options)

    def asks(self, text=""):
        self.speech_starts()
        self.speech_stops()
        self.transcribes(text)

    def speaks(self, text, seconds=1, ends=True):
        self.starts_announcing(text)
        self.audio(bytes(round(48_000 * seconds)))
        if ends:
            self.reply_ends()

    @property
    def requests(self):
        return self.sent("request_reply")

    @property
    def prompt(self):
        return [f"{each['role'][0]}:{each['content']}" for each in self.request["messages"]]


@pytest.mark.parametrize("max_history", [None, 0, 1])
def test_no_limit_cuts_what_calls_for_the_reply(max_history):
    call = Cascade(max_history=max_history)
    call.asks("A table")
    call.asks("x" * 60_000)
    assert call.prompt == ["u:A table", "u:" + "x" * 60_000]
    call.reply_starts(call.request)
    call.calls("c1")
    call.reply_ends()
    call.answer_tool("c1", "FOG")
    assert call.prompt[-1] == "t:FOG"


def test_a_missing_transcript_is_waited_for_only_briefly():
    call = Cascade()
    call.speech_starts()
    call.transcribes("Are you", "draft")
    call.speech_stops()
    call.wait(1.4)
    assert call.requests == 0
    call.wait(0.2)
    assert call.prompt == ["u:Are you"]


def test_a_cough_cuts_the_reply_which_then_goes_on():
    call = Cascade(playback="realtime")
    call.asks("When?")
    call.speaks(LONG, 4)
    call.wait(2)
    call.asks()
    assert (call.prompt[:2], len(call.of_type(StopAudio))) == (
        ["u:When?", "a:We are open from nine until"],
        1,
    )
    assert "Go on" in call.prompt[2]


@pytest.mark.parametrize(("words", "state"), [("", "sent"), ("Wait.", "failed")])
def test_only_speech_with_words_costs_a_notification_an_attempt(words, state):
    call = Cascade(playback="realtime", max_attempts=1)
    result = call.notify("RESULT")
    call.speaks(LONG, 4)
    call.wait(1)
    call.asks(words)
    assert (result.state, call.prompt.count("s:RESULT")) == (state, not words)


def test_a_silent_model_is_cancelled_and_asked_again():
    call = Cascade()
    call.send_text("Hello?")
    first = call.request["id"]
    call.wait(10)
    assert [(each["type"], each.get("reply")) for each in call.frames[1:]] == [
        ("cancel", first),
        ("request_reply", None),
    ]


def test_an_open_call_has_a_placeholder_and_its_late_result_is_a_notification():
    call = Cascade()
    call.asks("Weather?")
    call.reply_starts(call.request)
    call.calls("c1")
    call.reply_ends()
    call.asks("Hello?")
    assert call.prompt[2].startswith("t:Started.")
    call.speaks("Still looking.")
    call.answer_tool("c1", "FOG")
    assert (call.prompt[-1][:2], "".join(call.prompt).count("FOG")) == ("s:", 1)


def test_a_call_moves_from_a_service_to_a_cascade(call):
    call.asks("Open?")
    call.replies("Until nine.")
    moved = Cascade()
    moved.conversation = Conversation.from_snapshot(
        json.loads(json.dumps(call.snapshot())), provider="cascade"
    )
    moved.set_connected(True, restore=True)
    moved.send_text("Thanks.")
    assert (moved.prompt, moved.requests) == (["u:Open?", "a:Until nine.", "u:Thanks."], 1)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"type": "user_text", "text": "Hi", "mode": "last"}, "mode must be"),
        ({"type": "user_text", "txet": "Hi", "mode": "final"}, "no field 'txet'"),
        ({"type": "reply_text", "text": "Hi", "reply": "mine"}, "id of a request"),
        ({"type": "reply_started"}, "rule out"),
    ],
)
def test_the_applications_mistake_is_named_and_changes_nothing(event, cause):
    call = Cascade()
    with pytest.raises(EventError, match=f"{cause}.*{event['type']}"):
        call.receive(event)
    assert (call.history, call.frames) == ([], [])


def test_a_transport_carries_its_frames_and_the_microphone():
    async def models(socket):
        await asyncio.sleep(1)
        await sockets.call.send_audio(b"ab", sample_rate=8_000)
        socket.asks("Open?")
        await asyncio.sleep(1)
        socket.reply_starts(socket.frames[-1])
        socket.says("Yes.")
        socket.reply_ends()
        socket.put(1000)

    (sockets := Sockets("cascade", models)).run()
    assert sockets.opened[0].frames[0] == {
        "type": "microphone",
        "data": base64.b64encode(b"ab").decode(),
        "sample_rate": 8_000,
    }
    assert [each.text for each in sockets.conversation.history] == ["Open?", "Yes."]


def test_simulated_calls():
    for seed in range(150):
        drawn = Scenario.from_seed(seed, everything=True)
        assert simulate(Scenario("cascade", drawn.acts, drawn.quirks, seed)).conversation.closed


def test_a_cough_does_not_resume_a_reply_that_the_application_stopped():
    call = Cascade()
    call.asks("Open?")
    call.speaks(LONG, ends=False)
    call.interrupt()
    call.asks()
    assert call.requests == 1


def test_the_reply_to_a_result_is_told_to_go_on_after_a_cough():
    call = Cascade()
    call.asks("Open?")
    call.reply_starts(call.request)
    call.calls("c")
    call.reply_ends()
    call.answer_tool("c", "yes")
    call.speaks(LONG, ends=False)
    call.wait(1)
    call.asks()
    assert call.prompt[-1].startswith("s:Your reply was cut short")


@pytest.mark.parametrize("named_speech", ["goes on", "has stopped"])
def test_text_with_no_id_after_a_final_transcript_is_a_new_message(named_speech):
    call = Cascade()
    call.feed([{"type": "user_started", "item": "a"}])
    call.transcribes("One")
    if named_speech == "has stopped":
        call.speech_stops()
    call.transcribes("Two")
    assert call.lines == ["u:One", "u:Two"]


def test_each_cut_by_words_uses_one_attempt_and_the_last_is_reported():
    call = Cascade()
    notification, attempts = call.notify("N"), []
    for _ in range(2):
        call.speaks(LONG, ends=False)
        call.asks("Stop")
        attempts.append(notification.attempts)
        call.speaks("Yes.")
    assert (attempts, call.of_type(NotificationChanged)[-1].state) == ([1, 2], "failed")


def test_words_that_cut_nothing_use_no_attempt():
    call = Cascade()
    notification = call.notify("N")
    call.speaks(LONG, ends=False)
    call.set_held(True)
    call.asks("Stop")
    call.asks("Please")
    assert (notification.state, notification.attempts) == ("queued", 1)
