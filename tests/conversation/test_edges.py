"""Ends that never come, words that nobody heard, and what a drop or a move must not lose."""

import json

import pytest
from rig import Rig

from turnkeeper import Audio, Conversation, EventError, ToolCall, TurnkeeperError, limits
from turnkeeper.conversation.conversation import core_of
from turnkeeper.provider import Provider, ReplyText
from turnkeeper.wire import OpenAIWire

CODE = "Wait a moment, the code for the door is 4711."


def speaks(call, text, seconds):
    call.reply_starts(call.request)
    call.says(text)
    call.audio(bytes(seconds * 48_000))


def generates(call):
    call.content(generationComplete=True) if call.provider == "gemini" else call.message_ends()


def moved(call, **options):
    new = Rig(call.provider)
    new.conversation = Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())), **options)
    return new


def test_a_turn_that_never_completes_ends_whole_a_timeout_after_its_audio(gemini):
    speaks(gemini, "Hello.", 3)
    generates(gemini)
    gemini.wait(12.9)
    assert gemini.lines == ["a:Hello.?"]
    gemini.wait(0.2)
    assert gemini.lines == ["a:Hello."]


@pytest.mark.parametrize("turn", ["asks", "hears", "send_text"])
def test_the_users_next_turn_ends_it_sooner(gemini, turn):
    speaks(gemini, "Hello.", 1)
    generates(gemini)
    gemini.wait(3)
    getattr(gemini, turn)("Open?")
    gemini.replies("Yes.")
    assert gemini.lines == ["a:Hello.", "u:Open?", "a:Yes."]


def test_a_late_transcript_that_ends_it_frees_the_floor(gemini):
    gemini.asks()
    speaks(gemini, "Hello.", 1)
    generates(gemini)
    result = gemini.notify("R")
    gemini.wait(3)
    gemini.hears("Hi")
    assert result.state == "sent"


@pytest.mark.parametrize(("generated", "state"), [(True, "delivered"), (False, "queued")])
def test_a_reply_that_had_all_come_is_heard_whole_after_a_drop(provider, generated, state):
    call = Rig(provider, playback="realtime")
    result = call.notify("R")
    speaks(call, CODE, 2)
    if generated:
        generates(call)
    call.set_connected(False)
    call.wait(3)
    assert (result.state, call.lines == [f"a:{CODE}"]) == (state, generated)


def test_control_tokens_are_not_speech(gemini):
    gemini.replies("<ctrl46>Hi", "<ctrl95>", " <b>")
    assert gemini.lines == ["a:Hi <b>"]


def test_a_reply_cut_before_its_audio_is_deleted_from_the_model():
    call = Rig("openai", playback="realtime")
    call.reply_starts()
    call.interrupt()
    call.says(CODE)
    call.audio()
    call.reply_is_cut()
    assert call.frames[-1] == {"type": "conversation.item.delete", "item_id": call.wire.last_item}


@pytest.mark.parametrize(("seconds", "given"), [(1, 0), (6, 1)])
def test_a_new_session_is_given_a_playing_reply_only_as_it_is_heard(provider, seconds, given):
    call = Rig(provider, playback="realtime")
    speaks(call, CODE, 5)
    call.reply_ends()
    call.set_connected(True, restore=True)
    assert call.sent("Wait") == 0
    call.wait(seconds)
    call.asks()
    call.replies("Yes?")  # Gemini is told nothing while that reply is due
    assert (call.sent("Wait"), call.sent("4711")) == (1, given)


def test_an_announcement_that_crosses_speech_is_not_played(provider):
    call = Rig(provider, playback="realtime")
    result = call.notify("R")
    assert call.frames
    call.speech_starts()
    speaks(call, CODE, 2)
    call.reply_ends()
    assert (call.of_type(Audio), result.state) == ([], "queued")


def test_on_xai_an_urgent_result_does_not_wait_for_the_reply_that_it_cancelled(xai):
    xai.asks("Where?")
    xai.reply_starts()
    result = xai.notify("R", priority="high")
    xai.reply_is_cut()
    assert result.state == "sent"


def test_two_calls_with_one_id_each_get_their_result_told(gemini):
    for city in ("Oslo", "Bergen"):
        gemini.set_connected(True, restore=True)
        gemini.calls("c1", arguments={"city": city})
        gemini.answer_tool("c1", "Started.")
        gemini.replies("Wait.")
    for text in ("Fog", "Rain", "Rain"):
        gemini.notify(text, tool_call_id="c1")
    assert [each.text for each in moved(gemini).notifications] == ["Fog", "Rain"]


def test_a_goodbye_in_flight_is_told_after_a_move(call):
    call.notify("Goodbye")
    call.close(when_heard=True)
    new = moved(call)
    new.set_connected(True, restore=True)
    assert (new.closed, new.sent("Goodbye")) == (False, 1)
    new.announces()
    assert new.closed


def test_a_move_erases_the_caption_of_a_reply_that_nobody_heard(provider):
    call = Rig(provider, playback="reported", frame_ids=True)
    speaks(call, CODE, 2)
    assert [(frame["id"], frame["text"]) for frame in moved(call).of_type(dict)] == [(1, "")]


@pytest.mark.parametrize("key", ["last_id", "mark", "elapsed", "idle_count"])
def test_a_huge_number_in_a_snapshot_is_refused(gemini, key):
    with pytest.raises(TurnkeeperError, match=key):
        Conversation.from_snapshot(gemini.snapshot() | {key: 10**400})


