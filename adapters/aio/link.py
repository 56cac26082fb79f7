"""The tasks and the timer that run a conversation on one socket, as the attachment chart directs."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from .. import limits
from ..conversation.conversation import Conversation, core_of
from ..errors import ConnectionLostError, EventError, LimitError, NoLoopError, TurnkeeperError
from ..machines import attachment
from ..machines.runtime.machine import Machine
from .inbox import Inbox
from .jobs import Jobs
from .transports import Transport

logger = logging.getLogger("turnkeeper")

T = TypeVar("T")

_UNREADABLE_IN_A_ROW = 100
_LAST_WORDS_SECONDS = 0.25


class Link(Machine, chart=attachment.AttachmentChart):
    _loop: asyncio.AbstractEventLoop
    _thread: int
    _reader: asyncio.Task[None]
    _writer: asyncio.Task[None]
    _error: TurnkeeperError

    def __init__(
        self, conversation: Conversation, transport: Transport, grace: float, keep_open: bool
    ) -> None:
        super().__init__()
        self._conversation, self._core, self._transport = conversation, core_of(conversation), transport
        self._grace, self._keep_open = grace, keep_open
        self._inbox = Inbox()
        self.inbox = self._inbox.entries
        self._changed, self._sendable = asyncio.Event(), asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = math.inf

    def enter(self) -> None:
        if self._conversation.closed:
            raise TurnkeeperError("the conversation is closed")
        if any(isinstance(each, Link) for each in self._core.watchers):
            self.refuse(None)
        self.fire(attachment.ENTER)
        self._conversation.tick()  # no timer ran between sockets
        self._conversation.set_connected(True)

    async def leave(self) -> None:
        self.fire(attachment.LEAVE)
        try:
            if self._core.options.playback and self.is_in("open") and not self._keep_open:
                self._conversation.set_held(True)
                self._conversation.interrupt()  # nobody is listening while we linger
            await self._linger()
        finally:
            self.fire(attachment.DETACH)
            jobs = Jobs.of(self._conversation).running if self._conversation.closed else set()
            await asyncio.wait(
                {self._reader, self._writer, *jobs}, timeout=max(self._grace, _LAST_WORDS_SECONDS)
            )

    def raise_failure(self) -> None:
        if error := self.fire(attachment.REPORT):
            raise error

    async def until(self, done: Callable[[], bool]) -> None:
        while not done():
            self._changed.clear()
            await self._changed.wait()

    def in_a_loop(self, start: Callable[[], T]) -> T:
        """Call `start` in this thread's running event loop, or else in ours."""
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            if self.is_in("new") or not self._loop.is_running():
                raise NoLoopError(
                    "no event loop is running for this job; start it inside the block"
                ) from None

            async def started() -> T:
                return start()

            return asyncio.run_coroutine_threadsafe(started(), self._loop).result()
        return start()

    def __call__(self) -> None:
        """The conversation has had an input, perhaps in another thread."""
        if threading.get_ident() == self._thread:
            self._pump()
        else:
            self._loop.call_soon_threadsafe(self._pump)

    def _pump(self) -> None:
        if self.is_in("left"):
            return
        core = self._core
        if core.events.items:
            self.fire(attachment.NEW_EVENTS)
        if len(self.inbox) >= limits.UNREAD_EVENTS:
            overflow = limits.exceeded(limits.UNREAD_EVENTS, "unread events; iterate over the attachment")
            if self.is_in("open"):
                self.fire(attachment.FAILURE, overflow)
        if core.outbox.waiting:
            self._sendable.set()
        self._changed.set()
        # Deadlines mostly move later, with every chunk; an early tick is cheaper than a new timer each time.
        deadline = self._conversation.next_deadline
        if deadline is not None and deadline < self._timer_due:
            self._stop_timer()
            self._timer_due = deadline
            self._timer = self._loop.call_later(deadline - core.clock(), self._tick)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_due = None, math.inf

    def _tick(self) -> None:
        self._stop_timer()
        self._conversation.tick()

    async def _read(self) -> None:
        unreadable = 0
        while self.is_in("open"):
            try:
                async for event in self._transport:
                    unreadable = 0
                    if self._take(event) and self._inbox.has_audio():
                        await asyncio.sleep(
                            0
                        )  # in a burst, the handler gets audio before a later event cuts it
                    if not self.is_in("open"):
                        return
                self.fire(attachment.CLEAN_CLOSE)
            except (TypeError, ValueError) as error:  # the SDK could not parse one frame
                unreadable += 1
                logger.warning("skipped a frame that the SDK could not read (%s)", type(error).__name__)
                if unreadable >= _UNREADABLE_IN_A_ROW:
                    self._lose(error)
            except Exception as error:
                self._lose(error)

    def _take(self, event: object) -> bool:
        """Returns whether the event ended a reply."""
        replying = self._core.gives_audio and not self._core.floor.is_in("idle")
        try:
            with self._core.lock:  # other threads may be notifying
                self._conversation.receive(event)
        except (EventError, LimitError) as error:
            logger.warning("ignored a server event: %s", error)
        if self.is_in("reading"):
            self.inbox.append((event, False, self._conversation.turn_id))
        self._pump()
        return replying and self._core.floor.is_in("idle")

    async def _write(self) -> None:
        core = self._core
        patience = core.options.stall_timeout if 0 < core.options.stall_timeout < math.inf else None
        try:
            while True:
                await self._sendable.wait()
                while (frame := core.begin_send()) is not None:
                    async with asyncio.timeout(patience):
                        await self._transport.send(frame)
                    core.end_send()
                self._sendable.clear()
                self._changed.set()
        except Exception as error:
            # What the server said before the socket broke may still be buffered.
            await asyncio.wait([self._reader], timeout=_LAST_WORDS_SECONDS)
            self._lose(error)

    def _lose(self, error: Exception) -> None:
        lost = ConnectionLostError(f"the connection was lost: {str(error) or type(error).__name__}")
        lost.__cause__ = error
        self.fire(attachment.FAILURE, lost)

    def _awaits_transcriber(self) -> bool:
        return self._core.options.external_stt and bool(self._core.history.slots)

    async def _linger(self) -> None:
        def slots_done() -> bool:
            if self.is_in("open"):
                return not self._core.history.slots
            return self._keep_open or not (self.is_in("closed") and self._awaits_transcriber())

        await asyncio.sleep(0)  # lets the reader notice a drop that the application met first
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace):
                await self.until(lambda: not (self.is_in("open") and self._sendable.is_set()))
                self._writer.cancel()  # nothing new starts while we hang up
                await self.until(slots_done)

    # Actions.

    def refuse(self, _: None) -> None:
        raise TurnkeeperError("already attached: leave that block, then call attach() again")

    def start(self, _: None) -> None:
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._reader = asyncio.create_task(self._read(), name="turnkeeper reader")
        self._writer = asyncio.create_task(self._write(), name="turnkeeper writer")
        self._core.watchers.append(self)

    def pass_on(self, _: None) -> None:
        if len(self.inbox) < limits.UNREAD_EVENTS:
            self._inbox.add_ours(self._conversation.events(), self._conversation.turn_id)

    def put_back_unread(self, _: None) -> None:
        with self._core.lock:
            self._core.events.items[:0] = self._inbox.take_ours()

    def stop(self, _: None) -> None:
        self._reader.cancel()
        self._stop_timer()
        with self._core.lock:
            self._core.watchers.remove(self)

    def keep_error(self, error: TurnkeeperError) -> None:
        logger.info("the connection ended with %s", type(error).__name__)
        self._error = error

    def give_error(self, _: None) -> TurnkeeperError:
        return self._error

    def disconnect(self, _: object) -> None:
        self._writer.cancel()
        self._conversation.set_connected(False, unsent=int(self._core.floor.is_in("sending")))

    def end_call(self, _: None) -> None:
        if self._conversation.closed or not self._keep_open:  # closing again ends the jobs
            self._conversation.close()

    def end_call_now(self, _: None) -> None:
        if not self._awaits_transcriber():
            self.end_call(None)
