"""Runs a `Conversation` on an SDK's open connection: the receive loop, the timers and the sending."""

import asyncio
import logging
import math
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any, Self

from .. import _checks as checks
from .. import _limits as limits
from .._conversation import Conversation
from .._errors import ConnectionLostError, EventError, LimitError, TurnkeeperError
from .._notification import Notification
from .._types import Priority
from ..providers._base import Wire
from .jobs import Jobs

logger = logging.getLogger("turnkeeper")

_UNREADABLE_IN_A_ROW = 100
_LAST_WORDS_SECONDS = 0.25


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
    conversation._board.provider.check_connection(connection)
    checks.seconds("grace", grace)
    checks.flag("keep_open", keep_open)
    return Attachment(conversation, connection, grace, keep_open)


class Attachment:
    """Yields each of the SDK's events, followed by the events that it caused in the conversation."""

    _loop: asyncio.AbstractEventLoop
    _reader: asyncio.Task[None]
    _writer: asyncio.Task[None]

    def __init__(self, conversation: Conversation, connection: object, grace: float, keep_open: bool) -> None:
        self._conversation, self._connection = conversation, connection
        self._grace, self._keep_open = grace, keep_open
        self._board = conversation._board
        self.turn_id = conversation.turn_id
        """The conversation's `turn_id` as of the event last yielded; the receive loop may be ahead of you."""
        self._inbox: deque[tuple[Any, bool, int | None]] = deque()  # with whether it is ours, and the turn id
        self._batch: deque[Wire] = deque()  # drained, and not yet sent
        self._changed, self._sendable = asyncio.Event(), asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = math.inf
        self._thread: int | None = None
        self._reading = self._ended = self._failure_raised = False
        self._failure: TurnkeeperError | None = None

    def run_in_background(
        self,
        work: Coroutine[Any, Any, object],
        *,
        name: str = "The background task",
        priority: Priority = "normal",
        tool_call_id: str | None = None,
        expires_in: float | None = None,
    ) -> asyncio.Task[Notification]:
        """Run a coroutine, then notify "NAME finished: RESULT" or "NAME failed: ERROR".

        The job outlives a dropped socket, and is cancelled when the conversation closes.
        """
        if not asyncio.iscoroutine(work):
            raise checks.wrong_type("work", "a coroutine", work)
        notify = partial(
            self._conversation.notify, priority=priority, tool_call_id=tool_call_id, expires_in=expires_in
        )
        try:
            checks.identifier("name", name)
            checks.notification(priority, tool_call_id, expires_in)
            return Jobs.of(self._conversation).start(work, name, notify)
        except TurnkeeperError:
            work.close()
            raise

    async def __aenter__(self) -> Self:
        conversation = self._conversation
        if conversation.closed:
            raise TurnkeeperError("the conversation is closed")
        if self._thread is not None or any(isinstance(each, Attachment) for each in conversation._watchers):
            raise TurnkeeperError("already attached: leave that block, then call attach() again")
        self._loop, self._thread, self._reading = asyncio.get_running_loop(), threading.get_ident(), True
        self._reader = asyncio.create_task(self._read(), name="turnkeeper reader")
        self._writer = asyncio.create_task(self._write(), name="turnkeeper writer")
        conversation._watchers.append(self)
        conversation.tick()  # no timer ran between sockets
        conversation.set_connected(True)
        return self

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        if self._thread is None:
            raise TurnkeeperError("use attach() in an 'async with' block")
        if not self._inbox:
            await self._until(lambda: bool(self._inbox) or self._ended or self._conversation.closed)
        if not self._inbox:
            self._raise_failure()
            raise StopAsyncIteration
        event, _, self.turn_id = self._inbox.popleft()
        return event

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._reading = False
        unread = [event for event, ours, _ in self._inbox if ours]
        self._inbox.clear()
        with self._board.lock:
            self._board.events.items[:0] = unread
        try:
            await self._linger()
        finally:
            await self._detach()
        if error is None:
            self._raise_failure()

    def __call__(self) -> None:
        """The conversation has had an input, perhaps in another thread."""
        if threading.get_ident() == self._thread:
            self._pump()
        else:
            self._loop.call_soon_threadsafe(self._pump)

    def _pump(self) -> None:
        conversation = self._conversation
        if self not in conversation._watchers:
            return
        if self._reading and self._board.events.items:
            if len(self._inbox) < limits.UNREAD_EVENTS:
                self._inbox.extend([(event, True, conversation.turn_id) for event in conversation.events()])
            elif not self._ended:
                self._overflow()
        if self._board.outbox.waiting:
            self._sendable.set()
        self._changed.set()
        # Deadlines mostly move later, with every chunk; an early tick is cheaper than a new timer each time.
        deadline = conversation.next_deadline
        if deadline is not None and deadline < self._timer_due:
            self._stop_timer()
            self._timer_due = deadline
            self._timer = self._loop.call_later(deadline - conversation._clock(), self._tick)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_due = None, math.inf

    def _tick(self) -> None:
        self._stop_timer()
        self._conversation.tick()

    async def _read(self) -> None:
        unreadable = 0
        while not self._ended:
            try:
                async for event in self._board.provider.stream(self._connection):
                    unreadable = 0
                    self._take(event)
                    if self._ended:
                        return
                self._end(None)
            except (TypeError, ValueError) as error:  # the SDK could not parse one frame
                unreadable += 1
                logger.warning("skipped a frame that the SDK could not read (%s)", type(error).__name__)
                if unreadable >= _UNREADABLE_IN_A_ROW:
                    self._lose(error)
            except Exception as error:
                self._lose(error)

    def _take(self, event: object) -> None:
        try:
            with self._board.lock:  # other threads may be notifying
                self._conversation.receive(event)
        except (EventError, LimitError) as error:
            logger.warning("ignored a server event: %s", error)
        if self._reading:
            self._inbox.append((event, False, self._conversation.turn_id))
        self._pump()
        if len(self._inbox) >= limits.UNREAD_EVENTS:
            self._overflow()

    async def _write(self) -> None:
        try:
            while True:
                await self._sendable.wait()
                self._sendable.clear()
                self._batch.extend(self._conversation.data_to_send())
                while self._batch:
                    await self._board.provider.send(self._connection, self._batch[0])
                    self._batch.popleft()
                self._changed.set()
        except Exception as error:
            # What the server said before the socket broke may still be buffered.
            await asyncio.wait([self._reader], timeout=_LAST_WORDS_SECONDS)
            self._lose(error)

    def _overflow(self) -> None:
        self._end(limits.exceeded(limits.UNREAD_EVENTS, "unread events; iterate over the attachment"))

    def _lose(self, error: Exception) -> None:
        lost = ConnectionLostError(f"the connection was lost: {error}")
        lost.__cause__ = error
        self._end(lost)

    def _end(self, failure: TurnkeeperError | None) -> None:
        if not self._ended:
            self._ended, self._failure = True, failure
            logger.info("the connection ended%s", f" with {type(failure).__name__}" if failure else "")
            self._disconnect()
            if self._reading and not self._stays_open and not self._awaits_transcriber():
                self._conversation.close()  # now, so that the last commits come through the iteration

    def _disconnect(self) -> None:
        self._writer.cancel()
        unsent = len(self._batch)
        self._batch.clear()
        self._conversation.set_connected(False, unsent=unsent)

    @property
    def _stays_open(self) -> bool:
        return self._keep_open or self._failure is not None

    def _awaits_transcriber(self) -> bool:
        return self._board.options.external_stt and bool(self._board.history.slots)

    def _raise_failure(self) -> None:
        if self._failure is not None and not self._failure_raised:
            self._failure_raised = True
            raise self._failure

    async def _until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._changed.clear()
            await self._changed.wait()

    async def _linger(self) -> None:
        def slots_done() -> bool:
            if self._ended:
                return self._stays_open or not self._awaits_transcriber()
            return not self._board.history.slots

        await asyncio.sleep(0)  # lets the reader notice a drop that the application met first
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace):
                await self._until(lambda: self._ended or not (self._batch or self._sendable.is_set()))
                self._writer.cancel()  # nothing new starts while we hang up
                await self._until(slots_done)

    async def _detach(self) -> None:
        conversation, tasks = self._conversation, {self._reader, self._writer}
        self._reader.cancel()
        if not self._stays_open:
            conversation.close()
        self._ended = True
        self._disconnect()
        with self._board.lock:
            conversation._watchers.remove(self)
        self._stop_timer()
        jobs = Jobs.of(conversation).running if conversation.closed else set()
        await asyncio.wait({*tasks, *jobs}, timeout=max(self._grace, _LAST_WORDS_SECONDS))
