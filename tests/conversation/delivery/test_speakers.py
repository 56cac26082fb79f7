"""Each way in which a reply or the user's speech can go on or end, from each state that it can be in."""

import pytest
from rig import Rig

from turnkeeper import Idle, Status, StopAudio
from turnkeeper.provider import Cancel
from turnkeeper.providers.gemini import Gemini
from turnkeeper.wire import GeminiWire


class Cancellable(Gemini):
    """No shipped provider both cancels and goes on after a tool call, but the traits allow it."""

    traits = Gemini.traits._replace(cancels=True)

    def write(self, command):
        return [{"type": "CANCEL"}] if isinstance(command, Cancel) else super().write(command)


def calls_a_tool(call):
    call.calls(call_id := f"call_{call.clock.now}")
    call.answer_tool(call_id, "done", reply=False)


SIGNS = {
    "thinking": lambda call: call.thinks(),
    "speaking": lambda call: call.says(" Well"),
    "awaiting a tool": calls_a_tool,
    "writing": lambda call: call.writes("unspoken"),
}
ENDINGS = {
    "turn end": lambda call: call.turn_completes(),
    "stall": lambda call: call.wait(121),
    "drop": lambda call: (call.set_connected(False), call.set_connected(True)),
}


def in_an_audio_session(**options):
    call = Rig(Cancellable, GeminiWire(), **options)
    call.says("Hello.")
    call.turn_completes()
    return call


def is_sent_after(call, notification, seconds):
    call.wait(seconds - 0.1)
    before = notification.state
    call.wait(0.2)
    return (before, notification.state) == ("queued", "sent")


@pytest.mark.parametrize("first", [None, *SIGNS])
@pytest.mark.parametrize("last", SIGNS)
def test_a_reply_stalls_a_timeout_after_its_last_sign_of_life(first, last):
    call = in_an_audio_session()
    if first:
        SIGNS[first](call)
        call.wait(100)
    SIGNS[last](call)
    assert is_sent_after(call, call.notify("N"), 120)


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_however_a_cancelled_reply_ends_the_next_can_be_cancelled(sign, ending):
    call = in_an_audio_session()
    SIGNS[sign](call)
    call.interrupt()
    call.interrupt()
    assert call.sent("CANCEL") == 1
    ENDINGS[ending](call)
    call.thinks()
    call.interrupt()
    assert call.sent("CANCEL") == 2


