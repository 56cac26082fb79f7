"""Hold, priority and deduplication: shared by `BackgroundNotificationQueue` and `Conversation`."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from . import _limits as limits
from .machines.queue import QueueChart
from .machines.table import Machine


class Entry(Protocol):
    @property
    def tool_call_id(self) -> str | None: ...


E = TypeVar("E", bound=Entry)


class Backlog(Machine, Generic[E], chart=QueueChart):
    """Waiting entries, as the queue chart directs them. `send` is given each one that may go."""

    __slots__ = ("_flushes", "_queued_ids", "_recent_ids", "_send", "waiting")

    def __init__(self, send: Callable[[E], object]) -> None:
        super().__init__()
        self._send = send
        self.waiting: OrderedDict[E, None] = OrderedDict()
        self._queued_ids: dict[str, E] = {}
        self._recent_ids: limits.Recent[str, E] = limits.Recent(limits.REMEMBERED_IDS)
        self._flushes = 0

    @property
    def front(self) -> E | None:
        return next(iter(self.waiting), None)

    def known(self, tool_call_id: str | None) -> E | None:
        if tool_call_id is None:
            return None
        return self._queued_ids.get(tool_call_id) or self._recent_ids.get(tool_call_id)

    def put(self, entry: E, *, front: bool) -> None:
        self.waiting[entry] = None
        self.waiting.move_to_end(entry, last=not front)
        if entry.tool_call_id is not None:
            self._queued_ids[entry.tool_call_id] = entry

    def remove(self, entry: E) -> None:
        if entry in self.waiting:
            del self.waiting[entry]
            if entry.tool_call_id is not None:
                self._queued_ids.pop(entry.tool_call_id, None)

    def clear(self) -> None:
        self.waiting.clear()
        self._queued_ids.clear()
        self._recent_ids.clear()

    def _remember(self, entry: E) -> None:
        if entry.tool_call_id is not None:
            self._recent_ids.remember(entry.tool_call_id, entry)

    def _admit(self, entry: E, *, front: bool) -> None:
        if len(self.waiting) >= limits.QUEUED_NOTIFICATIONS:
            raise limits.exceeded(limits.QUEUED_NOTIFICATIONS, "queued notifications")
        self._remember(entry)
        self.put(entry, front=front)

    def push_back(self, entry: E) -> None:
        self._admit(entry, front=False)

    def push_front(self, entry: E) -> None:
        self._admit(entry, front=True)

    def send_now(self, entry: E) -> None:
        self._remember(entry)  # first, in case `send` offers the same id again
        try:
            self._send(entry)
        except BaseException:
            if entry.tool_call_id is not None and self._recent_ids.get(entry.tool_call_id) is entry:
                del self._recent_ids[entry.tool_call_id]
            raise

    def go_ahead(self, action: Callable[[], object]) -> None:
        action()

    def flush_one(self, _: None) -> None:
        self._flushes += 1
        if self._flushes > 1:
            return  # `send` completed a turn: the loop below takes it, so the stack stays flat
        try:
            while self._flushes:
                self.fire("proceed", self.send_front)
                self._flushes -= 1
        finally:
            self._flushes = 0

    def send_front(self) -> None:
        if (entry := self.front) is not None:
            self._send(entry)  # before removing it, so that a failure leaves it at the front
            self.remove(entry)