def test_a_malformed_event_is_named(gemini, openai):
    with pytest.raises(EventError, match=r"response\.created"):
        openai.receive({"type": "response.created"})
    with pytest.raises(EventError, match=r"serverContent\.outputTranscription"):
        gemini.receive({"serverContent": {"outputTranscription": {"text": 1}}})


def test_unsent_frames_come_back_in_order(call):
    for text in ("one", "two", "three"):
        call.send_text(text)
    batch = call.conversation.data_to_send()
    call.set_connected(False, unsent=2)
    call.set_connected(True)
    assert call.frames[:2] == batch[-2:]


def test_a_snapshot_has_the_frame_that_is_being_sent(call):
    call.send_text("one")
    core_of(call.conversation).begin_send()
    assert call.snapshot()["typed"] == [{"id": 1, "text": "one"}]


@pytest.mark.parametrize("status", [{"status": "in_progress"}, {"status": "incomplete"}, {}])
def test_half_a_call_in_a_cancelled_response_is_not_given_out(openai, status):
    openai.reply_starts()
    call = {"id": "i", "type": "function_call", "call_id": "c", "name": "pay", "arguments": '{"sum": 1'}
    done = openai.wire.response | {"status": "cancelled", "output": [call | status]}
    openai.event("response.done", response=done)
    assert openai.of_type(ToolCall) == []


def test_chat_messages_have_short_and_distinct_call_ids(gemini):
    for call_id in ("x" * 50 + "1", "x" * 50 + "2"):
        gemini.calls(call_id)
        gemini.answer_tool(call_id, "done")
    ids = [each["tool_call_id"] for each in gemini.chat_messages() if each["role"] == "tool"]
    assert (len(set(ids)), max(map(len, ids)) <= 40) == (2, True)


@pytest.mark.parametrize(("beta", "kind"), [(True, "text"), (False, "output_text")])
def test_a_restore_uses_the_content_type_of_the_protocol_in_use(beta, kind):
    call = Rig("openai", OpenAIWire(beta))
    call.replies("Hello.")
    (new := moved(call)).set_connected(True, restore=True)
    assert new.frames[0]["item"]["content"][0]["type"] == kind


@pytest.mark.parametrize(
    ("result", "wrapped"), [({"output": 1, "more": 2}, True), ({"error": "no"}, False), ({"more": 2}, False)]
)
def test_no_key_of_a_gemini_result_is_ignored(gemini, result, wrapped):
    gemini.calls("c1")
    gemini.answer_tool("c1", result)
    [answer] = gemini.frames[0]["toolResponse"]["functionResponses"]
    assert answer["response"] == ({"output": result} if wrapped else result)


def test_a_model_that_thinks_is_sent_no_scheduling():
    call = Rig("gemini", background_tools=["lookup"])
    call.calls("c1")
    call.turn_completes("IN_PROGRESS")
    call.answer_tool("c1", "done", reply=False)
    assert (call.sent("c1"), call.sent("scheduling")) == (1, 0)


@pytest.mark.parametrize(
    ("text", "rate", "heard"),
    [
        ("Call 0800123456 now", None, "Call"),
        ("Call abcdefghij now", None, "Call abcdefghij now"),
        ("Call 0800123456 now", 15, "Call 0800123456 now"),
        ("您的订单已经发货预计明天下午", None, "您的订单已经发货预"),
    ],
)
def test_text_is_weighed_by_how_long_it_takes_to_say(text, rate, heard):
    call = Rig("gemini", playback="realtime", speech_rate=rate)
    speaks(call, text, 5)
    call.wait(2)
    call.interrupt()
    assert call.history[0].text == heard


@pytest.mark.parametrize("call_id", [["c1"], "c" * 100_000], ids=["a list", "too long"])
def test_an_id_that_may_be_absent_is_still_checked(gemini, call_id):
    with pytest.raises(EventError, match="id"):
        gemini.receive({"toolCall": {"functionCalls": [{"id": call_id, "name": "look"}]}})


def test_a_snapshot_with_a_message_past_the_limit_is_refused(gemini):
    gemini.replies("Hello")
    snapshot = gemini.snapshot()
    snapshot["messages"][0]["text"] = "a" * (limits.MESSAGE_CHARACTERS + 1)
    with pytest.raises(TurnkeeperError, match="characters"):
        Conversation.from_snapshot(snapshot)


def test_a_move_remembers_which_ids_several_calls_share(gemini):
    core_of(gemini.conversation).delivery.forget_id("c1")
    new = moved(gemini)
    results = [new.notify(text, tool_call_id="c1") for text in ("First result", "Second result")]
    assert "duplicate" not in [each.state for each in results]
    assert results[0] is not results[1]


@pytest.mark.parametrize(("length", "kept"), [(32, True), (33, False)])
def test_a_restore_keeps_each_call_id_that_openai_accepts(length, kept):
    call, call_id = Rig("openai"), "c" * length
    call.asks("Look")
    call.reply_starts()
    call.calls(call_id)
    call.reply_ends()
    call.answer_tool(call_id, "Found")
    call.announces()
    new = moved(call)
    new.set_connected(True, restore=True)
    ids = [frame["item"]["call_id"] for frame in new.frames if "call_id" in frame.get("item", {})]
    assert (len(ids), len(set(ids)), call_id in ids) == (2, 1, kept)


def test_a_malformed_signal_from_a_provider_of_your_own_changes_nothing():
    class Careless(Provider):
        def read(self, event):
            return [ReplyText("Hello"), ReplyText(event)]

        def write(self, command):
            return []

    conversation = Conversation(Careless)
    with pytest.raises(EventError, match="text must be a string"):
        conversation.receive(7)
    assert conversation.history == []
