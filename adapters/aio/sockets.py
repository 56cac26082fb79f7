"""What keeps a link's socket: one for `attach`, and one after another for `stay_attached`."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from functools import partial
from typing import Any

from .. import checks
from ..conversation.absent import NoConnection
from ..errors import TurnkeeperError
from ..machines.runtime.machine import Machine
from ..machines.sockets import connection
from ..machines.sockets.link import CLEAN_CLOSE, FAILURE
from . import failures
from .line import LAST_WORDS_SECONDS, Line
from .link import Link, lost
from .socket import NORMAL, Socket
from .transports import REJECTIONS, ClosedError, code_of, socket_for

logger = logging.getLogger("turnkeeper")

Connect = Callable[[str | None], AbstractAsyncContextManager[object]]

_CONNECT_SECONDS = 20
_WORKS_AFTER_SECONDS = 10
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 8
# These errors are bugs in the application's `connect`, so no retry can help.
_MISTAKES = (TypeError, AttributeError, NameError)


class Keeper(NoConnection):
    _link: Link
    handle: str | None = None
    opened: object = None
    """The application's own object for the socket."""

    async def keep(self, link: Link) -> None:
        self._link, link.core.router.connection = link, self
        try:
            await self._keep(link)
        finally:
            self.opened, link.core.router.connection = None, NoConnection()

    async def _keep(self, link: Link) -> None:
        raise NotImplementedError

    def renew(self, link: Link, connect: Connect | None, now: bool) -> None:
        raise TurnkeeperError("renew needs stay_attached, since attach cannot open another socket")


class OneSocket(Keeper):
    def __init__(self, socket: Socket, opened: object) -> None:
        self._socket, self.opened = socket, opened

    def handle_came(self, handle: str) -> None:
        self.handle = handle

    async def _keep(self, link: Link) -> None:
        link.line = Line(link, self._socket)
        if error := (await link.line.run()).error:
            link.fire(FAILURE, lost(error))
        else:
            link.fire(CLEAN_CLOSE)


