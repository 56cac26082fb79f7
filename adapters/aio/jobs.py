"""Background work whose result becomes a notification."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from .. import limits
from ..conversation.conversation import Conversation, core_of
from ..conversation.delivery.notification import Notification
from . import describe

logger = logging.getLogger("turnkeeper")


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
        result = await work
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) is None or task.cancelling():
            raise  # the job itself was cancelled, which the application knows
        return notify(f"{name} failed: it was cancelled")
    except Exception as error:
        logger.warning("a background job failed with %s", type(error).__name__)
        logger.debug("the job's traceback, which may quote the user", exc_info=True)
        return notify(describe.failure(name, error))
    return notify(describe.success(name, result))
