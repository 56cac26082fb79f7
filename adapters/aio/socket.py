"""The one small interface that every kind of connection is given."""

from collections.abc import AsyncIterator
from typing import Any

from ..conversation.core import Core
from ..provider import Frame

NORMAL, GOING_AWAY, NO_STATUS, ABNORMAL = 1000, 1001, 1005, 1006
CLEAN = (NORMAL, GOING_AWAY)


class Socket:
    """A connection that already has the methods of a `Transport`."""

    def __init__(self, connection: Any, *, binary: bool = False) -> None:
        """Unless `binary`, a message of bytes is JSON too, as Gemini's are."""
        self._connection, self._binary = connection, binary
        self._code: object = NORMAL

    def open(self, core: Core) -> None:
        """Is called before the first frame or event."""

    async def close(self) -> None:
        """Is called after the last frame or event. The application's own connection stays open."""

    def events(self) -> AsyncIterator[object]:
        """The server's events, until a clean close. Any other close raises."""
        events: AsyncIterator[object] = aiter(self._connection)
        return events

    async def send(self, frame: Frame) -> None:
        await self._connection.send(frame)

    async def close_code(self) -> object:
        """The code of the clean close that ended `events`."""
        return self._code

    def _closed(self, code: object, error: Exception) -> None:
        self._code = code
        if code not in CLEAN:
            raise error
