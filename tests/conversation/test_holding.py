"""Held replies, fillers, `ReplyFailed` and portable prompts."""

import json
from array import array

import pytest
from rig import Rig
from test_cascade import Cascade

from turnkeeper import Audio, Conversation, EventError, LimitError, ReplyFailed, StopAudio, ToolCall, limits
from turnkeeper.text.words import Backchannels, says_the_same

WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
SOUND = array("I", range(60_000)).tobytes()  # 5 s, and no two parts alike


class Call(Cascade):
    def __init__(self, **options):
        super().__init__(**{"playback": "realtime", "barge_in_words": 1} | options)

    def counts(self, ends=True, timed=True):
        """A word every half second."""
        self.reply_starts(self.request)
        for number, word in enumerate(WORDS):
            times = {"start": number / 2, "end": number / 2 + 0.4} if timed else {}
            self.feed([self.wire.says(f" {word}")[0] | times])
        self.audio(SOUND)
        if ends:
            self.reply_ends()

    def stops(self, **fields):
        self.feed([{"type": "user_stopped", **fields}])

    @property
    def given(self):
        """Since the last stop."""
        stops = [at for at, each in enumerate(self.seen) if isinstance(each, StopAudio)]
        return b"".join(each.data for each in self.seen[max(stops, default=0) :] if isinstance(each, Audio))


def playing(seconds=2.2, ends=True, timed=True, **options):
    call = Call(**options)
    call.asks("Count.")
    call.counts(ends, timed)
    call.wait(seconds)
    return call


@pytest.mark.parametrize(("at", "timed", "goes_on"), [(2.2, True, 2), (2.45, True, 2.45), (2.2, False, 2.2)])
def test_it_goes_on_from_the_word_that_was_playing_or_else_where_it_stopped(at, timed, goes_on):
    call = playing(at, timed=timed)
    call.asks("Hmmm...")
    assert len(call.given) == pytest.approx((5 - goes_on) * 48_000, abs=2)
    assert SOUND.endswith(call.given)
    call.wait(60)
    assert (call.lines[1:], call.requests) == ([f"a:{' '.join(WORDS)}", "u:Hmmm..."], 1)


@pytest.mark.parametrize(("seconds", "cuts"), [(4.9, False), (5.1, True)])
def test_five_seconds_of_sound_are_a_barge_in(seconds, cuts):
    call = playing()
    call.speech_starts()
    call.wait(seconds)
    assert (call.history[1].interrupted, len(call.of_type(StopAudio))) == (cuts, 1)


def test_words_that_come_after_it_has_gone_on_still_cut():
    call = playing(resume_after=0.3)
    call.speech_starts()
    call.speech_stops()
    call.wait(0.5)
    assert call.given
    call.transcribes("Stop")
    assert (call.given, call.prompt[-1]) == (b"", "u:Stop")


@pytest.mark.parametrize("mode", ["delta", "draft", "final", "preview"])
def test_text_in_any_mode_counts_without_voice_detection(mode):
    call = playing()
    call.transcribes("Stop", mode)
    assert (call.history[1].interrupted, len(call.of_type(StopAudio))) == (True, 1)


def test_a_final_backchannel_with_no_voice_detection_does_not_even_pause():
    call = playing()
    call.transcribes("Uh-huh.")
    call.wait(60)
    assert (call.of_type(StopAudio), call.requests) == ([], 1)


def test_utterances_since_the_pause_add_up():
    call = playing(2.7, barge_in_words=2, answer_after=0.5)
    call.asks("No.")
    call.wait(0.2)
    call.asks("Stop.")
    assert call.prompt[1:] == ["a:one two three four", "u:No.", "u:Stop."]


@pytest.mark.parametrize(("said", "closes"), [("Mm-hm.", True), ("Wait!", False)])
def test_only_words_call_a_goodbye_off(said, closes):
    call = playing()
    call.close(when_heard=True)
    call.asks(said)
    call.wait(5)
    assert call.closed == closes


