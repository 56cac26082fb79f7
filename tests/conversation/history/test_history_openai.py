"""OpenAI's items, keyed by id."""

import pytest
from rig import Rig

from turnkeeper import ToolCall
from turnkeeper.conversation.conversation import core_of
from turnkeeper.wire import OpenAIWire


def message(role, text, **fields):
    kind = "input_text" if role != "assistant" else "output_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}], **fields}


@pytest.mark.parametrize("beta", [False, True])
def test_interleaved_transcripts_go_to_their_own_items(beta):
    call = Rig("openai", OpenAIWire(beta))
    call.asks()
    first = call.wire.utterance
    call.replies("Yes?")
    call.asks()
    call.hears("sec")
    call.hears("fir", first)
    call.transcribes("Second.")
    call.transcribes("Second, again.")
    assert (call.lines, call.committed) == (["u:fir?", "a:Yes?", "u:Second."], [])
    call.transcribes("First.", first)
    call.transcribes("First, again.", first)
    assert call.committed == call.lines == ["u:First.", "a:Yes?", "u:Second."]


@pytest.mark.parametrize("ending", ["failed", "blank"])
def test_a_failed_or_blank_transcript_seals_with_the_deltas(openai, ending):
    openai.asks()
    openai.hears("so far")
    openai.fails_to_transcribe() if ending == "failed" else openai.transcribes("")
    assert openai.committed == ["u:so far"]


def test_the_providers_whole_transcript_replaces_its_deltas_while_the_external_one_is_awaited():
    call = Rig("openai", external_stt=True)
    call.asks()
    call.hears(" helo")
    call.transcribes("Hello.")
    call.hears(" trailing")
    assert call.lines == ["u:Hello.?"]


def test_the_whole_text_replaces_the_deltas_and_trailing_ones_are_not_doubled(openai):
    openai.reply_starts()
    openai.says("Helo")
    where = {"response_id": openai.wire.response["id"], "item_id": openai.wire.last_item}
    for kind, field in [("done", "transcript"), ("delta", "delta")] * 2:
        openai.event(
            f"response.output_audio_transcript.{kind}", **{field: "Hello" if kind == "done" else " "}, **where
        )
        openai.event("response.output_audio_transcript.delta", delta="lo", **where)
    assert openai.lines == ["a:Hello?"]
    openai.event(
        "response.output_item.done", item=message("assistant", "Hello.", id=where["item_id"]), **where
    )
    openai.event("response.output_audio_transcript.done", transcript="", **where)
    openai.event("response.output_audio_transcript.delta", delta="lo", **where)
    openai.event("response.done", response={"id": where["response_id"], "status": "completed"})
    assert openai.committed == ["a:Hello."]


def test_a_whole_text_with_no_deltas_before_it_takes_none_after_it(openai):
    openai.event("response.output_text.done", item_id="i", text="Hello")
    openai.event("response.output_text.delta", item_id="i", delta="lo")
    assert openai.lines == ["a:Hello?"]


def test_a_slot_that_commits_before_its_item_is_named_is_let_go():
    call = Rig("openai", external_stt=True)
    call.set_user_speaking(True)
    call.transcribed(1, "Early.")
    call.set_user_speaking(False)
    call.commits()
    call.transcribes("rough")
    assert (call.lines, core_of(call.conversation).router.placement.open) == (["u:Early."], {})


def test_deltas_after_a_cancelled_response_change_nothing(openai):
    openai.reply_starts()
    trailing = openai.wire.says("Once")
    openai.feed(trailing)
    openai.reply_is_cut()
    openai.feed(trailing[-1:])
    assert openai.lines == ["a:Once/"]
    assert openai.notify("result").state == "sent"


def test_a_response_may_hold_two_messages_and_only_the_cut_one_is_flagged(openai):
    openai.reply_starts()
    openai.says("Let me think.")
    openai.message_ends()
    openai.says("Fo")
    openai.reply_is_cut()
    assert openai.committed == ["a:Let me think.", "a:Fo/"]


@pytest.mark.parametrize("ending", ["cancelled", "failed", "replaced"])
def test_a_response_that_ends_badly_flags_its_reply_even_without_listing_it(openai, ending):
    openai.reply_starts()
    openai.says("Once")
    if ending == "replaced":
        openai.reply_starts()
    else:
        openai.event("response.done", response={"id": openai.wire.response["id"], "status": ending})
    assert openai.committed == ["a:Once/"]


def test_truncation_after_the_commit_flags_the_history_and_keeps_the_text(openai):
    openai.replies("All of it.")
    item = openai.wire.last_item
    openai.replies("Later.")
    openai.event("conversation.item.truncated", item_id=item, content_index=0, audio_end_ms=200)
    assert (openai.lines, openai.committed) == (["a:All of it./", "a:Later."], ["a:All of it.", "a:Later."])


def test_items_that_the_application_created_are_history_but_system_ones_are_not(openai):
    for role in ("user", "system", "assistant"):
        openai.adds(message(role, role))
    assert openai.committed == ["u:user", "a:assistant"]


