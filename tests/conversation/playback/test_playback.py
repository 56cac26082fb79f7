"""What the caller heard: the three sources of position, cuts, and what they do to history and delivery."""

import gc
import sys
import threading

import pytest
from rig import Rig

from turnkeeper import (
    Audio,
    AudioFormat,
    Conversation,
    EventError,
    LimitError,
    MessageCommitted,
    StopAudio,
    TurnkeeperError,
    limits,
)

SECOND = 48_000
MENU = "There is soup to start with, then fish or a roast, and cake."  # 60 characters, so 4 s


def speaks(call, text=MENU, seconds=4, to=None):
    if call.provider != "gemini":
        call.reply_starts(to)
    call.says(text)
    for _ in range(round(seconds * 2)):
        call.audio(bytes(SECOND // 2))


def last_message(call):
    message = [event.message for event in call.of_type(MessageCommitted)][-1]
    return message.text, message.interrupted, message.unheard


def truncations(call):
    return [each["audio_end_ms"] for each in call.frames if each.get("type") == "conversation.item.truncate"]


@pytest.fixture
def call(provider):
    return Rig(provider, playback="reported")


def test_audio_is_alike_on_each_provider_and_the_reply_is_committed_once_heard(call):
    speaks(call, seconds=1)
    call.reply_ends()
    half = bytes(SECOND // 2)
    assert call.of_type(Audio) == [
        Audio(half, mark, 1, AudioFormat("pcm16", 24_000)) for mark in (24_000, 48_000)
    ]
    call.played(SECOND - 1)
    assert call.lines == [f"a:{MENU}?"]
    call.wait(3)
    call.played(SECOND)
    assert (call.committed, call.history[0].end) == ([f"a:{MENU}"], 3)


@pytest.mark.parametrize(
    ("seconds", "heard"),
    [
        (0.9, "There is soup"),
        (2, "There is soup to start with,"),
        (3.4, "There is soup to start with, then fish or a roast,"),
    ],
)
@pytest.mark.parametrize("source", ["reported", "realtime"])
def test_a_finished_reply_is_cut_by_the_share_played(provider, source, seconds, heard):
    call = Rig(provider, playback=source, speech_rate=1)
    speaks(call)
    call.reply_ends()
    call.played(int(seconds * SECOND)) if source == "reported" else call.wait(seconds)
    call.speech_starts()
    assert last_message(call) == (heard, True, MENU.removeprefix(heard).strip())
    assert (call.of_type(StopAudio), call.of_type(Audio)) == ([StopAudio(4 * SECOND)], [])
    assert [frame for frame in call.of_type(dict) if not frame["partial"]] == [
        {"type": "transcript", "role": "assistant", "text": heard, "partial": False, "corrected": True}
    ]
    assert truncations(call) == [seconds * 1000] * (provider == "openai")


def test_an_unfinished_reply_is_cut_by_the_rate_and_its_later_audio_is_dropped(call):
    speaks(call, seconds=1)
    call.played(SECOND)
    call.interrupt()
    call.audio(bytes(SECOND))
    call.says(" More.")
    call.interrupt()
    call.reply_is_cut()
    assert (call.committed, len(call.of_type(StopAudio)), call.of_type(Audio)) == (
        ["a:There is soup/"],
        1,
        [],
    )
    assert call.sent("response.cancel") == (call.provider == "openai")
    speaks(call, "Yes?", 0.5)
    assert call.of_type(Audio)[0].mark == SECOND * 1.5


def test_a_reply_of_which_no_word_was_heard_is_left_out(call):
    speaks(call)
    call.reply_ends()
    call.played(100)
    call.interrupt()
    assert (call.history, call.of_type(dict)[-1]["text"]) == ([], "")


@pytest.mark.parametrize(
    ("seconds", "played", "whole"), [(4, 3.5, True), (4, 3.49, False), (0.5, 0.2, False)]
)
def test_a_cut_in_the_last_half_second_is_none(call, seconds, played, whole):
    notification = call.notify("N")
    speaks(call, seconds=seconds, to=call.request)
    call.reply_ends()
    call.played(int(played * SECOND))
    call.speech_starts()
    assert (notification.state == "delivered", call.committed == [f"a:{MENU}"]) == (whole, whole)
    assert (len(call.of_type(StopAudio)), bool(truncations(call))) == (
        1,
        call.provider == "openai" and not whole,
    )


def test_a_reply_that_broke_off_keeps_only_the_words_that_its_audio_has(call):
    speaks(call, seconds=1)
    call.set_connected(False)
    assert call.lines == ["a:There is soup/?"]
    call.played(SECOND)
    assert last_message(call) == ("There is soup", True, MENU[14:])


def test_while_gemini_generates_only_its_own_word_cuts():
    call = Rig("gemini", playback="reported")
    speaks(call)
    call.speech_starts()
    call.speech_stops()
    assert call.of_type(StopAudio) == []
    call.content(generationComplete=True)
    call.played(2 * SECOND)
    call.barges_in()
    assert (len(call.of_type(StopAudio)), call.lines[0]) == (1, "a:There is soup to start with,/")


def test_gemini_heard_whole_before_its_turn_ends_is_delivered_though_interrupted():
    call = Rig("gemini", playback="reported")
    notification = call.notify("N")
    speaks(call, to=call.request)
    call.content(generationComplete=True)
    call.played(4 * SECOND)
    call.barges_in()
    assert (notification.state, call.committed) == ("delivered", [f"a:{MENU}"])


def test_the_answer_to_a_gemini_tool_is_heard_though_the_words_before_it_were_cut():
    call = Rig("gemini", playback="realtime")
    speaks(call)
    call.calls("c1")
    call.wait(1)
    call.interrupt()
    call.answer_tool("c1", "fog")
    speaks(call, "Foggy.", 0.5)
    call.reply_ends()
    call.wait(1)
    assert call.committed == ["a:There is soup/", "a:Foggy."]


@pytest.mark.parametrize(
    "session",
    [
        {"turn_detection": {"interrupt_response": False}},
        {"audio": {"input": {"turn_detection": {"interrupt_response": False}}}},
    ],
)
def test_speech_cuts_nothing_where_the_session_forbids_it(session):
    call = Rig("openai", playback="reported")
    call.event("session.updated", session=session)
    speaks(call)
    call.speech_starts()
    assert call.of_type(StopAudio) == []


def test_each_item_is_truncated_at_its_own_time_and_none_without_audio():
    call = Rig("openai", playback="reported")
    for seconds in (1, 4, 4, 0):
        speaks(call, seconds=seconds)
        call.message_ends() if seconds == 0 else call.reply_ends()
    call.played(3 * SECOND + 47)
    call.interrupt()
    assert truncations(call) == [2000, 0]


def test_no_item_of_an_earlier_session_is_truncated():
    call = Rig("openai", playback="reported")
    speaks(call)
    call.reply_ends()
    call.set_connected(False)
    call.set_connected(True)
    call.played(SECOND)
    call.speech_starts()
    assert (call.committed, truncations(call)) == (["a:There is soup/"], [])


def test_high_priority_cuts_a_finished_reply_where_it_may_cancel_one(call):
    speaks(call)
    call.reply_ends()
    urgent = call.notify("FIRE", priority="high")
    assert (urgent.state, len(call.of_type(StopAudio))) == (
        ("sent", 1) if call.provider == "openai" else ("queued", 0)
    )


def test_a_result_is_delivered_by_its_own_reply_whatever_befalls_the_next():
    call = Rig("openai", playback="reported")
    notification = call.notify("N")
    speaks(call, to=call.request)
    call.calls("c1")
    call.reply_ends()
    call.answer_tool("c1", "done")
    assert (call.sent("response.create"), notification.waiting_for) == (2, ("announcement",))
    speaks(call, to=call.request)
    call.played(5 * SECOND)
    call.speech_starts()
    assert (notification.state, call.committed) == ("delivered", [f"a:{MENU}", "a:There is soup/"])


def test_a_result_still_playing_outlives_a_drop(call):
    notification = call.notify("N")
    speaks(call, to=call.request)
    call.reply_ends()
    call.set_connected(False)
    call.played(4 * SECOND)
    assert (notification.state, notification.attempts) == ("delivered", 1)


def test_a_player_that_reports_nothing_is_cut_at_its_last_mark(call):
    speaks(call)
    call.reply_ends()
    waiting = call.notify("N")
    call.wait(100)
    call.played(1)
    call.wait(119)
    assert waiting.waiting_for == ("playback",)
    call.wait(1)
    assert (waiting.state, call.lines) == ("sent", [])


def test_close_is_a_cut(call):
    notification = call.notify("N")
    speaks(call, to=call.request)
    call.reply_ends()
    call.played(SECOND)
    call.close()
    assert (call.committed, notification.state, len(call.of_type(StopAudio))) == (
        ["a:There is soup/"],
        "failed",
        1,
    )
    assert (truncations(call), call.next_deadline) == ([], None)


def test_realtime_audio_that_comes_late_plays_from_its_arrival(provider):
    call = Rig(provider, playback="realtime")
    speaks(call, seconds=1)
    call.wait(5)
    call.audio(bytes(3 * SECOND))
    call.reply_ends()
    call.wait(1)
    assert call.chat_messages() == [{"role": "assistant", "content": "There is soup to start with,"}]
    call.wait(2)
    assert (call.committed, call.history[0].end) == ([f"a:{MENU}"], 8)


def test_timestamps_outrank_the_share():
    call = Rig("openai", playback="reported")
    speaks(call, "One, two, three, four.")
    for word, offset in [("One", 0), ("two", 100), ("three", 200), ("four", 3000)]:
        fields = {"audio_offset_ms": offset, "audio_duration_ms": 100, "text": word}
        call.event("response.audio_timestamp.delta", item_id=call.wire.last_item, **fields)
    call.reply_ends()
    call.played(SECOND // 2)
    call.interrupt()
    assert last_message(call) == ("One, two, three,", True, "four.")


@pytest.mark.parametrize(
    ("session", "option", "expected"),
    [
        ({"audio": {"output": {"format": {"type": "audio/pcm", "rate": 16000}}}}, None, ("pcm16", 16_000)),
        ({"output_audio_format": "g711_alaw"}, None, ("pcma", 8_000)),
        ({"output_audio_format": "pcm16_8000hz"}, None, ("pcm16", 8_000)),
        ({"output_audio_format": "not specified", "audio": 5}, None, ("pcm16", 24_000)),
        ({"output_audio_format": "pcm16"}, "audio/pcmu", ("pcmu", 8_000)),
    ],
)
def test_the_format_comes_from_the_session_unless_it_is_given(session, option, expected):
    call = Rig("openai", playback="reported", audio_format=option)
    call.event("session.updated", session=session)
    speaks(call)
    assert call.of_type(Audio)[0].format == expected


def test_the_format_comes_from_the_mime_type():
    call = Rig("gemini", playback="reported")
    call.content(modelTurn={"parts": [{"inlineData": {"mimeType": "audio/pcm;rate=16000", "data": "-_8="}}]})
    assert call.of_type(Audio) == [Audio(b"\xfb\xff", 2, 1, ("pcm16", 16_000))]


def test_audio_is_neither_copied_nor_kept():
    conversation, data = Conversation("gemini", playback="reported"), bytes(range(200))
    references = sys.getrefcount(data)
    conversation.receive({"serverContent": {"modelTurn": {"parts": [{"inlineData": {"data": data}}]}}})
    assert conversation.events()[0].data is data
    gc.collect()
    assert sys.getrefcount(data) == references


@pytest.mark.parametrize("mark", [-1, 4 * SECOND + 1, 1.5, "1", None, True])
def test_a_bad_mark_changes_nothing(call, mark):
    speaks(call)
    call.reply_ends()
    with pytest.raises(TurnkeeperError, match="mark"):
        call.played(mark)
    assert call.lines == [f"a:{MENU}?"]


@pytest.mark.parametrize(
    "options",
    [
        {"playback": "clock"},
        {"playback": True},
        {"playback": "provider"},
        {"audio_format": "audio/opus"},
        {"audio_format": ("pcm16", 0)},
        {"audio_format": 8000},
        {"speech_rate": 0},
        {"speech_rate": float("nan")},
        {"max_batch": 0},
        {"idle_after": 0},
        {"frame_ids": 1},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(TurnkeeperError, match=next(iter(options))):
        Conversation("gemini", **options)


@pytest.mark.parametrize("source", [None, "realtime", "provider"])
def test_played_needs_reported_playback(source):
    with pytest.raises(ValueError, match='playback="reported"'):
        Conversation("openai", playback=source).played(0)


def test_audio_that_is_not_base64_or_too_much_is_refused(monkeypatch):
    call = Rig("openai", playback="reported")
    with pytest.raises(EventError, match="base64"):
        call.event("response.output_audio.delta", item_id="a", delta="not audio!")
    assert (call.history, call.notify("N").state) == ([], "sent")
    monkeypatch.setattr(limits, "UNDRAINED_AUDIO_BYTES", SECOND)
    with pytest.raises(LimitError, match="undrained audio"):
        speaks(call)
    assert call.of_type(Audio)[-1].mark == SECOND


def test_reports_from_other_threads_end_in_one_commit(call):
    speaks(call)
    call.reply_ends()
    threads = [
        threading.Thread(target=lambda: [call.played(mark) for mark in range(0, 4 * SECOND + 1, 96)])
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert call.committed == [f"a:{MENU}"]


def test_a_silent_telling_does_not_share_the_fate_of_an_earlier_replys_audio():
    call = Rig("openai", playback="reported")
    result = call.notify("Parcel")
    call.reply_starts()  # the server's own, which crossed our request
    call.says("Hello there")
    call.audio(bytes(96_000))
    call.reply_ends()
    call.reply_starts(call.request)
    call.calls("c1")
    call.reply_ends()
    call.speech_starts()
    assert (result.state, result.attempts) == ("delivered", 1)


def test_a_telling_that_was_cut_before_its_first_word_is_not_delivered():
    call = Rig("gemini", playback="reported", max_attempts=1)
    result = call.notify("Parcel")
    call.sent("")
    call.calls("c1")
    call.answer_tool("c1", "done")
    call.interrupt()
    call.says("Found it")
    call.audio(bytes(96_000))
    call.reply_ends()
    assert result.state == "failed"


@pytest.mark.parametrize("stage", ["arriving", "generated", "ended", "broken off"])
@pytest.mark.parametrize("played", [500, 1_800])
def test_the_model_is_told_of_a_cut_at_any_stage_unless_a_whole_message_was_all_but_heard(stage, played):
    call = Rig("openai", playback="reported")
    call.reply_starts()
    call.says("We are open from nine until five.")
    call.audio(bytes(2_000 * 48))
    if stage == "generated":
        call.message_ends()
    elif stage != "arriving":
        call.reply_ends("completed" if stage == "ended" else "failed")
    call.played(played * 48)
    call.interrupt()
    told = [frame["audio_end_ms"] for frame in call.frames if "audio_end_ms" in frame]
    assert told == ([] if played > 1_500 and stage in ("generated", "ended") else [played])


def test_a_second_start_of_speech_does_not_put_off_the_cut():
    call = Rig("openai", playback="realtime", barge_in_after=1)
    call.reply_starts()
    call.audio(bytes(5 * 48_000))
    for _ in range(2):
        call.speech_starts()
        call.wait(0.6)
    assert len(call.of_type(StopAudio)) == 1


def test_a_message_that_is_said_twice_to_be_generated_is_heard_whole():
    call = Rig("openai", playback="realtime")
    call.reply_starts()
    call.says("Hello.")
    call.audio(bytes(48_000))
    call.feed(call.wire.message_ends() * 2)
    call.reply_ends()
    call.wait(1)
    assert call.committed == ["a:Hello."]


def test_a_reply_that_broke_off_plays_on_while_the_next_resumes():
    call = Rig("gemini", playback="realtime")
    call.says("Hello.")
    call.audio(bytes(48_000))
    call.is_stopped()
    call.audio()
    call.content(generationComplete=True)
    call.audio()
    call.wait(2)
    assert call.committed == ["a:Hello./"]
