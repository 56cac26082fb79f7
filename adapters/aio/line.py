"""Reads and writes one socket, until it ends."""

import asyncio
import logging
import math
from contextlib import suppress
from typing import NamedTuple, Protocol

from .. import provider
from ..conversation.core import Core
from .microphone import Microphone
from .transports import Socket

logger = logging.getLogger("turnkeeper")

LAST_WORDS_SECONDS = 0.25
_UNREADABLE_IN_A_ROW = 100


class Shell(Protocol):
    core: Core
    microphone: Microphone
    sendable: asyncio.Event
    changed: asyncio.Event

    def take(self, event: object) -> bool:
        """Returns whether the application should have a turn before the next event."""


class Ending(NamedTuple):
    error: Exception | None
    """None after a clean close, or if we left."""
    we_left: bool = False


class Line:
    def __init__(self, shell: Shell, socket: Socket) -> None:
        self._shell, self._socket = shell, socket
        self._scope = asyncio.timeout(None)
        self._send_error: Exception | None = None
        shell.microphone.keep_latest(shell.core.clock())
        self.writer = asyncio.create_task(self._write(), name="turnkeeper writer")

    def leave_in(self, seconds: float) -> None:
        with suppress(RuntimeError):  # it has ended
            self._scope.reschedule(asyncio.get_running_loop().time() + seconds)

    async def run(self) -> Ending:
        try:
            async with self._scope:
                return Ending(await self._read())
        except TimeoutError:
            return Ending(self._send_error, we_left=self._send_error is None)
        finally:
            self.writer.cancel()

    async def _read(self) -> Exception | None:
        take, unreadable = self._shell.take, 0
        while True:
            try:
                async for event in self._socket.events():
                    if take(event):
                        await asyncio.sleep(0)
                    unreadable = 0
                return None
            except (TypeError, ValueError) as error:  # the SDK could not parse one frame
                unreadable += 1
                logger.warning("skipped a frame that the SDK could not read (%s)", type(error).__name__)
                if unreadable >= _UNREADABLE_IN_A_ROW:
                    return error
            except Exception as error:
                return error

    async def _send(self, frame: provider.Frame) -> bool:
        """Returns False if the SDK refused this frame."""
        patience = self._shell.core.options.stall_timeout
        try:
            async with asyncio.timeout(patience if 0 < patience < math.inf else None):
                await self._socket.send(frame)
        except (TypeError, ValueError) as error:
            logger.warning("the SDK refused to send a frame (%s)", type(error).__name__)
            return False
        return True

    async def _write(self) -> None:
        shell = self._shell
        core, microphone = shell.core, shell.microphone
        try:
            while True:
                if (frame := core.begin_send()) is not None:
                    (core.end_send if await self._send(frame) else core.send_failed)()
                elif microphone.chunks:
                    chunk = microphone.take()
                    command = provider.Microphone(core.unless_muted(chunk.data), chunk.sample_rate)
                    for each in core.provider.write(command) or ():
                        await self._send(each)
                else:
                    shell.sendable.clear()
                    shell.changed.set()
                    await shell.sendable.wait()
        except Exception as error:
            self._send_error = error
            self.leave_in(LAST_WORDS_SECONDS)  # what the server said before the socket broke may be buffered
