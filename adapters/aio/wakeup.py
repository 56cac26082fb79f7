"""Lets tasks sleep until something has changed."""

import asyncio


class Wakeup:
    """Like `asyncio.Event` with no flag. Every server event passes through one, and this costs less."""

    def __init__(self) -> None:
        self._sleepers: list[asyncio.Future[None]] = []

    def wait(self) -> asyncio.Future[None]:
        self._sleepers.append(future := asyncio.get_running_loop().create_future())
        return future

    def wake(self) -> None:
        if sleepers := self._sleepers:
            self._sleepers = []
            for future in sleepers:
                # The waiting task may have been cancelled.
                if not future.done():
                    future.set_result(None)
