"""`renew`, `connection` and `handle`, under `stay_attached`."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from attached import simulate_attached
from campaigns.fuzz import scenario_of
from rig import brief
from scripted import Socket, Sockets, hangs_up, now, records_when

from turnkeeper import Conversation, TurnkeeperError, attach
from turnkeeper.wire import wire_for


def test_the_move_waits_until_all_is_heard_and_only_the_new_session_gets_what_follows(provider):
    async def old(socket):
        await asyncio.sleep(1)
        socket.asks("Hello?")
        socket.reply_starts()
        socket.calls("c1")
        socket.calls("c2")
        socket.says("One moment.")
        socket.audio(bytes(3 * 48_000))
        await asyncio.sleep(0.1)
        line.call.renew()
        call.answer_tool("c1", "LOUD")
        call.answer_tool("c2", "QUIET", reply=False)
        call.send_text("TYPED")
        call.add_context("CONTEXT")
        assert call.notify("URGENT", priority="high").waiting_for[0] == "connection"
        socket.reply_ends()
        socket.gives("late") if provider == "gemini" else None

    async def new(socket):
        times.append(round(now(), 1))
        for _ in range(3):
            await asyncio.sleep(1)
            socket.replies("Yes.", 0.1)
        await hangs_up(socket)

    line, times = Sockets(provider, old, new, playback="realtime"), []
    call = line.conversation
    first, second = line.run(max_failures=1).opened
    assert (first.frames, times, line.handles) == ([], [4], [None, None])
    assert [second.count(text) for text in ("LOUD", "QUIET", "TYPED", "CONTEXT", "URGENT")] == [1] * 5
    assert [brief(each) for each in call.history[:3]] == ["u:Hello?", "a:One moment.", "u:TYPED"]


@pytest.mark.parametrize(("comes_after", "moves_at"), [(0.5, 1.5), (9, 3)])
def test_it_waits_up_to_two_seconds_for_a_transcript(comes_after, moves_at):
    async def old(socket):
        await asyncio.sleep(1)
        socket.speech_starts()
        socket.speech_stops()
        socket.replies("Yes.")
        await asyncio.sleep(0.01)
        line.call.renew()
        await asyncio.sleep(comes_after)
        socket.transcribes("Late.")

    line = Sockets("openai", old, records_when(times := []))
    assert (line.run().opened[1].count("Late."), times) == (comes_after < 2, [moves_at])


@pytest.mark.parametrize("code", [1000, 1011, 1008])
def test_however_the_old_socket_ends_it_moves_at_once_and_the_question_is_answered(provider, code):
    async def old(socket):
        await asyncio.sleep(1)
        socket.asks("Hello?")
        await asyncio.sleep(0.01)
        line.call.renew()
        socket.put(code)

    line = Sockets(provider, old, records_when(times := []))
    assert (line.run(max_failures=1).opened[1].requests, times) == (1, [1])


def test_the_last_renewal_wins_even_while_connecting():
    opened = []

    def connects(name, seconds):
        @asynccontextmanager
        async def connect(handle):
            assert line.call.connection is None
            await asyncio.sleep(seconds)
            opened.append(name)
            socket = Socket(line.wire, handle)
            asyncio.get_running_loop().call_later(1, socket.put, 1000)
            yield socket

        return connect

    async def old(socket):
        await asyncio.sleep(1)
        line.call.renew(connects("first", 0))
        line.call.renew(connects("slow", 5))
        asyncio.get_running_loop().call_later(1, line.call.renew, connects("last", 0))

    (line := Sockets("openai", old)).run(max_failures=1)
    assert (opened, round(line.clock.now)) == (["last"], 3)


def test_it_may_be_renewed_from_another_thread():
    async def old(socket):
        await asyncio.sleep(1)
        await asyncio.to_thread(line.call.renew)

    line = Sockets("gemini", old, hangs_up)
    assert len(line.run().opened) == 2


@pytest.mark.parametrize("refused", [False, True])
def test_a_first_handle_covers_the_history_unless_it_is_refused(refused):
    async def resumed(socket):
        socket.gives("next")
        await hangs_up(socket)

    async def refuses(socket):
        socket.put(1008)

    line, earlier = Sockets("gemini", *[refuses] * refused, resumed), Conversation("gemini")
    earlier.add_context("SENT")
    earlier.send_text("EARLIER")
    earlier.data_to_send()
    earlier.add_context("UNSENT")
    line.conversation = Conversation.from_snapshot(
        json.loads(json.dumps(earlier.snapshot())), clock=line.clock
    )
    last = line.run(handle="stored").opened[-1]
    assert [last.count(text) for text in ('"SENT', "EARLIER", "UNSENT")] == [refused, refused, 1]
    assert (line.handles, line.call.handle, line.call.connection) == (
        ["stored", *[None] * refused],
        "next",
        None,
    )


def test_attach_has_its_connection_and_handle_but_cannot_renew():
    async def agent():
        socket = Socket(wire_for("gemini"), None)
        socket.gives("h")
        async with attach(Conversation("gemini"), socket, grace=0) as call:
            await anext(call)
            assert (call.connection, call.handle) == (socket, "h")
            with pytest.raises(TypeError, match="connect must be callable"):
                call.renew("billing")
            call.renew()

    with pytest.raises(TurnkeeperError, match="needs stay_attached"):
        asyncio.run(agent())


def test_now_must_be_a_bool():
    with pytest.raises(TypeError, match="now must be a bool"):
        attach(Conversation("gemini"), Socket(None, None)).renew(now="yes")


@pytest.mark.parametrize("name", ["gemini", "openai", "xai", "cascade", "gpt-live"])
def test_simulated_calls_through_stay_attached_keep_every_property(name):
    scenarios = [scenario_of(name, seed) for seed in range(4, 100, 5)]
    assert sum(len(simulate_attached(each).conversation.history) for each in scenarios) > 20
