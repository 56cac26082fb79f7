"""Runs a `Conversation` on an SDK's open connection: the receive loop, the timers and the sending."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from typing import Any, Self

from .. import checks
from ..conversation.conversation import Conversation, core_of
from ..conversation.delivery.notification import Notification
from ..errors import TurnkeeperError
from ..shapes import Priority
from .jobs import Jobs
from .link import Link
from .transports import transport_for


def attach(
    conversation: Conversation, connection: object, *, grace: float = 2, keep_open: bool = False
) -> "Attachment":
    """Use as `async with attach(conversation, session) as call:`, then `async for event in call:`.

    `connection` is an open `google-genai` live session or `openai` realtime connection. Leaving the
    block waits up to `grace` seconds for open slots, then closes the conversation. It stays open for
    a new socket if this one dropped, which raises `ConnectionLostError`, or with `keep_open`. Events
    that you have not read by then are left in `conversation.events()`.
    """
    if not isinstance(conversation, Conversation):
        raise checks.wrong_type("conversation", "a Conversation", conversation)
    transport = transport_for(core_of(conversation).provider.name, connection)
    checks.seconds("grace", grace)
    checks.flag("keep_open", keep_open)
    return Attachment(conversation, Link(conversation, transport, grace, keep_open))


class Attachment:
    """Yields each of the SDK's events, followed by the events that it caused in the conversation."""

    def __init__(self, conversation: Conversation, link: Link) -> None:
        self._conversation, self._link = conversation, link
        self.turn_id = conversation.turn_id
        """The conversation's `turn_id` as of the event last yielded; the receive loop may be ahead of you."""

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
        """Run a coroutine, then notify "NAME finished: RESULT" or "NAME failed: ERROR".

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

    async def __aenter__(self) -> Self:
        self._link.enter()
        return self

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        link = self._link
        if not link.inbox:
            if link.is_in("new"):
                raise TurnkeeperError("use attach() in an 'async with' block")
            await link.until(lambda: bool(link.inbox) or not link.is_in("open") or self._conversation.closed)
        if not link.inbox:
            link.raise_failure()
            raise StopAsyncIteration
        event, _, self.turn_id = link.inbox.popleft()
        return event

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        await self._link.leave()
        if error is None:
            self._link.raise_failure()
