"""Delivery with tagged requests, refusals and cancels."""

import pytest
from test_delivery import sent_after, states

REQUEST, CANCEL = "response.create", "response.cancel"


def test_only_the_response_with_our_metadata_delivers(openai):
    openai.notify("earlier")
    openai.announces()
    notification = openai.notify("result")
    request = openai.request
    assert list(request["response"]["metadata"].values()) == [request["event_id"]]
    for ending in ("failed", "cancelled", "completed"):
        openai.reply_starts()
        openai.says("Not that.")
        openai.wait(30)
        openai.reply_ends(ending)
        openai.wait(9)
    assert (notification.state, notification.attempts) == ("sent", 1)
    openai.announces()
    assert notification.state == "delivered"


@pytest.mark.parametrize("ending", ["completed", "cancelled", "failed", "refused after"])
def test_a_refused_request_alone_is_repeated_once_the_floor_is_free(openai, ending):
    notification = openai.notify("result")
    for requests in (1, 2, 3):
        request = openai.request
        openai.reply_starts()
        openai.says("Hello.")
        if ending == "refused after":
            openai.reply_ends()
            openai.refuses(request)
        else:
            openai.refuses(request)
            assert (openai.sent(REQUEST), notification.waiting_for) == (requests, ("reply",))
            openai.reply_ends(ending)
        assert (openai.sent(REQUEST), openai.sent("result")) == (requests + 1, 1)
    openai.announces()
    assert (states(openai), notification.attempts) == (["queued", "sent", "delivered"], 1)


@pytest.mark.parametrize("then", ["release", "disconnect", "close"])
def test_a_refused_request_respects_the_hold_and_what_follows(openai, then):
    notification = openai.notify("result", expires_in=100)
    openai.set_held(True)
    openai.refuses(openai.request)
    openai.wait(50)
    assert (openai.sent(REQUEST), notification.waiting_for) == (1, ("hold",))
    if then == "close":
        openai.close()
        assert states(openai)[-1] == "failed"
        return
    openai.set_connected(then != "disconnect")
    openai.set_connected(True)
    openai.set_held(False)
    assert (openai.sent(REQUEST), openai.sent("result"), notification.attempts) == (
        2,
        1 + (then == "disconnect"),
        1,
    )


@pytest.mark.parametrize("refused", [False, True])
@pytest.mark.parametrize(("ending", "state"), [("close", "failed"), ("disconnect", "queued")])
def test_the_call_may_end_during_the_other_response(openai, refused, ending, state):
    notification = openai.notify("result")
    request = openai.request
    openai.reply_starts()
    if refused:
        openai.refuses(request)
    openai.close() if ending == "close" else openai.set_connected(False)
    assert (notification.state, states(openai)[-1]) == (state, state)


@pytest.mark.parametrize(("says", "wait"), [(True, 0), (False, 10)])
@pytest.mark.parametrize("meanwhile", ["speech stops", "speech stalls", "created again"])
def test_whether_a_response_settles_the_debt_depends_on_its_output_alone(openai, meanwhile, says, wait):
    openai.set_user_speaking(True)
    openai.wait(5)
    created = openai.wire.reply_starts()
    openai.feed(created * (2 if meanwhile == "created again" else 1))
    openai.wait(116) if meanwhile == "speech stalls" else openai.set_user_speaking(False)
    if says:
        openai.says("Yes.")
    openai.reply_ends()
    assert sent_after(openai, openai.notify("result")) == wait


def test_other_errors_and_other_requests_refusals_repeat_nothing(openai):
    openai.notify("result")
    openai.refuses(openai.request, "rate_limit_exceeded")
    openai.refuses({"event_id": "theirs"})
    openai.refuses({})
    assert openai.sent(REQUEST) == 1


