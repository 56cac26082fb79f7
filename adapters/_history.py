"""The messages of a conversation in spoken order: slots open anywhere, and commit from the front."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from . import _limits as limits
from ._events import EventBuffer, Message, MessageCommitted
from ._options import Options
from ._slots import ReplySlot, Slot, UserSlot
from ._timers import Timers


def _ignore(slot: Slot) -> None:
    pass


class History:
    def __init__(self, options: Options, timers: Timers, events: EventBuffer) -> None:
        self.options, self.timers, self.events = options, timers, events
        self.slots: deque[Slot] = deque()
        self.committed: deque[Message] = deque(maxlen=options.max_history)
        self._commits = 0
        self.by_item: dict[str, Slot] = {}
        self.settled_items: limits.Recent[str, int | None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)
        self.replies: dict[str | None, ReplySlot] = {}  # the open ones, by item
        self.by_turn: dict[int, UserSlot] = {}
        self.turn_id: int | None = None
        # A slot's deadline counts from the end of its turn, so it rests while its answer is under way.
        self.unanswered: dict[UserSlot, None] = {}
        self.answering: dict[UserSlot, None] = {}
        self.on_timeout: Callable[[UserSlot], None] = _ignore
        self.on_commit: Callable[[Slot], None] = _ignore

    def messages(self) -> list[Message]:
        waiting = (slot.message() for slot in self.slots)
        return [*self.committed, *(message for message in waiting if message.text or message.pending)]

    def check_room(self) -> None:
        if len(self.slots) >= limits.OPEN_RESERVATIONS:
            raise limits.exceeded(limits.OPEN_RESERVATIONS, "uncommitted messages")

    def add(self, slot: Slot, item: str | None = None, before: Slot | None = None) -> None:
        self.check_room()
        if before is not None and before in self.slots:
            self.slots.insert(self.slots.index(before), slot)
        else:
            self.slots.append(slot)
        if item is not None:
            self.name(slot, item)

    def open_utterance(self, item: str | None = None, before: Slot | None = None) -> UserSlot:
        slot = UserSlot(self)
        self.add(slot, item, before)
        self.turn_id = slot.turn_id = (self.turn_id or 0) + 1
        self.by_turn[slot.turn_id] = slot
        return slot

    def open_reply(self, item: str | None, before: Slot | None = None) -> None:
        slot = ReplySlot(self)
        self.add(slot, item, before)
        self.replies[item] = slot

    def flag_replies(self) -> None:
        for slot in self.replies.values():
            slot.interrupted = True

    def close_replies(self) -> None:
        replies, self.replies = self.replies, {}
        for slot in replies.values():
            slot.fire("fallback")

    def add_whole(
        self, kind: type[UserSlot | ReplySlot], text: str, item: str | None, *, placed: bool
    ) -> None:
        slot = kind(self)
        slot.placed = placed
        self.add(slot, item)
        slot.fire("transcript", text)

    def knows(self, item: str) -> bool:
        return item in self.by_item or item in self.settled_items

    def name(self, slot: Slot, item: str) -> None:
        if slot.item is not None:
            self.by_item.pop(slot.item, None)
        slot.item = item
        if slot.is_in("stored"):
            self.settled_items.remember(item, None)
        else:
            self.by_item[item] = slot

    def move_after(self, slot: Slot, predecessor: Slot) -> None:
        self.slots.remove(slot)
        self.slots.insert(self.slots.index(predecessor) + 1, slot)
        self.commit_ready()

    def flag_interrupted(self, item: str) -> None:
        if isinstance(slot := self.by_item.get(item), ReplySlot):
            slot.interrupted = True
        elif (number := self.settled_items.get(item)) is not None:
            index = number - self._commits
            if -index <= len(self.committed) and self.committed[index].role == "assistant":
                self.committed[index] = replace(self.committed[index], interrupted=True)

    def await_answer(self, slot: UserSlot) -> None:
        """The user has finished this utterance, as far as we can tell."""
        slot.ended = self.timers.now
        if slot not in self.answering:
            slot.fire("reserve")
            if slot.turn_id in self.by_turn:
                self.unanswered[slot] = None

    def reopen(self, slot: UserSlot) -> None:
        """The utterance is not over after all, so its deadline rests."""
        slot.ended = None
        self.unanswered.pop(slot, None)
        self.answering.pop(slot, None)
        if slot.is_in("reserved"):
            slot.fire("resume")

    def reply_began(self) -> None:
        for slot in self.unanswered:
            slot.fire("resume")
        self.answering |= self.unanswered
        self.unanswered.clear()

    def reply_ended(self) -> None:
        for slot in self.answering:
            slot.fire("reserve")
        self.answering.clear()

    def seal_all(self) -> None:
        for slot in list(self.slots):
            slot.fire("fallback")

    def commit_ready(self) -> None:
        while self.slots and self.slots[0].fire("store"):
            pass

    def commit(self, slot: Slot) -> None:
        self.slots.popleft()
        if isinstance(slot, UserSlot) and slot.turn_id is not None:
            del self.by_turn[slot.turn_id]
            self.unanswered.pop(slot, None)
            self.answering.pop(slot, None)
        if slot.item is not None:
            self.by_item.pop(slot.item, None)
            self.settled_items.remember(slot.item, self._commits if slot.final else None)
        if slot.final:
            message = slot.message()
            self.committed.append(message)
            self._commits += 1
            self.events.items.append(MessageCommitted(message))
        self.on_commit(slot)
