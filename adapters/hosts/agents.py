"""The OpenAI Agents SDK's `RealtimeSession`, through its model's listeners."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from agents.realtime import RealtimeModelSendRawMessage

from ..providers.fields import within
from .host import NO_XAI, Host

# A session that has only just connected is greeted within this many seconds.
_GREETED_WITHIN = 1
_NOT_FOUND = re.compile(r"Tool \S+ not found")
_TOO_LATE = (
    "the audio's format is unknown, since beside() missed the start of the session: "
    "enter it before or straight after the session, or give the Conversation an audio_format"
)


class AgentsHost(Host):
    provider = "openai"

    def start(self) -> None:
        self._has_connected = False
        self._knows_format = (
            bool(self.link.core.options.audio_format) or not self.link.core.router.gives_audio
        )
        self._asking = asyncio.create_task(self._ask_if_connected(), name="turnkeeper host")
        self._unplayed: dict[str, Any] | None = None
        """An audio event that the SDK has received, and has yet to give its player."""
        self._feedback: set[str] = set()
        """The texts that the SDK sends as the user's when a guardrail trips."""
        self._connection.model.add_listener(self)
        # Only the application may iterate over a session's events, so we see them by this private name.
        self._put_event = self._connection._put_event
        self._connection._put_event = self._on_session_event

    def stop(self) -> None:
        del self._connection._put_event
        self._asking.cancel()
        self._connection.model.remove_listener(self)

    async def _ask_if_connected(self) -> None:
        """A session that began before we listened may be silent, and nothing public says that it is open.

        So once something waits to be sent, an update that changes nothing draws an event from it.
        """
        core = self.link.core
        await asyncio.sleep(_GREETED_WITHIN)
        await self.link.until(lambda: bool(core.delivery.unfinished or core.outbox.waiting))
        # A session that is not open yet has all its events still to come.
        with suppress(Exception):
            await self._send_raw({"type": "session.update", "session": {"type": "realtime"}})

    async def _on_session_event(self, event: Any) -> Any:
        if event.type == "tool_approval_required":
            self.link.core.host_awaits(event.call_id)
        elif event.type == "guardrail_tripped":
            names = ", ".join(each.guardrail.get_name() for each in event.guardrail_results)
            self._feedback.add(f"guardrail triggered: {names}")
        return await self._put_event(event)

    async def on_event(self, event: Any) -> None:
        """The SDK awaits this on its receive loop."""
        if event.type == "raw_server_event" and isinstance(event.data, dict):
            self._on_server_event(event.data)
        elif event.type == "audio" and self._unplayed:
            played, self._unplayed = self._unplayed, None
            self._take(played)
        elif event.type == "audio_interrupted":
            self.link.core.host_cut()
        elif event.type == "end_of_stream" or (event.type == "exception" and "closed" in str(event.context)):
            self.socket_gone()

    def _on_server_event(self, event: dict[str, Any]) -> None:
        # The SDK drops the audio of a reply that it has interrupted, and reports nothing.
        if self._unplayed:
            self._unplayed = None
            self.link.core.host_cut()
        kind = event.get("type")
        self._knows_format |= kind in ("session.created", "session.updated")
        if not self.link.is_in("open"):
            return
        if str(within(event, "session", "model")).startswith("grok"):
            self.fail(NO_XAI)
        elif kind != "response.output_audio.delta":
            self._take(self._read_item(event) if isinstance(event.get("item"), dict) else event)
        elif self._knows_format:
            self._unplayed = event
        else:
            self.fail(_TOO_LATE)

    def _read_item(self, event: dict[str, Any]) -> dict[str, Any]:
        """Two items that the SDK writes need more than their event says. Returns the event to pass on."""
        item = event["item"]
        # The SDK answers a call of an unknown tool itself, and requests no reply to that.
        if item.get("type") == "function_call_output" and _NOT_FOUND.fullmatch(str(item.get("output"))):
            self.link.core.host_result(item["call_id"], item["output"], reply=False)
        texts = {part.get("text") for part in item.get("content") or ()}
        if item.get("role") == "user" and texts & self._feedback:
            return event | {"item": item | {"role": "system"}}
        return event

    def _take(self, event: dict[str, Any]) -> None:
        link = self.link
        with link.core.lock:
            if not self._has_connected:
                self._has_connected = True
                self._asking.cancel()
                link.conversation.set_connected(True)
            link.take(event)

    async def _send_raw(self, frame: dict[str, Any]) -> None:
        fields = {name: value for name, value in frame.items() if name != "type"}
        message = RealtimeModelSendRawMessage({"type": frame["type"], "other_data": fields})
        await self._connection.model.send_event(message)

    async def send_by_host(self, frame: Any) -> None:
        if frame["type"] == "output_audio_buffer.clear" and self.link.core.router.gives_audio:
            # The SDK stops its player, truncates and cancels.
            await self._connection.interrupt()
        else:
            await self._send_raw(frame)
