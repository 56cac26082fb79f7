"""When `stay_attached` tries again, with what, and when it stops."""

import asyncio
from types import SimpleNamespace

import pytest
from scripted import Socket, Sockets, closes_with, hangs_up

from turnkeeper import Audio, ConnectionLostError, Conversation, TurnkeeperError, attach
from turnkeeper.aio.transports import ClosedError
from turnkeeper.wire import wire_for


def refusal(status, text="refused"):
    error = OSError(text)
    error.response = SimpleNamespace(status_code=status)
    return error


@pytest.mark.parametrize(("how", "sockets"), [("begins", 3), ("ends", 10), ("lasts", 10)])
def test_only_a_whole_reply_or_time_shows_that_a_socket_works(provider, how, sockets):
    async def script(socket):
        socket.reply_starts()
        socket.says("Hello")
        socket.reply_ends() if how == "ends" else await asyncio.sleep(11 if how == "lasts" else 1)
        socket.put(1011)

    call = Sockets(provider, *[script] * 9, hangs_up)
    if sockets == 3:
        with pytest.raises(ConnectionLostError, match="3 failures"):
            call.run(max_failures=3)
    else:
        call.run(max_failures=3)
    assert len(call.opened) == sockets


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (refusal(401), "HTTP 401"),
        (refusal(403), "HTTP 403"),
        (refusal(429, "insufficient_quota"), "insufficient_quota"),
        (ClosedError(1007, "API key not valid"), "close 1007"),
        (ClosedError(1008, "models/x is not found"), "close 1008"),
    ],
)
def test_what_no_retry_can_mend_is_raised_at_once(error, cause):
    call = Sockets("gemini", error)
    with pytest.raises(ConnectionLostError, match=cause):
        call.run()
    assert (len(call.handles), call.conversation.closed) == (1, False)


@pytest.mark.parametrize("where", ["error", "response"])
def test_an_empty_account_is_raised_though_the_socket_stays_open(where):
    async def script(socket):
        error = {"type": "insufficient_quota"}
        socket.reply_starts()
        failed = socket.wire.response | {"status": "failed", "status_details": {"error": error}}
        socket.event("error", error=error) if where == "error" else socket.event(
            "response.done", response=failed
        )

    call = Sockets("openai", script)
    with pytest.raises(ConnectionLostError, match="insufficient_quota"):
        call.run()
    assert len(call.opened) == 1


async def leaves_a_handle(socket):
    socket.asks("First")
    socket.replies("Covered")
    socket.gives("h")
    socket.asks("Second")
    socket.replies("Lacking")
    socket.put(1011)


@pytest.mark.parametrize("status", [429, 503])
def test_a_resumed_session_is_given_just_what_came_after_its_handle(status):
    call = Sockets("gemini", leaves_a_handle, *[refusal(status)] * 3, hangs_up).run()
    new = call.opened[1]
    assert (new.handle, new.requests) == ("h", 0)
    assert list(map(new.count, ["First", "Covered", "Second", "Lacking"])) == [0, 0, 1, 1]


@pytest.mark.parametrize(("code", "tries"), [(1006, 2), (1011, 2), (1008, 1)])
def test_a_handle_that_kills_its_sockets_is_dropped(code, tries):
    async def chokes(socket):
        socket.put(code) if socket.handle else await hangs_up(socket)

    call = Sockets("gemini", leaves_a_handle, chokes).run()
    assert (call.handles, call.opened[-1].count("First")) == ([None, *["h"] * tries, None], 1)


def test_a_call_made_after_the_handle_is_closed_and_its_result_told():
    async def first(socket):
        socket.gives("h")
        socket.asks("Look")
        socket.calls("c1")
        socket.put(1011)

    async def second(socket):
        await asyncio.sleep(1)
        call.conversation.answer_tool("c1", "FOG")
        await hangs_up(socket)

    (call := Sockets("gemini", first, second)).run()
    closing, *_, told = call.opened[1].frames
    assert "error" in closing["toolResponse"]["functionResponses"][0]["response"]
    assert told["clientContent"]["turns"][0]["parts"][0]["text"].endswith("lookup: FOG")


