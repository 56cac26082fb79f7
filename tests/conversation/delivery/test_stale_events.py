"""Events that come late, twice or out of nowhere, and what they must leave alone."""

import pytest
from rig import Rig

from turnkeeper import Conversation, NotificationChanged, StopAudio, ToolCallCancelled
from turnkeeper.conversation.conversation import core_of


def test_a_new_session_is_noticed_though_the_application_says_connected_again(openai):
    openai.reply_starts()
    openai.says("Hello")
    openai.set_connected(True)
    openai.event("session.created", session={})
    assert openai.lines == ["a:Hello/"]


def test_a_session_that_starts_after_a_reported_drop_does_not_reconnect(openai):
    openai.replies("Hello")
    openai.set_connected(False)
    openai.event("session.created", session={})
    assert not openai.status.connected


def test_output_that_trails_a_drop_is_no_reply_to_a_result(gemini):
    gemini.calls("c")
    gemini.set_connected(False)
    gemini.answer_tool("c", "FOG")
    gemini.says("Late")
    gemini.set_connected(True, restore=True)
    assert gemini.sent("lookup: FOG") == 1


def test_the_wait_for_a_reply_to_a_result_rests_between_sockets(gemini):
    gemini.calls("c")
    gemini.set_connected(False)
    gemini.set_connected(True)
    gemini.answer_tool("c", "FOG")
    gemini.set_connected(False)
    gemini.wait(60)
    assert gemini.notifications == []


def test_a_background_call_is_reported_cancelled():
    call = Rig("gemini", background_tools=["lookup"])
    call.calls("c")
    call.cancels_call("c")
    assert (call.of_type(ToolCallCancelled), call.answer_tool("c", "late")) == (
        [ToolCallCancelled("c")],
        False,
    )


@pytest.mark.parametrize(("has_left", "attempts"), [(True, 1), (False, 0)])
def test_a_late_answer_costs_an_announcement_an_attempt_only_if_that_has_left(gemini, has_left, attempts):
    gemini.calls("c")
    gemini.set_connected(False)
    gemini.set_connected(True)
    notification = gemini.notify("NEWS")
    if has_left:
        assert gemini.frames
    gemini.answer_tool("c", "FOG")
    assert (notification.state, notification.attempts, gemini.sent("NEWS")) == ("queued", attempts, attempts)


@pytest.mark.parametrize(("has_left", "attempts"), [(True, 1), (False, 0)])
def test_a_rejection_is_blamed_on_an_announcement_only_if_that_has_left(call, has_left, attempts):
    notification = call.notify("NEWS")
    if has_left:
        assert call.frames
    core_of(call.conversation).rejected()
    assert (notification.state, notification.attempts) == ("queued", attempts)


@pytest.mark.parametrize("withdrawn", [False, True])
def test_a_reply_over_the_user_is_not_cut_unless_an_announcement_drew_it(withdrawn):
    call = Rig("gemini", playback="realtime")
    if withdrawn:
        call.notify("N")
    call.speech_starts()
    call.reply_starts()
    assert call.of_type(StopAudio) == []


@pytest.mark.parametrize("stage", ["asked", "telling", "playing", "unrequested"])
def test_text_that_is_refused_at_any_stage_is_sent_again_after_a_pause(stage):
    call = Rig("openai", playback="realtime")
    notification = call.notify("NEWS")
    text, request = call.frames
    if stage == "unrequested":
        call.set_held(True)
        call.refuses(request)
    elif stage != "asked":
        call.starts_announcing()
        call.audio(bytes(48_000))
    if stage == "playing":
        call.reply_ends()
    call.refuses(text, "invalid_value")
    call.set_held(False)
    if stage == "telling":
        call.reply_ends()
    call.wait(9)
    assert (notification.state, call.sent("NEWS")) == ("queued", 1)
    call.wait(2)
    assert (notification.attempts, call.sent("NEWS")) == (2, 2)


def test_a_refusal_that_names_nothing_leaves_an_announcement_that_has_begun(xai):
    notification = xai.notify("N")
    xai.starts_announcing()
    xai.refuses(xai.request)
    xai.reply_ends()
    assert notification.state == "delivered"


def test_a_notification_cancelled_in_flight_is_reported_at_a_drop(call):
    notification = call.notify("N")
    call.starts_announcing()
    notification.cancel()
    call.set_connected(False)
    assert [each.state for each in call.of_type(NotificationChanged)] == ["queued", "sent", "cancelled"]


