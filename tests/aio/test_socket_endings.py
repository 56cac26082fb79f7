"""Each way in which a socket of `stay_attached` can end, from each state that it can be in."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from scripted import Socket, Sockets, closes_with, hangs_up, records_when

from turnkeeper import ConnectionLostError, Conversation, Status, attach
from turnkeeper.aio.transports import ClosedError

STAGES = ["new", "proven", "warned", "leaving", "renewing"]
GO_AWAY = {"goAway": {"timeLeft": "5s"}}
dies, rejects = closes_with(1011, after=0), closes_with(1007, after=0)


async def reach(stage, line, socket):
    await asyncio.sleep(1)
    if stage == "proven":
        socket.replies("Hello")
    elif stage in ("warned", "renewing"):
        socket.says("Still")
    if stage in ("warned", "leaving"):
        socket.put(GO_AWAY)
    await asyncio.sleep(0.01)
    if stage == "renewing":
        line.call.renew()


def connections(line):
    states = [each.connected for each in line.events if isinstance(each, Status)]
    return [state for state, last in zip(states, [None, *states], strict=False) if state != last]


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("code", [1000, 1008, 1011])
def test_the_conversation_is_offline_until_the_next_socket_unless_the_server_hung_up(stage, code):
    async def old(socket):
        await reach(stage, line, socket)
        socket.put(code)

    (line := Sockets("gemini", old, hangs_up, status_events=True)).run()
    hung_up = code == 1000 and stage in ("new", "proven")
    assert connections(line) == [False, True] * (1 if hung_up else 2) + [False]


@pytest.mark.parametrize("stage", STAGES[:-1])
@pytest.mark.parametrize("code", [1008, 1011])
def test_a_refused_key_ends_the_call_with_its_cause(stage, code):
    async def old(socket):
        await reach(stage, line, socket)
        socket.put(ClosedError(code, "API key not valid"))

    line = Sockets("gemini", old)
    with pytest.raises(ConnectionLostError, match=f"refuses this call .close {code}"):
        line.run()
    assert (len(line.opened), line.conversation.status.connected) == (1, False)


@pytest.mark.parametrize("error", [ClosedError(1006), ClosedError(1008), OSError("down"), ValueError("400")])
def test_giving_up_on_handshakes_keeps_the_last_as_its_cause(error):
    with pytest.raises(ConnectionLostError, match="2 failures") as raised:
        Sockets("gemini", error).run(max_failures=2)
    assert raised.value.__cause__ is error


@pytest.mark.parametrize(
    ("stage", "then", "leaves_at"),
    [
        ("new", "speaks, and is warned", 5.3),  # with the pause after a socket that never worked
        ("renewing", "speaks, and is warned", 5),
        ("leaving", "speaks", 5.3),
        ("leaving", "speaks, and is renewed", 5),
        ("leaving", "nothing", 1.5),
    ],
)
def test_a_warned_socket_that_is_busy_is_left_a_second_before_its_end(stage, then, leaves_at):
    async def old(socket):
        await reach(stage, line, socket)
        if "speaks" in then:
            socket.says("More")
        if "warned" in then:
            socket.put(GO_AWAY)
        if "renewed" in then:
            await asyncio.sleep(0.01)
            line.call.renew()

    (line := Sockets("gemini", old, records_when(times := []))).run()
    assert times == [leaves_at]


@pytest.mark.parametrize("stage", ["warned", "leaving"])
def test_a_reply_after_the_warning_shows_that_the_socket_works(stage):
    async def old(socket):
        await reach(stage, line, socket)
        socket.content(outputTranscription={"text": "Hi"}, turnComplete=True)

    line = Sockets("gemini", old, hangs_up)
    assert len(line.run(max_failures=1).opened) == 2


def with_handle(deaths, script):
    """Sockets that die of the handle "h" so many times, before one that has this script."""

    async def first(socket):
        socket.asks("COVERED")
        socket.replies("Yes")
        socket.gives("h")
        socket.put(1011)

    return Sockets("gemini", first, *[dies] * deaths, script, hangs_up)


@pytest.mark.parametrize(("deaths", "works"), [(0, False), (1, False), (0, True)])
@pytest.mark.parametrize(("then", "handle"), [("renews", None), ("is given another", "newer")])
def test_a_renewal_forgets_the_handle_and_a_newer_one_replaces_it(deaths, works, then, handle):
    async def script(socket):
        if works:
            socket.replies("Hello")
        await asyncio.sleep(1)
        assert socket.count("COVERED") == 0
        if then == "renews":
            line.call.renew()
        else:
            socket.gives("newer")
            socket.put(GO_AWAY)

    line = with_handle(deaths, script)
    assert line.run().handles[-2:] == ["h", handle]


@pytest.mark.parametrize("codes", ["handle history", "history handle"])
def test_a_rejected_handle_is_not_a_rejected_history(codes):
    async def gives_a_handle(socket):
        socket.gives("h")
        socket.put(1011)

    steps = {"handle": [gives_a_handle, rejects], "history": [rejects]}
    line = Sockets("gemini", *(script for name in codes.split() for script in steps[name]), hangs_up)
    line.conversation.send_text("HISTORY")
    line.conversation.data_to_send()
    assert line.run().opened[-1].count("HISTORY") == 1


def test_a_renewal_between_sockets_forgives_the_failures():
    async def renews_after_it(socket):
        asyncio.get_running_loop().call_later(0.1, lambda: line.call.renew())
        await dies(socket)

    line = Sockets("openai", renews_after_it, dies, hangs_up)
    assert len(line.run(max_failures=2).opened) == 3


@pytest.mark.parametrize("ending", [None, ClosedError(1006), ClosedError(1008), OSError("down")])
def test_however_a_connection_that_is_renewed_away_ends_it_is_no_failure(ending):
    @asynccontextmanager
    async def renewed_meanwhile(handle):
        line.call.renew(line.connect)
        if ending:
            raise ending
        yield Socket(line.wire, handle)

    async def old(socket):
        await asyncio.sleep(1)
        line.call.renew(renewed_meanwhile)

    line = Sockets("openai", old, hangs_up)
    assert len(line.run(max_failures=1).opened) == 2


def test_a_task_that_reads_the_attachment_ends_when_the_block_is_left():
    async def main():
        async def read():
            return [event async for event in call]

        async with attach(Conversation("gemini"), Socket(None, None), keep_open=True) as call:
            reader = asyncio.create_task(read())
            await asyncio.sleep(0.01)
        return await asyncio.wait_for(reader, 5)

    assert asyncio.run(main()) == []


def test_a_drop_is_raised_once_and_leaves_the_conversation_open():
    async def main():
        (socket := Socket(None, None)).put(1011)
        async with attach(conversation, socket) as call:
            with pytest.raises(ConnectionLostError):
                await anext(call)
            assert [event async for event in call] == []

    conversation = Conversation("gemini")
    asyncio.run(main())
    assert not conversation.closed
