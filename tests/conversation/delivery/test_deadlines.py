"""What puts a deadline off, and what keeps it from counting."""

import pytest
from rig import Rig


def test_a_second_prompt_starts_the_wait_for_the_reply_again(gemini):
    gemini.send_text("one")
    result = gemini.notify("Parcel")
    gemini.wait(8)
    gemini.send_text("two")
    gemini.wait(8)
    assert result.waiting_for == ("owed reply",)


@pytest.mark.parametrize("sign", ["writes", "speech"])
def test_any_sign_puts_a_stall_off(gemini, sign):
    if sign == "writes":
        gemini.says("Well")
    else:
        gemini.speech_starts()
        gemini.set_user_speaking(True)
    result = gemini.notify("Parcel")
    gemini.wait(100)
    gemini.writes("unspoken") if sign == "writes" else gemini.set_user_speaking(True)
    gemini.wait(100)
    assert result.state == "queued"


@pytest.mark.parametrize("seconds", [11, 60])
def test_a_reply_that_waits_for_its_tool_outlasts_the_reply_timeout(gemini, seconds):
    gemini.says("Let me look.")
    gemini.calls("c1")
    gemini.set_user_speaking(True)
    gemini.wait(seconds)
    gemini.set_user_speaking(False)
    gemini.wait(11)
    gemini.answer_tool("c1", "fog")
    gemini.says("Foggy.")
    gemini.reply_ends()
    assert gemini.lines == ["a:Let me look. Foggy."]


def test_an_announcement_outlasts_the_slow_tool_that_it_called(gemini):
    result = gemini.notify("Parcel")
    gemini.sent("")
    gemini.calls("c1")
    gemini.turn_completes()
    gemini.wait(30)
    gemini.answer_tool("c1", "fog")
    gemini.replies("Found.")
    assert (result.state, result.attempts) == ("delivered", 1)


@pytest.mark.parametrize("seconds", [1, 11])
@pytest.mark.parametrize("output", ["says", "calls"])
def test_a_reply_that_was_under_way_is_not_the_one_owed(gemini, output, seconds):
    gemini.says("As I said")
    gemini.speech_starts()
    gemini.speech_stops()
    gemini.wait(seconds)
    if output == "calls":
        gemini.calls("c1")
        gemini.cancels_call("c1")
    else:
        gemini.says(" before")
    gemini.turn_completes()
    assert gemini.notify("Parcel").waiting_for == ("owed reply",)


def test_a_result_that_comes_during_the_reply_to_another_gets_its_own(openai):
    openai.send_text("one")
    openai.reply_starts(openai.request)
    openai.send_text("two")
    openai.says("One.")
    openai.reply_ends()
    assert openai.sent("response.create") == 2


def test_a_reply_that_keeps_failing_is_asked_for_max_attempts_times():
    call = Rig("openai", max_attempts=3)
    call.send_text("one")
    for _ in range(5):
        call.reply_starts(call.request)
        call.reply_ends("failed")
        call.wait(11)
    assert call.sent("response.create") == 3


def test_a_deadline_rests_while_speech_resumes_after_the_turn(openai):
    openai.asks()
    openai.replies("Yes?")
    openai.wait(8)
    openai.drafts("Well")
    openai.wait(8)
    assert openai.committed == []
    openai.wait(3)
    assert openai.committed == ["u:Well", "a:Yes?"]


def test_a_sealed_message_keeps_no_timer(openai):
    openai.speech_starts()
    openai.transcribes("Hi")
    openai.speech_stops()
    openai.replies("Hello.")
    openai.drafts("late")
    assert openai.next_deadline is None


def test_an_answer_on_its_own_socket_never_becomes_a_notification(call):
    call.reply_starts()
    call.calls("c1")
    call.reply_ends()
    call.answer_tool("c1", "fog")
    call.sent("")
    call.wait(100)
    call.close()
    assert [each for each in call.seen if hasattr(each, "notification")] == []