@pytest.mark.parametrize("stage", ["unechoed", "seen", "answering"])
def test_a_refused_request_for_typed_text_is_made_again_once(openai, stage):
    openai.send_text("Hi")
    text, request = openai.frames
    if stage != "unechoed":
        openai.adds(text["item"])
    if stage == "answering":
        openai.reply_starts()
    openai.refuses(request)
    if stage == "answering":
        openai.reply_is_cut()
    openai.wait(11)
    assert openai.sent("response.create") == 2


def test_a_refusal_from_the_last_socket_asks_for_nothing(openai):
    openai.send_text("Hi")
    request = openai.request
    openai.set_connected(False)
    openai.set_connected(True)
    openai.refuses(request)
    openai.wait(11)
    assert openai.sent("response.create") == 1


@pytest.mark.parametrize("stage", ["given up", "failed", "asked again", "answering"])
def test_each_typed_text_has_attempts_of_its_own(openai, stage):
    def fails():
        openai.reply_starts(openai.request)
        openai.reply_ends("failed")

    openai.send_text("One")
    fails()
    if stage != "failed":
        openai.wait(11)
    if stage == "given up":
        fails()
    if stage == "answering":
        openai.reply_starts(openai.request)
    openai.send_text("Two")
    if stage == "answering":
        openai.reply_ends()
    openai.wait(11)
    fails()
    before = openai.sent("response.create")
    openai.wait(11)
    assert openai.sent("response.create") == before + 1


@pytest.mark.parametrize("before", ["nothing", "an empty response", "a response with output"])
def test_a_response_whose_start_was_missed_is_the_one_that_is_cancelled(openai, before):
    if before != "nothing":
        openai.reply_starts()
    if before == "a response with output":
        openai.says("One")
    openai.wire.reply_starts()
    openai.feed(openai.wire.says("Two")[-1:])
    openai.interrupt()
    assert openai.frames == [{"type": "response.cancel", "response_id": openai.wire.response["id"]}]


@pytest.mark.parametrize("has_output", [False, True])
def test_a_new_session_may_use_the_id_of_a_response_that_the_drop_cut(openai, has_output):
    openai.reply_starts()
    if has_output:
        openai.says("One")
    openai.set_connected(False)
    openai.set_connected(True)
    openai.event("response.created", response=openai.wire.response)
    assert openai.status.agent == "speaking"


def test_a_response_that_takes_the_place_of_an_empty_one_is_followed(openai):
    notification = openai.notify("N")
    openai.reply_starts(openai.request)
    openai.reply_starts()
    assert notification.state == "queued"
    openai.interrupt()
    assert openai.frames[-1]["response_id"] == openai.wire.response["id"]


@pytest.mark.parametrize("waits_for", ["hold", "playback"])
def test_a_goodbye_that_moved_is_told_before_the_close_whatever_it_waits_for(openai, waits_for):
    openai.notify("Goodbye")
    openai.close(when_heard=True)
    call = Rig("openai")
    call.conversation = Conversation.from_snapshot(openai.snapshot(), clock=call.clock)
    call.set_held(waits_for == "hold")
    call.set_playing(waits_for == "playback")
    call.set_connected(True, restore=True)
    call.set_held(False)
    call.set_playing(False)
    assert (call.closed, call.sent("Goodbye")) == (False, 1)
    call.announces()
    assert call.closed


def test_a_goodbye_that_moved_and_was_cancelled_closes_at_once(openai):
    openai.notify("Goodbye")
    openai.close(when_heard=True)
    moved = Conversation.from_snapshot(openai.snapshot())
    moved.notifications[0].cancel()
    moved.set_connected(True, restore=True)
    assert moved.closed


def test_a_goodbye_that_moved_waits_for_the_reply_to_a_result():
    call = Rig("openai", background_tools=["lookup"])
    call.reply_starts()
    call.calls("c")
    call.reply_ends()
    call.notify("Goodbye")
    call.close(when_heard=True)
    call.answer_tool("c", "FOG")
    new = Rig("openai")
    new.conversation = Conversation.from_snapshot(call.snapshot(), clock=new.clock)
    new.set_connected(True)
    new.announces()
    assert (new.closed, new.sent("Goodbye")) == (False, 1)


