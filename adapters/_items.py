"""Puts text in the right message for a provider that names every item."""

from ._history import History
from ._slots import PROVIDER, ReplySlot, UserSlot
from ._types import Role


class Items:
    __slots__ = ("_history", "last", "overlapping", "replies", "speaking", "uncommitted")

    def __init__(self, history: History) -> None:
        self._history = history
        self.replies: dict[str, ReplySlot] = {}
        self.speaking: UserSlot | None = None
        self.uncommitted: UserSlot | None = None  # the latest speech, until the provider makes it an item
        self.overlapping: UserSlot | None = None  # speech that began after the reply under way did
        self.last: str | None = None
        history.on_timeout = self._timed_out

    def speech_started(self, item: str | None, *, over_reply: bool) -> None:
        history, slot = self._history, self.speaking
        if item is not None and history.knows(item):
            return
        if slot is None or (item is not None and slot.item is not None):
            history.check_room()
            self.speech_stopped()
            slot = self.speaking = self.uncommitted = history.open_utterance()
            slot.placed = True
            self.overlapping = slot if over_reply else None
        if item is not None:
            history.name(slot, item)

    def speech_stopped(self) -> None:
        slot, self.speaking = self.speaking, None
        if slot is not None:
            self._history.await_answer(slot)

    def speech_committed(self, item: str) -> None:
        slot = self.uncommitted
        if slot is not None and (slot.item == item or not self._history.knows(item)):
            if slot.item != item:  # a commit by hand may give the speech another id
                self._history.name(slot, item)
            self.uncommitted = self.overlapping = None
            self.speech_stopped()
        self.utterance(item)

    def utterance(self, item: str) -> UserSlot | None:
        """The uncommitted slot of this user item, which is opened if the item is new."""
        history = self._history
        if not history.knows(item):
            if self.uncommitted is not None and self.uncommitted.item is None:
                history.name(self.uncommitted, item)
            else:
                history.await_answer(history.open_utterance(item))
        slot = history.by_item.get(item)
        return slot if isinstance(slot, UserSlot) else None

    def user_text(self, item: str | None, delta: str) -> None:
        if item is not None and (slot := self.utterance(item)):
            slot.add(delta)

    def user_transcript(self, item: str, text: str) -> None:
        if slot := self.utterance(item):
            slot.report(PROVIDER, text)

    def message_added(self, item: str, role: Role, text: str) -> None:
        if not self._history.knows(item):
            self._history.add_whole(UserSlot if role == "user" else ReplySlot, text, item, placed=False)

    def item_placed(self, item: str, previous: str | None) -> None:
        slot = self._history.by_item.get(item)
        predecessor = self._history.by_item.get(previous) if previous not in (None, self.last, item) else None
        if predecessor is None:
            self.last = item
        elif slot is not None and not slot.placed:
            self._history.move_after(slot, predecessor)
        if slot is not None:
            slot.placed = True

    def reply(self, item: str) -> ReplySlot | None:
        """The open slot of this assistant item, which is opened if the item is new."""
        if item not in self.replies and not self._history.knows(item):
            slot = ReplySlot(self._history)
            self._history.add(slot, item, before=self.overlapping)
            self.replies[item] = slot
        return self.replies.get(item)

    def reply_audio(self) -> None:
        """Audio opens nothing here: its item was announced before it."""

    def reply_text(self, item: str | None, delta: str) -> bool:
        slot = None if item is None else self.replies.get(item) or self.reply(item)
        if slot is not None and (line := slot.reply.add(delta)):
            self._history.events.show("assistant", line)
        return True

    def turn_complete(self) -> None:
        replies, self.replies, self.overlapping = self.replies, {}, None
        for slot in replies.values():
            slot.fire("fallback")

    def abandon_reply(self) -> None:
        for slot in self.replies.values():
            slot.interrupted = True
        self.turn_complete()

    def disconnected(self) -> None:
        self.speech_stopped()
        self.uncommitted = None

    def _timed_out(self, slot: UserSlot) -> None:
        if slot is self.uncommitted:
            self.uncommitted = None
            if slot.item is not None and not slot.draft():
                # Speech that outlasted the stall timeout may yet be committed and transcribed.
                del self._history.by_item[slot.item]
                slot.item = None
