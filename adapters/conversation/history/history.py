"""The messages of a conversation in spoken order: slots open anywhere, and commit from the front."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from ... import limits
from ...events import Message, MessageCommitted
from ...machines import reply, utterance
from ..context import Context
from .slots import ReplySlot, Slot, UserSlot


class History:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.slots: deque[Slot] = deque()
        self.committed: deque[Message] = deque(maxlen=context.options.max_history)
        self.commits = 0
        self.replies: dict[str | None, ReplySlot] = {}  # the open ones, by item
        self.by_turn: dict[int, UserSlot] = {}
        self.turn_id: int | None = None
        self._in_turn: dict[UserSlot, None] = {}  # so that a reply's start and end need not visit every slot
        self.on_commit: list[Callable[[Slot], None]] = []

    def messages(self) -> list[Message]:
        waiting = (slot.message() for slot in self.slots)
        return [*self.committed, *(message for message in waiting if message.text or message.pending)]

    def check_room(self) -> None:
        if len(self.slots) >= limits.OPEN_RESERVATIONS:
            raise limits.exceeded(limits.OPEN_RESERVATIONS, "uncommitted messages")

    def _add(self, slot: Slot, before: Slot | None = None) -> None:
        self.check_room()
        if before is not None and before in self.slots:
            self.slots.insert(self.slots.index(before), slot)
        else:
            self.slots.append(slot)

    def open_utterance(self, before: Slot | None = None) -> UserSlot:
        slot = UserSlot(self.context, self.commit_ready)
        self._add(slot, before)
        if self.context.options.external_stt:
            slot.fire(utterance.EXPECT_EXTERNAL)
        self.turn_id = slot.turn_id = (self.turn_id or 0) + 1
        self.by_turn[slot.turn_id] = slot
        return slot

    def open_reply(self, item: str | None, before: Slot | None = None) -> ReplySlot:
        slot = ReplySlot(self.context, self.commit_ready)
        self._add(slot, before)
        self.replies[item] = slot
        return slot

    def add_typed(self, text: str) -> Slot:
        self._add(slot := UserSlot(self.context, self.commit_ready))
        slot.fire(utterance.TRANSCRIPT, text)
        return slot

    def add_whole_reply(self, text: str) -> Slot:
        self._add(slot := ReplySlot(self.context, self.commit_ready))
        slot.fire(reply.WHOLE_TEXT, text)
        slot.fire(reply.END)
        return slot

    def transcribed(self, turn_id: int, text: str) -> bool:
        slot = self.by_turn.get(turn_id)
        event = utterance.EXTERNAL_TRANSCRIPT if text.strip() else utterance.NO_EXTERNAL_TRANSCRIPT
        return slot is not None and bool(slot.fire(event, text))

    def flag_replies(self) -> None:
        for slot in self.replies.values():
            slot.interrupted = True

    def flag_last_reply(self) -> None:
        if self.replies:
            next(reversed(self.replies.values())).interrupted = True

    def flag_committed(self, number: int) -> None:
        index = number - self.commits
        if -index <= len(self.committed) and self.committed[index].role == "assistant":
            self.committed[index] = replace(self.committed[index], interrupted=True)

    def close_replies(self) -> None:
        replies, self.replies = self.replies, {}
        for slot in replies.values():
            slot.fire(reply.END)

    def move_after(self, slot: Slot, predecessor: Slot) -> None:
        self.slots.remove(slot)
        self.slots.insert(self.slots.index(predecessor) + 1, slot)
        self.commit_ready()

    def end_speech(self, slot: UserSlot) -> None:
        """The user has finished this utterance, as far as we can tell."""
        slot.ended = self.context.timers.now
        slot.fire(utterance.SPEECH_ENDED)
        if slot.turn_id in self.by_turn:
            self._in_turn[slot] = None

    def resume_speech(self, slot: UserSlot) -> None:
        slot.ended = None
        slot.fire(utterance.SPEECH_RESUMED)

    def reply_began(self) -> None:
        for slot in self._in_turn:
            slot.fire(utterance.REPLY_BEGAN)

    def reply_over(self) -> None:
        for slot in list(self._in_turn):
            slot.fire(utterance.REPLY_OVER)
            if slot.is_in("turn_over"):
                del self._in_turn[slot]

    def seal_all(self) -> None:
        for slot in list(self.slots):
            slot.give_up()

    def commit_ready(self) -> None:
        while self.slots and self.slots[0].is_in("sealed"):
            self._commit(self.slots.popleft())

    def _commit(self, slot: Slot) -> None:
        if isinstance(slot, UserSlot) and slot.turn_id is not None:
            del self.by_turn[slot.turn_id]
            self._in_turn.pop(slot, None)
        message = slot.message()
        if message.text:
            slot.number = self.commits
            self.committed.append(message)
            self.commits += 1
            self.context.events.items.append(MessageCommitted(message))
        slot.committed_at = self.context.timers.now
        for observer in self.on_commit:
            observer(slot)
