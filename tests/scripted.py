"""Sockets in memory for `stay_attached`, in virtual time. A script is an async function of its socket."""

import asyncio
import json
from contextlib import asynccontextmanager

from turnkeeper import Conversation, stay_attached
from turnkeeper.aio.transports import ClosedError
from turnkeeper.testing import FakeClock
from turnkeeper.testing.fake.virtual_time import VirtualLoop
from turnkeeper.wire import wire_for


class Socket:
    """A `Transport`. It has each method of the wire, which puts those events on their way."""

    def __init__(self, wire, handle):
        self.wire, self.handle, self.frames, self._coming = wire, handle, [], asyncio.Queue()

    def __getattr__(self, name):
        method = getattr(self.wire, name)
        return lambda *args, **kwargs: self.put(*method(*args, **kwargs))

    def put(self, *events):
        for event in events:
            self._coming.put_nowait(event)

    def asks(self, text):
        self.put(*self.wire.speech_starts(), *self.wire.speech_stops(), *self.wire.transcribes(text))

    def replies(self, text, seconds=0):
        requests = [frame for frame in self.frames if frame.get("type") == "response.create"]
        self.reply_starts(*requests[-1:])
        self.says(text)
        self.audio(bytes(round(seconds * 48_000)))
        self.reply_ends()

    def gives(self, handle):
        self.put({"sessionResumptionUpdate": {"newHandle": handle}})

    def count(self, text):
        return json.dumps(self.frames).count(text)

    @property
    def requests(self):
        return self.count("response.create") + self.count('"turnComplete": true')

    async def send(self, frame):
        self.frames.append(frame)

    async def __aiter__(self):
        while not isinstance(event := await self._coming.get(), int | Exception):
            yield event
        if event != 1000:
            raise ClosedError(event) if isinstance(event, int) else event


async def hangs_up(socket):
    await asyncio.sleep(1)
    socket.put(1000)


def closes_with(code, after=0.1):
    async def script(socket):
        await asyncio.sleep(after)
        socket.put(code)

    return script


def now():
    return asyncio.get_running_loop().time()


def records_when(times):
    async def script(socket):
        times.append(round(now(), 1))
        await hangs_up(socket)

    return script


class Sockets:
    """Each connection takes the next script, and the last again. An exception in its place refuses it."""

    def __init__(self, provider, *scripts, **options):
        self.clock, self.wire, self.scripts = FakeClock(), wire_for(provider), scripts
        self.conversation = Conversation(provider, clock=self.clock, **options)
        self.opened, self.handles, self.events = [], [], []

    @asynccontextmanager
    async def connect(self, handle):
        script = self.scripts[min(len(self.handles), len(self.scripts) - 1)]
        self.handles.append(handle)
        if isinstance(script, Exception):
            raise script
        self.opened.append(socket := Socket(self.wire, handle))
        async with asyncio.TaskGroup() as tasks:
            playing = tasks.create_task(script(socket))
            yield socket
            playing.cancel()

    def run(self, on_event=None, **options):
        async def agent():
            async with (
                asyncio.timeout(600),
                stay_attached(self.conversation, self.connect, **options) as call,
            ):
                self.call = call
                async for event in call:
                    self.events.append(event)
                    if on_event:
                        await on_event(event)

        with asyncio.Runner(loop_factory=lambda: VirtualLoop(self.clock)) as runner:
            runner.run(agent())
        return self
