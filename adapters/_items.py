"""Puts text in the right message for a provider that names every item."""

from ._history import History
from ._slots import PROVIDER, ReplySlot, UserSlot
from ._types import Role


class Items:
    __slots__ = ("_history", "last", "overlapping", "speaking", "uncommitted")

    def __init__(self, history: History) -> None:
        self._history = history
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

    def confirm_early_speech(self) -> None:
        slot = self.uncommitted
        if slot is not None and slot.just_ended and slot.item is None:
            self._history.reopen(slot)
            self.speaking = slot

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

    def open_reply(self, item: str | None) -> None:
        """Output has come, and no message is open for it. Audio names no item, and opens none."""
        if item is not None and not self._history.knows(item):
            self._history.open_reply(item, before=self.overlapping)

    def turn_complete(self) -> None:
        self.overlapping = None
        self._history.close_replies()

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
