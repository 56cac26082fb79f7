"""Delivery's rules that hold on every provider."""

import pytest
from rig import Rig

from turnkeeper import NotificationChanged


def states(call):
    return [event.state for event in call.of_type(NotificationChanged)]


def sent_after(call, notification, send=1):
    """How many seconds pass, with no further event, until it has been sent this many times."""
    began = call.clock.now
    while notification.attempts < send and call.clock.now - began < 400:
        call.wait(0.5)
    return call.clock.now - began


def test_a_notification_on_a_free_floor_goes_at_once_and_is_delivered_by_its_reply(call):
    notification = call.notify("Table booked")
    assert (call.sent("Table booked"), notification.waiting_for) == (1, ("announcement",))
    call.announces("It is booked.")
    assert (states(call), notification.waiting_for) == (["queued", "sent", "delivered"], ())
    assert (call.lines, call.next_deadline) == (["a:It is booked."], None)


def test_one_at_a_time_in_order_with_high_priority_first(call):
    call.set_held(True)
    notifications = [
        call.notify(text, priority=kind) for text, kind in zip("abcd", ["normal", "high"] * 2, strict=True)
    ]
    assert [each.waiting_for for each in notifications[2:]] == [("hold", "another notification"), ("hold",)]
    call.set_held(False)
    order = []
    for _ in notifications:
        order += [each.text for each in notifications if each.state == "sent"]
        call.announces()
    assert order == ["d", "b", "a", "c"]


@pytest.mark.parametrize(
    ("setter", "value", "reason"),
    [("set_held", True, "hold"), ("set_playing", True, "playback"), ("set_connected", False, "connection")],
)
def test_what_the_application_sets_holds_for_any_time_and_its_release_sends(call, setter, value, reason):
    for each in (not value, value, value):
        getattr(call, setter)(each)
    notification = call.notify("result")
    call.wait(1_000)
    assert (notification.waiting_for, call.frames) == ((reason,), [])
    getattr(call, setter)(not value)
    assert call.sent("result") == 1


def test_it_waits_for_the_user_then_the_reply_owed_then_the_reply(call):
    call.speech_starts()
    notification = call.notify("result")
    waits = [notification.waiting_for]
    for step in (call.speech_stops, call.reply_starts, lambda: call.says("Soon."), call.reply_ends):
        step()
        waits.append(notification.waiting_for)
    assert waits == [("user", "owed reply"), ("owed reply",), ("reply",), ("reply",), ("announcement",)]


def test_an_answered_question_leaves_no_timer(call):
    call.asks("Open?")
    call.replies("Yes.")
    assert call.next_deadline is None


def test_close_while_disconnected_commits_what_is_open(call):
    call.asks()
    call.replies("Yes.")
    call.set_connected(False)
    if call.provider == "gemini":
        call.hears("Buffered")
    call.close()
    assert (call.committed, call.next_deadline) == (
        ["a:Yes.", *["u:Buffered"] * (call.provider == "gemini")],
        None,
    )


def test_a_stalled_answer_owes_nothing_more(call):
    call.asks("Story?")
    call.reply_starts()
    call.wait(120)
    call.set_user_speaking(False)
    assert (call.notify("result").state, call.committed) == ("sent", ["u:Story?"])


def test_a_reply_that_stalls_while_the_user_still_speaks_has_answered_them(call):
    call.set_user_speaking(True)
    call.reply_starts()
    for _ in range(2):
        call.wait(70)
        call.set_user_speaking(True)
    call.set_user_speaking(False)
    assert call.notify("result").state == "sent"


def test_either_voice_detector_keeps_it_back(call):
    call.set_user_speaking(True)
    call.asks()
    notification = call.notify("result")
    call.replies("Go on.")
    assert notification.waiting_for == ("user",)
    call.set_user_speaking(False)
    assert notification.state == "sent"


def test_saying_that_a_silent_user_is_silent_owes_nothing(call):
    call.set_user_speaking(False)
    assert call.notify("result").state == "sent"


@pytest.mark.parametrize("seconds", [1, 30])
@pytest.mark.parametrize("detector", ["provider", "application"])
def test_an_owed_reply_lapses_counting_from_the_end_of_speech(call, detector, seconds):
    call.speech_starts() if detector == "provider" else call.set_user_speaking(True)
    call.wait(seconds)
    call.speech_stops() if detector == "provider" else call.set_user_speaking(False)
    assert sent_after(call, call.notify("result")) == 10


def test_each_new_prompt_starts_the_wait_again(call):
    call.asks()
    call.wait(6)
    call.speech_stops()
    assert sent_after(call, call.notify("result")) == 10


def test_a_turn_without_output_settles_nothing(call):
    call.asks("Hello?")
    notification = call.notify("result")
    if call.provider == "openai":
        call.reply_starts()
    call.reply_ends()
    assert sent_after(call, notification) == 10


@pytest.mark.parametrize("seconds", [0, 30])
def test_speech_over_a_reply_that_goes_on_is_owed_a_reply_of_its_own(call, seconds):
    call.asks("First")
    call.reply_starts()
    call.asks("Second")
    call.wait(seconds)
    call.says("To the first.")
    notification = call.notify("result")
    call.reply_ends()
    assert sent_after(call, notification) == 10