@pytest.mark.parametrize(("then", "requests"), [("nothing", 1), ("reply", 0), ("call", 0)])
def test_a_question_that_a_drop_cut_off_is_answered(provider, then, requests):
    async def first(socket):
        socket.asks("Open?")
        if then == "reply":
            socket.replies("Yes.")
        elif then == "call":
            socket.reply_starts()
            socket.calls("c1")
        socket.put(1011)

    assert Sockets(provider, first, hangs_up).run().opened[1].requests == requests


def test_a_frame_too_big_uses_an_attempt(provider):
    async def script(socket):
        await asyncio.sleep(0.1)
        socket.put(1009) if socket.count("BIG") else await hangs_up(socket)

    call = Sockets(provider, script)
    big = call.conversation.notify("BIG")
    assert (len(call.run().opened), big.state, big.attempts) == (3, "failed", 2)


def test_send_audio_returns_once_the_call_is_closed():
    async def on_event(_):
        call.conversation.close()
        async with asyncio.timeout(1):
            await call.call.send_audio(b"ab")

    async def script(socket):
        socket.asks("Hello")

    (call := Sockets("gemini", script)).run(on_event)
    assert call.conversation.closed


@pytest.mark.parametrize("how", ["sleeps", "awaits the outcome"])
def test_audio_that_the_loop_has_not_read_is_not_heard(how):
    async def script(socket):
        await asyncio.sleep(0.1)
        socket.replies("Goodbye.", 1)
        await asyncio.sleep(20)
        socket.put(1000)

    async def on_event(event):
        if len(call.events) == 1 and how == "sleeps":
            await asyncio.sleep(10)
        elif len(call.events) == 1:
            with pytest.raises(TurnkeeperError, match="another task"):
                await result.outcome()
        elif isinstance(event, Audio):
            states.append(result.state)

    call, states = Sockets("gemini", script, playback="realtime"), []
    result = call.conversation.notify("Say goodbye.")
    call.run(on_event)
    assert (set(states), result.state) == ({"sent"}, "delivered")


def test_a_full_queue_can_be_attached():
    call = Sockets("gemini", hangs_up)
    for number in range(10_000):
        call.conversation.notify(str(number))
    assert len(call.run().events) > 20_000


def test_a_drop_that_the_body_meets_first_leaves_no_hold():
    async def main():
        async with attach(conversation, socket := Socket(wire_for("gemini"), None)):
            await asyncio.sleep(0)
            socket.put(1011)
            raise ConnectionResetError

    conversation = Conversation("gemini", playback="realtime")
    with pytest.raises(ConnectionResetError):
        asyncio.run(main())
    assert (conversation.closed, conversation.snapshot()["held"]) == (False, False)


def test_a_handle_that_is_refused_on_its_last_chance_is_dropped():
    call = Sockets("gemini", leaves_a_handle, closes_with(1011), closes_with(1008), hangs_up).run()
    assert call.handles == [None, "h", "h", None]


@pytest.mark.parametrize("code", [1008, 1011])
@pytest.mark.parametrize("deaths", [0, 1])
@pytest.mark.parametrize("caller", ["speaks", "is quiet"])
def test_a_close_that_was_warned_of_does_not_count_against_the_handle(code, deaths, caller):
    async def warns(socket):
        if caller == "speaks":
            socket.says("Still")
        socket.put({"goAway": {"timeLeft": "5s"}})
        await closes_with(code)(socket)

    dies = closes_with(1011)
    call = Sockets("gemini", leaves_a_handle, *[dies] * deaths, warns, *[dies] * (2 - deaths), hangs_up)
    assert call.run().handles == [None, "h", "h", "h", None]


def test_after_two_sessions_are_rejected_for_their_history_the_next_is_given_none():
    async def first(socket):
        socket.asks("POISON")
        socket.replies("Noted")
        socket.put(1011)

    async def chokes(socket):
        await asyncio.sleep(0.1)
        if socket.count("POISON"):
            socket.put(1007)
        else:
            call.conversation.notify("News")
            await hangs_up(socket)

    (call := Sockets("gemini", first, chokes)).run()
    assert [(each.count("POISON"), each.count("News")) for each in call.opened[1:]] == [
        (1, 0),
        (1, 0),
        (0, 1),
    ]
