"""Audio that the server plays, with `playback="provider"` and without the option."""

import pytest
from rig import Rig

from turnkeeper import Audio, StopAudio

MENU = "There is soup to start with, then fish or a roast, and cake."


def announcing(source):
    call = Rig("openai", playback=source)
    notification = call.notify("N")
    call.starts_announcing(MENU)
    call.playback("started")
    call.reply_ends()
    return call, notification


both = pytest.mark.parametrize("source", [None, "provider"])


@both
def test_it_is_delivered_when_the_server_has_played_it(source):
    call, notification = announcing(source)
    assert (notification.state, call.committed) == ("sent", [] if source else [f"a:{MENU}"])
    call.playback("stopped")
    assert (notification.state, call.committed) == ("delivered", [f"a:{MENU}"])


@both
@pytest.mark.parametrize("how", ["cleared", "truncated"])
def test_a_cleared_buffer_or_a_truncation_is_a_miss(source, how):
    call, notification = announcing(source)
    call.set_held(True)
    call.playback("cleared") if how == "cleared" else call.truncates(call.wire.last_item, 1000)
    call.wait(1)
    assert (notification.state, notification.attempts) == ("queued", 1)


@both
def test_a_drop_uses_no_attempt(source):
    call, notification = announcing(source)
    call.wait(1)
    call.set_connected(False)
    assert (notification.state, notification.attempts) == ("queued", 0)
    assert call.committed == ["a:There is soup/" if source else f"a:{MENU}"]


@pytest.mark.parametrize(
    ("milliseconds", "heard"), [(1000, "There is soup"), (None, "There is soup to start with,")]
)
def test_a_cut_waits_a_second_for_the_servers_position_and_then_goes_by_the_clock(milliseconds, heard):
    call, _ = announcing("provider")
    item = call.wire.last_item
    call.wait(2)
    call.speech_starts()
    call.wait(0.9)
    assert call.committed == []
    call.truncates(item, milliseconds) if milliseconds else call.wait(0.1)
    assert call.committed == [f"a:{heard}/"]
    assert (call.sent("truncate"), call.of_type(Audio | StopAudio)) == (0, [])


def test_the_truncation_of_a_later_reply_shows_that_the_first_was_heard():
    call, notification = announcing("provider")
    call.replies(MENU)
    call.wait(5)
    call.playback("cleared")
    call.truncates(call.wire.last_item, 1000)
    assert (notification.state, call.committed) == ("delivered", [f"a:{MENU}", "a:There is soup/"])


def test_audio_that_starts_after_a_cancel_is_cleared():
    call = Rig("openai", playback="provider")
    call.reply_starts()
    call.interrupt()
    call.playback("started")
    assert [frame["type"] for frame in call.frames] == ["response.cancel", "output_audio_buffer.clear"]


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize("ending", ["stopped", "cleared", "drop", "silence", "started"])
def test_however_the_servers_playback_ends_the_floor_is_free_and_no_timer_is_left(is_cut, ending):
    call = Rig("openai", playback="provider")
    call.reply_starts()
    call.says(MENU)
    call.playback("started")
    call.reply_ends()
    call.wait(1)
    if is_cut:
        call.interrupt()
    waiting = call.notify("N")
    if ending == "drop":
        call.set_connected(False)
        call.set_connected(True)
    elif ending == "silence":
        call.wait(120)
    else:
        call.playback(ending)
    if ending == "started":
        call.wait(119.5)
        assert waiting.waiting_for == ("playback",)
        call.wait(1)
    assert waiting.state == "sent"
    call.wait(1000)
    whole = not is_cut and ending in ("stopped", "silence", "started")
    assert (call.committed, call.next_deadline) == ([f"a:{MENU}" if whole else "a:There is soup/"], None)


@pytest.mark.parametrize("stage", ["generated", "broken off"])
def test_a_cut_is_stored_though_the_server_never_truncates(stage):
    call = Rig("openai", playback="provider")
    call.reply_starts()
    call.says(MENU)
    call.playback("started")
    call.message_ends() if stage == "generated" else call.reply_ends("failed")
    call.wait(1)
    call.playback("cleared")
    call.wait(1.1)
    assert call.committed == ["a:There is soup/"]