@pytest.mark.parametrize("asker", ["notify", "send_text"])
def test_a_server_that_refuses_for_ever_is_not_asked_for_ever(openai, asker):
    getattr(openai, asker)("text")
    for _ in range(20):
        openai.refuses(openai.request)
        openai.wait(4)
    assert (openai.sent(REQUEST), openai.next_deadline) == (3 if asker == "notify" else 2, None)


@pytest.mark.parametrize("ending", ["completed", "failed"])
def test_our_response_without_output_is_a_miss_and_the_retry_waits(openai, ending):
    notification = openai.notify("result")
    openai.reply_starts(openai.request)
    openai.reply_ends(ending)
    assert notification.state == "queued"
    assert sent_after(openai, notification, 2) == 10


def test_an_empty_response_that_nobody_was_owed_frees_the_floor(openai):
    openai.reply_starts()
    notification = openai.notify("result")
    openai.reply_ends()
    assert notification.state == "sent"


def test_an_empty_response_keeps_a_debt_from_speech_over_it(openai):
    openai.reply_starts()
    openai.asks()
    openai.reply_ends()
    assert sent_after(openai, openai.notify("result")) == 10


@pytest.mark.parametrize("begun", [False, True])
def test_high_priority_cancels_once_and_goes_when_that_reply_has_ended(openai, begun):
    for round_ in (1, 2):
        openai.asks("Story?")
        openai.reply_starts()
        if begun:
            openai.says("Once")
        notification = openai.notify("urgent", priority="high")
        for _ in range(2):
            openai.tick()
        assert openai.frames[-1] == {"type": CANCEL, "response_id": openai.wire.response["id"]}
        openai.reply_is_cut()
        assert (notification.state, openai.sent(CANCEL)) == ("sent", round_)
        openai.announces()


def test_high_priority_cancels_nothing_while_held_or_while_a_call_blocks(openai):
    openai.reply_starts()
    openai.set_held(True)
    openai.notify("urgent", priority="high")
    openai.calls("c1")
    openai.set_held(False)
    assert openai.frames == []
    openai.answer_tool("c1", "fog")
    assert openai.sent(CANCEL) == 1


@pytest.mark.parametrize(("first", "order"), [("normal", ["urgent", "first"]), ("high", ["urgent"])])
def test_high_priority_cuts_a_normal_announcement_but_not_another_high_one(openai, first, order):
    notifications = [openai.notify("first", priority=first)]
    openai.starts_announcing()
    notifications.append(openai.notify("urgent", priority="high"))
    openai.reply_is_cut() if openai.sent(CANCEL) else openai.reply_ends()
    for text in order:
        assert [each.text for each in notifications if each.state == "sent"] == [text]
        openai.announces()
    assert [each.state for each in notifications] == ["delivered"] * 2


def test_one_reply_is_requested_once_the_response_has_ended_and_its_calls_are_answered(openai):
    openai.reply_starts()
    openai.set_playing(True)
    openai.set_held(True)
    for call_id in ("c1", "c2"):
        openai.calls(call_id)
        openai.answer_tool(call_id, {"sky": "fog"})
    assert (openai.sent("fog"), openai.sent(REQUEST)) == (2, 0)
    openai.reply_ends()
    openai.announces()
    assert openai.sent(REQUEST) == 1


def test_a_refused_request_for_a_tools_reply_is_repeated(openai):
    openai.send_text("Hello")
    request = openai.request
    openai.replies("Something else.")
    openai.refuses(request)
    assert (openai.sent("Hello"), openai.sent(REQUEST)) == (1, 2)


def test_typed_text_does_not_race_an_announcement(openai):
    notification = openai.notify("result")
    openai.send_text("Hello")
    assert openai.sent(REQUEST) == 1
    openai.announces()
    assert (notification.state, openai.sent(REQUEST)) == ("delivered", 2)


@pytest.mark.parametrize("ending", ["stopped", "cleared", None])
def test_the_servers_own_playback_is_awaited_but_not_for_ever(openai, ending):
    openai.event("output_audio_buffer.started", response_id="r")
    notification = openai.notify("result")
    openai.set_playing(False)
    assert notification.waiting_for == ("playback",)
    if ending:
        openai.event(f"output_audio_buffer.{ending}", response_id="r")
    else:
        openai.wait(120)
    assert notification.state == "sent"


