"""An event loop with real sockets, whose clock jumps ahead whenever nothing is ready."""

import asyncio
import selectors
import time
from typing import Any

from ...clock import FakeClock

# Bytes on loopback get this many real seconds to arrive.
_IN_TRANSIT = 5e-5
# Each round takes this long, or a timer that rings a rounding error early would ring for ever.
_STEP = 1e-6
_LOCAL = (None, "localhost", "127.0.0.1", "::1")


class _Selector(selectors.SelectSelector):
    """Plain `select`, because `epoll` cannot wait less than a millisecond."""

    def __init__(self, clock: FakeClock) -> None:
        super().__init__()
        self._clock = clock
        self.threads: set[asyncio.Future[Any]] = set()

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        # A thread's work takes the time that it really takes.
        if self.threads or timeout is None:
            began = time.monotonic()
            ready = super().select(timeout)
            self._clock.now += time.monotonic() - began + _STEP
        else:
            ready = super().select(min(timeout, _IN_TRANSIT))
            self._clock.now += _STEP if ready else timeout + _STEP
        return ready


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self, clock: FakeClock) -> None:
        self._clock, self._waiter = clock, _Selector(clock)
        super().__init__(self._waiter)

    def time(self) -> float:
        return self._clock.now

    def run_in_executor(self, *arguments: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        future: asyncio.Future[Any] = super().run_in_executor(*arguments)
        self._waiter.threads.add(future)
        future.add_done_callback(self._waiter.threads.discard)
        return future

    async def shutdown_default_executor(self, *arguments: Any) -> None:
        # The loop waits for a thread of its own, with a timeout.
        self._waiter.threads.add(self.create_future())
        await super().shutdown_default_executor(*arguments)

    async def getaddrinfo(self, host: Any, *arguments: Any, **options: Any) -> Any:
        """A client that was made before the test would call the real provider, with the real key."""
        if host not in _LOCAL:
            raise OSError(
                f"a test on the fake provider cannot reach {host}; make the client inside the agent"
            )
        return await super().getaddrinfo(host, *arguments, **options)
