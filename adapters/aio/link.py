"""Runs a conversation inside one `async with` block, as the link chart directs."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

from .. import limits
from ..conversation.conversation import Conversation, core_of
from ..errors import ConnectionLostError, EventError, LimitError, NoLoopError, TurnkeeperError
from ..machines.runtime.machine import Machine
from ..machines.sockets import link
from .inbox import Inbox
from .jobs import Jobs
from .line import LAST_WORDS_SECONDS, Line
from .microphone import Chunk, microphone_of
from .transports import REJECTIONS, code_of
from .wakeup import Wakeup

logger = logging.getLogger("turnkeeper")

T = TypeVar("T")

# The handler gets a turn once this many events are unread.
_BURST = 100


def lost(error: BaseException, what: str = "the connection was lost") -> ConnectionLostError:
    wrapped = ConnectionLostError(f"{what}: {str(error) or type(error).__name__}")
    wrapped.__cause__ = error
    return wrapped


class Link(Machine, chart=link.LinkChart):
    """It is given `run`, which keeps one socket or many, and ends by firing `clean_close` or `failure`."""

    _loop: asyncio.AbstractEventLoop
    _thread: int
    _runner: asyncio.Task[None]
    _error: Exception

    def __init__(
        self,
        conversation: Conversation,
        run: Callable[["Link"], Coroutine[Any, Any, None]],
        grace: float,
        keep_open: bool,
    ) -> None:
        super().__init__()
        self.conversation, self.core, self._run = conversation, core_of(conversation), run
        self._grace, self._keep_open = grace, keep_open
        self._inbox = Inbox()
        self.inbox, self.microphone = self._inbox.entries, microphone_of(conversation)
        # This line belongs to the latest socket.
        self.line: Line | None = None
        self.changed, self.sendable = Wakeup(), asyncio.Event()
        """`sendable` is set for as long as the writer has work."""
        self.after_input: Callable[[], None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._timer_due = math.inf

    def enter(self, *, connected: bool, restore: bool) -> None:
        if self.conversation.closed:
            raise TurnkeeperError("the conversation is closed")
        if any(isinstance(each, Link) for each in self.core.watchers):
            self.refuse(None)
        self.fire(link.ENTER)
        core, hearing = self.core, self.core.router.hearing
        if core.router.gives_audio and hearing.given == math.inf:
            core.given(hearing.total - core.events.audio_bytes)
        # No timer ran between attachments.
        self.conversation.tick()
        self.conversation.set_connected(connected, restore=restore)

    async def leave(self) -> None:
        self.fire(link.LEAVE)
        self.core.context.reader, was_held = None, self.core.router.floor.is_in("paused")
        hushes = self.core.router.hearing.is_following() and self.is_online() and not self._keep_open
        try:
            if hushes:
                self.conversation.set_held(True)
                # Nobody is listening while we linger.
                self.conversation.interrupt()
            await self._linger()
            await self._close_session()
        finally:
            self.fire(link.DETACH)
            # The socket has dropped meanwhile.
            if hushes and not self.conversation.closed:
                self.conversation.set_held(was_held)
            jobs = Jobs.of(self.conversation).running if self.conversation.closed else set()
            ours = {self._runner, *([self.line.writer] if self.line else [])}
            try:
                await asyncio.wait({*ours, *jobs}, timeout=max(self._grace, LAST_WORDS_SECONDS))
            finally:
                # The runner is still closing a socket whose server does not answer.
                if self._runner.cancel():
                    await asyncio.wait(ours, timeout=LAST_WORDS_SECONDS)

    def is_online(self) -> bool:
        return self.is_in("open") and not self.core.session.is_in("disconnected")

    def raise_failure(self) -> None:
        if error := self.fire(link.REPORT):
            raise error

    async def until(self, done: Callable[[], bool]) -> None:
        while not done():
            await self.changed.wait()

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

    def read_by_this_task(self) -> None:
        if self.core.router.gives_audio and self.is_in("reading"):
            self.core.context.reader = asyncio.current_task(), self._inbox.has_audio

    def _takes_audio(self) -> bool:
        return self.is_in("reading") and self.is_in("open") and self.core.session.is_in("connected")

    def send_audio(self, data: bytes, sample_rate: int) -> Coroutine[Any, Any, None]:
        if self.line and self.line.is_idle() and self._takes_audio():
            return self.line.send_audio(data, sample_rate)
        return self._queue_audio(data, sample_rate)

    async def _queue_audio(self, data: bytes, sample_rate: int) -> None:
        microphone, now = self.microphone, self.core.clock()
        microphone.put(Chunk(data, sample_rate, now))
        if self._takes_audio():
            self.sendable.set()
            await self.until(lambda: not (microphone.chunks and self._takes_audio()))
        else:
            microphone.keep_latest(now)
            # A sender that never waits must not starve the reconnection.
            await asyncio.sleep(0)

    def __call__(self) -> None:
        """The conversation has had an input, perhaps in another thread."""
        self.in_our_thread(self._pump)

    def in_our_thread(self, action: Callable[[], object]) -> None:
        if threading.get_ident() == self._thread:
            action()
        else:
            self._loop.call_soon_threadsafe(action)

    def take(self, event: object) -> bool:
        core, inbox = self.core, self.inbox
        # Other threads may be notifying.
        with core.lock:
            settled = core.settlings
            try:
                self.conversation.receive(event)
            except (EventError, LimitError) as error:
                logger.warning("ignored a server event: %s", error)
            self.fire(link.SERVER_EVENT, event)
        # Nearly all the traffic is deltas, which need nothing more.
        if settled == core.settlings and len(inbox) < _BURST:
            self.changed.wake()
            if core.timers.earliest < self._timer_due:
                self._set_timer()
            return False
        self._pump()
        if not self.is_in("open"):
            return True
        # In a burst the handler gets its turn before events pile up, and before a later one can cut a
        # finished reply. But a frame that is waiting must see the rest of the burst first.
        return not core.outbox.waiting and (
            len(inbox) >= _BURST or (core.router.speakers.is_in("idle") and self._inbox.has_audio())
        )

    def given(self, mark: int) -> None:
        """The application has read audio up to this mark, which may have started the player's timer."""
        self.core.given(mark)
        if self.core.timers.earliest < self._timer_due:
            self._set_timer()

    def _pump(self) -> None:
        if self.is_in("left"):
            return
        core = self.core
        if core.events.items:
            self.fire(link.NEW_EVENTS)
        if self._inbox.is_full() and self.is_in("open"):
            self.fire(
                link.FAILURE,
                limits.exceeded(limits.UNREAD_EVENTS, "unread events; iterate over the attachment"),
            )
        if core.outbox.waiting:
            self.sendable.set()
        self.changed.wake()
        if self.after_input:
            self.after_input()
        self._set_timer()

    def _set_timer(self) -> None:
        # Deadlines mostly move later, with every chunk; an early tick is cheaper than a new timer each time.
        deadline = self.conversation.next_deadline
        if deadline is not None and deadline < self._timer_due:
            self._stop_timer()
            self._timer_due = deadline
            self._timer = self._loop.call_later(deadline - self.core.clock(), self._tick)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer, self._timer_due = None, math.inf

    def _tick(self) -> None:
        self._stop_timer()
        self.conversation.tick()

    def _awaits_transcriber(self) -> bool:
        return self.core.options.external_stt and bool(self.core.history.slots)

    async def _linger(self) -> None:
        def slots_done() -> bool:
            if self.is_online():
                return not self.core.history.awaits_text()
            return self._keep_open or not (self.is_in("closed") and self._awaits_transcriber())

        # The reader gets a turn to notice a drop that the application met first.
        await asyncio.sleep(0)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._grace):
                await self.until(lambda: not (self.is_online() and self.sendable.is_set()))
                if self.line:
                    # Nothing new starts while we hang up.
                    self.line.stop_sending()
                await self.until(slots_done)

    async def _close_session(self) -> None:
        """Some servers give their final usage only once they are told that the call is over."""
        if not (self.line and self.is_online() and list(self.core.provider.closing() or ())):
            return
        self.end_call(None)
        if self.core.translator.awaits_last_usage:
            self.line.resume_sending()
            with suppress(TimeoutError):
                async with asyncio.timeout(self._grace):
                    await self.until(
                        lambda: not (self.core.translator.awaits_last_usage and self.is_in("open"))
                    )

    # Actions.

    def refuse(self, _: None) -> None:
        raise TurnkeeperError("already attached: leave that block, then call attach() again")

    def start(self, _: None) -> None:
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._runner = asyncio.create_task(self._run(self), name="turnkeeper reader")
        self.core.watchers.append(self)

    def pass_on_both(self, event: object) -> None:
        core = self.core
        self.inbox.append((event, False, core.history.turn_id))
        if core.events.items and not self._inbox.is_full():
            self._inbox.add_ours(core.events.drain(), core.history.turn_id)

    def pass_on(self, _: None) -> None:
        if not self._inbox.is_full():
            with self.core.lock:
                self._inbox.add_ours(self.core.events.drain(), self.core.history.turn_id)

    def put_back_unread(self, _: None) -> None:
        with self.core.lock:
            self.core.events.items[:0] = self._inbox.take_ours()

    def stop(self, _: None) -> None:
        self._runner.cancel()
        self._stop_timer()
        self.changed.wake()
        with self.core.lock:
            self.core.watchers.remove(self)

    def keep_error(self, error: Exception) -> None:
        logger.info("the connection ended with %s", type(error).__name__)
        self._error = error
        if asyncio.current_task() is not self._runner or isinstance(error, LimitError):
            self._runner.cancel()

    def give_error(self, _: None) -> Exception:
        return self._error

    def disconnect(self, error: BaseException | None) -> None:
        if self.line:
            self.line.stop_sending()
        if error is not None and code_of(error.__cause__) in REJECTIONS:
            self.core.rejected()
        self.conversation.set_connected(False, unsent=int(self.core.session.is_in("sending")))

    def end_call(self, _: None) -> None:
        # Closing again ends the jobs.
        if self.conversation.closed or not self._keep_open:
            self.conversation.close()

    def end_call_now(self, _: None) -> None:
        if not self._awaits_transcriber():
            self.end_call(None)
