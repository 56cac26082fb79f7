"""The connections of each SDK, as a `Socket`. No SDK is imported here: each is known by its methods."""

import base64
import inspect
import json
from collections.abc import AsyncIterator
from typing import Any, Protocol

from .. import checks
from ..errors import ArgumentValueError
from ..pipeline.parts import Pipeline
from ..provider import Frame, Provider
from ..providers.base import Service
from .socket import ABNORMAL, CLEAN, NO_STATUS, NORMAL, Socket

REJECTIONS = (1007, 1008, 1009)


class Transport(Protocol):
    """Your own connection, for `attach` and `stay_attached`."""

    async def send(self, frame: dict[str, Any], /) -> object:
        """Send one client frame. `TypeError` and `ValueError` fail the frame; other errors, the socket."""

    def __aiter__(self) -> AsyncIterator[dict[str, Any]]:
        """The server's events, until it ends the call. For any other close, raise with its `code`."""


class ClosedError(ConnectionError):
    def __init__(self, code: int, reason: str = "") -> None:
        super().__init__(f"the socket closed with code {code}" + f": {reason}" * bool(reason))
        self.code = code


def code_of(error: BaseException | None) -> object:
    """The close code. `websockets` has it in the frame received; the other clients as an attribute."""
    return getattr(error.rcvd, "code", ABNORMAL) if hasattr(error, "rcvd") else getattr(error, "code", None)  # type: ignore[union-attr]


class OwnTransport(Socket):
    async def events(self) -> AsyncIterator[object]:
        try:
            async for event in self._connection:
                yield event
        except Exception as error:
            self._closed(code_of(error), error)


class OpenAIConnection(Socket):
    async def close_code(self) -> object:
        try:
            # The connection's iterator hides the close code, and `recv` raises it.
            await self._connection.recv()
        except Exception as error:
            return code_of(error)
        return NORMAL


class GeminiSession(Socket):
    async def events(self) -> AsyncIterator[object]:
        try:
            # The SDK's `receive` ends after each turn.
            while True:
                async for message in self._connection.receive():
                    yield message
        except Exception as error:
            # The SDK raises APIError for every close, with its code (google/genai/live.py).
            self._closed(code_of(error), error)

    async def send(self, frame: Any) -> None:
        session, live = self._connection, frame.get("realtimeInput", {})
        if content := frame.get("clientContent"):
            await session.send_client_content(
                turns=content.get("turns"), turn_complete=content["turnComplete"]
            )
        elif audio := live.get("audio"):
            await session.send_realtime_input(
                audio={"data": base64.b64decode(audio["data"]), "mime_type": audio["mimeType"]}
            )
        elif live:
            await session.send_realtime_input(text=live["text"])
        else:
            await session.send_tool_response(function_responses=frame["toolResponse"]["functionResponses"])


class VoiceLiveConnection(Socket):
    """From azure/ai/voicelive/aio/_patch.py, whose own iterator ends quietly however the socket closed."""

    async def events(self) -> AsyncIterator[object]:
        closing = False
        while True:
            try:
                yield await self._connection.recv()
                closing = False
            except Exception as error:
                if isinstance(error.__cause__, TypeError | ValueError):
                    # The SDK could not parse one frame.
                    raise error.__cause__ from None
                reason = getattr(error, "reason", None)
                # The SDK also reports our own close with this reason.
                if reason == "Empty WebSocket frame" and not closing:
                    closing = True
                    continue
                if reason != "Connection closed":
                    self._closed(code_of(error), error)
                elif not closing:
                    # No close frame came, though the SDK says 1000.
                    raise ClosedError(ABNORMAL) from error
                return

    async def send(self, frame: Frame) -> None:
        try:
            await self._connection.send(frame)
        except Exception as error:
            raise error.__cause__ or error from None


class WebSocket(Socket):
    """A client connection of the `websockets` package."""

    async def events(self) -> AsyncIterator[object]:
        async for message in self._connection:
            yield message if self._binary and isinstance(message, bytes) else json.loads(message)
        self._code = self._connection.close_code

    async def send(self, frame: Frame) -> None:
        await self._connection.send(frame if isinstance(frame, bytes) else json.dumps(frame))


class AiohttpSocket(Socket):
    async def events(self) -> AsyncIterator[object]:
        while (message := await self._connection.receive()).type.name in ("TEXT", "BINARY", "PING", "PONG"):
            if message.type.name in ("TEXT", "BINARY"):
                yield (
                    message.data
                    if self._binary and message.type.name == "BINARY"
                    else json.loads(message.data)
                )
        code = {"CLOSE": message.data or NO_STATUS, "CLOSING": NORMAL}.get(message.type.name, ABNORMAL)
        self._code = code
        # These codes count as clean in `websockets` too.
        if code not in (*CLEAN, NO_STATUS):
            raise ClosedError(code, message.extra if message.type.name == "CLOSE" else "")

    async def send(self, frame: Frame) -> None:
        socket = self._connection
        await (socket.send_bytes(frame) if isinstance(frame, bytes) else socket.send_str(json.dumps(frame)))


def socket_for(provider: Provider, connection: Any) -> Socket:
    def has(*names: str) -> bool:
        return all(inspect.iscoroutinefunction(getattr(connection, name, None)) for name in names)

    if isinstance(connection, Pipeline):
        from .pipeline_socket import PipelineSocket

        if provider.name != "cascade":
            raise ArgumentValueError('a Pipeline needs Conversation("cascade")')
        return PipelineSocket(connection)
    makers = {each.__module__.partition(".")[0] for each in type(connection).__mro__}
    if has("send_str", "receive"):
        return AiohttpSocket(connection, binary=not isinstance(provider, Service))
    if has("ping", "recv"):
        return WebSocket(connection, binary=not isinstance(provider, Service))
    if provider.name == "gemini" and hasattr(connection, "send_client_content"):
        return GeminiSession(connection)
    if hasattr(connection, "__aiter__") and has("send"):
        if makers.isdisjoint(("openai", "azure")):
            return OwnTransport(connection)
        if provider.name != "gemini":
            return (OpenAIConnection if "openai" in makers else VoiceLiveConnection)(connection)
    sdk = (
        "google-genai live session"
        if provider.name == "gemini"
        else "realtime connection of AsyncOpenAI or Voice Live"
    )
    raise checks.wrong_type(
        "connection", f"an open {sdk}, a websockets or aiohttp client, or a Transport", connection
    )