def test_a_reply_that_failed_after_some_words_does_not_deliver(openai):
    notification = openai.notify("result")
    openai.starts_announcing()
    openai.reply_ends("failed")
    assert (notification.state, openai.lines) == ("queued", ["a:Here/"])


def answers_while_the_user_speaks(call, *, echo):
    call.reply_starts()
    call.calls("c1")
    call.reply_ends()
    call.speech_starts()
    call.answer_tool("c1", "fog")
    if echo:
        call.adds(call.frames[-1]["item"])
    call.speech_stops()


@pytest.mark.parametrize(
    ("echo", "ending", "requests"), [(True, "completed", 0), (False, "completed", 1), (True, "cancelled", 1)]
)
def test_the_servers_own_reply_covers_a_result_that_it_had_seen(openai, echo, ending, requests):
    answers_while_the_user_speaks(openai, echo=echo)
    openai.reply_starts()
    openai.says("Foggy.")
    openai.reply_ends(ending)
    openai.wait(60)
    assert openai.sent(REQUEST) == requests


@pytest.mark.parametrize("late", [False, True])
def test_a_refused_request_is_not_repeated_if_the_other_reply_covers_it(openai, late):
    openai.send_text("Hello")
    request = openai.request
    openai.adds(openai.frames[0]["item"])
    openai.reply_starts()
    openai.says("Hi.")
    for step in [lambda: openai.refuses(request), openai.reply_ends][:: -1 if late else 1]:
        step()
    openai.wait(60)
    assert openai.sent(REQUEST) == 1


@pytest.mark.parametrize(("status", "requests"), [("failed", 2), ("incomplete", 1), ("cancelled", 1)])
def test_only_a_failed_reply_is_asked_for_again_after_a_pause_and_not_for_ever(openai, status, requests):
    openai.send_text("Hello")
    for _ in range(3):
        before = openai.sent(REQUEST)
        openai.starts_announcing()
        openai.reply_ends(status)
        assert openai.sent(REQUEST) == before
        openai.wait(11)
    assert openai.sent(REQUEST) == requests


@pytest.mark.parametrize("ending", ["cleared", "committed"])
def test_speech_may_end_without_speech_stopped(openai, ending):
    openai.speech_starts()
    openai.event(f"input_audio_buffer.{ending}", item_id=openai.wire.utterance)
    assert sent_after(openai, openai.notify("result")) == 10


@pytest.mark.parametrize(("ending", "wait"), [("completed", 10), ("failed", 10), (None, 120)])
def test_a_call_that_the_server_runs_blocks_like_any_other(openai, ending, wait):
    openai.reply_starts()
    openai.runs_tool(item := {})
    openai.reply_ends()
    notification = openai.notify("result")
    assert notification.waiting_for == ("tool call",)
    if ending:
        openai.event(f"response.mcp_call.{ending}", item_id=item["id"])
    assert sent_after(openai, notification) == wait


@pytest.mark.parametrize("generating", [True, False])
def test_high_priority_clears_the_servers_audio_once(openai, generating):
    openai.reply_starts()
    openai.event("output_audio_buffer.started")
    openai.says("Once")
    if not generating:
        openai.reply_ends()
    openai.notify("urgent", priority="high")
    openai.tick()
    assert [frame["type"] for frame in openai.frames] == [CANCEL] * generating + ["output_audio_buffer.clear"]


def test_a_notification_whose_text_is_refused_is_a_miss(openai):
    notification = openai.notify("result")
    item, request = openai.frames
    openai.refuses(item, "invalid_value")
    openai.replies("Anything else?", to=request)
    assert (notification.state, notification.attempts, item["event_id"]) == ("sent", 2, item["item"]["id"])
