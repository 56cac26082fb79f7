"""The real clients, and the fake provider's endpoint played event by event.

Tests that need an exact order on the wire, or real time, use `server`. The others use `FakeProvider`.
"""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp
from azure.ai.voicelive.aio import connect as connect_voice_live
from azure.core.credentials import AzureKeyCredential
from google import genai
from openai import AsyncOpenAI
from websockets.asyncio.client import connect as connect_websocket

from turnkeeper.testing.fake.endpoint import listening
from turnkeeper.wire import wire_for


def our_tasks():
    return [task for task in asyncio.all_tasks() if task.get_name().startswith("turnkeeper")]


def run(coroutine):
    """Runs a test's coroutine, and fails it if it leaves a task."""

    async def checked():
        async with asyncio.timeout(20):
            result = await coroutine
        assert our_tasks() == []
        return result

    return asyncio.run(checked())


class OwnTransport:
    def __init__(self, socket):
        self.socket = socket

    async def send(self, frame):
        await self.socket.send(json.dumps(frame))

    async def __aiter__(self):
        async for message in self.socket:
            yield json.loads(message)
        if self.socket.close_code != 1000:
            raise self.socket.protocol.close_exc


@asynccontextmanager
async def open_client(provider, client, url=None, handle=None, **settings):
    """`client` is "sdk", "voicelive", "websockets", "aiohttp" or "own"."""
    setup = json.dumps({"setup": (config := {"session_resumption": {"handle": handle}, **settings})})
    if client == "sdk" and provider == "gemini":
        async with genai.Client().aio.live.connect(model="test", config=config) as session:
            yield session
    elif client == "sdk" and provider == "gpt-live":
        async with AsyncOpenAI() as sdk, sdk.live.connect() as connection:
            yield connection
    elif client == "sdk":
        async with AsyncOpenAI() as sdk, sdk.realtime.connect(model="test") as connection:
            yield connection
    elif client == "voicelive":
        key, endpoint = AzureKeyCredential("fake"), url.replace("ws:", "http:")
        async with connect_voice_live(endpoint=endpoint, credential=key, model="test") as connection:
            yield connection
    elif client == "aiohttp":
        async with aiohttp.ClientSession() as http, http.ws_connect(url) as socket:
            if provider == "gemini":
                await socket.send_str(setup)
            yield socket
    else:
        async with connect_websocket(url) as socket:
            if provider == "gemini":
                await socket.send(setup)
            yield socket if client == "websockets" else OwnTransport(socket)


class Peer:
    """The server's end of one socket. It has each method of the wire, as a coroutine that sends."""

    def __init__(self, socket, wire):
        self.socket, self.wire, self.received = socket, wire, []

    def __getattr__(self, name):
        return lambda *args, **kwargs: self.send(getattr(self.wire, name)(*args, **kwargs))

    async def send(self, events):
        for event in events:
            await self.socket.send(json.dumps(event))

    async def expect(self, text):
        while True:
            self.received.append(frame := json.loads(await self.socket.recv()))
            if text in json.dumps(frame):
                return frame

    async def expect_prompt(self, text):
        """Waits for this text and, on OpenAI, for the request that follows it."""
        await self.expect(text)
        return await self.expect("response.create") if self.wire.provider == "openai" else None

    async def asks(self, text):
        await self.send(self.wire.speech_starts() + self.wire.speech_stops() + self.wire.transcribes(text))

    async def replies(self, text, to=None):
        wire = self.wire
        await self.send(wire.reply_starts(to) + wire.audio() + wire.says(text) + wire.reply_ends())

    async def drop(self):
        await (await self.socket.ping())  # so that all sent so far has arrived
        self.socket.transport.abort()


class Loopback:
    def __init__(self, provider):
        self.provider = provider

    def connect(self):
        return open_client(self.provider, "sdk")


@asynccontextmanager
async def server(provider, *scripts, wire=None):
    """Each connection plays the next script, then closes cleanly. A script's failure fails the test."""
    waiting, errors, wire = list(scripts), [], wire or wire_for(provider)

    async def handle(socket):
        try:
            if provider == "gemini":
                await socket.recv()
                await socket.send('{"setupComplete": {}}')
            await waiting.pop(0)(Peer(socket, wire))
        except Exception as error:
            errors.append(error)

    async with listening(handle):
        yield Loopback(provider)
    if errors:
        raise errors[0]
    assert not waiting
