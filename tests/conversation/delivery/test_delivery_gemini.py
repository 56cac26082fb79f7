"""Delivery without request ids: the reply to a notification is inferred."""

import pytest
from rig import Rig
from test_delivery import sent_after

from turnkeeper import ToolCallCancelled


def gives_sign(call, sign):
    """The model `thinks`, `says` or `calls`."""
    call.thinks() if sign == "thinks" else getattr(call, sign)("x")


def test_text_goes_as_client_content_or_as_realtime_input():
    default, live = Rig("gemini"), Rig("gemini", realtime_text=True)
    for call in (default, live):
        call.notify("result")
    turns = [{"role": "user", "parts": [{"text": "result"}]}]
    assert default.frames == [{"clientContent": {"turns": turns, "turnComplete": True}}]
    assert live.frames == [{"realtimeInput": {"text": "result"}}]


def test_high_priority_never_cuts_in(gemini):
    gemini.says("A story")
    gemini.notify("urgent", priority="high")
    assert gemini.frames == []


@pytest.mark.parametrize("before", ["nothing", "speech", "thought", "background call"])
def test_only_idle_ends_a_reply_that_is_in_progress(before):
    call = Rig("gemini", background_tools=["lookup"])
    call.asks("Flights?")
    {
        "nothing": tuple,
        "speech": call.audio,
        "thought": call.thinks,
        "background call": lambda: call.calls("c"),
    }[before]()
    call.wait(5)
    call.turn_completes("IN_PROGRESS")
    call.speech_stops()
    notification = call.notify("result")
    call.wait(119)
    assert "reply" in notification.waiting_for
    call.says("Found.")
    call.wait(119)
    call.content(interactionStatus="IDLE")
    assert notification.attempts == 1


@pytest.mark.parametrize("sign", ["thinks", "says", "calls"])
def test_any_first_sign_of_a_reply_rests_the_slots_deadline_and_can_stall(sign):
    call = Rig("gemini", background_tools=["lookup"])
    call.asks()
    gives_sign(call, sign)
    notification = call.notify("result")
    call.wait(30)
    assert call.lines[0] == "u:?"
    assert sent_after(call, notification) == 90
    call.wait(10)
    assert "u:?" not in call.lines


@pytest.mark.parametrize("sign", ["thinks", "calls"])
@pytest.mark.parametrize("ending", ["turn_completes", "stall"])
def test_a_reply_without_speech_ends_the_questions_turn(sign, ending):
    call = Rig("gemini", background_tools=["lookup"], external_stt=True)
    call.asks("rough")
    gives_sign(call, sign)
    call.turn_completes() if ending == "turn_completes" else call.wait(120)
    call.wait(10)
    assert (call.committed, call.next_deadline) == (["u:rough"], None)


@pytest.mark.parametrize("sign", ["thinks", "calls"])
def test_a_stall_after_speech_commits_the_speech(gemini, sign):
    gemini.says("Wait")
    gives_sign(gemini, sign)
    gemini.wait(120)
    assert gemini.committed == ["a:Wait/"]


def test_an_unprompted_thought_stalls(gemini):
    gemini.thinks()
    assert sent_after(gemini, gemini.notify("result")) == 120


def test_a_thought_is_not_the_answer(gemini):
    gemini.asks("Hello?")
    gemini.thinks()
    gemini.wait(30)
    gemini.turn_completes()
    assert sent_after(gemini, gemini.notify("result")) == 10


def test_an_empty_turn_does_not_start_the_wait_again(gemini):
    gemini.asks("Hello?")
    gemini.wait(6)
    gemini.turn_completes()
    assert sent_after(gemini, gemini.notify("result")) == 4


def test_text_without_speech_signals_is_owed_a_reply_from_its_last_piece(gemini):
    gemini.hears("Book")
    gemini.wait(6)
    gemini.hears(" it")
    assert sent_after(gemini, gemini.notify("result")) == 10


@pytest.mark.parametrize("script", ["trailing", "tail", "late"])
def test_text_that_the_reply_has_answered_owes_nothing(gemini, script):
    if script != "trailing":
        gemini.asks("Book" * (script == "tail"))
    gemini.says("Done.")
    if script == "late":
        gemini.turn_completes()
    for piece in (" it", " now"):
        gemini.hears(piece)
    gemini.turn_completes()
    assert gemini.notify("result").state == "sent"


@pytest.mark.parametrize("replying", [False, True])
def test_an_interruption_is_owed_a_reply(gemini, replying):
    if replying:
        gemini.says("A story")
    gemini.reply_is_cut()
    assert sent_after(gemini, gemini.notify("result")) == 10


