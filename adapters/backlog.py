"""Waiting notifications in order, and the ids already notified. Both kinds of queue keep theirs here."""

from collections import OrderedDict
from typing import Generic, Protocol, TypeVar

from . import limits


class Entry(Protocol):
    @property
    def tool_call_id(self) -> str | None: ...


E = TypeVar("E", bound=Entry)


class Backlog(Generic[E]):
    def __init__(self) -> None:
        self.waiting: OrderedDict[E, None] = OrderedDict()
        self._queued_ids: dict[str, E] = {}
        self._recent_ids: limits.Recent[str, E] = limits.Recent(limits.REMEMBERED_IDS)

    @property
    def front(self) -> E | None:
        return next(iter(self.waiting), None)

    def known(self, tool_call_id: str | None) -> E | None:
        if tool_call_id is None:
            return None
        return self._queued_ids.get(tool_call_id) or self._recent_ids.get(tool_call_id)

    def remember(self, entry: E) -> None:
        if entry.tool_call_id is not None:
            self._recent_ids.remember(entry.tool_call_id, entry)

    def forget(self, entry: E) -> None:
        if entry.tool_call_id is not None and self._recent_ids.get(entry.tool_call_id) is entry:
            del self._recent_ids[entry.tool_call_id]

    def forget_id(self, tool_call_id: str) -> None:
        self._queued_ids.pop(tool_call_id, None)
        self._recent_ids.pop(tool_call_id, None)

    def remembered(self) -> list[E]:
        return list(self._recent_ids.values())

    def check_room(self) -> None:
        if len(self.waiting) >= limits.QUEUED_NOTIFICATIONS:
            raise limits.exceeded(limits.QUEUED_NOTIFICATIONS, "queued notifications")

    def admit(self, entry: E, *, front: bool) -> None:
        """Queue a new entry, unless the queue is full."""
        self.check_room()
        self.remember(entry)
        self.put(entry, front=front)

    def put(self, entry: E, *, front: bool) -> None:
        self.waiting[entry] = None
        self.waiting.move_to_end(entry, last=not front)
        if entry.tool_call_id is not None:
            self._queued_ids[entry.tool_call_id] = entry

    def remove(self, entry: E) -> None:
        if entry in self.waiting:
            del self.waiting[entry]
            if entry.tool_call_id is not None and self._queued_ids.get(entry.tool_call_id) is entry:
                del self._queued_ids[entry.tool_call_id]

    def clear(self) -> None:
        self.waiting.clear()
        self._queued_ids.clear()
        self._recent_ids.clear()
