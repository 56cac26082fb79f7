"""One reply of a `Pipeline`: the model writes on while the voice speaks each sentence."""

import asyncio
import logging
from collections.abc import Callable
from typing import Any

from .. import checks
from ..text.sentences import Sentences
from ..text.words import has_words
from .completion import Completion
from .parts import Blocked, Pipeline, Word
from .streams import awaited, opened

logger = logging.getLogger("turnkeeper")

Emit = Callable[[dict[str, Any]], None]


class PipelineReply:
    def __init__(
        self, pipeline: Pipeline, emit: Emit, voice: asyncio.Lock, request: str, per_second: int
    ) -> None:
        """`voice` is held while `speak` runs, even for a reply that has been cancelled."""
        self._pipeline, self._emit, self._voice = pipeline, emit, voice
        self._request, self._per_second = request, per_second
        self._completion = Completion()
        self._sentences: asyncio.Queue[str | Exception | None] = asyncio.Queue()
        self._bytes = 0

    def _tell(self, kind: str, **fields: object) -> None:
        self._emit({"type": kind, "reply": self._request, **fields})

    async def run(self, frame: dict[str, Any]) -> None:
        try:
            if frame["type"] == "request_speech":
                await self._say(frame["text"], is_known=True)
                outcome = "completed"
            else:
                outcome = await self._answer(frame["messages"])
        except Exception as error:
            logger.exception("a function of the pipeline failed")
            self._tell("reply_ended", outcome="failed", cause=type(error).__name__)
        else:
            self._tell("reply_ended", outcome=outcome)

    async def _answer(self, messages: list[dict[str, Any]]) -> str:
        thinking, before = asyncio.create_task(self._think(messages), name="turnkeeper think"), ""
        try:
            while (sentence := await self._sentences.get()) is not None:
                if isinstance(sentence, Exception):
                    raise sentence
                try:
                    before = await self._checked(sentence)
                except Blocked as blocked:
                    thinking.cancel()
                    await self._say(" " * bool(before) + blocked.say, is_known=False)
                    return "blocked"
                await self._speak(before, is_known=False)
        finally:
            if not thinking.cancelling():
                thinking.cancel()
            await asyncio.wait([thinking])
        # The calls go last, since a later sentence may still block the reply.
        for call in self._completion.calls():
            self._tell("tool_called", **call)
        return "completed"

    async def _think(self, messages: list[dict[str, Any]]) -> None:
        splitter = Sentences()
        try:
            async with opened(self._pipeline.think(messages)) as chunks:
                async for chunk in chunks:
                    text, has_call = self._completion.read(chunk)
                    for sentence in splitter.add(text) + (splitter.finish() if has_call else []):
                        self._sentences.put_nowait(sentence)
                    await asyncio.sleep(0)
        except Exception as error:
            self._sentences.put_nowait(error)
        else:
            for last in (*splitter.finish(), None):
                self._sentences.put_nowait(last)
        finally:
            if self._completion.usage:
                self._emit({"type": "usage", **self._completion.usage})

    async def _checked(self, sentence: str) -> str:
        if not (self._pipeline.check and (words := sentence.strip())):
            return sentence
        checked = await awaited(self._pipeline.check(words))
        checks.text("what check returns", checked)
        return sentence.replace(words, checked, 1) if checked.strip() else ""

    async def _say(self, text: str, *, is_known: bool) -> None:
        splitter = Sentences()
        for sentence in splitter.add(text) + splitter.finish():
            await self._speak(sentence, is_known=is_known)

    async def _speak(self, sentence: str, *, is_known: bool) -> None:
        """Unless the conversation has it already, the text goes out with the sentence's first audio."""
        if not has_words(sentence):
            if sentence and not is_known:
                self._tell("reply_text", text=sentence)
            return
        began, words, has_times = self._bytes, list[Word](), False
        start = began / self._per_second
        async with self._voice, opened(self._pipeline.speak(sentence.strip())) as pieces:
            async for piece in pieces:
                if isinstance(piece, Word):
                    words.append(piece)
                    has_times = True
                elif audio := checks.audio("what speak yields", piece):
                    if self._bytes == began and not is_known:
                        self._tell("reply_text", text=sentence)
                    self._bytes += len(audio)
                    self._tell("reply_audio", data=audio)
                while words and self._bytes > began:
                    text, word_start, word_end = words.pop(0)
                    self._tell(
                        "reply_text", mode="timing", text=text, start=start + word_start, end=start + word_end
                    )
                await asyncio.sleep(0)
        if self._bytes == began:
            raise ValueError("speak gave no audio for a sentence")
        if not has_times:
            self._tell(
                "reply_text", mode="timing", text=sentence, start=start, end=self._bytes / self._per_second
            )