@pytest.mark.parametrize("sign", SIGNS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_however_a_reply_ends_nothing_is_left_of_it(sign, ending):
    call = in_an_audio_session(playback="realtime", external_stt=True)
    call.asks("Hi")
    SIGNS[sign](call)
    call.wait(11)
    assert "u:Hi?" in call.lines
    ENDINGS[ending](call)
    stops = len(call.of_type(StopAudio))
    call.interrupt()
    call.wait(1000)
    assert (len(call.of_type(StopAudio)), call.next_deadline) == (stops, None)
    assert ("u:Hi" in call.committed, call.status.agent) == (True, "listening")


def awaits_the_rest_of_a_reply(**options):
    call = Rig(Cancellable, GeminiWire(), **options)
    call.says("Well")
    call.calls("c")
    call.answer_tool("c", "done")
    return call


def test_a_reply_that_never_goes_on_after_its_result_is_over():
    call = awaits_the_rest_of_a_reply(playback="realtime")
    call.wait(11)
    stops = len(call.of_type(StopAudio))
    call.interrupt()
    assert (len(call.of_type(StopAudio)), call.next_deadline) == (stops, None)


def test_a_reply_after_one_that_was_cancelled_and_never_went_on_can_be_cancelled():
    call = awaits_the_rest_of_a_reply()
    call.interrupt()
    call.wait(11)
    call.thinks()
    call.interrupt()
    assert call.sent("CANCEL") == 2


def test_the_rest_of_a_reply_is_not_given_up_while_the_user_speaks():
    call = awaits_the_rest_of_a_reply()
    call.set_user_speaking(True)
    call.wait(60)
    assert call.lines == ["a:Well?", "u:?"]


def test_a_reply_that_was_due_all_through_a_stall_is_not_awaited_again(gemini):
    gemini.calls("c")
    gemini.interrupts()
    assert is_sent_after(gemini, gemini.notify("N"), 120)


SPEECH = {
    "provider": lambda call: call.speech_starts(),
    "application": lambda call: call.set_user_speaking(True),
    "text": lambda call: call.hears(" and"),
}


@pytest.mark.parametrize("first", ["provider", "application", "provider application"])
@pytest.mark.parametrize("last", SPEECH)
def test_speech_stalls_a_timeout_after_its_last_sign(call, first, last):
    call.asks()  # so that the text has an item
    call.wait(20)
    for source in first.split():
        SPEECH[source](call)
    call.wait(100)
    SPEECH[last](call)
    call.wait(119.9)
    assert call.status.user == "speaking"
    call.wait(0.2)
    assert call.status == Status("listening", "quiet", True)


def test_text_without_signals_keeps_the_applications_speech_from_stalling(gemini):
    gemini.hears("One")
    gemini.set_user_speaking(True)
    for _ in range(15):
        gemini.wait(9)
        gemini.hears(" more")
    assert gemini.status.user == "speaking"


def test_speech_that_only_the_application_heard_ends_when_it_stalls():
    call = Rig("openai", external_stt=True)
    call.set_user_speaking(True)
    call.wait(131)
    assert call.lines == []


@pytest.mark.parametrize("ending", ["cleared", "application", "interrupted", "stopped"])
def test_a_reply_is_awaited_from_the_end_of_long_speech(ending):
    call = Rig("gemini" if ending == "interrupted" else "openai")
    call.set_user_speaking(True) if ending == "application" else call.speech_starts()
    notification = call.notify("N")
    call.wait(115 if ending == "interrupted" else 60)
    {
        "cleared": lambda: call.event("input_audio_buffer.cleared"),
        "application": lambda: call.set_user_speaking(False),
        "interrupted": call.reply_is_cut,
        "stopped": call.speech_stops,
    }[ending]()
    assert is_sent_after(call, notification, 10)


def test_a_turn_end_with_no_reply_does_not_prolong_the_wait_for_one(gemini):
    gemini.speech_starts()
    notification = gemini.notify("N")
    gemini.wait(115)
    gemini.turn_completes()
    assert is_sent_after(gemini, notification, 5)


@pytest.mark.parametrize("speaks_for", [1, 60])
def test_an_interrupt_with_no_reply_under_way_settles_nothing(openai, speaks_for):
    openai.set_user_speaking(True)
    notification = openai.notify("N")
    openai.wait(speaks_for)
    openai.interrupt()
    openai.set_user_speaking(False)
    assert is_sent_after(openai, notification, 10)


@pytest.mark.parametrize("speaks_for", [1, 60])
@pytest.mark.parametrize("interrupts", [False, True])
def test_a_reply_that_was_cancelled_before_the_user_spoke_does_not_answer_them(xai, speaks_for, interrupts):
    xai.reply_starts()
    notification = xai.notify("N", priority="high")
    xai.asks()
    xai.wait(speaks_for)
    if interrupts:
        xai.interrupt()
    xai.reply_is_cut()
    assert is_sent_after(xai, notification, 10)


@pytest.mark.parametrize("open_thing", ["question", "tool call"])
def test_a_goodbye_waits_for(openai, open_thing):
    if open_thing == "question":
        openai.asks("Bye")
    else:
        openai.reply_starts()
        openai.calls("c")
        openai.reply_ends()
    openai.close(when_heard=True)
    openai.wait(9)
    assert not openai.closed
    openai.wait(120)
    assert openai.closed


def test_a_reply_is_not_given_up_while_its_tool_runs(gemini):
    gemini.says("Well")
    gemini.calls("c")
    gemini.send_text("And?")
    gemini.wait(60)
    assert gemini.lines[0] == "a:Well?"


def test_the_idle_count_starts_again_when_the_user_speaks_over_a_reply():
    call = Rig("gemini", idle_after=5)
    call.wait(6)
    call.says("Still there?")
    call.asks("Yes")
    call.replies("Good.")
    call.wait(20)
    assert [each.count for each in call.of_type(Idle)[:2]] == [1, 1]