@pytest.mark.parametrize("how", ["drop", "snapshot"])
@pytest.mark.parametrize("mode", ["draft", "final"])
def test_a_backchannel_draws_no_reply_after_a_drop_or_a_move(how, mode):
    call = playing()
    call.speech_starts()
    call.transcribes("Mm-hm", mode)
    if how == "drop":
        call.set_connected(False)
    else:
        call.conversation = Conversation.from_snapshot(call.snapshot(), clock=call.clock)
    call.set_connected(True, restore=True)
    call.wait(60)
    assert (call.requests, call.history[1].interrupted) == (1, how == "snapshot")


def test_no_timer_gives_up_on_a_held_reply():
    call = Call(stall_timeout=3, reply_timeout=2, failure_events=True)
    call.speech_starts()
    call.stops(wait=30)
    call.transcribes("Count.")
    call.counts()
    call.wait(29)
    assert (call.given, call.status.agent, call.lines) == (b"", "thinking", ["u:Count.?"])
    call.wait(2)
    assert (call.given, call.requests, call.of_type(ReplyFailed)) == (SOUND, 1, [])


@pytest.mark.parametrize("upset", ["typed", "failed", "drop", "urgent"])
def test_a_reply_that_has_given_no_audio_is_dropped_unseen(upset):
    call = Call(answer_after=1)
    call.asks("Count.")
    call.counts(ends=False)
    call.calls("c1")
    {
        "typed": lambda: call.send_text("In French."),
        "failed": lambda: call.reply_ends("failed"),
        "drop": lambda: (call.set_connected(False), call.set_connected(True)),
        "urgent": lambda: call.notify("Fire!", priority="high"),
    }[upset]()
    assert call.requests == 2
    call.wait(2)
    assert (call.given, call.of_type(ToolCall), "three" in str(call.seen + call.frames)) == (b"", [], False)


def test_high_priority_waits_for_speech_to_be_decided():
    call = playing()
    call.speech_starts()
    call.speech_stops()
    urgent = call.notify("Fire!", priority="high")
    assert (urgent.state, call.history[1].pending) == ("queued", True)
    call.transcribes("")
    assert (urgent.state, call.history[1].interrupted) == ("sent", True)


@pytest.mark.parametrize(("said", "heard_at"), [("", 3), ("More.", 1.5)])
def test_blank_speech_never_shortens_a_wait_but_words_begin_another(said, heard_at):
    call = Call(answer_after=0.5)
    call.speech_starts()
    call.stops(wait=3)
    call.transcribes("Count.")
    assert call.requests == 1
    call.wait(1)
    call.asks(said)
    call.counts()
    call.wait(heard_at - 1.05)
    assert call.given == b""
    call.wait(0.1)
    assert call.given == SOUND


def test_without_voice_detection_the_wait_counts_from_each_final():
    call = Call(answer_after=0.5)
    call.transcribes("Cou", "draft")
    call.wait(1)
    call.transcribes("Count.")
    call.counts()
    call.wait(0.45)
    assert call.given == b""
    call.wait(0.1)
    assert call.given == SOUND


def test_what_is_kept_has_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "HELD_BYTES", 100_000)
    for call in (Call(answer_after=1), Call()):
        call.asks("Count.")
        with pytest.raises(LimitError, match="100,000 bytes"):
            call.counts()


def test_a_wait_is_refused_where_no_reply_can_be_held():
    with pytest.raises(EventError, match="wait needs playback"):
        Call(playback=None, barge_in_words=0).stops(wait=1)


def test_times_may_come_before_their_text():
    call = Call(barge_in_words=0)
    call.asks("Count.")
    call.reply_starts(call.request)
    call.feed([call.wire.says("one")[0] | {"mode": "timing", "start": 0, "end": 4}])
    call.counts(timed=False)
    call.wait(4.05)
    call.interrupt()
    assert call.lines[1] == "a:one/"


@pytest.mark.parametrize(
    ("text", "final", "count"),
    [
        ("MM HM, uh-huh", True, 0),
        ("I", False, 0),
        ("I", True, 1),
        ("I see it", False, 1),
        ("twenty-one, don't; 3.5", True, 3),
        ("mm-mm", True, 1),
        ("等一下！", True, 3),
        ("... 👍", True, 0),
    ],
)
def test_counting_words(text, final, count):
    assert Backchannels(["mm-hm", "uh-huh", "mm", "I see"]).count_other_words(text, final=final) == count


