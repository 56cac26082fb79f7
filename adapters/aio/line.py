"""Reads and writes one socket, until it ends."""

import asyncio
import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

from .. import provider
from ..conversation.core import Core
from .microphone import Chunk, Microphone
from .socket import Socket
from .wakeup import Wakeup

logger = logging.getLogger("turnkeeper")

LAST_WORDS_SECONDS = 0.25
_UNREADABLE_IN_A_ROW = 100
# Other tasks get a turn after this many frames from the microphone.
_FRAMES_IN_A_ROW = 8


class Shell(Protocol):
    core: Core
    microphone: Microphone
    sendable: asyncio.Event
    changed: Wakeup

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
        self._loop, self._patience = asyncio.get_running_loop(), shell.core.options.stall_timeout
        self._watchdog: asyncio.TimerHandle | None = None
        self._send_began: float | None = None
        # The application's task is kept here while it sends audio itself.
        self._sender: asyncio.Task[Any] | None = None
        self._sender_done, self._stopped, self._frames_sent = Wakeup(), False, 0
        # The flag stays set until the writer has sent what was kept for this socket.
        shell.sendable.set()
        self.writer = asyncio.create_task(self._write(), name="turnkeeper writer")

    def leave_in(self, seconds: float) -> None:
        # The line may have ended already.
        with suppress(RuntimeError):
            self._scope.reschedule(self._loop.time() + seconds)

    async def run(self) -> Ending:
        self._socket.open(self._shell.core)
        try:
            async with self._scope:
                return Ending(await self._read())
        except TimeoutError:
            return Ending(self._send_error, we_left=self._send_error is None)
        finally:
            self.stop_sending()
            await self._socket.close()

    async def _read(self) -> Exception | None:
        take, unreadable = self._shell.take, 0
        while True:
            try:
                async for event in self._socket.events():
                    if take(event):
                        await asyncio.sleep(0)
                    unreadable = 0
                return None
            except (TypeError, ValueError) as error:
                # The SDK could not parse one frame.
                unreadable += 1
                logger.warning("skipped a frame that the SDK could not read (%s)", type(error).__name__)
                if unreadable >= _UNREADABLE_IN_A_ROW:
                    return error
            except Exception as error:
                return error

    def stop_sending(self) -> None:
        """Nothing more is sent on this socket, and a send that is blocked is given up."""
        if not self._stopped:
            self._stopped = True
            for each in (self.writer, self._sender, self._watchdog):
                if each is not None:
                    each.cancel()

    def resume_sending(self) -> None:
        """For the frames that close a session, after `stop_sending`."""
        if self._stopped and self._send_error is None:
            self._stopped, self._watchdog = False, None
            self.writer = asyncio.create_task(self._write(), name="turnkeeper writer")

    def _fail(self, error: Exception) -> None:
        self._send_error = error
        self.stop_sending()
        # What the server said before the socket broke may still be buffered.
        self.leave_in(LAST_WORDS_SECONDS)

    def _watch_send(self) -> None:
        """Fails a send that is blocked. One timer serves all frames, since a timer for each is costly."""
        self._watchdog = None
        if self._send_began is None:
            return
        if (deadline := self._send_began + self._patience) <= self._loop.time():
            self._fail(TimeoutError())
        else:
            self._watchdog = self._loop.call_at(deadline, self._watch_send)

    async def _send(self, frame: provider.Frame) -> bool:
        """Returns False if the SDK refused this frame."""
        self._send_began = self._loop.time()
        if self._watchdog is None and 0 < self._patience < math.inf:
            self._watchdog = self._loop.call_later(self._patience, self._watch_send)
        try:
            await self._socket.send(frame)
        except (TypeError, ValueError) as error:
            logger.warning("the SDK refused to send a frame (%s)", type(error).__name__)
            return False
        finally:
            self._send_began = None
        return True

    def _frames_of(self, audio: bytes, sample_rate: int) -> Iterable[provider.Frame]:
        try:
            return list(self._shell.core.provider.write(provider.Microphone(audio, sample_rate)) or ())
        except Exception as error:
            logger.warning("the provider could not write Microphone (%s)", type(error).__name__)
            return ()

    def _keep_for_next_socket(self, audio: bytes, sample_rate: int) -> None:
        self._shell.microphone.put_back(Chunk(audio, sample_rate, self._shell.core.clock()))

    def is_idle(self) -> bool:
        """Whether no frame is being sent, or waiting to be."""
        shell = self._shell
        return not (self._stopped or self._sender or shell.sendable.is_set() or shell.core.outbox.waiting)

    async def send_audio(self, audio: bytes, sample_rate: int) -> None:
        """On an idle line, the application's own task sends. That saves two turns of the loop a frame."""
        task = self._sender = asyncio.current_task()
        try:
            for frame in self._frames_of(audio, sample_rate):
                await self._send(frame)
        except asyncio.CancelledError:
            # If only `stop_sending` has cancelled the application's task, that must not end the task.
            if not (self._stopped and task and task.uncancel() == 0):
                raise
            self._keep_for_next_socket(audio, sample_rate)
        except Exception as error:
            self._sender = None
            self._keep_for_next_socket(audio, sample_rate)
            self._fail(error)
        finally:
            self._sender = None
            self._sender_done.wake()
        self._frames_sent += 1
        # A sender that never waits must not starve the reader.
        if self._frames_sent % _FRAMES_IN_A_ROW == 0:
            await asyncio.sleep(0)

    async def _send_kept(self, chunk: Chunk) -> None:
        try:
            for frame in self._frames_of(chunk.data, chunk.sample_rate):
                await self._send(frame)
        except BaseException:
            self._shell.microphone.put_back(chunk)
            raise

    async def _write(self) -> None:
        shell = self._shell
        core, microphone = shell.core, shell.microphone
        try:
            while True:
                if self._sender:
                    await self._sender_done.wait()
                elif (frame := core.begin_send()) is not None:
                    (core.end_send if await self._send(frame) else core.send_failed)()
                elif microphone.chunks:
                    await self._send_kept(microphone.take())
                else:
                    shell.sendable.clear()
                    shell.changed.wake()
                    await shell.sendable.wait()
        except Exception as error:
            self._fail(error)