@pytest.mark.parametrize(
    ("before", "silence", "speech_settles"),
    [("nothing", 10, True), ("calls", 10, True), ("thinks", 120, True), ("says", 120, False)],
)
def test_an_interruption_leaves_the_reply_as_it_was(before, silence, speech_settles):
    """Output that trails speech is the old reply's; after a pause it is the answer."""
    calls = [Rig("gemini", background_tools=["lookup"]) for _ in range(3)]
    for call in calls:
        if before != "nothing":
            gives_sign(call, before)
        call.interrupts()
    assert ("reply" in calls[0].notify("result").waiting_for) == (before != "nothing")
    assert sent_after(calls[1], calls[1].notify("result")) == silence
    calls[2].replies("More")
    assert (calls[2].notify("result").state == "sent") == speech_settles


def test_a_live_preview_means_that_the_user_is_talking(gemini):
    gemini.content(interimInputTranscription={"text": "I wan"})
    assert gemini.notify("result").waiting_for == ("owed reply",)


@pytest.mark.parametrize("extra_turn_end", [False, True])
def test_the_answer_to_a_tool_result_is_awaited_and_lapses(gemini, extra_turn_end):
    gemini.asks("Weather?")
    gemini.says("Checking.")
    gemini.calls("c1")
    gemini.wait(30)
    gemini.answer_tool("c1", "fog")
    if extra_turn_end:
        gemini.turn_completes()
    assert sent_after(gemini, gemini.notify("result")) == 10
    assert gemini.committed == ["u:Weather?", "a:Checking." + "/" * (not extra_turn_end)]


def test_speech_after_a_tool_result_settles_it_in_the_same_turn(gemini):
    gemini.says("Checking.")
    gemini.calls("c1")
    gemini.wait(100)
    gemini.answer_tool("c1", "fog")
    gemini.says("Foggy.")
    notification = gemini.notify("result")
    gemini.wait(119)
    gemini.turn_completes()
    assert (notification.attempts, gemini.committed) == (1, ["a:Checking. Foggy."])


def test_one_answer_of_two_does_not_let_the_turn_lapse(gemini):
    gemini.says("Checking.")
    for call_id in ("c1", "c2"):
        gemini.calls(call_id)
    gemini.answer_tool("c1", "fog")
    gemini.wait(30)
    assert gemini.lines == ["a:Checking.?"]


@pytest.mark.parametrize("answered_first", [False, True])
def test_a_cancelled_call_gets_no_answer(gemini, answered_first):
    gemini.calls("c1")
    if answered_first:
        gemini.answer_tool("c1", "fog")
    gemini.cancels_call("c1")
    assert (gemini.answer_tool("c1", "fog"), gemini.frames) == (False, [])
    assert gemini.of_type(ToolCallCancelled) == [ToolCallCancelled("c1")] * (not answered_first)


def test_an_interruption_that_our_text_caused_is_not_a_miss(gemini):
    notification = gemini.notify("result")
    gemini.reply_is_cut()
    assert notification.state == "sent"
    gemini.announces()
    assert (notification.state, notification.attempts) == ("delivered", 1)


@pytest.mark.parametrize("before", ["an interruption", "a turn of long thought", "a background answer"])
def test_without_a_call_of_its_own_an_interruption_between_turns_is_no_miss(before):
    call = Rig("gemini", background_tools=["search"])
    call.calls("c1", "search")
    call.turn_completes()
    notification = call.notify("result")
    if before == "an interruption":
        call.reply_is_cut()
    elif before == "a background answer":
        call.answer_tool("c1", "found")
    else:
        call.thinks()
        call.wait(30)
        call.turn_completes()
    call.reply_is_cut()
    call.announces()
    assert (notification.state, notification.attempts) == ("delivered", 1)


@pytest.mark.parametrize("begun", ["thinks", "calls", "says", "says then thinks", "says then calls"])
def test_an_interruption_once_its_reply_has_begun_is_a_miss(gemini, begun):
    notification = gemini.notify("result")
    for sign in begun.split(" then "):
        gives_sign(gemini, sign)
    gemini.interrupts()
    assert notification.state == "queued"


@pytest.mark.parametrize("how", ["speech_starts", "hears", "send_text"])
def test_a_reply_to_a_user_who_got_in_first_does_not_deliver(gemini, how):
    notification = gemini.notify("result")
    gemini.turn_completes()
    getattr(gemini, how)(*["Hi"] * (how != "speech_starts"))
    gemini.speech_stops()
    gemini.replies("Hello.")
    assert (notification.state, gemini.sent("result")) == ("sent", 2)


