"""The asyncio shell, on the real SDK clients."""

import asyncio
import logging
import sys
import time

import pytest
from loopback import run, server
from openai import AsyncOpenAI
from rig import brief

from turnkeeper import (
    ConnectionLostError,
    Conversation,
    LimitError,
    MessageCommitted,
    ToolCall,
    TurnkeeperError,
    attach,
)
from turnkeeper.wire import OpenAIWire


def commits(events):
    return [brief(event.message) for event in events if isinstance(event, MessageCommitted)]


async def listen(conversation, loopback, on_event=None, **options):
    events = []
    async with loopback.connect() as connection, attach(conversation, connection, **options) as call:
        async for event in call:
            events.append(event)
            if on_event:
                on_event(call, event)
    return events


def play(conversation, provider, script, on_event=None):
    async def main():
        async with server(provider, script) as loopback:
            return await listen(conversation, loopback, on_event)

    return run(main())


async def stay(peer):
    await peer.socket.wait_closed()


def test_a_tool_round_over_several_turns_with_no_speech_in_the_logs(provider, caplog):
    caplog.set_level(logging.INFO, "turnkeeper")
    conversation = Conversation(provider)

    async def script(peer):
        await peer.replies("Hello.")
        await peer.asks("Secret weather?")
        await peer.reply_starts()
        await peer.calls("c1", "weather", {"home_town": "Oslo"})
        await peer.reply_ends()
        await peer.replies("Foggy.", await peer.expect_prompt("wind_speed"))
        await peer.replies("Also this.", await peer.expect_prompt("Secret result"))

    def answer(call, event):
        if isinstance(event, ToolCall):
            assert event.arguments == {"home_town": "Oslo"}
            conversation.answer_tool(event.call_id, {"wind_speed": 3})
            conversation.notify("Secret result")

    events = play(conversation, provider, script, answer)
    assert commits(events) == ["a:Hello.", "u:Secret weather?", "a:Foggy.", "a:Also this."]
    assert type(events[0]).__module__.startswith("google.genai" if provider == "gemini" else "openai")
    assert conversation.closed
    assert "notification 1 delivered" in caplog.text
    assert "Secret" not in caplog.text


@pytest.mark.parametrize("late", [False, True])
def test_the_refusal_race(late):
    conversation = Conversation("openai")
    notification = conversation.notify("Parcel found")

    async def script(peer):
        refusal = peer.wire.refuses(await peer.expect_prompt("Parcel found"))
        other = peer.wire.reply_starts() + peer.wire.says("Hello.")
        await peer.send(
            other + peer.wire.reply_ends() + refusal if late else other + refusal + peer.wire.reply_ends()
        )
        await peer.replies("It is found.", await peer.expect("response.create"))
        assert [frame["type"] for frame in peer.received] == [
            "conversation.item.create",
            *["response.create"] * 2,
        ]

    play(conversation, "openai", script)
    assert (notification.state, notification.attempts) == ("delivered", 1)


@pytest.mark.parametrize("client", ["realtime", "beta.realtime"])
def test_beta_names_on_either_openai_client(client):
    async def script(peer):
        await peer.asks("Hi")
        await peer.replies("Hello.")

    async def main():
        async with server("openai", script, wire=OpenAIWire(beta=True)) as loopback:
            if client == "beta.realtime":
                loopback.connect = lambda: AsyncOpenAI().beta.realtime.connect(model="test")
            return await listen(Conversation("openai"), loopback)

    assert commits(run(main())) == ["u:Hi", "a:Hello."]


def test_a_send_that_fails_loses_nothing(provider):
    conversation = Conversation(provider)

    async def second(peer):
        await peer.replies("Foggy.", await peer.expect_prompt("fog"))
        await peer.replies("Found.", await peer.expect_prompt("Parcel found"))

    async def first(peer):
        await peer.reply_starts()
        await peer.calls("c1")
        await peer.reply_ends()
        await stay(peer)

    async def fail(*args, **kwargs):
        raise OSError("broken pipe")

    async def first_socket(connection):
        setattr(connection, "send" if provider == "openai" else "send_tool_response", fail)
        async with attach(conversation, connection) as call:
            async for event in call:
                if isinstance(event, ToolCall):
                    conversation.answer_tool("c1", "fog")
                    conversation.notify("Parcel found")

    async def main():
        async with server(provider, first, second) as loopback:
            async with loopback.connect() as connection:
                with pytest.raises(ConnectionLostError, match="broken pipe"):
                    await first_socket(connection)
            return await listen(conversation, loopback)

    assert commits(run(main())) == ["a:Foggy.", "a:Found."]


def test_a_jobs_failure_is_notified_and_another_thread_may_notify(provider):
    conversation = Conversation(provider, playback=None)

    async def script(peer):
        for text in ["The search failed.", "From a thread"]:
            await peer.replies("Told.", await peer.expect_prompt(text))
        await stay(peer)

    async def search():
        raise LookupError("no route")

    async def main():
        async with (
            server(provider, script) as loopback,
            loopback.connect() as connection,
            attach(conversation, connection) as call,
        ):
            first = await (await call.run_in_background(search(), name="The search")).outcome()
            return first, await (await asyncio.to_thread(conversation.notify, "From a thread")).outcome()

    assert run(main()) == ("delivered", "delivered")


