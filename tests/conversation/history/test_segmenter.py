"""Turns that are inferred from the times of the words, as on GPT-Live."""

import pytest
from rig import Rig

from turnkeeper import Audio, StopAudio
from turnkeeper.wire import LiveWire


def live(**options):
    call = Rig("gpt-live", LiveWire(lambda: call.clock.now - began), **options)
    began = call.clock.now
    call.session("started", {"delegation": {"type": "responses"}})
    return call


def speak(call, script):
    """`u:` and `a:` are words of 0.2 s, and a number is a silence."""
    for word in script.split():
        side, _, text = word.partition(":")
        if text:
            (call.hears if side == "u" else call.says)(text if text in "?." else f" {text}")
        call.wait(0.2 if text else float(side))


@pytest.mark.parametrize(
    ("script", "lines"),
    [
        ("u:Open a:Yes.", ["u:Open", "a:Yes."]),
        ("u:One 2.2 u:two", ["u:One two"]),
        ("u:One 2.6 u:two", ["u:One", "u:two"]),
        ("a:One 2.2 a:two.", ["a:One two."]),
        ("a:One. 2.6 a:Two.", ["a:One.", "a:Two."]),
        ("a:We u:mm a:close a:soon.", ["a:We close soon.", "u:mm"]),
        ("u:I a:mm u:need u:help", ["u:I need help", "a:mm/"]),
        ("a:We u:no u:no u:no u:no u:no a:Sorry.", ["a:We/", "u:no no no no no", "a:Sorry."]),
        ("a:Go? u:Yes 0.9 a:Done.", ["a:Go?", "u:Yes", "a:Done."]),
        ("a:We u:Yes 0.9 a:close.", ["a:We close.", "u:Yes"]),
        ("u:Open a:Yes. 1 u:Good", ["u:Open", "a:Yes.", "u:Good"]),
        ("a:We 1.8 u:Hello", ["a:We", "u:Hello"]),
        ("u:Open a:Yes a:. u:?", ["u:Open?", "a:Yes."]),
        ("u:Open 3 u:?", ["u:Open"]),
    ],
)
def test_where_messages_end(script, lines):
    speak(call := live(), f"{script} 3")
    assert call.committed == lines


def test_bare_times_end_a_message_with_no_clock():
    call = live()
    for at, text in ((0, "One."), (2.8, " Two.")):
        call.feed(LiveWire(lambda at=at: at).says(text))
    assert call.lines == ["a:One.", "a:Two.?"]


def test_a_backend_holds_its_reply_open_and_gets_one_request_for_all_its_results():
    speak(call := live(), "u:Weather a:Checking.")
    call.delegates()
    call.calls("c1")
    call.calls("c2")
    call.answer_tool("c1", "fog")
    call.backend("completed")
    call.wait(5)
    assert call.sent("response.create") == 0
    call.answer_tool("c2", "rain")
    speak(call, "2 a:Fog. 3")
    assert (call.committed, call.sent("response.create")) == (["u:Weather", "a:Checking. Fog."], 1)


def test_a_notification_waits_for_the_answer_and_gives_way_to_the_user():
    speak(call := live(), "u:Hello")
    result = call.notify("Parcel")
    speak(call, "3")
    assert result.waiting_for == ("owed reply",)
    speak(call, "a:Hi. 3")
    assert (result.state, call.frames[0]["type"]) == ("sent", "session.commentary.append")
    speak(call, "u:Wait")
    assert result.state == "queued"
    speak(call, "a:Yes? 3")
    assert call.sent("Parcel") == 2
    speak(call, "a:Found. 3")
    assert result.state == "delivered"


def test_audio_outside_a_reply_counts_for_nothing_and_speech_stops_none():
    call = live(playback="reported")
    call.audio(bytes(480))
    assert (call.status.agent, call.notify("Parcel").state) == ("listening", "sent")
    speak(call, "a:Found")
    call.audio(bytes(480))
    speak(call, "u:Oh 1.2")
    call.audio(bytes(480))
    assert ([each.message_id for each in call.of_type(Audio)], call.of_type(StopAudio)) == ([0, 1, 0], [])


@pytest.mark.parametrize(("last", "line"), [("a:nine.", "a:Until nine."), ("a:nine", "a:Until nine/")])
def test_a_drop_breaks_off_a_reply_in_mid_sentence(last, line):
    speak(call := live(), f"a:Until {last}")
    call.set_connected(False)
    assert call.committed == [line]


def test_long_text_is_split_and_history_is_bounded():
    call = live()
    call.add_context(text := "größer " * 200)
    pieces = [frame["content"] for frame in call.frames]
    assert ("".join(pieces), max(len(each.encode()) for each in pieces) <= 500) == (text, True)
    for number in range(200):
        speak(call, f"u:Question{number} 3")
    texts = [each["content"][0]["text"] for each in call.history_for_setup()]
    assert (len(texts), texts[-1]) == (128, "Question199")
    call.send_text("字" * 5_000)
    call.data_to_send()
    assert 4_000 < sum(len(each["content"][0]["text"].encode()) for each in call.history_for_setup()) <= 8_192


def test_a_reply_is_timed_from_the_users_last_word():
    speak(call := live(), "u:Open u:now 0.5 a:Yes. 3 u:Good 0.3 a:Bye. 3")
    assert [each.latency for each in call.history[1::2]] == pytest.approx([0.7, 0.5])


def test_a_reply_that_keeps_speaking_does_not_stall():
    speak(call := live(stall_timeout=3), "a:One 2 a:two 2 a:three. 3")
    assert call.committed == ["a:One two three."]


@pytest.mark.parametrize(("tool", "is_open"), [("blocks", True), ("was given up", False)])
def test_the_silence_starts_again_only_after_a_tool_that_held_the_reply(tool, is_open):
    call = live(stall_timeout=10)
    call.delegates()
    call.wait(0 if tool == "blocks" else 11)
    speak(call, "a:Wait. 2")
    call.backend("completed")
    call.wait(2)
    assert call.lines == ["a:Wait." + "?" * is_open]
    call.wait(1)
    assert call.lines == ["a:Wait."]


@pytest.mark.parametrize(("gap", "messages"), [(2_499, 1), (2_500, 2)])
def test_a_silence_of_just_its_length_ends_a_message(gap, messages):
    call = live()
    for start in (100, 300 + gap):
        call.event("session.input_transcript.delta", delta=" Hi", start_ms=start, end_ms=start + 200)
    assert len(call.history) == messages
