"""Whoever is owed an answer gets one, each prompt is true, and nothing starts over the caller."""

import asyncio
import json
import logging

import pytest
from rig import Rig
from scripted import Sockets, hangs_up
from test_cascade import LONG, Cascade

from turnkeeper import Audio, Conversation, Idle, ReplyFailed, StopAudio

SECOND = bytes(48_000)


def speech(call):
    call.asks("Open?")


def typing(call):
    call.send_text("Open?")


def result(call):
    call.asks("Open?")
    call.reply_starts(call.request)
    call.calls("c1")
    call.reply_ends()
    call.answer_tool("c1", "RESULT")


def dropped(call):
    call.set_connected(False)
    call.set_connected(True, restore=True)


def moved(call):
    call.conversation = Conversation.from_snapshot(json.loads(json.dumps(call.snapshot())), clock=call.clock)
    call.set_connected(True, restore=True)


def urgent_recording(call):
    call.notify("Credit is low.", audio=SECOND, priority="high")
    call.wait(1.1)


def cough(call):
    call.asks()


each_cause = pytest.mark.parametrize("cause", [speech, typing, result])


@each_cause
@pytest.mark.parametrize("upset", [dropped, moved, urgent_recording, cough])
def test_an_answer_survives_and_uses_no_attempt(cause, upset):
    call = Cascade(playback="realtime", max_attempts=1)
    cause(call)
    before, prompt = call.requests, call.prompt
    upset(call)
    assert (call.requests, call.prompt[-1]) == (before + 1, prompt[-1])
    call.speaks("Yes.")
    call.wait(60)
    assert (call.requests, call.lines[-1]) == (before + 1, "a:Yes.")


@each_cause
@pytest.mark.parametrize("how", ["failed", "empty", "timeout"])
def test_a_failure_is_logged_and_tried_again_until_the_attempts_run_out(cause, how, caplog):
    call = Cascade(max_attempts=3)
    cause(call)
    before = call.requests
    with caplog.at_level(logging.WARNING, "turnkeeper"):
        for _ in range(3):
            call.reply_starts(call.request)
            if how == "timeout":
                call.wait(10)
            else:
                call.reply_ends("failed" if how == "failed" else "completed")
        call.wait(300)
    assert (call.requests, caplog.text.count("a reply failed")) == (before + 2, 3)
    assert f"3 attempt(s): {how}" in caplog.text


@each_cause
def test_silence_on_purpose_and_an_interrupt_settle_it(cause):
    for settle in (lambda call: call.reply_ends("stopped"), lambda call: call.interrupt()):
        call = Cascade()
        cause(call)
        before = call.requests
        call.reply_starts(call.request)
        settle(call)
        dropped(call)
        cough(call)
        call.wait(60)
        assert call.requests == before


@pytest.mark.parametrize("ends", [True, False])
def test_words_that_get_no_audio_were_not_heard(ends):
    call = Cascade(playback="reported")
    speech(call)
    call.starts_announcing("We are.")
    call.reply_ends() if ends else call.wait(10.1)
    assert (call.lines, call.requests, call.prompt) == (["u:Open?"], 2, ["u:Open?"])


@pytest.mark.parametrize(("cause", "text"), [(typing, "We are."), (speech, "👍")])
def test_some_replies_need_no_audio(cause, text):
    call = Cascade(playback="reported")
    cause(call)
    call.announces(text)
    call.wait(60)
    assert (call.lines[-1], call.requests) == (f"a:{text}", 1)


@pytest.mark.parametrize("provider", ["openai", "xai"])
def test_a_servers_failed_reply_to_speech_is_requested_again(provider):
    call = Rig(provider)
    speech(call)
    call.reply_starts()
    call.reply_ends("failed")
    call.wait(2)
    assert call.sent("response.create") == 1
    call.reply_starts(call.request)
    call.reply_ends("failed")
    call.wait(60)
    assert call.sent("response.create") == 1


def test_text_that_an_old_socket_took_does_not_excuse_a_later_failure():
    call = Rig("openai")
    typing(call)
    before = call.sent("response.create")
    call.set_connected(False)
    call.set_connected(True)
    speech(call)
    call.reply_starts()
    call.reply_ends("failed")
    call.wait(2)
    assert call.sent("response.create") == before + 1


@pytest.mark.parametrize(("words", "outcome"), [([], "cancelled"), (["Here"], "completed")])
@pytest.mark.parametrize("provider", ["openai", "xai"])
def test_the_end_of_a_reply_that_we_cancelled_settles_no_later_question(provider, words, outcome):
    call = Rig(provider, playback="realtime")
    call.notify("News.", max_attempts=1)
    request = call.request
    call.speech_starts()
    call.reply_starts(request)  # which crosses the speech, and is cancelled
    call.speech_stops()
    for word in words:
        call.says(word)
    call.reply_ends(outcome)
    call.reply_starts()
    call.reply_ends("failed")
    call.transcribes("Open?")
    call.wait(15)
    assert call.request != request


