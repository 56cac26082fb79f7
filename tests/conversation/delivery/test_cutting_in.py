"""When high priority may cut what the caller is hearing, and when hanging up may end it."""

import pytest
from rig import Rig

from turnkeeper import StopAudio

OBSTACLES = {
    "nothing": lambda call: None,
    "a hold": lambda call: call.set_held(True),
    "speech": lambda call: call.set_user_speaking(True),
    "a goodbye": lambda call: call.close(when_heard=True),
    "a blocking call": lambda call: call.calls("c1"),
    "a drop": lambda call: call.set_connected(False),
}


def speaking():
    call = Rig("openai", playback="reported")
    call.reply_starts()
    call.says("A long reply")
    call.audio(bytes(480_000))
    return call


@pytest.mark.parametrize("ended", [False, True])
@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_high_priority_cuts_the_audio_only_if_it_could_then_be_told(obstacle, ended):
    call = speaking()
    OBSTACLES[obstacle](call)
    if ended:
        call.reply_ends()
    call.notify("Fire", priority="high")
    free = obstacle == "nothing"
    assert (len(call.of_type(StopAudio)), call.sent("response.cancel")) == (free, free and not ended)


@pytest.mark.parametrize("obstacle", [name for name in OBSTACLES if name != "a drop"])
def test_the_same_holds_for_the_servers_audio_that_begins_after_a_cancel(obstacle):
    call = Rig("openai")
    call.reply_starts()
    call.notify("Fire", priority="high")
    OBSTACLES[obstacle](call)
    call.playback("started")
    assert call.sent("output_audio_buffer.clear") == (obstacle == "nothing")


@pytest.mark.parametrize(
    "cut", [lambda call: call.notify("Fire", priority="high"), lambda call: call.interrupt()]
)
def test_nothing_is_cancelled_when_no_reply_is_under_way(openai, cut):
    openai.asks("Hello?")
    cut(openai)
    assert openai.sent("response.cancel") == 0


def test_hanging_up_waits_for_a_reply_that_has_no_audio_yet_and_for_an_announcement(call):
    result = call.notify("Goodbye")
    call.sent("")
    call.close(when_heard=True)
    assert not call.closed
    call.announces()
    assert (call.closed, result.state) == (True, "delivered")
    other = Rig(call.provider)
    other.reply_starts()
    other.close(when_heard=True)
    assert not other.closed


def test_a_cut_reply_that_goes_on_gives_no_more_audio():
    call = speaking()
    call.interrupt()
    before = len(call.seen)
    call.audio(bytes(48_000))
    call.says(" indeed")
    assert call.seen[before:] == []


def test_a_reply_that_is_cut_in_its_last_half_second_after_its_end_was_heard(provider):
    call = Rig(provider, playback="reported")
    result = call.notify("Parcel")
    call.starts_announcing("It is found.")
    call.audio(bytes(96_000))
    call.reply_ends()
    call.played(90_000)
    call.speech_starts()
    assert (call.committed, result.state) == (["a:It is found."], "delivered")
