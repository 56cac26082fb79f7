"""The OpenAI Agents SDK's `RealtimeSession`, through its model's listeners."""

import asyncio
from contextlib import suppress
from typing import Any

from agents.realtime import RealtimeModelSendRawMessage

from ..errors import TurnkeeperError
from ..machines.link import FAILURE
from .host import Host, logger

_GREETED_WITHIN = 1  # seconds, for a session that has only just connected
_TOO_LATE = (
    "the audio's format is unknown, since beside() missed the start of the session: "
    "enter it before or straight after the session, or give the Conversation an audio_format"
)


class AgentsHost(Host):
    providers = ("openai", "xai")

    def start(self) -> None:
        self._has_connected = False
        self._knows_format = (
            bool(self.link.core.options.audio_format) or not self.link.core.router.gives_audio
        )
        self._asking = asyncio.create_task(self._ask_if_connected(), name="turnkeeper host")
        self._connection.model.add_listener(self)

    def stop(self) -> None:
        self._asking.cancel()
        self._connection.model.remove_listener(self)

    async def _ask_if_connected(self) -> None:
        """A session that began before we listened may be silent, and nothing public says that it is open.

        So once something waits to be sent, an update that changes nothing draws an event from it.
        """
        core = self.link.core
        await asyncio.sleep(_GREETED_WITHIN)
        await self.link.until(lambda: bool(core.delivery.unfinished or core.outbox.waiting))
        with suppress(Exception):  # it is not open, so its events are all still to come
            await self._send_raw({"type": "session.update", "session": {"type": "realtime"}})

    async def on_event(self, event: Any) -> None:
        """The SDK awaits this on its receive loop."""
        if event.type == "raw_server_event" and isinstance(event.data, dict):
            self._take(event.data)
        elif event.type == "audio_interrupted":
            self.link.core.host_cut()
        elif event.type == "end_of_stream" or (event.type == "exception" and "closed" in str(event.context)):
            self.socket_gone()

    def _take(self, event: dict[str, Any]) -> None:
        kind, link = event.get("type"), self.link
        self._knows_format |= kind in ("session.created", "session.updated")
        if not link.is_in("open"):
            return
        if kind == "response.output_audio.delta" and not self._knows_format:
            logger.error(_TOO_LATE)
            link.fire(FAILURE, TurnkeeperError(_TOO_LATE))
            return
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
            await self._connection.interrupt()  # it stops its player, truncates and cancels
        else:
            await self._send_raw(frame)
