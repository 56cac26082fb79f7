"""Sockets behind one small interface. No SDK is imported here."""

import inspect
import json
from collections.abc import AsyncIterator
from typing import Any, Protocol

from .. import checks
from ..providers.base import Wire

_CLEAN_CLOSES = (1000, 1001)


class Transport(Protocol):
    async def send(self, frame: Wire, /) -> object: ...

    def __aiter__(self) -> AsyncIterator[object]:
        """The server's events until a clean close. Any other close raises."""


class GeminiSession:
    def __init__(self, session: Any) -> None:
        self._session = session

    async def __aiter__(self) -> AsyncIterator[object]:
        try:
            while True:  # `receive` ends after each turn
                async for message in self._session.receive():
                    yield message
        except Exception as error:
            # The SDK raises APIError for every close, with the websocket's code (google/genai/live.py).
            if getattr(error, "code", None) not in _CLEAN_CLOSES:
                raise

    async def send(self, frame: Wire) -> None:
        session = self._session
        if content := frame.get("clientContent"):
            await session.send_client_content(turns=content["turns"], turn_complete=content["turnComplete"])
        elif live := frame.get("realtimeInput"):
            await session.send_realtime_input(text=live["text"])
        else:
            await session.send_tool_response(function_responses=frame["toolResponse"]["functionResponses"])


class WebSocket:
    """A client connection of the `websockets` package."""

    def __init__(self, socket: Any) -> None:
        self._socket = socket

    async def __aiter__(self) -> AsyncIterator[object]:
        async for message in self._socket:
            yield json.loads(message)

    async def send(self, frame: Wire) -> None:
        await self._socket.send(json.dumps(frame))


def transport_for(provider: str, connection: Any) -> Transport:
    if hasattr(connection, "ping") and hasattr(connection, "recv"):
        return WebSocket(connection)
    if provider == "gemini":
        if not hasattr(connection, "send_client_content"):
            raise checks.wrong_type("connection", "an open google-genai live session", connection)
        return GeminiSession(connection)
    if not (
        hasattr(connection, "__aiter__") and inspect.iscoroutinefunction(getattr(connection, "send", None))
    ):
        raise checks.wrong_type("connection", "an open realtime connection of AsyncOpenAI", connection)
    transport: Transport = connection
    return transport
