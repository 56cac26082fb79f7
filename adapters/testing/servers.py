"""The model of each provider, for one socket after another."""

from ..wire import OpenAIWire, XAIWire
from .cascade_server import CascadeServer
from .gemini_server import GeminiServer
from .live_server import LiveServer
from .openai_server import OpenAIServer
from .world import World
from .xai_server import XAIServer

Server = GeminiServer | OpenAIServer | CascadeServer | LiveServer


class Servers:
    def __init__(self, world: World) -> None:
        self._world, self._provider = world, world.scenario.provider
        # One for the whole call, so that no id comes twice.
        self.wire = XAIWire() if self._provider == "xai" else OpenAIWire(beta=world.has("older protocol"))

    def open(self, *, new_session: bool = False) -> Server:
        if new_session:
            self._world.known_calls.clear()
        if self._provider == "gpt-live":
            return LiveServer(self._world)
        if self._provider in ("gemini", "cascade"):
            return (GeminiServer if self._provider == "gemini" else CascadeServer)(self._world)
        return (XAIServer if self._provider == "xai" else OpenAIServer)(self._world, self.wire)
