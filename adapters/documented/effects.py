"""Runs a `TranscriptManager`'s calls to the application: in order, and after its state has changed."""

from collections import deque
from collections.abc import Callable
from functools import partial

from .. import checks

Effect = Callable[[], object]


class Effects:
    """A queue of effects that survives callbacks which raise or call back in.

    A call made from a callback only adds to the queue, which the outermost call is running. A history
    write that raises stays first among the writes, and holds back those after it until the next run.
    """

    __slots__ = ("_error", "_running", "_writes_stuck", "pending", "writes")

    def __init__(self) -> None:
        self.pending: deque[Effect] = deque()
        self.writes: deque[Effect] = deque()
        self._running = self._writes_stuck = False
        self._error: BaseException | None = None

    def add_write(self, write: Effect) -> None:
        self.writes.append(write)
        self.pending.append(partial(self._write_through, write))

    def retry_writes(self) -> None:
        """Queue another try of the writes that an earlier call left."""
        if self.writes:
            self.pending.append(partial(self._write_through, self.writes[-1]))

    def _write_through(self, last: Effect) -> None:
        while self.writes and not self._writes_stuck:
            self._writes_stuck = True
            checks.ran(self.writes[0]())
            self._writes_stuck = False
            if self.writes.popleft() is last:
                return

    def attempt(self, effect: Effect) -> None:
        """Run one effect now, keeping its exception for the end of the run."""
        try:
            if (result := effect()) is not None:
                checks.ran(result)
        except BaseException as error:
            # A cancellation must not leave half a flush behind either.
            self._error = self._error or error

    def run(self) -> None:
        if self._running:
            return
        self._running = True
        while self.pending:
            # It stays in the queue while it runs, so that frames of nested calls line up behind it.
            self.attempt(self.pending[0])
            self.pending.popleft()
        error, self._error = self._error, None
        self._running = self._writes_stuck = False
        if error is not None:
            raise error
