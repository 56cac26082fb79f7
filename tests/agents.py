"""An agent for the fake provider, on any client."""

import asyncio

from loopback import open_client, our_tasks
from rig import brief

from turnkeeper import Audio, Conversation, StopAudio, ToolCall, stay_attached
from turnkeeper.testing import FakeProvider

CLIENTS = [
    ("gemini", "sdk"),
    ("openai", "sdk"),
    ("xai", "sdk"),
    ("openai", "voicelive"),
    *[(provider, client) for provider in ("gemini", "openai") for client in ("websockets", "aiohttp", "own")],
]


class Agent:
    """It plays what it is given, and answers a tool after the `seconds` in its arguments."""

    def __init__(self, provider, client="sdk", *, max_failures=6, **options):
        self.fake, self.client, self.max_failures = FakeProvider(provider), client, max_failures
        self.provider, self.options = getattr(provider, "provider", provider), options
        self.caller, self.model = self.fake.caller, self.fake.model
        self.handles, self.opened_at = [], []

    def connect(self, handle=None):
        self.handles.append(handle)
        self.opened_at.append(asyncio.get_running_loop().time())
        return open_client(self.provider, self.client, self.fake.url, handle)

    def start(self):
        self.conversation = Conversation(self.provider, **{"playback": "reported", **self.options})

    async def follow(self, call):
        self.call, conversation, later = call, self.conversation, asyncio.get_running_loop().call_later
        async for event in call:
            match event:
                case Audio(data, mark):
                    later(self.caller.play(data), conversation.played, mark)
                case StopAudio():
                    self.caller.stop()
                case ToolCall(call_id, _, arguments):
                    later(arguments.get("seconds", 0), conversation.answer_tool, call_id, "Foggy.")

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
    def lines(self):
        return [brief(message) for message in self.conversation.history]