class Connection(Machine, Keeper, chart=connection.ConnectionChart):
    _line: Line
    _error: BaseException
    _cause: str
    _connecting: asyncio.Timeout

    def __init__(self, connect: Connect, max_failures: int, handle: str | None) -> None:
        super().__init__()
        self._connect, self._max_failures = connect, max_failures
        self._failures = 0
        self._deadline = 0.0
        # Another thread has made this many renewals that our loop has yet to see.
        self._renewals = 0
        if handle is not None:
            self.fire(connection.FIRST_HANDLE, handle)

    def renew(self, link: Link, connect: Connect | None, now: bool) -> None:
        with link.core.lock:
            self._connect = connect or self._connect
            self._renewals += 1
            link.in_our_thread(lambda: self._take_renewals(link))
            link.core.renew(now)

    def _take_renewals(self, link: Link) -> None:
        """Also called before a socket is chosen or used, since `renew` must not be overtaken by either."""
        with link.core.lock:
            renewals, self._renewals = self._renewals, 0
            if renewals:
                self.fire(connection.RENEW)
                self._after_input(link)

    async def _keep(self, link: Link) -> None:
        link.after_input = partial(self._after_input, link)
        if self.handle is not None:
            link.core.handle_given()
        try:
            while not (self.is_in("over") or link.conversation.closed):
                await self._use_one()
                if self.is_in("offline"):
                    await self._back_off()
        except Exception as error:
            link.fire(FAILURE, error)

    async def _back_off(self) -> None:
        if self._failures >= self._max_failures:
            self.fire(connection.RETRY_LAST)
            return
        if self._failures:
            await asyncio.sleep(min(_FIRST_WAIT * 2 ** min(self._failures - 1, 10), _LONGEST_WAIT))
        self._take_renewals(self._link)
        self.fire(connection.RETRY)

    async def _use_one(self) -> None:
        # A socket counts as a failure until it is seen to work.
        self._failures += 1
        opening = self._connect(self.handle)
        if not hasattr(opening, "__aenter__"):
            checks.ran(opening)
            raise checks.wrong_type("what connect returns", "an async context manager", opening)
        stack = AsyncExitStack()
        try:
            async with asyncio.timeout(_CONNECT_SECONDS) as self._connecting:
                opened = await stack.enter_async_context(opening)
        except _MISTAKES:
            raise
        except Exception as error:
            self._failed(error, opened=False)
            return
        try:
            socket = socket_for(self._link.core.provider, opened)
            if self._begin(socket, opened):
                await self._run(socket)
        finally:
            self.opened = None
            try:
                async with asyncio.timeout(8 * LAST_WORDS_SECONDS):
                    await stack.aclose()
            except Exception as error:
                # The socket is gone either way.
                logger.info("closing a socket failed with %s", type(error).__name__)

    def _begin(self, socket: Socket, opened: object) -> bool:
        """Returns whether the socket that has just opened is to be used."""
        with self._link.core.lock:
            self._take_renewals(self._link)
            # `renew` came too late to stop this socket from opening.
            if self.is_in("abandoning"):
                self.fire(connection.DROPPED, ConnectionError("the call was renewed"))
            elif self.is_in("doomed") or self.is_in("turned_away"):
                # `connect` has passed on an error.
                self.fire(connection.REFUSED, ConnectionError(f"the session was refused ({self._cause})"))
            else:
                self.opened = opened
                self._line = self._link.line = Line(self._link, socket)
                self.fire(connection.OPENED)
                return True
        return False

    async def _run(self, socket: Socket) -> None:
        proof = asyncio.get_running_loop().call_later(_WORKS_AFTER_SECONDS, self.fire, connection.WORKS)
        try:
            error, we_left = await self._line.run()
        finally:
            proof.cancel()
        if error is None and not we_left and (code := await socket.close_code()) != NORMAL:
            error = ClosedError(code if isinstance(code, int) else 0)
        if error is None:
            self.fire(connection.HUNG_UP, ConnectionError("the session ended"))
        else:
            self._failed(error, opened=True)

    def _failed(self, error: Exception, *, opened: bool) -> None:
        if cause := failures.hopeless(error):
            self.fire(connection.FATAL, cause)
        if code_of(error) in REJECTIONS and not self._link.core.delivery.announcer.batch:
            self.fire(connection.RESTORE_REJECTED)
        self.fire(failures.event_for(error, opened=opened), error)

    def reply_ended(self, messages: dict[Any, Any]) -> None:
        if not any(message.interrupted for message in messages.values()):
            self.fire(connection.WORKS)

    def session_ending(self, seconds: float) -> None:
        self.fire(connection.SESSION_ENDING, seconds)

    def handle_came(self, handle: str) -> None:
        self.fire(connection.HANDLE, handle)

    def fatal(self, cause: str) -> None:
        self.fire(connection.FATAL, cause)
        if self._link.line:
            self._link.line.leave_in(LAST_WORDS_SECONDS)

    def frame_refused(self, cause: str) -> None:
        self.fire(connection.FRAME_REFUSED, cause)

    def _after_input(self, link: Link) -> None:
        if self.is_in("ending") or self.is_in("leaving"):
            call = link.core.router
            # Unlike a renewal, this move can wait for a tool, whose result only this session can take.
            quiet = call.at_rest and not (call.agent_busy or call.tool_blocking)
            self.fire(connection.QUIET if quiet else connection.BUSY)
        elif self.is_in("renewing") and link.core.router.ready_to_move:
            self.fire(connection.QUIET)

    # Actions.

    def restore(self, _: None) -> None:
        self._link.core.carry_on(resumed=False)

    def start_afresh(self, _: None) -> None:
        logger.warning("the server rejects sessions that are given the history, so this one is not")
        self._link.core.start_afresh()

    def resume(self, _: None) -> None:
        self._link.core.carry_on(resumed=True)

    def reset_failures(self, _: object) -> None:
        self._failures = 0

    def set_deadline(self, seconds: float) -> None:
        self._deadline = asyncio.get_running_loop().time() + max(seconds - 1, seconds / 2, LAST_WORDS_SECONDS)
        self.leave_at_deadline(None)

    def leave_at_deadline(self, _: None) -> None:
        self._line.leave_in(self._deadline - asyncio.get_running_loop().time())

    def leave_now(self, _: None) -> None:
        self._line.leave_in(0)

    def stop_connecting(self, _: None) -> None:
        # The wait for the socket may be over already.
        with suppress(RuntimeError):
            self._connecting.reschedule(0)

    def leave_shortly(self, _: None) -> None:
        """Leave soon but not at once, since the handle that covers a turn comes just after that turn."""
        self._line.leave_in(min(LAST_WORDS_SECONDS, self._deadline - asyncio.get_running_loop().time()))

    def disconnect(self, error: BaseException) -> None:
        logger.info("a socket ended with %s", type(error).__name__)
        self._error = error
        self._link.disconnect(lost(error))

    def end_call(self, _: object) -> None:
        self._link.fire(CLEAN_CLOSE)

    def give_up(self, _: None) -> None:
        self._link.fire(FAILURE, lost(self._error, f"gave up after {self._failures} failures in a row"))

    def keep_cause(self, cause: str) -> None:
        self._cause = cause

    def give_up_at_once(self, error: BaseException) -> None:
        self._link.fire(FAILURE, lost(error, f"the provider refuses this call ({self._cause})"))

    def keep_handle(self, handle: str) -> None:
        self.handle = handle

    def forget_handle(self, _: object) -> None:
        self.handle = None
