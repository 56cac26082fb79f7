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

Job = asyncio.Task[Notification]


class Jobs:
    """Jobs belong to the conversation, not to a socket: they outlive a drop, and end with `close`."""

    def __init__(self, conversation: Conversation) -> None:
        self._conversation, self._core = conversation, core_of(conversation)
        self.running: set[Job] = set()
        self._cancelled: set[Job] = set()
        self._by_key: limits.Recent[str, Job] = limits.Recent(limits.REMEMBERED_IDS)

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
            for task in self.running - self._cancelled:
                self._cancel(task)

    def _cancel(self, task: Job) -> None:
        # A second cancel would stop the job's clean-up.
        if task not in self._cancelled:
            self._cancelled.add(task)
            # The job's loop may have been closed.
            with suppress(RuntimeError):
                task.get_loop().call_soon_threadsafe(task.cancel)

    def _supersede(self, earlier: Job) -> None:
        if not earlier.done():
            self._cancel(earlier)
        elif not earlier.cancelled() and earlier.exception() is None:
            earlier.result().cancel()

    def start(
        self,
        work: Coroutine[Any, Any, object],
        name: str,
        key: str | None,
        notify: Callable[[str], Notification],
    ) -> Job:
        if len(self.running) >= limits.BACKGROUND_JOBS:
            raise limits.exceeded(limits.BACKGROUND_JOBS, "background jobs")
        task = asyncio.create_task(self._run(work, name, key, notify), name="turnkeeper job")
        self.running.add(task)
        task.add_done_callback(self._finished)
        # A task that is cancelled at once never starts its work, so the work is closed here.
        task.add_done_callback(lambda _: work.close())
        self._core.set_working(True)
        if key is not None:
            if earlier := self._by_key.pop(key, None):
                self._supersede(earlier)
            self._by_key.remember(key, task)
        self()
        return task

    def _finished(self, task: Job) -> None:
        self.running.discard(task)
        self._cancelled.discard(task)
        self._core.set_working(bool(self.running))

    async def _run(
        self,
        work: Coroutine[Any, Any, object],
        name: str,
        key: str | None,
        notify: Callable[[str], Notification],
    ) -> Notification:
        text = await _outcome_of(work, name)
        # The job was cancelled, and has finished all the same.
        if key is not None and asyncio.current_task() in self._cancelled:
            raise asyncio.CancelledError
        return notify(text)


async def _outcome_of(work: Coroutine[Any, Any, object], name: str) -> str:
    try:
        result = await work
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) is None or task.cancelling():
            # The job itself was cancelled, which the application knows.
            raise
        logger.warning("a background job failed with CancelledError")
        return describe.failure(name)
    except Exception as error:
        logger.warning("a background job failed with %s", type(error).__name__)
        logger.debug("the job's traceback, which may hold secrets", exc_info=True)
        return describe.failure(name)
    return describe.success(name, result)
