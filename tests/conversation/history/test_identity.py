"""Ids and times on messages, ids on frames, and the call as chat messages."""

import pytest
from openai.types.chat import ChatCompletionMessageParam
from pydantic import TypeAdapter
from rig import Rig

from turnkeeper import Message, ToolCall


def chat(call):
    messages = call.chat_messages()
    for checked in TypeAdapter(list[ChatCompletionMessageParam]).validate_python(messages):
        list(checked.get("tool_calls", ()))  # pydantic checks an Iterable only as it is read
    return [
        f"{each['role'][0]}:{each['content'] or each['tool_calls'][0]['function']['arguments']}"
        for each in messages
    ]


def test_a_message_keeps_its_id_and_has_its_times(call):
    call.wait(1)
    call.speech_starts()
    assert (call.history[0].id, call.history[0].start, call.history[0].end) == (1, 1, None)
    call.wait(2)
    call.speech_stops()
    call.reply_starts()
    call.says("Hi.")
    call.wait(1)
    call.calls("c1")
    call.transcribes("Hello.")
    call.reply_ends()
    assert [(each.id, each.start, each.end) for each in call.history] == [(1, 1, 3), (2, 3, 4)]
    assert call.history == [Message("user", "Hello."), Message("assistant", "Hi.")]
    assert (call.of_type(ToolCall), call.of_type(ToolCall)[0].start) == ([ToolCall("c1", "lookup", {})], 4)


def test_a_late_question_gives_its_answer_a_new_neighbour():
    call = Rig("gemini", frame_ids=True)
    call.says("Nine.")
    call.hears("When?")
    call.content(interimInputTranscription={"text": "and"})
    assert [(each["text"], each["id"], each["after"]) for each in call.of_type(dict)] == [
        ("Nine.", 1, None),
        ("Nine.", 1, 2),
        ("When?", 2, None),
        ("and", None, None),
    ]
    assert call.history[0].start <= call.history[1].start


def test_a_message_that_is_left_out_gets_an_empty_frame_and_leaves_no_gap():
    call = Rig("openai", frame_ids=True)
    call.asks()
    call.replies("Pardon?")
    call.fails_to_transcribe()
    assert [(each["text"], each["id"], each["after"], each["partial"]) for each in call.of_type(dict)][
        -2:
    ] == [
        ("", 1, None, False),
        ("Pardon?", 2, None, False),
    ]


def test_a_gemini_message_is_split_at_its_call_and_a_late_question_comes_first(gemini):
    gemini.says("One moment.")
    gemini.calls("c1", arguments={"city": "Köln"})
    gemini.calls("unanswered")
    gemini.hears("Weather?")
    gemini.answer_tool("c1", "fog")
    gemini.says("Foggy.")
    assert chat(gemini) == ["u:Weather?", "a:One moment.", 'a:{"city": "Köln"}', "t:fog", "a:Foggy."]


def test_a_question_transcribed_after_its_silent_call_comes_first(gemini):
    gemini.calls("c1")
    gemini.hears("Weather?")
    gemini.answer_tool("c1", 7)
    assert chat(gemini) == ["u:Weather?", "a:{}", "t:7"]


def test_a_call_stays_before_later_speech_and_outlives_a_message_that_is_left_out(openai):
    openai.reply_starts()
    openai.calls("c1")
    openai.reply_ends()
    openai.asks()
    openai.fails_to_transcribe()
    openai.asks("Well?")
    openai.answer_tool("c1", "fog")
    assert chat(openai) == ["a:{}", "t:fog", "u:Well?"]


def test_a_notification_stands_once_before_the_reply_that_told_it(call):
    call.notify("N")
    call.starts_announcing("Your")
    assert chat(call) == ["a:Your"]
    call.barges_in()
    call.speech_stops()
    call.transcribes("What?")
    call.replies("Sorry.")
    call.announces("Booked.")
    assert chat(call) == ["a:Your", "u:What?", "a:Sorry.", "s:N", "a:Booked."]


@pytest.mark.parametrize(("kept", "expected"), [(0, []), (1, ["a:Two."])])
def test_max_history_bounds_only_the_history(provider, kept, expected):
    call = Rig(provider, max_history=kept)
    call.replies("One.")
    call.notify("N")
    call.announces("Two.")
    assert (call.lines, chat(call)) == (expected, ["a:One.", "s:N", "a:Two."])
    for _ in range(600):
        call.replies("More.")
    assert len(chat(call)) == 500