def test_a_reply_with_no_further_sign_stalls(call):
    call.asks("Story?")
    call.reply_starts()
    notification = call.notify("result")
    call.wait(100)
    call.audio()
    assert sent_after(call, notification) == 120
    call.announces()
    assert call.next_deadline is None


@pytest.mark.parametrize(("spoke_at", "due"), [(5, 115), (115, 10)])
def test_a_stall_forgives_an_old_debt_but_not_a_fresh_one(call, spoke_at, due):
    call.reply_starts()
    call.wait(spoke_at)
    call.asks()
    assert sent_after(call, call.notify("result")) == due


@pytest.mark.parametrize("detector", ["provider", "application"])
def test_speech_with_no_further_sign_stalls(call, detector):
    call.speech_starts() if detector == "provider" else call.set_user_speaking(True)
    call.wait(100)
    call.hears("still here") if detector == "provider" else call.set_user_speaking(True)
    assert sent_after(call, call.notify("result")) == 120


def test_a_blocking_call_stalls_and_can_still_be_answered(call):
    call.reply_starts()
    call.calls("c1")
    call.reply_ends()
    notification = call.notify("result")
    assert notification.waiting_for == ("tool call",)
    assert sent_after(call, notification) == 120
    assert (call.answer_tool("c1", "late"), call.sent("late")) == (True, 1)


def test_every_blocking_call_must_be_answered_and_the_answer_spoken(call):
    call.reply_starts()
    for call_id in ("c1", "c2"):
        call.calls(call_id)
    call.reply_ends()
    notification = call.notify("result")
    call.answer_tool("c1", "one")
    assert "tool call" in notification.waiting_for
    call.answer_tool("c2", "two")
    assert notification.waiting_for == ("owed reply",)
    call.announces()
    assert notification.state == "sent"


def test_a_background_call_blocks_nothing_and_its_answer_is_owed_a_reply(provider):
    call = Rig(provider, background_tools=["search"])
    call.reply_starts()
    call.calls("c1", "search")
    call.reply_ends()
    call.notify("first")
    call.announces()
    call.answer_tool("c1", "found")
    assert (call.sent("first"), call.sent("found"), call.notify("second").waiting_for) == (
        1,
        1,
        ("owed reply",),
    )


def test_each_call_gets_one_answer(call):
    call.reply_starts()
    call.calls("c1")
    assert [call.answer_tool("c1", "fog") for _ in range(2)] == [True, False]
    assert call.sent("fog") == 1
    with pytest.raises(ValueError, match="call_id 'c2'"):
        call.answer_tool("c2", "fog")


def test_a_result_is_copied_and_one_that_is_not_json_leaves_the_call_open(call):
    call.reply_starts()
    call.calls("c1")
    for bad, error in [({"at": object()}, TypeError), (float("nan"), ValueError)]:
        with pytest.raises(error, match="result must be JSON"):
            call.answer_tool("c1", bad)
    call.answer_tool("c1", result := {"sky": "fog"})
    result["sky"] = "changed"
    assert (call.sent("fog"), call.sent("changed")) == (1, 0)


def test_typed_text_is_owed_a_reply(call):
    call.send_text("Hello")
    assert sent_after(call, call.notify("result")) == 10


def test_a_known_id_gives_the_same_notification_even_after_it_ended(call):
    notification = call.notify("result", tool_call_id="c1")
    call.announces()
    assert call.notify("other", tool_call_id="c1") is notification
    assert call.sent("other") == 0


def test_only_a_queued_one_expires(call):
    flying, waiting = call.notify("a", expires_in=2), call.notify("b", expires_in=2)
    call.wait(3)
    assert (flying.state, waiting.state) == ("sent", "expired")
    call.starts_announcing()
    call.barges_in()
    assert (states(call), call.sent('"b"')) == (
        ["queued", "sent", "queued", "expired", "queued", "expired"],
        0,
    )


def test_a_stale_one_does_not_slip_out_before_a_late_tick(call):
    call.set_held(True)
    stale, fresh = call.notify("stale", expires_in=1), call.notify("fresh")
    call.clock.now += 5
    call.set_held(False)
    assert (stale.state, fresh.state) == ("expired", "sent")


def test_a_cut_announcement_returns_to_the_front_until_its_attempts_are_used(call):
    first, second = call.notify("first"), call.notify("second")
    for state in ("queued", "failed"):
        call.starts_announcing()
        call.barges_in()
        assert (first.state, second.state) == (state, "queued")
        call.speech_stops()
        call.replies("Yes?")
    assert (call.sent("first"), first.attempts, second.state, states(call)[-2]) == (2, 2, "sent", "failed")


def test_an_announcement_that_draws_no_reply_is_tried_again_then_fails(call):
    notification = call.notify("result")
    assert sent_after(call, notification, 2) == 10
    call.wait(10)
    assert (notification.state, call.sent("result"), call.next_deadline) == ("failed", 2, None)


