"""When frames leave under `attach`, on the real clients."""

import asyncio
import json

import pytest
from loopback import run, server
from websockets.frames import Frame, Opcode

from turnkeeper import ConnectionLostError, Conversation, ToolCall, attach
from turnkeeper.aio.inbox import Inbox


def at_once(peer, events):
    """In one write, so that the client finds them all in its buffer."""
    frames = (Frame(Opcode.TEXT, json.dumps(event).encode()).serialize(mask=False) for event in events)
    peer.socket.transport.write(b"".join(frames))


def attached(conversation, provider, script, agent):
    async def main():
        async with server(provider, script) as loopback, loopback.connect() as connection:
            return await agent(connection)

    return run(main())


def test_speech_right_after_a_replys_end_keeps_the_notification_back(provider):
    conversation, waiting, notifications = Conversation(provider), asyncio.Event(), []

    async def script(peer):
        await peer.send(peer.wire.reply_starts() + peer.wire.says("Hello."))
        await waiting.wait()
        at_once(peer, peer.wire.reply_ends() + peer.wire.speech_starts())
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(peer.socket.recv(), 0.1)
        await peer.speech_stops()
        await peer.replies("Yes?")
        await peer.replies("Found.", await peer.expect_prompt("Parcel"))

    async def agent(connection):
        async with attach(conversation, connection) as call:
            async for event in call:
                if isinstance(event, dict) and not notifications:
                    notifications.append(conversation.notify("Parcel"))
                    waiting.set()

    attached(conversation, provider, script, agent)
    assert (notifications[0].state, notifications[0].attempts) == ("delivered", 1)


def block_sends(connection, until):
    name = "send_client_content" if hasattr(connection, "send_client_content") else "send"
    send = getattr(connection, name)

    async def blocked(*args, **kwargs):
        await until.wait()
        await send(*args, **kwargs)

    setattr(connection, name, blocked)


def test_a_send_that_blocks_uses_up_no_attempt(provider):
    now, received = [0], []
    conversation = Conversation(provider, clock=lambda: now[0], playback=None)

    async def script(peer):
        await peer.replies("Found.", await peer.expect_prompt("Parcel"))
        received.extend([*peer.received, *[json.loads(frame) async for frame in peer.socket]])

    async def agent(connection):
        block_sends(connection, unblocked := asyncio.Event())
        async with attach(conversation, connection):
            notification = conversation.notify("Parcel")
            for _ in range(5):
                await asyncio.sleep(0.001)
                now[0] += 11
                conversation.tick()
            unblocked.set()
            return await notification.outcome(), notification.attempts

    assert attached(conversation, provider, script, agent) == ("delivered", 1)
    assert json.dumps(received).count("Parcel") == 1


def test_a_send_that_never_returns_is_a_lost_connection(provider):
    conversation = Conversation(provider, stall_timeout=0.05)
    notification = conversation.notify("Parcel")

    async def agent(connection):
        block_sends(connection, asyncio.Event())
        async with attach(conversation, connection) as call:
            return [event async for event in call]

    with pytest.raises(ConnectionLostError, match="TimeoutError"):
        attached(conversation, provider, lambda peer: peer.socket.wait_closed(), agent)
    assert (notification.state, notification.attempts) == ("queued", 0)


def test_a_failed_reply_to_a_tools_result_is_asked_for_again():
    conversation = Conversation("openai", reply_timeout=0.05)

    async def script(peer):
        await peer.send(peer.wire.reply_starts() + peer.wire.calls("c1") + peer.wire.reply_ends())
        await peer.send(
            peer.wire.reply_starts(await peer.expect_prompt("fog")) + peer.wire.reply_ends("failed")
        )
        await peer.replies("Foggy.", await peer.expect("response.create"))

    async def agent(connection):
        async with attach(conversation, connection) as call:
            async for event in call:
                if isinstance(event, ToolCall):
                    conversation.answer_tool(event.call_id, "fog")

    attached(conversation, "openai", script, agent)
    assert [message.text for message in conversation.history] == ["Foggy."]


def test_a_stalled_reader_holds_a_bounded_amount_of_partial_frames(provider):
    conversation = Conversation(provider, playback=None)

    async def script(peer):
        await peer.replies("Told.", await peer.expect_prompt("start"))
        await peer.reply_starts(await peer.expect_prompt("long"))
        for _ in range(1_000):
            await peer.says("x" * 100)
        await peer.reply_ends()

    async def agent(connection):
        async with attach(conversation, connection) as call:
            conversation.notify("start")
            await conversation.notify("long").outcome()
            return [
                len(event["text"]) async for event in call if isinstance(event, dict) and "partial" in event
            ]

    sizes = attached(conversation, provider, script, agent)
    assert (sum(sizes) < 4_300_000, sizes[-2:]) == (True, [100_000] * 2)


def test_short_partial_frames_that_are_left_unread_give_way_to_the_newest():
    (inbox := Inbox()).add_ours([{"text": "a", "partial": True}] * 30_000, None)
    assert len(inbox.entries) < 20_000