def test_a_reply_that_is_cut_after_only_an_emoji_has_answered_nothing():
    call = Cascade(playback="realtime")
    speech(call)
    call.reply_starts(call.request)
    call.says("👍 ")
    before = call.requests
    cough(call)
    assert (call.lines, call.requests) == (["u:Open?"], before + 1)


@pytest.mark.parametrize("provider", ["gemini", "openai", "xai"])
def test_a_server_that_chooses_not_to_answer_speech_is_not_asked(provider):
    call = Rig(provider)
    call.asks()
    call.wait(300)
    assert call.frames == []


def test_noise_does_not_put_off_idle():
    call = Cascade(idle_after=10)
    call.wait(6)
    cough(call)
    call.wait(4.1)
    assert call.of_type(Idle) == [Idle(1)]


# Giving up.


@pytest.mark.parametrize("provider", ["gemini", "openai", "xai", "cascade"])
def test_typed_text_that_is_never_answered_fails_once(provider):
    call = Rig(provider, failure_events=True)
    call.send_text("Hello?")
    for _ in range(30):
        call.data_to_send()
        call.wait(10)
    assert call.of_type(ReplyFailed) == [ReplyFailed("timeout")]


def test_neither_a_notification_nor_unanswered_speech_is_a_failure(provider):
    call = Rig(provider, failure_events=True)
    call.asks("Hm.")
    result = call.notify("News.")
    for _ in range(10):
        call.data_to_send()
        call.wait(10)
    assert (result.state, call.of_type(ReplyFailed)) == ("failed", [])


# Prompts.


@pytest.mark.parametrize("max_history", [None, 0])
def test_a_chain_of_tool_calls_keeps_its_question(max_history):
    call = Cascade(max_history=max_history)
    result(call)
    call.reply_starts(call.request)
    call.calls("c2")
    call.reply_ends()
    call.answer_tool("c2", "SECOND")
    assert (call.prompt[0], call.prompt[-1]) == ("u:Open?", "t:SECOND")


def test_a_prompt_has_the_notification_that_the_model_is_acting_on():
    call = Cascade(playback="reported")
    call.notify("NEWS")
    call.speaks("One moment.", ends=False)
    call.calls("c1")
    call.reply_ends()
    call.answer_tool("c1", "ok")
    assert call.prompt[:2] == ["s:NEWS", "a:One moment."]


@pytest.mark.parametrize("again", ["Stop my order of socks", "stop my order, of socks", "of socks"])
def test_speech_that_resumes_under_one_item_has_each_word_once(again):
    call = Cascade()
    for text in ("Stop my order", again):
        call.feed([{"type": "user_started", "item": "u"}, {"type": "user_stopped", "item": "u"}])
        call.transcribes(text, "final", "u")
    assert " ".join(line[2:] for line in call.prompt).replace(",", "").lower() == "stop my order of socks"


