"""Replies that are paused for speech, or kept back during a wait."""

from array import array

import pytest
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
def test_five_seconds_of_speech_are_a_barge_in_with_any_word(seconds, cuts):
    call = playing(barge_in_words=3)
    call.speech_starts()
    call.transcribes("No")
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


def test_after_three_pauses_for_nothing_only_words_stop_the_reply():
    call = playing(0.2)
    for _ in range(5):
        call.asks("")
        call.wait(0.1)
    assert len(call.of_type(StopAudio)) == 3
    call.asks("Stop.")
    assert (len(call.of_type(StopAudio)), call.prompt[-1]) == (4, "u:Stop.")


def test_a_pause_uses_no_attempt():
    call = Call(max_attempts=1)
    result = call.notify("Count.")
    call.counts()
    call.wait(1)
    call.asks("Mm-hm.")
    call.wait(10)
    assert (result.state, call.requests, call.history[0].interrupted) == ("delivered", 1, False)


def test_words_that_are_too_few_are_answered_once_the_reply_is_heard():
    call = playing(barge_in_words=2)
    call.asks("Really?")
    call.wait(2.5)
    assert call.requests == 1
    call.wait(1)
    assert call.prompt[1:] == [f"a:{' '.join(WORDS)}", "u:Really?"]


@pytest.mark.parametrize(("said", "requests"), [("Um.", 1), ("Mm-hm.", 2), ("Please.", 2)])
def test_before_the_first_audio_one_word_is_more_of_the_question(said, requests):
    call = Call(barge_in_words=3)
    call.asks("Count.")
    assert call.requests == 1
    call.speech_starts()
    call.counts()
    assert call.given == b""
    call.speech_stops()
    call.transcribes(said)
    assert (call.requests, bool(call.given)) == (requests, requests == 1)


@pytest.mark.parametrize(("at", "ends", "requests"), [(4.2, True, 2), (3.8, True, 1), (4.2, False, 1)])
def test_in_the_last_second_a_backchannel_is_an_answer(at, ends, requests):
    call = playing(at, ends)
    call.asks("Mm-hm.")
    assert call.requests == requests


def test_typed_text_cuts_a_paused_reply_where_it_stopped():
    call = playing()
    call.speech_starts()
    call.send_text("In French.")
    call.speech_stops()
    call.transcribes("")
    assert (call.given, len(call.of_type(StopAudio))) == (b"", 1)
    assert call.prompt[1:] == ["a:one two three four", "u:In French."]


@pytest.mark.parametrize("how", ["interrupt", "close"])
def test_the_application_cuts_a_paused_reply_where_it_stands(how):
    call = playing(2.45)
    call.speech_starts()
    call.wait(1)
    getattr(call, how)()
    assert call.lines[1] == "a:one two three four five/"


def test_a_cancelled_reply_leaves_its_usage():
    call = Call(answer_after=1)
    call.asks("Count.")
    call.counts(ends=False)
    call.feed([{"type": "usage", "output_tokens": 10}])
    call.asks("In French.")
    assert (call.usage.output_tokens, call.prompt) == (10, ["u:Count.", "u:In French."])


def test_another_stop_sets_the_wait_anew_and_a_wait_is_for_that_stop_alone():
    call = Call()
    call.speech_starts()
    call.stops(wait=30)
    call.transcribes("Count.")
    call.counts()
    assert call.given == b""
    call.stops(wait=0)
    assert call.given == SOUND
    call.wait(6)
    call.asks("Again.")
    call.counts()
    assert call.given == SOUND * 2


@pytest.mark.parametrize(("later", "requests"), [("count to 15!", 1), ("Count to 1.5.", 2)])
def test_during_a_wait_a_later_final_text_replaces_the_question(later, requests):
    call = Call(answer_after=1)
    call.feed([{"type": "user_started", "item": "turn"}])
    call.stops(item="turn")
    call.transcribes("Count to 15.", item="turn")
    assert (call.requests, call.committed) == (1, [])
    call.transcribes(later, item="turn")
    assert call.requests == requests
    call.wait(1.1)
    assert call.committed == [f"u:{later}"]


def test_text_from_transcribed_is_committed_during_a_wait():
    call = Call(answer_after=1, external_stt=True)
    call.asks("Cow.")
    call.transcribed(call.turn_id, "Count.")
    assert (call.requests, call.committed) == (1, ["u:Count."])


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