def test_speech_that_does_not_interrupt_lets_it_be_delivered(gemini):
    notification = gemini.notify("result")
    gemini.says("Here")
    gemini.asks("Mhm")
    gemini.reply_ends()
    assert notification.state == "delivered"


@pytest.mark.parametrize("extra_turn_end", [False, True])
def test_a_blocking_call_is_not_yet_the_telling(gemini, extra_turn_end):
    notification = gemini.notify("result")
    gemini.calls("c1")
    if extra_turn_end:
        gemini.turn_completes()
    gemini.wait(30)
    gemini.answer_tool("c1", "fog")
    gemini.wait(9)
    assert (notification.state, notification.attempts) == ("sent", 1)
    gemini.replies("Here it is.")
    assert notification.state == "delivered"


@pytest.mark.parametrize("steps", ["cancel", "answer", "answer cancel"])
def test_an_interruption_after_that_calls_own_turn_end_is_a_miss(gemini, steps):
    notification = gemini.notify("result")
    gemini.calls("c1")
    gemini.turn_completes()
    for step in steps.split():
        gemini.cancels_call("c1") if step == "cancel" else gemini.answer_tool("c1", "fog")
    gemini.reply_is_cut()
    gemini.replies("To the user.")
    gemini.reply_is_cut()  # the second send's own doing, which the earlier call does not count against
    assert (notification.state, notification.attempts) == ("sent", 2)


@pytest.mark.parametrize("then", ["a slow tool", "a second call"])
def test_it_is_still_a_miss_after_more_tool_work(gemini, then):
    notification = gemini.notify("result")
    gemini.calls("c1")
    gemini.wait(30) if then == "a slow tool" else gemini.calls("c2")
    gemini.turn_completes()
    gemini.interrupts()
    assert notification.state == "queued"


def test_silence_after_that_call_is_a_miss(gemini):
    notification = gemini.notify("result")
    gemini.calls("c1")
    gemini.turn_completes()
    gemini.wait(30)
    gemini.answer_tool("c1", "fog")
    assert sent_after(gemini, notification, 2) == 10


def test_speech_after_thinking_delivers_however_long_the_thought(gemini):
    notification = gemini.notify("result")
    gemini.thinks()
    gemini.wait(60)
    gemini.says("Here")
    gemini.turn_completes("IN_PROGRESS")
    gemini.replies("it is.")
    assert (notification.state, notification.attempts) == ("delivered", 1)


def test_a_thought_that_leads_nowhere_is_a_miss(gemini):
    notification = gemini.notify("result")
    gemini.thinks()
    gemini.wait(60)
    gemini.turn_completes()
    assert sent_after(gemini, notification, 2) == 10


@pytest.mark.parametrize(
    ("ending", "state"),
    [
        ({"interactionStatus": "REQUIRES_ACTION"}, "delivered"),
        ({"turnCompleteReason": "NEED_MORE_INPUT"}, "delivered"),
        ({"turnCompleteReason": "TURN_COMPLETE_REASON_UNSPECIFIED"}, "delivered"),
        ({"turnCompleteReason": "MALFORMED_FUNCTION_CALL"}, "queued"),
        ({"turnCompleteReason": "PROHIBITED_INPUT_CONTENT", "interactionStatus": "IDLE"}, "queued"),
    ],
)
def test_how_the_server_ended_the_turn_decides_whether_it_was_told(gemini, ending, state):
    notification = gemini.notify("result")
    gemini.says("Here")
    gemini.content(turnComplete=True, **ending)
    assert (notification.state, gemini.lines) == (state, ["a:Here" + "/" * (state == "queued")])


def test_a_turn_of_unspoken_text_is_busy_but_tells_nothing(gemini):
    gemini.replies("Hello.")
    first, second = gemini.notify("first"), gemini.notify("second")
    gemini.writes("call:lookup{}")
    assert "reply" in second.waiting_for
    gemini.turn_completes()
    assert (sent_after(gemini, first, 2), gemini.lines) == (10, ["a:Hello."])


@pytest.mark.parametrize(("chunks", "state"), [(1, "queued"), (5, "queued"), (6, "sent")])
def test_a_little_audio_after_a_call_is_the_old_words_and_more_is_the_answer(gemini, chunks, state):
    gemini.says("Checking.")
    gemini.calls("c1")
    gemini.answer_tool("c1", "fog")
    for _ in range(chunks):
        gemini.content(modelTurn={"parts": [{"inlineData": {"data": bytes(4800)}}]})
    gemini.turn_completes()
    assert gemini.notify("result").state == state
