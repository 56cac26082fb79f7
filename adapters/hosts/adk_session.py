"""One of ADK's Gemini Live sessions: shows the conversation what ADK sends and receives on it."""

from collections.abc import AsyncIterator
from typing import Any

from google.adk.models.llm_request import LlmRequest
from google.genai import types

from .. import limits
from ..aio.transports import GeminiSession
from ..providers.gemini import Gemini
from ..text.json_text import as_text, cut_short
from ..text.words import has_words
from .host import Host

# Google documents that this model takes client content only as the history at a session's start.
_TAKES_ONLY_REALTIME_TEXT = "gemini-3.1-flash-live"


def _background_tools(request: LlmRequest) -> list[str]:
    """Returns the tools that the model does not wait for, or whose result may take days."""
    declared = [
        declaration.name
        for tool in request.live_connect_config.tools or ()
        for declaration in getattr(tool, "function_declarations", None) or ()
        if declaration.behavior == types.Behavior.NON_BLOCKING
    ]
    return declared + [name for name, tool in request.tools_dict.items() if tool.is_long_running]


class SessionHost(Host):
    session: "WatchedSession | None" = None
    """The session that belongs to the call just now."""


class WatchedSession:
    """Stands in for google-genai's `AsyncSession`, and passes every call on to it."""

    def __init__(self, host: "SessionHost", real: Any, request: LlmRequest) -> None:
        self._host, self._core, self._real, self._request = host, host.link.core, real, request
        history = request.live_connect_config.history_config
        self._takes_history = bool(history and history.initial_history_in_client_content)
        self._has_begun = self._history_asks = self._is_ended_by_server = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def _is_followed(self) -> bool:
        """The first call begins the session, since by then ADK has sent the history that must come first."""
        if self._host.session is not self:
            return False
        if not self._has_begun:
            self._has_begun, request = True, self._request
            resumption = request.live_connect_config.session_resumption
            self._core.host_connected(
                resumed=bool(resumption and resumption.handle),
                asks=self._history_asks,
                background_tools=_background_tools(request),
                realtime_text=type(self._core.provider) is Gemini
                and _TAKES_ONLY_REALTIME_TEXT in (request.model or ""),
            )
        return True

    def leave(self) -> None:
        if self._host.session is not self:
            return
        self._host.session = None
        # A guardrail or a transfer may be our notification's doing, so ADK's own close costs an attempt.
        if self._host.link.is_online() and not self._is_ended_by_server:
            self._core.rejected()
        self._host.socket_gone()

    async def send_ours(self, frame: Any) -> None:
        content = frame.get("clientContent")
        # The server takes all up to the first `turnComplete` as history, and would give our frame no reply.
        if self._takes_history and (content["turnComplete"] if content else "realtimeInput" in frame):
            self._takes_history = False
            await self._real.send_client_content(turn_complete=True)
        await GeminiSession(self._real).send(frame)

    async def receive(self) -> AsyncIterator[Any]:
        self._is_followed()
        try:
            async for message in self._real.receive():
                yield self._take(message) if self._is_followed() else message
        except Exception:
            self._is_ended_by_server = True
            raise

    def _take(self, message: types.LiveServerMessage) -> types.LiveServerMessage:
        """Returns the message for ADK, without the audio of a reply that the conversation has cut."""
        self._is_ended_by_server |= message.go_away is not None
        hearing = self._core.router.hearing
        audio_before = hearing.total
        self._host.link.take(message)
        content = message.server_content
        if not (content and content.model_turn) or hearing.total > audio_before or not hearing.is_stopped():
            return message
        parts = [part for part in content.model_turn.parts or () if not part.inline_data]
        turn = content.model_turn.model_copy(update={"parts": parts}) if parts else None
        return message.model_copy(update={"server_content": content.model_copy(update={"model_turn": turn})})

    async def send_client_content(self, *, turn_complete: bool = True, **given: Any) -> None:
        """ADK sends only a session's history this way."""
        self._history_asks = turn_complete
        self._takes_history &= not turn_complete
        await self._real.send_client_content(turn_complete=turn_complete, **given)

    async def send_tool_response(self, *, function_responses: list[types.FunctionResponse]) -> None:
        self._is_followed()
        await self._real.send_tool_response(function_responses=function_responses)
        for each in function_responses if self._is_followed() else ():
            if not each.id:
                continue
            result = as_text(each.model_dump(mode="json").get("response"))
            self._core.host_result(
                each.id,
                cut_short(result, limits.MESSAGE_CHARACTERS),
                reply=each.scheduling != types.FunctionResponseScheduling.SILENT,
            )

    def _typed(self, text: str | None) -> None:
        # ADK sends a full stop to draw a reply to its history, and nobody typed that.
        if text and has_words(text) and self._is_followed():
            self._core.host_typed(text)

    async def send_realtime_input(self, **given: Any) -> None:
        self._typed(given.get("text"))
        if ("activity_start" in given or "activity_end" in given) and self._is_followed():
            self._host.link.conversation.set_user_speaking("activity_start" in given)
        await self._real.send_realtime_input(**given)

    async def send(self, *, input: Any, **rest: Any) -> None:
        if getattr(input, "turn_complete", False):
            self._takes_history = False
            parts = (part for turn in input.turns for part in turn.parts or ())
            self._typed(" ".join(part.text or "" for part in parts).strip())
        await self._real.send(input=input, **rest)

    async def close(self) -> None:
        self.leave()
        await self._real.close()
