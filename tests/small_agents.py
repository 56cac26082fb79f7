"""An agent for the fake provider, on any client."""

import asyncio
from contextlib import asynccontextmanager

from loopback import open_client, our_tasks
from rig import brief

from turnkeeper import Audio, Conversation, StopAudio, ToolCall, stay_attached
from turnkeeper.aio.transports import socket_for
from turnkeeper.providers.openai import OpenAI
from turnkeeper.testing import FakeProvider

CLIENTS = [
    ("gemini", "sdk"),
    ("openai", "sdk"),
    ("xai", "sdk"),
    ("openai", "voicelive"),
    *[(provider, client) for provider in ("gemini", "openai") for client in ("websockets", "aiohttp", "own")],
]
TOOLS = ("lookup", "weather")


def later(seconds, *call):
    asyncio.get_running_loop().call_later(seconds, *call)


async def send(connection, frame):
    await socket_for(OpenAI(), connection).send(frame)


class Agent:
    """It plays what it is given, and answers a tool after the `seconds` in its arguments."""

    spoken, tools = 0, TOOLS

    def __init__(self, provider, client="sdk", *, max_failures=6, interrupts=True, **options):
        self.fake, self.client, self.max_failures = FakeProvider(provider, strict=True), client, max_failures
        self.provider, self.options = getattr(provider, "provider", provider), options
        self.caller, self.model = self.fake.caller, self.fake.model
        self.handles, self.opened_at, self.events, self.interrupts = [], [], [], interrupts

    @asynccontextmanager
    async def connect(self, handle=None):
        self.handles.append(handle)
        self.opened_at.append(asyncio.get_running_loop().time())
        settings = {
            "input_audio_transcription": {},
            "output_audio_transcription": {},
            "tools": [{"function_declarations": [{"name": name} for name in self.tools]}],
            "realtime_input_config": {} if self.interrupts else {"activity_handling": "NO_INTERRUPTION"},
        }
        async with open_client(self.provider, self.client, self.fake.url, handle, **settings) as opened:
            if self.provider == "gpt-live":
                tools = [{"type": "function", "name": name} for name in self.tools]
                session = {"model": "test", "input": self.conversation.history_for_setup()}
                session["delegation"] = {"type": "responses", "responses": {"model": "test", "tools": tools}}
                await send(opened, {"type": "session.start", "session": session})
            elif self.provider != "gemini":
                detection = {"type": "server_vad", "interrupt_response": self.interrupts}
                audio = {"input": {"transcription": {"model": "gpt-transcribe"}, "turn_detection": detection}}
                tools = [{"type": "function", "name": name} for name in self.tools]
                session = {"type": "realtime", "audio": audio, "tools": tools}
                await send(opened, {"type": "session.update", "session": session})
            yield opened

    def start(self):
        self.conversation = Conversation(self.provider, **{"playback": "reported", **self.options})

    async def follow(self, call):
        async def speak():
            async for chunk in self.caller.microphone(2):
                if any(chunk):  # the fake needs no silence, which would only slow the test
                    self.spoken += len(chunk)
                    await call.send_audio(chunk)

        speaking = asyncio.create_task(speak())
        try:
            await self._handle(call)
        finally:
            speaking.cancel()

    async def _handle(self, call):
        self.call = call
        async for event in call:
            self.events.append(event)
            self.play(event)
            self.handle(event)

    def play(self, event):
        if isinstance(event, Audio):
            later(self.caller.play(event.data), self.conversation.played, event.mark)
        elif isinstance(event, StopAudio):
            self.caller.stop()

    def handle(self, event):
        if isinstance(event, ToolCall):
            later(event.arguments.get("seconds", 0), self.conversation.answer_tool, event.call_id, "Foggy.")

    async def stay(self):
        self.start()
        try:
            async with stay_attached(self.conversation, self.connect, max_failures=self.max_failures) as call:
                await self.follow(call)
        finally:
            timers = [repr(each) for each in asyncio.get_running_loop()._scheduled if not each.cancelled()]
            assert (our_tasks(), [each for each in timers if "Link" in each or "fire" in each]) == ([], [])

    def run(self, script=None):
        self.fake.run(self.stay, script)

    @property
    def audio_bytes(self):
        """Besides the caller's speech."""
        return self.model.audio_bytes - self.spoken

    @property
    def lines(self):
        return [brief(message) for message in self.conversation.history]