def test_a_long_announcement_does_not_time_out_but_a_stalled_one_is_a_miss(call):
    notification = call.notify("result")
    call.starts_announcing()
    assert sent_after(call, notification, 2) == 120


@pytest.mark.parametrize("begun", [False, True])
def test_a_lost_connection_uses_up_no_attempt(provider, begun):
    call = Rig(provider, max_attempts=1)
    notification = call.notify("result")
    for sends in (1, 2, 3):
        assert call.sent("result") == sends
        if begun:
            call.starts_announcing()
        call.set_connected(False)
        assert (notification.state, notification.attempts, call.next_deadline) == ("queued", 0, None)
        call.set_connected(True)


def test_frames_of_an_announcement_that_never_left_are_not_sent_twice(call):
    call.notify("result")
    call.set_connected(False)
    call.set_connected(True)
    assert call.sent("result") == 1


def test_a_new_connection_owes_nothing_from_the_old_one(call):
    call.asks("Hello")
    call.speech_starts()
    call.set_connected(False)
    call.wait(10)
    call.set_connected(True)
    assert call.notify("result").state == "sent"


def test_a_debt_and_its_timer_end_with_the_connection(call):
    call.asks("Hello")
    call.set_connected(False)
    assert call.next_deadline is None
    call.set_connected(True)
    assert call.notify("result").state == "sent"


@pytest.mark.parametrize("when", ["given offline", "failed to send"])
def test_a_tools_answer_goes_out_on_reconnecting_and_is_owed_a_reply(call, when):
    call.reply_starts()
    call.calls("c1")
    call.reply_ends()
    if when == "given offline":
        call.set_connected(False)
    call.answer_tool("c1", "fog")
    call.set_connected(False, unsent=len(call.data_to_send()))
    notification = call.notify("result")
    call.wait(60)
    assert call.frames == []
    call.set_connected(True)
    assert (call.sent("fog"), call.sent("response.create")) == (1, call.provider == "openai")
    assert sent_after(call, notification) == 10


@pytest.mark.parametrize("stage", ["asked", "announcing", "offline"])
def test_close_fails_what_is_left_and_whatever_comes_later(call, stage):
    notifications = [call.notify("a"), call.notify("b", expires_in=50)]
    if stage == "announcing":
        call.starts_announcing()
    call.set_connected(stage != "offline")
    call.close()
    notifications.append(call.notify("c"))
    assert [each.state for each in notifications] == ["failed"] * 3
    assert (states(call).count("failed"), call.next_deadline, call.data_to_send()) == (3, None, [])


def test_high_priority_never_talks_over_the_user(call):
    call.reply_starts()
    call.speech_starts()
    call.notify("urgent", priority="high")
    assert call.frames == []


@pytest.mark.parametrize(
    ("method", "arguments", "error", "name"),
    [
        ("notify", {"text": None}, TypeError, "text"),
        ("notify", {"text": " "}, ValueError, "text"),
        ("notify", {"text": "x", "priority": "top"}, ValueError, "priority"),
        ("notify", {"text": "x", "expires_in": -1}, ValueError, "expires_in"),
        ("notify", {"text": "x", "expires_in": float("nan")}, ValueError, "expires_in"),
        ("send_text", {"text": ""}, ValueError, "text"),
        ("set_held", {"held": 1}, TypeError, "held"),
        ("set_playing", {"playing": None}, TypeError, "playing"),
        ("set_user_speaking", {"speaking": "yes"}, TypeError, "speaking"),
        ("set_connected", {"connected": False, "unsent": 1}, ValueError, "unsent"),
        ("receive", {"event": '{"type": "x"}'}, TypeError, "event"),
    ],
)
def test_bad_arguments_are_refused_by_name_and_change_nothing(call, method, arguments, error, name):
    with pytest.raises(error, match=name):
        getattr(call, method)(**arguments)
    assert (call.seen, call.frames) == ([], [])
    assert call.notify("result").state == "sent"


@pytest.mark.parametrize(
    "options",
    [
        {"provider": "claude"},
        {"background_tools": "search"},
        {"seal_timeout": -1},
        {"reply_timeout": "10"},
        {"max_attempts": 0},
        {"max_history": -1},
        {"external_stt": 1},
        {"record": "call.jsonl"},
        {"realtime_text": True},
    ],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Rig(**{"provider": "openai", **options})


@pytest.mark.parametrize("sign", ["signal", "application", "text"])
def test_frames_that_have_not_left_give_way_to_the_user_at_no_cost(provider, sign):
    call = Rig(provider, max_attempts=1)
    notification = call.notify("result")
    {
        "signal": call.speech_starts,
        "application": lambda: call.set_user_speaking(True),
        "text": lambda: call.hears("I"),
    }[sign]()
    assert (call.frames, notification.state, notification.attempts) == ([], "queued", 0)
    call.set_user_speaking(False)
    call.speech_stops()
    call.replies("Yes?")
    call.announces()
    assert (call.sent("result"), notification.state) == (1, "delivered")
