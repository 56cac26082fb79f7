"""Recordings that fill the silence of a slow tool."""

import pytest
from rig import Rig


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


@pytest.mark.parametrize("provider", EVERY_PROVIDER)
@pytest.mark.parametrize("needless", ["answered", "typed"])
def test_a_filler_that_is_needless_never_begins(provider, needless):
    call, filler = with_an_open_call(provider)
    call.wait(0.7)
    call.answer_tool("c1", "42") if needless == "answered" else call.send_text("Never mind.")
    call.wait(2)
    assert (filler.state, filler.attempts) == ("cancelled", 0)


@pytest.mark.parametrize("provider", EVERY_PROVIDER)
def test_a_filler_waits_for_audio_and_lets_no_other_notification_out(provider):
    call, filler = with_an_open_call(provider)
    other = call.notify("News.")
    call.set_playing(True)
    call.wait(2)
    assert filler.state == "queued"
    call.set_playing(False)
    call.wait(2)
    assert (filler.state, other.state) == ("delivered", "queued")