def test_arguments_that_are_not_json_go_as_an_empty_object():
    call = Cascade()
    speech(call)
    made = {"type": "tool_called", "call_id": "c1", "name": "find", "arguments": '{"a": '}
    call.reply_starts(call.request)
    call.receive(made | {"reply": call.request["id"]})
    call.reply_ends()
    call.answer_tool("c1", "no")
    assert call.request["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_cough_after_a_cancelled_notification_asks_for_nothing():
    call = Cascade(playback="reported")
    news = call.notify("NEWS")
    assert call.requests == 1
    news.cancel()
    cough(call)
    assert call.requests == 1


# Nothing starts over the caller.


@pytest.mark.parametrize("after", [0.5, float("inf")])
def test_no_reply_begins_while_the_user_speaks(after):
    call = Cascade(playback="realtime", barge_in_after=after)
    speech(call)
    call.reply_starts(call.request)
    call.speech_starts()
    call.audio(SECOND)
    call.speech_stops()
    call.transcribes("Today.")
    assert (call.of_type(Audio), call.prompt) == ([], ["u:Open?", "u:Today."])


@pytest.mark.parametrize("provider", ["openai", "xai"])
def test_an_interrupt_stops_a_reply_that_is_only_requested(provider):
    call = Rig(provider, playback="realtime")
    typing(call)
    request = call.request
    call.interrupt()
    call.reply_starts(request)
    call.audio(SECOND)
    assert (call.sent("response.cancel"), call.of_type(Audio)) == (1, [])


@pytest.mark.parametrize("provider", ["openai", "xai", "cascade"])
def test_an_interrupt_calls_off_the_reply_to_text_that_awaits_the_next_session(provider):
    call = Rig(provider)
    call.set_connected(False)
    typing(call)
    call.interrupt()
    call.set_connected(True, restore=True)
    call.wait(60)
    assert call.request is None
    call.send_text("Hello?")
    assert call.request
    assert call.sent("Open?") == 1


def test_an_interrupt_calls_off_a_request_that_waits_for_the_floor():
    call = Rig("xai")
    call.speech_starts()
    typing(call)
    call.adds(call.frames[-1]["item"])
    call.speech_stops()
    call.reply_starts()
    call.reply_ends()  # empty, so the text still wants its reply
    call.interrupt()
    call.wait(60)
    assert call.request is None


def test_on_gpt_live_a_reply_whose_audio_is_dropped_answers_no_later_text():
    call = Rig("gpt-live", playback="realtime")
    call.says("We open")
    call.audio(SECOND)
    call.interrupt()
    typing(call)
    assert call.sent("Open?")
    call.says(" at nine.")
    call.wait(15)
    assert call.sent("Answer what the user last said") == 1


def test_on_gpt_live_words_that_go_on_after_an_interrupt_are_answered_after_a_drop():
    async def new(socket):
        socket.session("started")
        await hangs_up(socket)

    async def old(socket):
        socket.session("started")
        socket.hears("When do")
        await asyncio.sleep(0.1)
        line.conversation.interrupt()
        socket.hears(" you open?")
        await asyncio.sleep(3)
        socket.put(1006)

    line = Sockets("gpt-live", old, new)
    line.run()
    assert line.opened[-1].count("Answer what the user last said") == 1


def test_on_gpt_live_speech_cuts_a_recording_and_a_quiet_answer_asks_for_nothing():
    call = Rig("gpt-live", playback="realtime")
    call.notify(LONG, audio=SECOND * 4)
    call.hears("Wait")
    assert len(call.of_type(StopAudio)) == 1
    call = Rig("gpt-live")
    call.delegates()
    call.calls("c1")
    call.backend("completed")
    call.answer_tool("c1", "RESULT", reply=False)
    call.wait(60)
    assert (call.sent("RESULT"), call.sent("response.create")) == (1, 0)


def test_with_realtime_text_a_context_goes_with_the_next_text():
    call = Rig("gemini", realtime_text=True)
    call.replies("Hello.")
    call.add_context("MEMBER")
    assert call.frames == []
    typing(call)
    assert (call.sent("MEMBER"), call.sent("clientContent")) == (1, 0)


# Sessions.


def test_a_session_is_not_left_while_the_user_speaks(provider):
    async def old(socket):
        await asyncio.sleep(1)
        socket.speech_starts()
        await asyncio.sleep(0.1)
        line.call.renew()
        await asyncio.sleep(20)
        lasted.append(len(line.opened))
        socket.put(1000)

    line, lasted = Sockets(provider, old, hangs_up), []
    line.run()
    assert lasted == [1]


def test_a_plain_renew_stays_with_the_agent_of_the_last_hand_off(provider):
    async def first(socket):
        await asyncio.sleep(1)
        line.call.renew(other.connect)

    async def second(socket):
        await asyncio.sleep(1)
        line.call.renew()

    line, other = Sockets(provider, first, hangs_up), Sockets(provider, second, hangs_up)
    line.run()
    assert (len(line.opened), len(other.opened)) == (1, 2)


def test_a_goodbye_survives_a_drop(provider):
    async def first(socket):
        line.conversation.notify("GOODBYE")
        await asyncio.sleep(0.1)
        line.conversation.close(when_heard=True)
        socket.put(1006)

    async def second(socket):
        await asyncio.sleep(1)
        socket.replies("Bye.")

    line = Sockets(provider, first, second)
    line.run()
    assert (line.opened[1].count("GOODBYE"), line.conversation.history[-1].text) == (1, "Bye.")


def test_usage_counts_tool_use_and_cached_audio(gemini, openai):
    gemini.receive({"usageMetadata": {"promptTokenCount": 5, "toolUsePromptTokenCount": 7}})
    openai.reply_starts()
    details = {"cached_tokens": 4, "cached_tokens_details": {"audio_tokens": 3}}
    openai.wire.response["usage"] = {"input_tokens": 9, "input_token_details": details}
    openai.reply_ends()
    assert (gemini.usage.input_tokens, openai.usage.cached_audio_tokens) == (12, 3)
