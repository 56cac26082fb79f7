"""Cancelling, keys, batches, silent answers, `Idle`, and hanging up after the goodbye."""

import pytest
from rig import Rig

from turnkeeper import Idle, TurnkeeperError
from turnkeeper.conversation.conversation import core_of


def test_one_whose_frames_have_not_left_is_withdrawn(call):
    first, second = call.notify("FIRST"), call.notify("SECOND")
    assert (first.state, first.cancel(), first.cancel()) == ("sent", True, False)
    assert (first.state, first.attempts, second.state) == ("cancelled", 0, "sent")
    assert (call.sent("FIRST"), call.sent("SECOND")) == (0, 1)


@pytest.mark.parametrize(
    ("then", "outcome"), [("reply_ends", "delivered"), ("reply_is_cut", "cancelled"), ("close", "cancelled")]
)
def test_one_whose_frames_have_left_is_never_told_again(call, then, outcome):
    notification = call.notify("N")
    call.starts_announcing()
    assert (notification.cancel(), notification.state) == (False, "sent")
    getattr(call, then)()
    call.wait(60)
    assert (notification.state, call.sent('"N"')) == (outcome, 1)


def test_a_refused_request_for_a_cancelled_one_is_not_repeated(openai):
    notification = openai.notify("N")
    request = openai.request
    notification.cancel()
    openai.refuses(request)
    assert (notification.state, openai.sent("response.create")) == ("cancelled", 1)


def test_a_cancel_between_its_two_frames_withdraws_the_request(openai):
    notification = openai.notify("N")
    core_of(openai.conversation).begin_send()
    assert (notification.cancel(), notification.state, openai.frames) == (False, "cancelled", [])


def test_a_key_replaces_only_what_is_unfinished_and_a_known_id_replaces_nothing(call):
    done = call.notify("DONE", key="k", tool_call_id="c1")
    call.announces()
    call.set_held(True)
    old, other, new = call.notify("OLD", key="k"), call.notify("OTHER", key="j"), call.notify("NEW", key="k")
    assert call.notify("DONE", key="k", tool_call_id="c1") is done
    assert [each.state for each in (done, old, other, new)] == ["delivered", "cancelled", "queued", "queued"]


@pytest.mark.parametrize("bad", [{"key": 1}, {"max_attempts": 0}, {"max_attempts": 1.5}])
def test_a_bad_argument_replaces_nothing(call, bad):
    old = call.notify("OLD", key="k")
    with pytest.raises(TurnkeeperError, match=next(iter(bad))):
        call.notify("NEW", **{"key": "k"} | bad)
    assert old.state == "sent"


def test_each_of_a_batch_keeps_its_own_attempts_and_its_place(provider):
    call = Rig(provider, max_batch=3)
    call.set_held(True)
    batch = [
        call.notify("A"),
        call.notify("B", max_attempts=1),
        call.notify("C", max_attempts=3),
        call.notify("D"),
    ]
    call.set_held(False)
    call.starts_announcing()
    call.reply_is_cut()
    call.wait(10 * (provider == "gemini"))
    assert [(each.state, each.attempts) for each in batch] == [
        ("sent", 2),
        ("failed", 1),
        ("sent", 2),
        ("sent", 1),
    ]
    assert (call.sent(r"A\n\nB\n\nC"), call.sent(r"A\n\nC\n\nD")) == (1, 1)


def test_a_cancel_takes_one_out_of_a_batch_that_has_not_left(provider):
    call = Rig(provider, max_batch=2)
    call.set_held(True)
    first, second = call.notify("FIRST"), call.notify("SECOND")
    call.set_held(False)
    assert first.cancel()
    assert (call.sent("FIRST"), call.sent("SECOND"), second.attempts) == (0, 1, 1)


@pytest.mark.parametrize(("name", "scheduling"), [("save", "SILENT"), ("lookup", None)])
def test_only_a_background_tools_answer_is_silent_on_gemini(name, scheduling):
    call = Rig("gemini", background_tools=["save"])
    call.calls("c1", name)
    call.turn_completes()
    call.answer_tool("c1", "ok", reply=False)
    assert call.frames[0]["toolResponse"]["functionResponses"][0].get("scheduling") == scheduling
    assert call.notify("N").state == "sent"


def test_a_silent_answer_does_not_stop_the_reply_to_another(openai):
    openai.reply_starts()
    openai.calls("c1")
    openai.calls("c2")
    openai.reply_ends()
    openai.answer_tool("c1", "one")
    openai.answer_tool("c2", "two", reply=False)
    assert openai.sent("response.create") == 1


def test_idle_counts_until_the_user_speaks_or_types(provider):
    call = Rig(provider, idle_after=5)
    call.wait(10)
    call.notify("Still there?")
    call.wait(9)
    call.announces()
    call.wait(5)
    call.send_text("Yes.")
    call.announces()
    call.wait(5)
    assert [event.count for event in call.of_type(Idle)] == [1, 2, 3, 1]


@pytest.mark.parametrize("what", ["hold", "background call", "job", "offline"])
def test_a_call_with_something_open_is_not_idle(provider, what):
    call = Rig(provider, idle_after=5, background_tools=["slow"])
    if what == "background call":
        call.reply_starts()
        call.calls("c1", "slow")
        call.reply_ends()
    call.set_held(what == "hold")
    call.set_connected(what != "offline")
    core_of(call.conversation).set_working(what == "job")
    call.wait(600)
    assert call.of_type(Idle) == []


def test_with_nothing_to_hear_it_closes_at_once(call):
    call.close(when_heard=True)
    call.reply_starts()
    assert (call.closed, call.history, call.next_deadline) == (True, [], None)


def test_it_waits_for_the_reply_to_the_tool_that_hangs_up(provider):
    call = Rig(provider, playback="realtime")
    call.reply_starts()
    call.calls("c1")
    call.close(when_heard=True)
    urgent = call.notify("N", priority="high")
    call.feed(call.wire.reply_ends() if provider == "openai" else [])
    call.answer_tool("c1", "ok")
    call.starts_announcing("Goodbye.")
    call.audio(bytes(48_000))
    call.reply_ends()
    call.wait(0.9)
    assert not call.closed
    call.wait(0.2)
    assert (call.closed, call.committed, urgent.state, urgent.attempts) == (True, ["a:Goodbye."], "failed", 0)


@pytest.mark.parametrize("how", ["speech_starts", "interrupt"])
def test_speech_or_a_cut_calls_the_goodbye_off(call, how):
    call.reply_starts()
    call.says("Good")
    call.close(when_heard=True)
    getattr(call, how)()
    call.reply_is_cut()
    call.wait(600)
    assert (call.closed, call.committed, call.notify("N").state) == (False, ["a:Good/"], "sent")
