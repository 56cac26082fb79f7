"""Keeps messages that come again under new ids out of the history, as the replays chart directs."""

from collections import deque
from typing import NamedTuple

from ... import limits
from ...events import Message
from ...machines.call import replays
from ...machines.runtime.machine import Machine
from ...shapes import Role
from .by_id import ById
from .history import History
from .slots import Slot


class Item(NamedTuple):
    id: str
    role: Role
    text: str


def _print_of(role: Role, text: str) -> int:
    return hash((role, *text.split()))


def _prints_of(message: Message | Slot) -> tuple[int, ...]:
    """A server replays a cut reply whole."""
    wholes = [message.text + space + message.unheard for space in (" ", "") if message.unheard]
    return tuple(_print_of(message.role, text) for text in (message.text, *wholes))


class Replays(Machine, chart=replays.ReplaysChart):
    _undecided: Item

    def __init__(self, history: History, items: ById) -> None:
        super().__init__()
        self._history, self._items = history, items
        # Kept here and not read from the history, which `max_history` may keep short.
        self._committed: deque[tuple[int, ...]] = deque(maxlen=limits.REMEMBERED_PROVIDER_IDS)
        self._expected: list[tuple[int, ...]] = []
        history.on_commit.append(self.remember)

    def remember(self, message: Message | Slot) -> None:
        self._committed.append(_prints_of(message))

    def _is_next(self, item: Item) -> bool:
        found = _print_of(item.role, item.text)
        index = next((index for index, prints in enumerate(self._expected) if found in prints), -1)
        del self._expected[: index + 1]
        return index >= 0

    def user_spoke(self) -> None:
        self.fire(replays.SPEECH)

    def reply_began(self, *, ours: bool) -> None:
        self.fire(replays.OUR_REPLY if ours else replays.OTHER_REPLY)

    def socket_gone(self) -> None:
        self.fire(replays.SOCKET_GONE)

    def message_added(self, item_id: str, role: Role, text: str) -> None:
        item = Item(item_id, role, text)
        if self._items.knows(item.id):
            return
        if self.is_in("live") or not self._is_next(item):
            self.fire(replays.NEW_ITEM, item)
        else:
            self._items.ignore(item.id)
            self.fire(replays.KNOWN_USER_ITEM if item.role == "user" else replays.KNOWN_REPLY_ITEM, item)

    # Actions.

    def rewind(self, _: None) -> None:
        self._expected = [*self._committed, *map(_prints_of, self._history.slots)]

    def keep(self, item: Item) -> None:
        self._undecided = item

    def add(self, item: Item) -> None:
        self._items.add_message(*item)

    def add_kept(self, _: None) -> None:
        self.add(self._undecided)
