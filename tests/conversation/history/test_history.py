"""The history's rules that hold on every provider."""

import pytest
from rig import Rig

from turnkeeper import Message, ToolCall, TurnkeeperError


def test_a_late_transcript_keeps_its_place_and_holds_back_the_commits(call):
    call.asks()
    call.replies("Until six.")
    assert (call.lines, call.committed) == (["u:?", "a:Until six."], [])
    call.transcribes("Are you open?")
    call.wait(10)
    assert call.committed == call.lines == ["u:Are you open?", "a:Until six."]


def test_a_slot_seals_seal_timeout_after_its_turn_ended_however_long_that_was(provider):
    call = Rig(provider, seal_timeout=5)
    call.asks()
    call.wait(4)
    call.reply_starts()
    call.says("A long story")
    call.wait(60)
    call.reply_ends()
    call.wait(4.9)
    assert call.committed == []
    call.wait(0.2)
    assert call.committed == call.lines == ["a:A long story"]
    assert call.next_deadline is None


def test_a_turn_with_no_reply_ends_with_the_speech(provider):
    call = Rig(provider, seal_timeout=3)
    call.speech_starts()
    call.hears("Hm")
    call.wait(30)
    call.speech_stops()
    call.wait(2.9)
    assert call.lines == ["u:Hm?"]
    call.wait(0.2)
    assert call.committed == ["u:Hm"]


def test_later_replies_do_not_put_off_an_earlier_slots_deadline(call):
    call.asks()
    call.replies("One.")
    call.wait(9)
    call.replies("Two.")
    call.wait(1.1)
    assert call.committed == ["a:One.", "a:Two."]


def test_equal_utterances_are_separate_messages(call):
    for _ in range(2):
        call.asks("Yes")
        call.replies("Good.")
    assert call.committed == ["u:Yes", "a:Good."] * 2


@pytest.mark.parametrize("deltas", [["1", "1", " ", "11"], ["to", "tot", "al"], ["はい", "はい"]])
def test_deltas_are_joined_as_they_come(call, deltas):
    call.speech_starts()
    for delta in [" ", *deltas, ""]:
        call.hears(delta)
    call.speech_stops()
    call.replies(" ", *deltas, "")
    call.close()
    assert call.committed == [f"u:{''.join(deltas)}", f"a:{''.join(deltas)}"]


def test_frames_grow_and_end_with_a_final_one(call):
    call.replies("Go", "od", " ", "day ")
    frames = [(frame["role"], frame["text"], frame["partial"]) for frame in call.of_type(dict)]
    assert frames == [
        *(("assistant", text, True) for text in ["Go", "Good", "Good day"]),
        ("assistant", "Good day", False),
    ]


def test_an_interrupted_reply_is_kept_and_flagged(call):
    call.asks("When?")
    call.reply_starts()
    call.says("At sev")
    call.barges_in()
    call.speech_stops()
    call.transcribes("Where?")
    call.replies("Here.")
    assert call.committed == ["u:When?", "a:At sev/", "u:Where?", "a:Here."]


def test_speech_over_a_reply_that_goes_on_comes_after_it(call):
    call.reply_starts()
    call.says("First")
    call.asks("And")
    call.says(" this.")
    call.reply_ends()
    call.replies("Then that.")
    assert call.committed == ["a:First this.", "u:And", "a:Then that."]


@pytest.mark.parametrize("ending", ["stall", "disconnect", "close"])
def test_a_reply_that_never_ends_is_committed_as_interrupted(call, ending):
    call.asks("Story?")
    call.reply_starts()
    call.says("Once")
    {"stall": lambda: call.wait(120), "disconnect": lambda: call.set_connected(False), "close": call.close}[
        ending
    ]()
    assert call.committed == ["u:Story?", "a:Once/"]


@pytest.mark.parametrize("ending", ["stall", "disconnect"])
def test_speech_that_never_ends_is_committed(call, ending):
    call.speech_starts()
    call.hears("I was")
    call.wait(120) if ending == "stall" else call.set_connected(False)
    call.wait(10)
    assert call.committed == ["u:I was"]


def test_typed_text_joins_the_history_once_and_in_its_place(call):
    call.asks()
    call.send_text(" and this ")
    if call.provider == "openai":
        call.adds(call.frames[0]["item"])
    call.transcribes("Spoken")
    call.replies("Both.")
    assert call.committed == ["u:Spoken", "u:and this", "a:Both."]
    assert call.turn_id == 1


@pytest.mark.parametrize("order", ["external first", "provider first", "after the turn"])
def test_the_external_transcript_outranks_the_providers(provider, order):
    call = Rig(provider, external_stt=True)
    call.asks("too tickets" * (order != "external first"))
    if order != "after the turn":
        assert call.transcribed(call.turn_id, "Two tickets.") is True
        call.hears(" rough")
    call.replies("Sure.")
    if order == "after the turn":
        assert call.committed == []
        call.transcribed(call.turn_id, "Two tickets.")
    assert call.transcribed(call.turn_id, "Again.") is False
    assert call.committed == ["u:Two tickets.", "a:Sure."]
    last = [frame for frame in call.of_type(dict) if frame["role"] == "user"][-1]
    assert (last["text"], last["partial"], "corrected" in last) == (
        "Two tickets.",
        False,
        order != "external first",
    )


@pytest.mark.parametrize("failure", ["silence", "blank before", "blank after"])
def test_the_providers_transcript_is_the_fallback(provider, failure):
    call = Rig(provider, external_stt=True)
    call.asks()
    if failure == "blank before":
        assert call.transcribed(1, "") is False
    call.hears("rou")
    call.transcribes("gh" if provider == "gemini" else "rough")
    call.replies("Sure.")
    if failure == "blank after":
        call.transcribed(1, " ")
    elif failure == "silence":
        call.wait(10)
    assert call.committed == ["u:rough", "a:Sure."]


