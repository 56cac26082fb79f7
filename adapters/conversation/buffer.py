"""Events until the application drains them."""

from typing import Any

from ..limits import UNDRAINED_PARTIAL_CHARACTERS
from ..shapes import Role

_FRAME_OVERHEAD = 200


def is_partial(event: Any) -> bool:
    return type(event) is dict and bool(event["partial"])


def partial_size(events: list[Any]) -> int:
    return sum([len(event["text"]) + _FRAME_OVERHEAD for event in events if is_partial(event)])


class EventBuffer:
    """Partial frames that are left to pile up give way to the newest."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._room = UNDRAINED_PARTIAL_CHARACTERS

    def show(self, role: Role, line: str) -> None:
        self._room -= len(line) + _FRAME_OVERHEAD
        if self._room < 0:
            self.items[:] = [item for item in self.items if not is_partial(item)]
            self._room = UNDRAINED_PARTIAL_CHARACTERS
        self.items.append({"type": "transcript", "role": role, "text": line, "partial": True})

    def drain(self) -> list[Any]:
        items, self.items, self._room = self.items, [], UNDRAINED_PARTIAL_CHARACTERS
        return items