def test_threads_may_notify_while_events_stream_in(provider):
    conversation, interval = Conversation(provider, playback=None), sys.getswitchinterval()

    async def script(peer):
        for _ in range(200):
            await peer.replies("Told.", await peer.expect_prompt("result"))
        await stay(peer)

    def notify_many():
        return [conversation.notify("result") for _ in range(50) if not time.sleep(0.001)]

    async def main():
        async with (
            server(provider, script) as loopback,
            loopback.connect() as connection,
            attach(conversation, connection),
        ):
            batches = await asyncio.gather(*(asyncio.to_thread(notify_many) for _ in range(4)))
            return [await notification.outcome() for batch in batches for notification in batch]

    sys.setswitchinterval(1e-5)
    try:
        assert run(main()) == ["delivered"] * 200
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("transcript", ["Bye", None])
@pytest.mark.parametrize("leaving", ["break", "cancel"])
def test_leaving_waits_a_bounded_time_for_open_slots_and_leaves_nothing_behind(leaving, transcript):
    conversation, left, jobs = Conversation("openai", playback=None), asyncio.Event(), []

    async def script(peer):
        await peer.send(peer.wire.speech_starts() + peer.wire.speech_stops() + peer.wire.hears("By"))
        await peer.replies("Goodbye.")
        await left.wait()
        await asyncio.sleep(0.02)
        if transcript:
            await peer.transcribes(transcript)
        await stay(peer)

    async def agent(connection):
        async with attach(conversation, connection, grace=10 if transcript else 0.1) as call:
            jobs.append(call.run_in_background(asyncio.sleep(60)))
            async for event in call:
                if getattr(event, "type", "") == "response.done":
                    left.set()
                    if leaving == "break":
                        break

    async def main():
        async with server("openai", script) as loopback, loopback.connect() as connection:
            task = asyncio.create_task(agent(connection))
            await left.wait()
            if leaving == "cancel":
                task.cancel()
            await asyncio.wait([task])
            timers = [repr(timer) for timer in asyncio.get_running_loop()._scheduled if not timer.cancelled()]
            assert (task.cancelled(), "Attachment" in str(timers)) == (leaving == "cancel", False)

    run(main())
    assert commits(conversation.events()) == [f"u:{transcript or 'By'}", "a:Goodbye."]
    assert (conversation.closed, jobs[0].cancelled()) == (True, True)


def test_an_answer_given_just_before_leaving_is_sent_and_keep_open_keeps_the_queue(provider):
    conversation = Conversation(provider)

    async def script(peer):
        await peer.reply_starts()
        await peer.calls("c1")
        await peer.expect("fog")

    async def main():
        async with (
            server(provider, script) as loopback,
            loopback.connect() as connection,
            attach(conversation, connection, keep_open=True, grace=0.1) as call,
        ):
            async for event in call:
                if isinstance(event, ToolCall):
                    conversation.answer_tool("c1", "fog")
                    return conversation.notify("Later")
        return None

    assert run(main()).waiting_for[0] == "connection"


def test_frames_that_the_sdk_or_we_cannot_read_are_skipped(provider, caplog):
    async def script(peer):
        await peer.socket.send("not JSON")
        await peer.send([{"error": {"message": "odd"}}, {"type": "response.created", "response": 7}])
        await peer.replies("Still here.")

    assert commits(play(Conversation(provider), provider, script)) == ["a:Still here."]
    assert "skipped a frame" in caplog.text


def test_the_attachments_turn_id_keeps_step_with_a_slow_reader():
    ids = []

    async def script(peer):
        await peer.send(
            [event for _ in range(3) for event in peer.wire.speech_starts() + peer.wire.speech_stops()]
        )

    def note(call, event):
        ids.extend([call.turn_id] * getattr(event, "type", "").endswith("speech_stopped"))

    play(Conversation("openai"), "openai", script, note)
    assert ids == [1, 2, 3]


def test_events_that_nobody_reads_end_in_a_clear_error(monkeypatch):
    monkeypatch.setattr("turnkeeper.limits.UNREAD_EVENTS", 5)
    conversation = Conversation("openai")

    async def script(peer):
        await peer.replies("Hello.")
        await stay(peer)

    async def main():
        async with (
            server("openai", script) as loopback,
            loopback.connect() as connection,
            attach(conversation, connection),
        ):
            while conversation.notify("x", tool_call_id="probe").waiting_for[0] != "connection":
                await asyncio.sleep(0.01)

    with pytest.raises(LimitError, match="5 unread events"):
        run(main())


def test_misuse_is_refused(provider):
    conversation = Conversation(provider)

    async def main():
        async with server(provider, stay) as loopback, loopback.connect() as connection:
            with pytest.raises(TypeError, match="connection must be an open"):
                attach(Conversation("gemini" if provider == "openai" else "openai"), connection)
            async with attach(conversation, connection) as call:
                with pytest.raises(TurnkeeperError, match="already attached"):
                    await attach(conversation, connection).__aenter__()
                with pytest.raises(ValueError, match="priority"):
                    call.run_in_background(asyncio.sleep(0), priority="top")
                with pytest.raises(TypeError, match="work must be a coroutine"):
                    call.run_in_background(asyncio.sleep)
            with pytest.raises(TurnkeeperError, match="closed"):
                await attach(conversation, connection).__aenter__()

    run(main())
