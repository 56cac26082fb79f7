"""Scripted websocket servers on 127.0.0.1, and the real SDK clients pointed at them."""

import asyncio
import json
import os
import ssl
from contextlib import asynccontextmanager
from functools import cache
from unittest.mock import patch

import trustme
from google import genai
from openai import AsyncOpenAI
from rig import wire_for
from websockets.asyncio.server import serve


def run(coroutine):
    """Runs a test's coroutine with no proxy or key in the environment, and fails it if it leaves a task."""

    async def checked():
        async with asyncio.timeout(20):
            result = await coroutine
        assert [task for task in asyncio.all_tasks() if task.get_name().startswith("turnkeeper")] == []
        return result

    unwanted = ("PROXY", "OPENAI", "GOOGLE", "GEMINI")
    clean = {
        name: value for name, value in os.environ.items() if not any(w in name.upper() for w in unwanted)
    }
    with patch.dict(os.environ, clean, clear=True):
        return asyncio.run(checked())


@cache
def tls_contexts():
    authority = trustme.CA()
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)
    return server, client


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
    def __init__(self, provider, port):
        self.provider = provider
        if provider == "gemini":
            options = {"base_url": f"https://127.0.0.1:{port}"}
            options["async_client_args"] = {"ssl": tls_contexts()[1], "proxy": None}
            self.client = genai.Client(api_key="dummy", vertexai=False, http_options=options)
        else:
            address = f"127.0.0.1:{port}/v1"
            self.client = AsyncOpenAI(
                api_key="dummy", base_url=f"http://{address}", websocket_base_url=f"ws://{address}"
            )

    def connect(self):
        return (self.client.aio.live if self.provider == "gemini" else self.client.realtime).connect(
            model="test"
        )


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

    async with serve(
        handle, "127.0.0.1", 0, ssl=tls_contexts()[0] if provider == "gemini" else None
    ) as listening:
        yield Loopback(provider, listening.sockets[0].getsockname()[1])
    if errors:
        raise errors[0]
    assert not waiting
