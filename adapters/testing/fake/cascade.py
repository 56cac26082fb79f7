"""The fake provider's STT, language model and TTS, for a `Pipeline`."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

from ...providers.base import Wire
from ..said import Said
from .sessions import Sessions

_FIRST_WORD, _EACH_WORD, _FIRST_AUDIO = 0.2, 0.02, 0.1


class CascadeModels(Sessions):
    """It stands in for the sessions of a server. Its connection is the running `listen`."""

    _heard: asyncio.Queue[Wire | None] | None = None
    _reply = Said("assistant")
    _unspoken = ""

    def is_connected(self) -> bool:
        return self._heard is not None

    def leave(self) -> None:
        if self._heard:
            self._heard.put_nowait(None)
            self._heard = None
            self._world.socket += 1

    def send(self, event: Wire) -> None:
        self._world.active_at = self._world.clock.now
        if self._heard:
            self._heard.put_nowait(event)

    def hear(self, line: str, seconds: float) -> None:
        self._model._spoken.add(line)
        self.send({"type": "user_started"})
        words = line.split()
        for count in range(1, len(words) + 1):
            draft = {"type": "user_text", "mode": "draft", "text": " ".join(words[:count])}
            self._send_later(seconds * count / (len(words) + 1), draft)
        self._send_later(seconds, {"type": "user_stopped"})
        self._send_later(seconds, {"type": "user_text", "mode": "final", "text": line})

    def _send_later(self, seconds: float, event: Wire) -> None:
        self._world.unless_dropped(seconds, lambda: self.send(event))

    async def listen(self, microphone: AsyncIterator[bytes]) -> AsyncIterator[Wire]:
        async def read() -> None:
            async for chunk in microphone:
                self._listen(chunk)

        heard = self._heard = asyncio.Queue()
        reading = asyncio.create_task(read())
        try:
            while event := await heard.get():
                yield event
            raise ConnectionError("the fake recogniser's connection was dropped")
        finally:
            reading.cancel()

    async def think(self, messages: list[dict[str, Any]]) -> AsyncIterator[str | Wire]:
        world, model = self._world, self._model
        model.frames.append({"messages": messages})
        model.sessions[:] = model.sessions or [[]]
        latest = (messages[-1]["content"] or "").splitlines()[-1]
        model._take(re.sub("</?system>", "", latest))
        plan, self._reply, self._unspoken = world.plan(most_calls=1), Said("assistant"), ""
        await asyncio.sleep(_FIRST_WORD)
        for piece in plan.pieces:
            self._unspoken, world.active_at = self._unspoken + piece, world.clock.now
            yield piece
            await asyncio.sleep(_EACH_WORD)
        for call_id, name, arguments in plan.calls:
            call = {"index": 0, "id": call_id, "function": {"name": name, "arguments": json.dumps(arguments)}}
            yield {"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}

    async def speak(self, sentence: str) -> AsyncIterator[bytes]:
        world, (_, is_models, rest) = self._world, self._unspoken.partition(sentence)
        # Words from `say` or from `check` are a reply of their own to the caller's ear.
        said, self._unspoken = (self._reply, rest) if is_models else (Said("assistant"), self._unspoken)
        await asyncio.sleep(_FIRST_AUDIO)
        world.active_at = world.clock.now
        world.adds(said, " " * bool(said.text) + sentence)
        for chunk in world.voice(said, said.text):
            yield chunk
