"""The fake provider's sockets and sessions. What happens inside one is up to the simulator's servers."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from ...audio import DEFAULT_FORMAT, bytes_per_second, format_named
from ...chunks import size_of
from ...providers.base import Wire
from ...providers.fields import within
from ...providers.gemini import Gemini, camel_case
from ...providers.gpt_live import GPTLive
from ...providers.openai import OpenAI, audio_format
from ...text.json_text import as_text
from ...wire import LiveWire
from ..said import Said
from ..servers import Server, Servers
from .live_world import LiveWorld
from .model import Model
from .setup import Setup
from .voice import Utterance, Voice

# The SDK writes some of these in snake_case.
_GEMINI_SETUP: Wire = {"sessionResumption": {}, "realtimeInputConfig": {}, "tools": [{}]}
_GEMINI_FRAMES: Wire = {"setup": _GEMINI_SETUP, "clientContent": {}, "toolResponse": {}, "realtimeInput": {}}
_INVALID, _POLICY_VIOLATION = 1007, 1008
_TOKENS_A_SECOND = 20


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
    for each in frame.get("session", {}).get("input") or ():
        yield each["content"][0]["text"], each["role"] == "assistant"
    yield frame.get("content", ""), frame.get("type") == "session.thinking.append"
    yield item.get("output") or frame.get("realtimeInput", {}).get("text", "").strip(), False


class Sessions:
    def __init__(self, world: LiveWorld, model: Model, strict: bool) -> None:
        self.strict, self.voice, self._setup = strict, Voice(), Setup()
        # The pair is the latest utterance, and the time until which it is heard.
        self._hearing: tuple[Utterance | None, float] = (None, 0)
        self._began = 0.0
        # This many bytes of the current reply have been sent.
        self._audio_sent = 0
        self._world, self._model, self._servers = world, model, Servers(world)
        self._provider = world.scenario.provider
        self.socket: ServerConnection | None = None
        self.server: Server | None = None
        # These handles would resume the latest session.
        self.handles: dict[str, _Saved] = {}
        self._gives_handles = False

    def is_connected(self) -> bool:
        return self.socket is not None

    async def handle(self, socket: ServerConnection) -> None:
        try:
            with suppress(ConnectionClosed):
                if await self._open(socket):
                    async for message in socket:
                        if socket is self.socket and (fault := self._take(json.loads(message))):
                            await socket.close(_INVALID, fault)
        except Exception as error:
            self._world.failure(error)
        finally:
            if socket is self.socket:
                self.leave()

    async def _open(self, socket: ServerConnection) -> bool:
        resumption, asked = None, Setup()
        if self._provider == "gemini":
            self._model.frames.append(setup := camel_case(json.loads(await socket.recv()), _GEMINI_FRAMES))
            resumption = setup["setup"].get("sessionResumption")
            asked.read_gemini(setup["setup"])
        elif self._provider == "gpt-live":
            self._model.frames.append(setup := json.loads(await socket.recv()))
            asked.read_openai(within(setup, "session", "delegation", "responses") or {})  # type: ignore[arg-type]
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
        self._gives_handles, self._setup, self._hearing = resumption is not None, asked, (None, 0)
        self._follow_setup()
        if self._provider == "gemini":
            self.send({"setupComplete": {}})
        elif self._provider == "gpt-live":
            self._start_live(setup)
        else:
            model = "grok-voice" if self._provider == "xai" else "fake"
            self._configure("created", {"type": "realtime", "model": model})
        return True

    def _start_live(self, start: Wire) -> None:
        named = within(start, "session", "audio", "format")
        format = format_named(within(named, "type"), within(named, "rate")) or DEFAULT_FORMAT
        self._world.bytes_per_second, self._began = bytes_per_second(format), self._world.clock.now
        self._give(start)
        self.send(LiveWire().session("started", start["session"])[0])

    def end_live(self, reason: str) -> None:
        usage = {"seconds": int(self._world.clock.now - self._began)}
        self.send(LiveWire().session("closed", reason=reason, usage=usage)[0])

    def _follow_setup(self) -> None:
        self._world.interrupts = self._setup.interrupts
        self._world.declared = self._setup.tools if self.strict else None

    def _configure(self, stage: str, session: Wire) -> None:
        self._setup.read_openai(session)
        self._follow_setup()
        known = audio_format(session, "output") or (DEFAULT_FORMAT if stage == "created" else None)
        if known:
            self._world.bytes_per_second = bytes_per_second(known)
        self.send(self._servers.wire.event(f"session.{stage}", session=session)[0])

    def _take(self, frame: Wire) -> str | None:
        """Returns a reason to close the socket."""
        frame = camel_case(frame, _GEMINI_FRAMES) if self._provider == "gemini" else frame
        live = frame.get("realtimeInput", {})
        if audio := frame.get("audio") or live.get("audio", {}).get("data"):
            self._listen(base64.urlsafe_b64decode(audio))
            return None
        # ADK sends a Gemini 2.5 model its audio, and its pictures, in this older field.
        if chunks := live.get("mediaChunks"):
            for chunk in chunks:
                if (chunk.get("mimeType") or chunk.get("mime_type", "")).startswith("audio/"):
                    self._listen(base64.urlsafe_b64decode(chunk["data"]))
            return None
        self._model.frames.append(frame)
        if self.strict and self._provider == "gemini":
            for fault in self._setup.gemini_faults(frame, self._world.known_calls):
                return fault
        elif self.strict:
            is_live = self._provider == "gpt-live"
            for code, message in (self._setup.live_faults if is_live else self._setup.openai_faults)(frame):
                [error] = (LiveWire() if is_live else self._servers.wire).refuses(frame, code)
                self.send(error | {"error": error["error"] | {"message": message}})
                return None
        if frame.get("type") == "session.close":
            self.end_live("close_requested")
        elif frame.get("type") == "session.update":
            self._configure("updated", frame["session"])
        elif not live or "text" in live:
            self._world.active_at = self._world.clock.now
            self._world.frame_leaves(frame)
            self._world.over_link(partial(self._arrive, frame))
        return None

    def _listen(self, audio: bytes) -> None:
        """Speech is heard from the first chunk of it that reaches this socket."""
        self._model.audio_bytes += len(audio)
        if (found := self.voice.heard_in(audio)) is None or found[0] is self._hearing[0]:
            return
        world, (utterance, share), words = self._world, found, found[0].text.split()
        missed = int(share * len(words)) if share * utterance.seconds > 0.25 else 0
        wait, seconds = (
            max(self._hearing[1] - world.clock.now, world.latency),
            (1 - share) * utterance.seconds,
        )
        self._hearing = utterance, world.clock.now + wait + seconds + 0.01
        world.unless_dropped(wait, partial(self.hear, " ".join(words[missed:]), seconds))

    def _arrive(self, frame: Wire) -> None:
        assert self.server is not None
        self._give(frame)
        self.server.take(frame, [])

    def _give(self, frame: Wire) -> None:
        for text, is_own in _texts(frame):
            if text:
                self._model._take(text, is_own=is_own)

    def hear(self, line: str, seconds: float) -> None:
        assert self.server is not None
        self._world.lines[said := Said("user")] = line
        if line:
            self._model._take(line, is_speech=True)
        self.server.hear(said, seconds)

    def _with_usage(self, event: Wire) -> Wire:
        """A token for each word that the session was given, and twenty for each second of the reply."""
        audio = (*OpenAI.audio_in(event), *Gemini.audio_in(event))
        self._audio_sent += sum(size_of(holder.get(name)) for holder, name in audio)
        ends = within(event, "serverContent", "turnComplete") or event.get("type") == "response.done"
        if not ends or "usageMetadata" in event or event.get("usage") or within(event, "response", "usage"):
            return event
        seconds, self._audio_sent = self._audio_sent / self._world.bytes_per_second, 0
        given, said = len(" ".join(self._model.sessions[-1]).split()), round(seconds * _TOKENS_A_SECOND)
        if self._provider == "gemini":
            details = {"responseTokensDetails": [{"modality": "AUDIO", "tokenCount": said}]}
            return event | {
                "usageMetadata": {"promptTokenCount": given, "responseTokenCount": said, **details}
            }
        usage = {"input_tokens": given, "output_tokens": said, "output_token_details": {"audio_tokens": said}}
        if self._provider == "xai":
            return event | {"usage": usage | {"billable_audio_seconds": int(seconds)}}
        return event | {"response": event.get("response", {}) | {"usage": usage}}

    def send(self, event: Wire) -> None:
        # GPT-Live's audio never stops.
        if not GPTLive.audio_in(event):
            self._world.active_at = self._world.clock.now
        if self.socket and (self._setup.wants(event) or not self.strict):
            # A broadcast is a send that need not be awaited.
            broadcast([self.socket], json.dumps(self._with_usage(event)))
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
