"""Places text by id, for a provider that names every item."""

from ... import limits
from ...machines import items, reply, utterance
from ...machines.runtime.machine import Machine
from ...shapes import Role
from ...text.words import says_the_same
from .history import History
from .placement import Placement
from .slots import Reply, Slot, Utterance


class Items(Machine, Placement, chart=items.ItemsChart):
    _early_times: tuple[tuple[str | None, str, float, float | None], ...] = ()  # whose messages are to come

    def __init__(self, history: History) -> None:
        super().__init__()
        self._history = history
        self.latest: Utterance | None = None  # the latest speech
        self.open: dict[str | None, Slot] = {}
        self._committed: limits.Recent[str | None, int | None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)
        self._last_item: str | None = None
        self._said: dict[str, str] = {}  # the latest utterance's id, and its whole final text
        history.on_commit.append(self._file)

    def knows(self, item: str | None) -> bool:
        return item in self.open or item in self._committed

    def name_typed(self, slot: Slot, item: str) -> None:
        slot.fix_place()
        self.name(slot, item)

    def name(self, slot: Slot, item: str | None) -> None:
        if item is None:
            return
        if slot.item is not None:
            self.open.pop(slot.item, None)
        slot.item = item
        if slot.committed_at is None:
            self.open[item] = slot
        else:
            self._file(slot)

    def _file(self, slot: Slot) -> None:
        if slot.item is not None:
            self.open.pop(slot.item, None)
            self._committed.remember(slot.item, slot.number)

    # The user.

    def speech_started(self, item: str | None) -> None:
        earlier = self.open.get(item) if item else None
        if item is not None and isinstance(earlier, Utterance) and earlier.sealed_at is None:
            if earlier is self.latest:
                self.fire(items.SPEECH_RESUMED)
            return
        said = self._said.get(item) if item else None
        if item is not None and self.knows(item) and said is None:
            return
        event = items.SPEECH_MARKED if item is None else items.SPEECH_STARTED
        if self.would(event, "open_speech"):
            self._history.check_room()
        if earlier is not None:
            earlier.item = None
        self._committed.pop(item, None)
        self.fire(event, item)
        if said and self.latest:  # the speech goes on under an id that had its final text
            self.latest.follows = said

    def speech_suspected(self) -> None:
        self.fire(items.SPEECH_SUSPECTED)

    def has_uncommitted_speech(self) -> bool:
        return not self.is_in("none")

    def interrupted(self) -> None:
        self._history.flag_replies()

    def speech_confirmed(self) -> None:
        self.fire(items.SPEECH_CONFIRMED)

    def speech_stopped(self) -> None:
        self.fire(items.SPEECH_STOPPED)

    def speech_committed(self, item: str | None) -> None:
        # A commit by hand may give the speech another id.
        if not self.knows(item) or (self.latest is not None and self.latest.item == item):
            self.fire(items.COMMITTED, item)
        if item:
            self.utterance(item)

    def utterance(self, item: str | None, text: str = "") -> Utterance | None:
        """The slot of this user item, opened if it is new. With no id, the first that lacks its text."""
        if item is None:
            waiting = (
                slot for slot in self._history.by_turn.values() if slot.would(utterance.DELTA, "add_delta")
            )
            if (first := next(waiting, None)) or not text.strip():
                return first
            self.fire(items.NEW_USER_TEXT)
            return self.utterance(None)
        if item not in self.open and item not in self._committed:
            self.fire(items.NEW_USER_ITEM, item)
        slot = self.open.get(item)
        return slot if isinstance(slot, Utterance) else None

    def user_text(self, item: str | None, delta: str) -> bool:
        if slot := self.utterance(item, delta):
            if delta.strip():
                self._reopen(slot)
            slot.fire(
                utterance.LATE_DELTA, delta if delta.isascii() else self._history.halves.mend(item, delta)
            )
            if slot.is_in("movable"):  # the provider has yet to commit that speech
                self._history.context.tell("TextBeforeCommit")
        return False

    def user_draft(self, item: str | None, text: str) -> None:
        if (slot := self.utterance(item, text)) and text.strip():
            if slot.is_in("revisable") and not says_the_same(slot.text, text):
                self._reopen(slot)
            slot.fire(utterance.DRAFT, slot.new_in(text))

    def user_transcript(self, item: str | None, text: str) -> None:
        if slot := self.utterance(item, text):
            if item and slot.sealed_at is None:
                self._said = {item: f"{slot.follows} {slot.new_in(text)}".strip()}
            self._history.give_final(slot, slot.new_in(text))

    def _reopen(self, slot: Utterance) -> None:
        """More text has come for an utterance whose final text may still change."""
        if slot.is_in("revisable"):
            had_ended = slot.ended is not None
            self._history.resume_speech(slot)
            if had_ended:
                self._history.end_speech(slot)

    def timed_out(self, slot: object) -> None:
        if slot is self.latest:
            self.fire(items.TIMED_OUT)

    def disconnected(self) -> None:
        self.turn_complete()
        self.fire(items.DISCONNECTED)

    # Whole messages, and their order.

    def add_message(self, item: str, role: Role, text: str) -> None:
        add = self._history.add_typed if role == "user" else self._history.add_whole_reply
        self.name(add(text), item)

    def ignore(self, item: str) -> None:
        self._committed.remember(item, None)

    def item_placed(self, item: str, previous: str | None) -> None:
        slot = self.open.get(item)
        movable = slot is not None and slot.fix_place()
        predecessor = (
            None if previous is None or previous in (self._last_item, item) else self.open.get(previous)
        )
        if predecessor is None:
            self._last_item = item
        elif slot is not None and movable:
            self._history.move_after(slot, predecessor)

    # The reply.

    def voiced(self, item: str | None) -> Reply | None:
        """The open message of this item, which is opened if it is new."""
        if item not in self._history.replies and not self.knows(item):
            self.fire(items.NEW_REPLY_ITEM, item)
            early, self._early_times = self._early_times, ()
            for each in early:
                self.timed(*each)
        return self._history.replies.get(item)

    def reply_text(self, item: str | None, delta: str) -> bool:
        if slot := self._history.replies.get(item) or self.voiced(item):
            slot.take(delta if delta.isascii() else self._history.halves.mend(item or "assistant", delta))
        return True

    def reply_transcript(self, item: str | None, text: str) -> None:
        if (slot := self.voiced(item)) and text.strip() and (line := slot.fire(reply.WHOLE_TEXT, text)):
            self._history.context.events.show("assistant", line, slot)

    def timed(self, item: str | None, text: str, start: float, end: float | None) -> None:
        if isinstance(slot := self._history.replies.get(item) or self.open.get(item), Reply):
            slot.add_stamp(text, start, end)
        elif not self.knows(item) and len(self._early_times) < limits.TIMESTAMPS:
            self._early_times += ((item, text, start, end),)

    def message_cut(self, item: str | None) -> None:
        if isinstance(slot := self._history.replies.get(item) or self.open.get(item), Reply):
            slot.interrupted = True
        elif (number := self._committed.get(item)) is not None:
            self._history.flag_committed(number)

    def reply_began(self) -> None:
        self.fire(items.REPLY_BEGAN)

    def reply_over(self) -> None:
        self._early_times = ()
        self.fire(items.REPLY_OVER)

    def turn_complete(self) -> None:
        self._history.close_replies()

    @property
    def _speech(self) -> Utterance:
        assert self.latest is not None
        return self.latest

    # Actions.

    def open_speech(self, item: str | None) -> None:
        self.latest = self._history.open_utterance()
        self.latest.fix_place()
        if item is not None:
            self.name(self.latest, item)

    def name_speech(self, item: str) -> None:
        self.name(self._speech, item)

    def end_speech(self, _: object) -> None:
        self._history.end_speech(self._speech)

    def resume_speech(self, _: None) -> None:
        self._history.resume_speech(self._speech)

    def open_finished_speech(self, item: str | None) -> None:
        self.name(slot := self._history.open_utterance(), item)
        slot.is_unsignalled = True
        self._history.end_speech(slot)
        self._history.context.tell("SpeechUnsignalled")

    def forget_if_blank(self, _: None) -> None:
        """Forget the id of speech that timed out with no text, so that late text opens a new message."""
        slot = self._speech
        if slot.item is not None and not slot.text:
            self.open.pop(slot.item, None)
            self._committed.pop(slot.item, None)
            slot.item = None

    def open_reply_last(self, item: str) -> None:
        self.name(self._history.open_reply(item), item)

    def open_reply_before_speech(self, item: str) -> None:
        self.name(self._history.open_reply(item, before=self.latest), item)
