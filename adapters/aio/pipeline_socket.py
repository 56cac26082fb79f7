"""A `Pipeline` as the socket of one call."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from typing import Any

from pybase64 import b64decode

from ..audio import DEFAULT_FORMAT, bytes_per_second
from ..conversation.core import Core
from ..pipeline.listening import Listening
from ..pipeline.reply import PipelineReply
from .socket import Socket


class PipelineSocket(Socket):
    def open(self, core: Core) -> None:
        core.expect_audio()
        self._per_second = bytes_per_second(core.options.audio_format or DEFAULT_FORMAT)
        self._events: asyncio.Queue[object] = asyncio.Queue()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._voice = asyncio.Lock()
        self._listening = Listening(self._connection, self._events.put_nowait)
        self._start("listen", self._listen())

    def _start(self, name: str, work: Coroutine[Any, Any, None]) -> None:
        self._tasks[name] = asyncio.create_task(work, name="turnkeeper pipeline")
        self._tasks[name].add_done_callback(lambda _: self._tasks.pop(name))

    async def _listen(self) -> None:
        self._events.put_nowait(await self._listening.keep())

    async def events(self) -> AsyncIterator[object]:
        while not isinstance(event := await self._events.get(), Exception):
            yield event
        raise ConnectionError(f"listen keeps failing ({type(event).__name__})") from event

    async def send(self, frame: Any) -> None:
        if frame["type"] == "microphone":
            self._listening.hear(b64decode(frame["data"]))
        elif frame["type"] != "cancel":
            emit, request = self._events.put_nowait, frame["id"]
            self._start(
                request,
                PipelineReply(self._connection, emit, self._voice, request, self._per_second).run(frame),
            )
        elif task := self._tasks.get(frame["reply"]):
            task.cancel()

    async def close(self) -> None:
        for task in self._tasks.values():
            # A second cancel would break off a stream that is already closing.
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