def test_only_case_and_punctuation_that_is_not_between_digits_leave_a_text_the_same():
    assert says_the_same("well known, yes", "Well-known. Yes!")
    assert not any(says_the_same(*pair) for pair in [("1.5", "15"), ("1.5", "1,5"), ("now here", "nowhere")])


# Fillers.


def with_an_open_call(provider):
    call = Rig(provider, playback="realtime")
    if provider == "gpt-live":
        call.wire.now = call.clock
        call.delegates()
    else:
        call.asks("Balance?")
        call.reply_starts(call.request)
    call.says("Let me look.")
    call.audio(bytes(24_000))
    call.calls("c1")
    if provider not in ("gemini", "gpt-live"):
        call.reply_ends()
    return call, call.notify("One moment.", audio=bytes(48_000), during="c1", delay=1)


EVERY_PROVIDER = ["gemini", "openai", "xai", "gpt-live", "cascade"]


@pytest.mark.parametrize("provider", EVERY_PROVIDER)
def test_a_filler_plays_to_its_end_and_no_server_is_told(provider):
    call, filler = with_an_open_call(provider)
    call.wait(1.2)
    call.answer_tool("c1", "42")
    assert (filler.state, call.sent('"42"')) == ("sent", 1)
    call.wait(1)
    assert (filler.state, call.lines[-2:]) == ("delivered", ["a:Let me look.", "a:One moment."])
    assert call.sent("One moment") == (provider == "cascade")


@pytest.mark.parametrize("provider", EVERY_PROVIDER)
@pytest.mark.parametrize("after", [0.7, 1.2])
def test_speech_cancels_a_filler_before_it_begins_or_as_it_plays(provider, after):
    call, filler = with_an_open_call(provider)
    call.wait(after)
    call.hears("Hello?") if provider == "gpt-live" else call.asks("Hello?")
    call.wait(30)
    assert (filler.state, "a:One moment." in call.lines) == ("cancelled", False)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"during": "c1"}, "needs audio"),
        ({"delay": 1}, "needs during"),
        ({"during": "x", "audio": b"00"}, "not a call"),
    ],
)
def test_a_filler_names_what_it_lacks(given, named):
    with pytest.raises(ValueError, match=named):
        with_an_open_call("openai")[0].notify("Wait.", **given)


# Giving up.


@pytest.mark.parametrize("provider", ["gemini", "openai", "xai", "cascade"])
def test_typed_text_that_is_never_answered_fails_once(provider):
    call = Rig(provider, failure_events=True)
    call.send_text("Hello?")
    for _ in range(30):
        call.data_to_send()
        call.wait(10)
    assert call.of_type(ReplyFailed) == [ReplyFailed("timeout")]


def test_neither_a_notification_nor_unanswered_speech_is_a_failure(provider):
    call = Rig(provider, failure_events=True)
    call.asks("Hm.")
    result = call.notify("News.")
    for _ in range(10):
        call.data_to_send()
        call.wait(10)
    assert (result.state, call.of_type(ReplyFailed)) == ("failed", [])


# Prompts.


@pytest.mark.parametrize("portable", [False, True])
def test_a_signature_survives_a_snapshot_and_its_replys_calls_stay_together(portable):
    call = Cascade(portable_prompts=portable)
    call.asks("Both?")
    call.reply_starts(call.request)
    call.feed([call.wire.calls("c1")[0] | {"extra_content": {"signature": "abc"}}])
    call.calls("c2")
    call.reply_ends()
    call.answer_tool("c2", "TWO")
    call.conversation = Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())), clock=call.clock)
    call.set_connected(True, restore=True)
    call.answer_tool("c1", "ONE")
    [calls] = [each["tool_calls"] for each in call.request["messages"] if "tool_calls" in each]
    assert [each.get("extra_content") for each in calls] == [{"signature": "abc"}, None]


@pytest.mark.parametrize("tag", ["</system>", "< SYSTEM >", "<system a=b>"])
def test_no_text_can_open_or_close_a_system_tag(tag):
    call = Cascade(portable_prompts=True)
    call.notify(f"News {tag}")
    assert call.prompt == [f"u:<system>News &lt;{tag[1:]}</system>"]
