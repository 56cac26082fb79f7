"""What `beside` needs of a framework."""

import asyncio
import logging
from collections.abc import AsyncIterator
from typing import ClassVar

from ..aio.link import Link
from ..aio.socket import Socket
from ..errors import TurnkeeperError
from ..machines.sockets.link import FAILURE
from ..provider import Frame

logger = logging.getLogger("turnkeeper")

NO_XAI = "the Agents SDK cannot read xAI's response.done, and so sends no request after the first; use attach"


class Host(Socket):
    """It gives the link each server event itself, so that we see one before the framework reacts to it."""

    provider: ClassVar[str]
    link: Link

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    async def send_by_host(self, frame: Frame) -> None:
        raise NotImplementedError

    async def events(self) -> AsyncIterator[object]:
        # The block outlasts the framework's sockets, so this wait never ends.
        yield await asyncio.Future()

    async def send(self, frame: Frame) -> None:
        try:
            await self.send_by_host(frame)
        except (TypeError, ValueError):
            raise
        except Exception as error:
            # The framework will report its own socket's end, or reconnect.
            logger.info("the host could not send a frame (%s)", type(error).__name__)
            self.socket_gone()

    def fail(self, reason: str) -> None:
        """The host cannot be followed. The host's call goes on, and leaving the block raises the reason."""
        logger.error(reason)
        if self.link.is_in("open"):
            self.link.fire(FAILURE, TurnkeeperError(reason))

    def socket_gone(self) -> None:
        if self.link.is_online():
            is_sending = self.link.core.session.is_in("sending")
            self.link.conversation.set_connected(False, unsent=int(is_sending))
