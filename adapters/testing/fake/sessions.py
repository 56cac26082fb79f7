"""The fake provider's sockets and sessions. What happens inside one is up to the simulator's servers."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from ...audio import DEFAULT_FORMAT, bytes_per_second
from ...providers.base import Wire
from ...providers.fields import within
from ...providers.gemini import camel_case
from ...providers.openai import audio_format
from ...text.json_text import as_text
from ..said import Said
from ..servers import Server, Servers
from .live_world import LiveWorld
from .model import Model

# The SDK writes some of these in snake_case.
_GEMINI_FRAMES: Wire = {"setup": {"sessionResumption": {}}, "clientContent": {}, "toolResponse": {}}
_POLICY_VIOLATION = 1008


class _Saved(NamedTuple):
    """A session as it was when its handle was given."""

    calls: set[str]
    answered: set[str]


def _texts(frame: Wire) -> Iterator[tuple[str, bool]]:
    """Each with whether the model itself said it."""
    item = frame.get("item", {})
    for part in item.get("content", ()):
        text = part.get("text", "").removeprefix("<system>").removesuffix("</system>")
        yield text, item.get("role") == "assistant"
    for turn in frame.get("clientContent", {}).get("turns", ()):
        yield from ((part.get("text", ""), turn.get("role") == "model") for part in turn["parts"])
    for answer in frame.get("toolResponse", {}).get("functionResponses", ()):
        result = answer["response"]
        yield as_text(result["output"] if list(result) == ["output"] else result), False
    yield item.get("output") or frame.get("realtimeInput", {}).get("text", "").strip(), False


class Sessions:
    def __init__(self, world: LiveWorld, model: Model) -> None:
        self._world, self._model, self._servers = world, model, Servers(world)
        self._provider = world.scenario.provider
        self.socket: ServerConnection | None = None
        self.server: Server | None = None
        self.handles: dict[str, _Saved] = {}  # that would resume the latest session
        self._gives_handles = False

    async def handle(self, socket: ServerConnection) -> None:
        try:
            with suppress(ConnectionClosed):
                if await self._open(socket):
                    async for message in socket:
                        if socket is self.socket:
                            self._take(json.loads(message))
        except Exception as error:
            self._world.failure(error)
        finally:
            if socket is self.socket:
                self.leave()

    async def _open(self, socket: ServerConnection) -> bool:
        resumption = None
        if self._provider == "gemini":
            self._model.frames.append(setup := camel_case(json.loads(await socket.recv()), _GEMINI_FRAMES))
            resumption = setup["setup"].get("sessionResumption")
        handle = resumption and resumption.get("handle")
        if handle and handle not in self.handles:
            await socket.close(_POLICY_VIOLATION, "session not found")
            return False
        self.leave()
        if not handle:
            self.handles.clear()
            self._model.sessions.append([])
            self._world.lost_calls = set()
        else:
            saved, world = self.handles[handle], self._world
            world.lost_calls = (world.known_calls - saved.calls) | (set(world.answers) - saved.answered)
        self.socket, self.server = socket, self._servers.open(new_session=not handle)
        self._gives_handles = resumption is not None
        if self._provider == "gemini":
            self.send({"setupComplete": {}})
        else:
            self._configure("created", {"model": "grok-voice" if self._provider == "xai" else "fake"})
        return True

    def _configure(self, stage: str, session: Wire) -> None:
        known = audio_format(session, "output") or (DEFAULT_FORMAT if stage == "created" else None)
        if known:
            self._world.bytes_per_second = bytes_per_second(known)
        self.send(self._servers.wire.event(f"session.{stage}", session=session)[0])

    def _take(self, frame: Wire) -> None:
        frame = camel_case(frame, _GEMINI_FRAMES) if self._provider == "gemini" else frame
        live = frame.get("realtimeInput", {})
        if audio := frame.get("audio") or live.get("audio", {}).get("data"):
            self._model.audio_bytes += len(base64.urlsafe_b64decode(audio))
            return
        self._model.frames.append(frame)
        if frame.get("type") == "session.update":
            self._configure("updated", frame["session"])
        elif not live or "text" in live:
            self._world.active_at = self._world.clock.now
            self._world.frame_leaves(frame)
            self._world.over_link(partial(self._arrive, frame))

    def _arrive(self, frame: Wire) -> None:
        assert self.server is not None
        for text, is_own in _texts(frame):
            if text:
                self._model._take(text, is_own=is_own)
        self.server.take(frame, [])

    def hear(self, said: Said, seconds: float) -> None:
        assert self.server is not None
        if line := self._world.lines.get(said):
            self._model._take(line, is_speech=True)
        self.server.hear(said, seconds)

    def send(self, event: Wire) -> None:
        self._world.active_at = self._world.clock.now
        broadcast(
            [self.socket] if self.socket else [], json.dumps(event)
        )  # the send that need not be awaited
        if self._gives_handles and within(event, "serverContent", "turnComplete"):
            world, sessions = self._world, self._model.sessions
            handle = f"handle_{len(sessions)}_{len(self.handles)}"
            self.handles[handle] = _Saved(set(world.known_calls), set(world.answers))
            self.send({"sessionResumptionUpdate": {"newHandle": handle, "resumable": True}})

    def leave(self) -> ServerConnection | None:
        """Returns the socket, of which nothing more is heard."""
        socket, self.socket, self.server = self.socket, None, None
        if socket:
            self._world.drop()
        return socket
