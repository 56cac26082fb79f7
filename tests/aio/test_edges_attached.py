"""Refused and slow starts, closing frames, muting, and providers that raise."""

import asyncio
import threading
from base64 import b64encode
from contextlib import asynccontextmanager

import pytest
from scripted import Sockets, hangs_up, now

from turnkeeper import ConnectionLostError
from turnkeeper.provider import Provider


def test_a_refused_gpt_live_start_names_its_cause():
    async def refuses(socket):
        socket.put({"type": "error", "error": {"code": "insufficient_quota", "message": "No."}})

    with pytest.raises(ConnectionLostError, match="insufficient_quota"):
        Sockets("gpt-live", refuses).run()


def test_closing_a_gpt_live_call_waits_for_its_final_usage():
    async def server(socket):
        socket.session("started")
        await asyncio.sleep(1)
        line.conversation.close()
        await asyncio.sleep(1)
        if socket.count("session.close"):
            socket.session("closed", reason="close_requested", usage={"seconds": 14})

    line = Sockets("gpt-live", server)
    assert line.run().conversation.usage.seconds == 14


def test_a_write_that_raises_fails_only_its_notification():
    class Picky(Provider):
        def read(self, event):
            return []

        def write(self, command):
            raise ValueError("too long")

    async def server(socket):
        await asyncio.sleep(60)
        states.append(news.state)
        await hangs_up(socket)

    line, states = Sockets("openai", server), []
    line.conversation = type(line.conversation)(Picky, clock=line.clock)
    news = line.conversation.notify("NEWS")
    assert (len(line.run().opened), states) == (1, ["failed"])


def test_a_renew_from_another_thread_is_not_lost():
    async def first(socket):
        await asyncio.sleep(1)
        (thread := threading.Thread(target=line.call.renew, args=(other.connect,))).start()
        thread.join()

    line, other = Sockets("openai", first), Sockets("openai", hangs_up)
    line.run()
    assert len(other.opened) == 1


@pytest.mark.parametrize("name", ["gemini", "openai", "xai", "cascade"])
def test_the_microphone_is_silent_during_protected_speech(name):
    async def server(socket):
        await asyncio.sleep(0.1)
        await line.call.send_audio(b"before")
        line.conversation.notify("This call is recorded.", interruptible=False)
        await line.call.send_audio(b"during")
        await hangs_up(socket)

    line = Sockets(name, server, playback="realtime")
    sent = str(line.run().opened[0].frames)
    assert [b64encode(each).decode() in sent for each in (b"before", b"during", bytes(6))] == [
        True,
        False,
        True,
    ]


def test_connecting_may_take_twenty_seconds():
    @asynccontextmanager
    async def connect(handle):
        began.append(now())
        await asyncio.sleep(60)
        yield

    line, began = Sockets("openai"), []
    line.connect = connect
    with pytest.raises(ConnectionLostError):
        line.run(max_failures=2)
    assert began[1] - began[0] == pytest.approx(20.25, abs=0.1)
