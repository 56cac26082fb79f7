"""Every kind of socket, with its real client."""

import asyncio
import subprocess
import sys

import pytest
from small_agents import CLIENTS, Agent

from turnkeeper import ConnectionLostError, Conversation, attach


@pytest.fixture(params=CLIENTS, ids="-".join)
def agent(request):
    return Agent(*request.param)


async def attached(agent, change=lambda connection: None):
    agent.start()
    async with agent.connect() as connection:
        change(connection)
        async with attach(agent.conversation, connection) as call:
            await agent.follow(call)


def test_a_call_with_a_tool_a_notification_and_a_new_session(agent):
    agent.model.calls("weather")

    async def script():
        await agent.caller.says("Weather?")
        await agent.call.send_audio(b"\xff" * 100)
        await agent.caller.listens()
        agent.fake.drop(1001)
        assert await agent.conversation.notify("Parcel found.").outcome() == "delivered"

    agent.run(script)
    assert agent.lines == ["u:Weather?", "a:Foggy.", "a:Parcel found."]
    assert (agent.caller.heard, agent.audio_bytes) == (["Foggy.", "Parcel found."], 100)
    assert (len(agent.handles), agent.conversation.closed) == (2, True)


@pytest.mark.parametrize("client", ["websockets", "aiohttp"])
def test_a_close_with_no_status_does_not_end_a_call_that_stays_attached(client):
    agent = Agent("openai", client)

    async def script():
        await agent.caller.listens()
        agent.fake._sessions.socket.transport.write(b"\x88\x00")
        await agent.caller.says("Hello")

    agent.run(script)
    assert len(agent.handles) == 2


@pytest.mark.parametrize("client", ["sdk", "voicelive", "websockets", "aiohttp"])
def test_our_own_close_ends_an_attached_call(client):
    agent, connections = Agent("openai", client), []

    async def script():
        await agent.caller.listens()
        await connections[0].close()

    agent.fake.run(lambda: attached(agent, connections.append), script)
    assert agent.conversation.closed


@pytest.mark.parametrize("code", [None, 1011, 1008, 1000, 1001])
def test_only_a_clean_close_ends_an_attached_call(agent, code):
    async def main():
        try:
            await attached(agent)
        except ConnectionLostError:
            return "lost", agent.conversation.closed
        return "ended", agent.conversation.closed

    async def script():
        await agent.caller.listens()
        agent.fake.drop(code)

    assert agent.fake.run(main, script) == (("ended", True) if code in (1000, 1001) else ("lost", False))


def test_a_frame_that_the_sdk_refuses_fails_and_the_connection_stands(provider):
    agent = Agent(provider)

    def refuse_poison(connection):
        name = "send_client_content" if provider == "gemini" else "send"
        send = getattr(connection, name)

        async def checked(*arguments, **options):
            if "POISON" in str((arguments, options)):
                raise ValueError("no")
            await send(*arguments, **options)

        setattr(connection, name, checked)

    async def script():
        await agent.caller.listens()
        results = [agent.conversation.notify(text) for text in ("POISON", "Fine.")]
        assert [await each.outcome() for each in results] == ["failed", "delivered"]

    agent.fake.run(lambda: attached(agent, refuse_poison), script)
    assert agent.caller.heard == ["Fine."]


def test_the_shell_runs_the_timers(provider):
    class Deaf:
        async def send(self, frame):
            pass

        async def __aiter__(self):
            yield await asyncio.Future()

    async def main():
        async with attach(conversation := Conversation(provider, reply_timeout=0.02), Deaf()):
            return await conversation.notify("Never answered").outcome()

    assert asyncio.run(main()) == "failed"


@pytest.mark.parametrize("connection", [None, "ws://127.0.0.1", [], asyncio.Queue()])
def test_anything_else_is_refused_at_once(provider, connection):
    with pytest.raises(TypeError, match="or a Transport"):
        attach(Conversation(provider), connection)


def test_no_client_is_imported():
    code = "import sys, turnkeeper; turnkeeper.stay_attached, turnkeeper.Transport; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"openai", "google", "azure", "websockets", "aiohttp", "pydantic"}.isdisjoint(loaded.split())


USERS_CODE = """
from collections.abc import AsyncIterator
from typing import Any
import turnkeeper as tk

class Mine:
    async def send(self, frame: dict[str, Any]) -> None: ...
    async def __aiter__(self) -> AsyncIterator[dict[str, Any]]:
        yield {}

async def main(transport: tk.Transport = Mine()) -> None:
    async with tk.attach(tk.Conversation("openai"), transport) as call:
        async for event in call:
            if isinstance(event, tk.Audio):
                size: int = len(event.data)
            if isinstance(event, tk.ToolCall):
                event.argumnets
            event.mark
"""


@pytest.mark.structure
def test_a_users_mypy_narrows_the_events_and_catches_a_misspelling(tmp_path):
    pytest.importorskip("mypy")
    command = [sys.executable, "-m", "mypy", "--strict", "-c", USERS_CODE]
    report = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=False).stdout
    assert {line.split(":")[1] for line in report.splitlines() if ": error" in line} == {"17", "18"}
    assert '"ToolCall" has no attribute "argumnets"' in report
