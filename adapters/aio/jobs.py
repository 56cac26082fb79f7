"""Background work whose result becomes a notification."""

import asyncio
import json
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from .. import checks, limits
from ..conversation.conversation import Conversation, core_of
from ..conversation.delivery.notification import Notification

logger = logging.getLogger("turnkeeper")

_ERROR_CHARACTERS = 500


class Jobs:
    """They belong to the conversation, not to a socket: they outlive a drop, and end with `close`."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self.running: set[asyncio.Task[Notification]] = set()
        self._cancelled: set[asyncio.Task[Notification]] = set()

    @classmethod
    def of(cls, conversation: Conversation) -> "Jobs":
        for watcher in core_of(conversation).watchers:
            if isinstance(watcher, cls):
                return watcher
        jobs = cls(conversation)
        core_of(conversation).watchers.append(jobs)
        return jobs

    def __call__(self) -> None:
        if self._conversation.closed:
            for task in self.running - self._cancelled:  # once each, so that its clean-up can finish
                self._cancelled.add(task)
                with suppress(RuntimeError):  # its loop has been closed
                    task.get_loop().call_soon_threadsafe(task.cancel)

    def start(
        self, work: Coroutine[Any, Any, object], name: str, notify: Callable[[str], Notification]
    ) -> asyncio.Task[Notification]:
        if len(self.running) >= limits.BACKGROUND_JOBS:
            raise limits.exceeded(limits.BACKGROUND_JOBS, "background jobs")
        task = asyncio.create_task(_run(work, name, notify), name="turnkeeper job")
        self.running.add(task)
        task.add_done_callback(self.running.discard)
        task.add_done_callback(lambda _: work.close())  # it never started, if the task was cancelled at once
        self()
        return task


async def _run(
    work: Coroutine[Any, Any, object], name: str, notify: Callable[[str], Notification]
) -> Notification:
    try:
        text = _describe(name, await work)
    except Exception as error:
        logger.warning("a background job failed with %s", type(error).__name__)
        logger.debug("the job's traceback, which may quote the user", exc_info=True)
        text = f"{name} failed: {(str(error) or type(error).__name__)[:_ERROR_CHARACTERS]}"
    return notify(text)


def _describe(name: str, result: object) -> str:
    if result is None:
        return f"{name} finished."
    told = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=str)
    text = f"{name} finished: {told}"
    checks.text("result", text)
    return text