@pytest.mark.parametrize("first_text", ["", "rough", "Exact."])
def test_a_slot_sealed_behind_an_open_one_takes_no_more_text(provider, first_text):
    call = Rig(provider, external_stt=True)
    call.asks()
    call.reply_starts()
    call.says("Long")
    call.asks()
    call.hears(first_text * (first_text == "rough"))
    call.transcribed(2, first_text) if first_text == "Exact." else call.wait(10)
    before, frames = call.lines, len(call.of_type(dict))
    if provider == "openai" or first_text == "Exact.":
        for feed in (call.hears, call.hears, call.transcribes, call.hears):
            feed(" more")
    assert call.transcribed(2, "Too late.") is False
    assert (call.lines, len(call.of_type(dict))) == (before, frames)
    assert before == ["u:?", "a:Long?", *[f"u:{first_text}"] * bool(first_text)]


def test_the_applications_own_voice_detection_gives_each_utterance_an_id(provider):
    call = Rig(provider, external_stt=True)
    assert call.turn_id is None
    for text in ["One.", "Two."]:
        call.set_user_speaking(True)
        call.set_user_speaking(True)
        call.set_user_speaking(False)
        call.transcribed(call.turn_id, text)
        if provider == "openai":
            call.commits()
        call.transcribes("rough")
    call.replies("Both.")
    assert call.committed == ["u:One.", "u:Two.", "a:Both."]


def test_two_voice_detectors_mark_one_utterance(provider):
    call = Rig(provider, external_stt=True)
    for number in (1, 2):
        call.set_user_speaking(True)
        call.speech_starts()
        call.set_user_speaking(False)
        call.speech_stops()
        assert call.turn_id == number


def speaks_before_the_provider_notices(provider, lag):
    call = Rig(provider, external_stt=True)
    call.set_user_speaking(True)
    call.set_user_speaking(False)
    call.wait(lag)
    return call


@pytest.mark.parametrize("transcribed_early", [False, True])
@pytest.mark.parametrize("lag", [0, 1])
def test_a_short_first_utterance_that_the_provider_signals_late_is_one_message(
    provider, lag, transcribed_early
):
    call = speaks_before_the_provider_notices(provider, lag)
    if transcribed_early:
        call.transcribed(1, "Hi.")
    call.speech_starts()
    call.wait(30)  # its deadline rests while the provider hears speech
    call.speech_stops()
    call.transcribes("high")
    assert call.transcribed(1, "Hi.") is not transcribed_early
    call.replies("Hello.")
    assert (call.turn_id, call.committed) == (1, ["u:Hi.", "a:Hello."])


@pytest.mark.parametrize("ends_first", [False, True])
def test_a_greeting_in_between_does_not_time_that_utterance_out(provider, ends_first):
    call = speaks_before_the_provider_notices(provider, 0.5)
    call.reply_starts()
    call.says("Welcome.")
    steps = [call.reply_ends, call.speech_starts]
    for step in steps if ends_first else reversed(steps):
        step()
    call.wait(30)
    call.speech_stops()
    call.transcribed(1, "Hi.")
    assert call.committed == ["u:Hi.", "a:Welcome."]


def test_that_utterance_still_seals_without_a_transcript(provider):
    call = speaks_before_the_provider_notices(provider, 0.5)
    call.asks()
    call.wait(9)
    assert call.lines == ["u:?"]
    call.wait(1)
    assert call.lines == []


def test_a_first_signal_that_comes_later_is_of_another_utterance(provider):
    call = speaks_before_the_provider_notices(provider, 1.5)
    call.transcribed(1, "Hello?")
    call.asks()
    call.transcribed(2, "Hello?")
    assert call.committed == ["u:Hello?", "u:Hello?"]


def test_transcribed_refuses_what_cannot_be_meant(provider):
    with pytest.raises(ValueError, match="external_stt=True"):
        Rig(provider).transcribed(1, "text")
    with pytest.raises(ValueError, match="turn_id 1"):
        Rig(provider, external_stt=True).transcribed(1, "text")


def test_a_tool_call_is_reported_once(call):
    call.reply_starts()
    call.calls("c1", "weather", {"city": "Oslo"})
    call.reply_ends()
    assert call.of_type(ToolCall) == [ToolCall("c1", "weather", {"city": "Oslo"})]
    assert call.history == []


def test_close_commits_what_there_is_and_nothing_follows(call):
    call.speech_starts()
    call.hears("Good")
    call.close()
    call.close()
    call.hears("bye")
    call.set_user_speaking(True)
    call.set_connected(False)
    call.set_connected(True)
    assert (call.closed, call.next_deadline) == (True, None)
    assert call.committed == call.lines == ["u:Good"]
    with pytest.raises(TurnkeeperError, match="closed"):
        call.send_text("more")


@pytest.mark.parametrize("cap", [0, 2])
def test_max_history_caps_what_is_kept_but_not_what_is_committed(provider, cap):
    call = Rig(provider, max_history=cap)
    for text in "abc":
        call.replies(text)
    assert call.committed == ["a:a", "a:b", "a:c"]
    assert call.history == [Message("assistant", text) for text in "bc"[:cap]]


def test_a_character_split_between_deltas_is_mended_and_half_of_one_is_never_shown(call):
    call.speech_starts()
    for delta in ["I \ud83d", "\udc4d", "\ud83d"]:
        call.hears(delta)
    call.speech_stops()
    call.replies("\ud83d", "\ude00 ok")
    call.close()
    assert call.lines == ["u:I 👍", "a:😀 ok"]
    assert all(frame["text"].encode() for frame in call.of_type(dict))
