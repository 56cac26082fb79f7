"""What `attach`, `stay_attached` and `beside` all give their block."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any

from .. import checks
from ..conversation.delivery.notification import Notification
from ..errors import TurnkeeperError
from ..shapes import Priority
from .jobs import Jobs
from .link import Link


class RunningCall:
    def __init__(self, link: Link) -> None:
        self._conversation, self._link = link.conversation, link

    def run_in_background(
        self,
        work: Coroutine[Any, Any, object],
        *,
        name: str = "The background task",
        priority: Priority = "normal",
        tool_call_id: str | None = None,
        expires_in: float | None = None,
        key: str | None = None,
        max_attempts: int | None = None,
    ) -> asyncio.Task[Notification]:
        """Run a coroutine, then notify "NAME finished: RESULT" or "NAME failed.".

        The job outlives a dropped socket, and is cancelled when the conversation closes. From a
        thread without an event loop, it runs in the attachment's. It cancels an earlier job with its
        `key`, and that job's result if it is yet to be told. The other arguments are those of `notify`.
        """
        if not asyncio.iscoroutine(work):
            raise checks.wrong_type("work", "a coroutine", work)
        notify = partial(
            self._conversation.notify,
            priority=priority,
            tool_call_id=tool_call_id,
            expires_in=expires_in,
            key=key,
            max_attempts=max_attempts,
        )
        try:
            checks.identifier("name", name)
            checks.notification(priority, tool_call_id, expires_in, key, max_attempts)
            return self._link.in_a_loop(partial(Jobs.of(self._conversation).start, work, name, key, notify))
        except TurnkeeperError:
            work.close()
            raise
