"""Keeps a `Pipeline`'s `listen` running, and feeds it the microphone."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator
from itertools import count

from .. import limits
from .parts import Pipeline
from .reply import Emit
from .streams import opened

logger = logging.getLogger("turnkeeper")

_MOST_FAILURES = 6
_FIRST_WAIT = 0.25
_WORKS_AFTER_SECONDS = 10


class Listening:
    def __init__(self, pipeline: Pipeline, emit: Emit) -> None:
        self._pipeline, self._emit = pipeline, emit
        self._chunks: deque[bytes] = deque()
        self._bytes = self._failures = self._run = 0
        self._changed = asyncio.Event()

    def hear(self, chunk: bytes) -> None:
        """Past the limit the oldest audio is dropped, since a recogniser that far behind is of no use."""
        self._chunks.append(chunk)
        self._bytes += len(chunk)
        while self._bytes > limits.UNHEARD_MICROPHONE_BYTES and len(self._chunks) > 1:
            self._bytes -= len(self._chunks.popleft())
        self._changed.set()

    async def _microphone(self, run: int) -> AsyncIterator[bytes]:
        """This ends with its run, so a task that `listen` left behind takes no audio from the next."""
        while run == self._run:
            if self._chunks:
                self._bytes -= len(chunk := self._chunks.popleft())
                yield chunk
            else:
                self._changed.clear()
                await self._changed.wait()

    async def keep(self) -> Exception:
        """Returns the last error, once `listen` has failed too often in a row."""
        loop = asyncio.get_running_loop()
        for self._run in count(1):
            began, error = loop.time(), Exception("listen has ended")
            try:
                await self._listen(self._run)
            except Exception as raised:
                logger.exception("listen failed")
                error = raised
            self._run = 0
            self._changed.set()
            self._failures = 1 if loop.time() - began >= _WORKS_AFTER_SECONDS else self._failures + 1
            if self._failures >= _MOST_FAILURES:
                break
            await asyncio.sleep(_FIRST_WAIT * 2 ** (self._failures - 1))
        return error

    async def _listen(self, run: int) -> None:
        speaking: dict[str | None, None] = {}
        try:
            async with opened(self._pipeline.listen(self._microphone(run))) as events:
                async for event in events:
                    if event["type"] not in ("user_started", "user_stopped", "user_text"):
                        raise ValueError("listen may yield only user_started, user_stopped and user_text")
                    # A recogniser that has been started again may use the same ids again.
                    item = event.get("item") and f"{run}.{event['item']}"
                    if event["type"] == "user_started":
                        speaking[item] = None
                    elif event["type"] == "user_stopped":
                        speaking = {each: None for each in speaking if item and each not in (item, None)}
                    self._failures = 0
                    self._emit(event | {"item": item})
                    await asyncio.sleep(0)
        finally:
            for item in speaking:
                self._emit({"type": "user_stopped", "item": item})