def test_a_reply_that_has_seen_the_text_makes_a_refused_request_needless(openai):
    openai.send_text("Hi")
    text, request = openai.frames
    openai.adds(text["item"])
    openai.refuses(request)
    openai.replies("Hello.")
    openai.wait(11)
    assert openai.sent("response.create") == 1


@pytest.mark.parametrize("then", ["answer again", "drop"])
def test_a_result_that_the_user_spoke_over_is_still_told(gemini, then):
    gemini.calls("c")
    gemini.set_connected(False)
    gemini.set_connected(True)
    gemini.answer_tool("c", "FOG")
    gemini.asks("Well?")
    if then == "drop":
        gemini.set_connected(False)
        gemini.wait(60)
        assert gemini.notifications == []
        gemini.set_connected(True)
    else:
        assert not gemini.answer_tool("c", "FOG")
        gemini.replies("To something else.")
    gemini.wait(10)
    assert gemini.sent("lookup: FOG") == 1


def test_a_quiet_answer_is_part_of_the_call(gemini):
    gemini.calls("c")
    gemini.answer_tool("c", "FOG", reply=False)
    assert gemini.chat_messages()[-1] == {"role": "tool", "tool_call_id": "c", "content": "FOG"}


@pytest.mark.parametrize("stage", ["finishing", "awaiting a transcript", "moving"])
@pytest.mark.parametrize("then", ["renew now", "drop"])
def test_a_call_made_during_a_renewal_is_answered_in_the_next_session(openai, stage, then):
    core = core_of(openai.conversation)
    openai.asks()
    openai.reply_starts() if stage == "finishing" else openai.replies("Yes.")
    core.renew(stage == "moving")
    if then == "renew now":
        core.renew(True)
    else:
        openai.set_connected(False)
    openai.wait(5)
    openai.reply_starts()
    openai.calls("c")
    openai.answer_tool("c", "FOG")
    assert [each.tool_call_id for each in openai.notifications] == ["c"]


@pytest.mark.parametrize("now", [False, True])
def test_a_snapshot_at_a_renewals_tool_call_counts_the_announcement_as_told(gemini, now):
    notification = gemini.notify("N")
    gemini.starts_announcing("Let me look.")
    gemini.calls("c")
    core_of(gemini.conversation).renew(now)
    moved = Conversation.from_snapshot(gemini.snapshot())
    gemini.set_connected(False)
    assert (notification.state, moved.notifications) == ("delivered", [])
    assert (gemini.lines, moved.history) == (["a:Let me look."], gemini.history)


def test_the_result_of_a_call_that_trails_a_drop_is_told_if_it_draws_no_reply(gemini):
    gemini.set_connected(False)
    gemini.calls("c")
    gemini.answer_tool("c", "FOG")
    gemini.set_connected(True)
    gemini.wait(10)
    assert gemini.sent("lookup: FOG") == 1


def test_a_response_that_is_created_again_keeps_its_output(openai):
    notification = openai.notify("N")
    openai.starts_announcing()
    openai.event("response.created", response=openai.wire.response | {"output": []})
    openai.event("response.done", response={"id": openai.wire.response["id"], "status": "completed"})
    assert notification.state == "delivered"


def test_a_second_answer_changes_nothing(gemini):
    gemini.calls("c")
    assert [gemini.answer_tool("c", "FOG") for _ in range(2)] == [True, False]
    gemini.replies("It is foggy.")
    gemini.close()
    assert gemini.of_type(NotificationChanged) == []


def test_both_results_are_told_when_a_new_session_takes_the_id_of_an_open_call(gemini):
    gemini.calls("c", "weather")
    gemini.set_connected(False)
    gemini.set_connected(True, restore=True)
    gemini.calls("c", "traffic")
    assert [gemini.answer_tool("c", result) for result in ("JAM", "FOG", "MORE")] == [True, True, False]
    assert [each.text for each in gemini.notifications] == ["The result of your earlier call to weather: FOG"]


def test_messages_that_are_replayed_on_one_socket_after_another_are_not_doubled(openai):
    openai.replies("Hello.")
    for _ in range(2):
        openai.set_connected(False)
        openai.set_connected(True)
        openai.adds({"type": "message", "role": "assistant", "content": [{"text": "Hello."}]})
    assert openai.lines == ["a:Hello."]
