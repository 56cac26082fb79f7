"""Speech that is marked twice, by the application and the provider, or named late."""

import math

import pytest
from rig import Rig


def does(call, steps):
    for step in steps.split():
        {
            "on": lambda: call.set_user_speaking(True),
            "off": lambda: call.set_user_speaking(False),
            "start": call.speech_starts,
            "stop": call.speech_stops,
            "uncommitted": lambda: call.feed(call.wire.speech_stops()[:1]),
            "commit": lambda: call.commits("other"),
            "reply": call.reply_starts,
            "say": lambda: call.says("Yes."),
            "end": lambda: call.reply_ends(),
            "draft": lambda: call.drafts("Hi"),
            "cut": lambda: call.interrupts(),
            "wait": lambda: call.wait(11),
            "drop": lambda: call.set_connected(False),
        }.get(step, lambda step=step: hears(call, step))()


def hears(call, word):
    """On OpenAI, `@` names a new item."""
    text, _, item = word.partition("@")
    call.hears(text, item) if item else call.hears(text)


@pytest.mark.parametrize(
    ("steps", "lines"),
    [
        ("on start Hi", ["u:Hi?"]),
        ("on commit Hi", ["u:Hi?"]),
        ("on Hi@a", ["u:Hi?"]),
        ("on off Hi@a", ["u:Hi?"]),
        ("on off Hi@a on", ["u:Hi?", "u:?"]),
        ("on drop wait", []),
        ("start start", ["u:?", "u:?"]),
        ("start start wait", ["u:?"]),
        ("start Hi@a", ["u:?", "u:Hi?"]),
        ("start uncommitted Hi@a", ["u:?", "u:Hi?"]),
        ("start uncommitted commit Hi", ["u:Hi?"]),
        ("on reply start say", ["u:?", "a:Yes.?"]),
        ("on reply on say", ["u:?", "a:Yes.?"]),
        ("on Hi@a reply on say", ["u:Hi?", "a:Yes.?"]),
        ("reply start start say", ["u:?", "a:Yes.?", "u:?"]),
        ("start stop draft reply wait", ["u:Hi?"]),
        ("reply start stop say", ["u:?", "a:Yes.?"]),
        ("start uncommitted reply end wait commit Hi", ["u:Hi?"]),
    ],
)
def test_with_ids(steps, lines):
    does(call := Rig("openai", external_stt=True), steps)
    assert call.lines == lines


@pytest.mark.parametrize(
    ("steps", "lines"),
    [
        ("start Hi start stop say end", ["u:Hi", "a:Yes."]),
        ("on Hi on off say end", ["u:Hi", "a:Yes."]),
        ("say on Hi off on off end say end", ["a:Yes.", "u:Hi", "a:Yes."]),
        ("One cut Two", ["u:One", "u:Two?"]),
    ],
)
def test_without_ids(gemini, steps, lines):
    does(gemini, steps)
    assert gemini.lines == lines


@pytest.mark.parametrize(
    ("steps", "lines"),
    [
        ("on off end Hi start", ["u:Hi?", "u:?"]),
        ("on off start wait", ["u:?"]),
        ("say on off start end wait", ["a:Yes.", "u:?"]),
    ],
)
def test_a_first_signal_just_after_the_applications_speech_resumes_it_unless_it_has_text(steps, lines):
    does(call := Rig("gemini", external_stt=True), steps)
    assert call.lines == lines


@pytest.mark.parametrize("turn_over", [False, True])
@pytest.mark.parametrize("late", ["hears", "drafts"])
@pytest.mark.parametrize("is_final", [False, True])
def test_late_text_puts_off_the_deadline_of_an_utterance_that_is_not_final(turn_over, late, is_final):
    call = Rig("openai", playback="reported", reply_timeout=math.inf, stall_timeout=math.inf)
    call.event("session.updated", session={"turn_detection": {"interrupt_response": False}})
    call.reply_starts()
    call.audio()  # which is never heard, so nothing after it is committed
    call.reply_ends()
    call.asks()
    if turn_over:
        call.replies()
    call.wait(5)
    if is_final:
        call.transcribes("Hi")
    getattr(call, late)("Hi")
    assert call.next_deadline == (None if is_final else 15)


def test_the_end_of_its_answer_gives_a_final_utterance_no_deadline():
    call = Rig("openai", reply_timeout=math.inf, stall_timeout=math.inf, playback="reported")
    call.event("session.updated", session={"turn_detection": {"interrupt_response": False}})
    call.reply_starts()
    call.audio()
    call.reply_ends()
    call.asks("Hi")
    call.replies()
    assert call.next_deadline is None


def test_a_reply_that_has_its_place_is_not_moved_again(openai):
    does(openai, "reply say")
    item = {"id": openai.wire.last_item, "type": "message", "role": "assistant"}
    does(openai, "start stop Hi")
    speech = openai.wire.last_item
    openai.asks()
    for _ in range(2):
        openai.event("conversation.item.added", item=item, previous_item_id=speech)
    assert openai.lines[0] == "a:Yes.?"