def test_an_item_inserted_after_an_earlier_one_takes_that_place(openai):
    openai.asks()
    question = openai.wire.utterance
    openai.replies("Last.")
    openai.event(
        "conversation.item.added", previous_item_id=question, item=message("user", "Between.", id="x")
    )
    openai.transcribes("First.")
    assert openai.committed == ["u:First.", "u:Between.", "a:Last."]


@pytest.mark.parametrize(("first", "lines"), [("reply", ["a:A", "u:q"]), ("speech", ["u:q", "a:A"])])
def test_whichever_began_first_comes_first(openai, first, lines):
    for begin in [openai.reply_starts, openai.speech_starts][:: 1 if first == "reply" else -1]:
        begin()
    openai.says("A")
    openai.reply_ends()
    openai.speech_stops()
    openai.transcribes("q")
    assert openai.committed == lines


def test_a_commit_by_hand_may_rename_the_speech(openai):
    openai.speech_starts()
    openai.commits()
    openai.transcribes("Mid-speech.")
    assert openai.committed == openai.lines == ["u:Mid-speech."]


def test_speech_longer_than_the_stall_timeout_still_gets_its_transcript(openai):
    openai.speech_starts()
    openai.wait(200)
    openai.speech_stops()
    openai.transcribes("A monologue.")
    assert openai.committed == ["u:A monologue."]


def test_an_out_of_band_response_is_neither_history_nor_busy(openai):
    openai.reply_starts(in_band=False)
    openai.says("sentiment: calm")
    openai.calls("c1")
    assert openai.notify("result").state == "sent"
    openai.reply_ends()
    assert (openai.lines, openai.of_type(ToolCall)) == ([], [])


def test_a_response_without_a_conversation_id_field_is_in_band(openai):
    openai.event("response.created", response={"id": "r"})
    assert openai.notify("result").waiting_for == ("reply",)


def test_a_call_that_was_cut_short_is_not_reported(openai):
    item = {"id": "i", "type": "function_call", "call_id": "c", "name": "pay", "arguments": '{"sum": 1'}
    openai.event("response.output_item.done", response_id="r", item=item | {"status": "incomplete"})
    openai.event("response.done", response={"id": "r", "status": "cancelled", "output": [item]})
    assert openai.of_type(ToolCall) == []


@pytest.mark.parametrize("written", ['{"sum": ', "[1]", "[" * 100_000])
def test_arguments_that_are_no_json_object_reach_the_application_unparsed(openai, written):
    item = {"id": "i", "type": "function_call", "call_id": "c", "name": "pay", "arguments": written}
    openai.event("response.output_item.done", response_id="r", item=item)
    assert openai.of_type(ToolCall) == [ToolCall("c", "pay", {}, written)]


@pytest.mark.parametrize(("button", "pause"), [(False, 9), (True, 30)])
def test_push_to_talk_speech_is_not_sealed_while_it_goes_on(openai, button, pause):
    openai.set_user_speaking(button)
    for word in "abc":
        openai.hears(word, "item")
        assert "owed reply" in openai.notify("result").waiting_for
        openai.wait(pause)
    openai.set_user_speaking(False)
    openai.commits("item")
    openai.transcribes("ABC")
    assert openai.committed == ["u:ABC"]


def test_a_transcript_in_progress_replaces_the_line_and_is_not_final(openai):
    openai.asks()
    for draft in ("Please", "Please can"):
        openai.drafts(draft)
        openai.wait(9)
        assert openai.lines == [f"u:{draft}?"]
    openai.transcribes("Please cancel.")
    assert openai.committed == ["u:Please cancel."]


def test_a_null_conversation_id_means_nothing_if_the_items_join_the_conversation(openai):
    events = (
        openai.wire.reply_starts()
        + openai.wire.says("Hi")
        + openai.wire.calls("c1")
        + openai.wire.reply_ends()
    )
    for event in events:
        event.get("response", {})["conversation_id"] = None
    openai.feed(events)
    assert (openai.committed, len(openai.of_type(ToolCall))) == (["a:Hi"], 1)


def test_an_item_moves_to_just_after_its_predecessor(openai):
    items = []
    for word in ("one", "two", "three"):
        openai.speech_starts()
        openai.hears(word)
        items.append(openai.wire.utterance)
    openai.event("conversation.item.added", previous_item_id=items[1], item=message("user", "four", id="x"))
    assert openai.lines == ["u:one?", "u:two?", "u:four", "u:three?"]


def test_a_response_that_a_drop_ended_does_not_swallow_the_next_ones_end(openai):
    openai.reply_starts()
    openai.says("One")
    openai.set_connected(False)
    openai.set_connected(True)
    openai.send_text("Go on")
    openai.reply_starts(openai.request)
    openai.says("Two.")
    assert "reply" in openai.notify("Parcel").waiting_for
    openai.reply_ends()
    assert openai.committed == ["a:One/", "u:Go on", "a:Two."]


def test_a_response_that_began_unseen_is_followed(openai):
    openai.wire.reply_starts()
    openai.says("Hello")
    openai.notify("Fire", priority="high")
    assert openai.frames == [{"type": "response.cancel", "response_id": openai.wire.response["id"]}]
