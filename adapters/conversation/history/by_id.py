"""Places text by id, for a provider that names every item."""

from ... import limits
from ...machines.items import agent_message, user_message
from ...machines.placing import by_id
from ...machines.runtime.machine import Machine
from ...shapes import Role
from ...text.resumed import after_repeat, repeats
from ...text.words import says_the_same
from .history import History
from .placement import Placement
from .slots import AgentMessage, Slot, UserMessage

_REMEMBERED_UTTERANCES = 20


class ById(Machine, Placement, chart=by_id.ByIdChart):
    # These people are still speaking, besides `latest`.
    _others_speaking: tuple[UserMessage, ...] = ()
    # The final text of these drafts may still come.
    _timed_out: tuple[UserMessage, ...] = ()
    # The messages that these timings belong to have yet to come.
    _early_times: tuple[tuple[str | None, str, float, float | None], ...] = ()

    def __init__(self, history: History) -> None:
        super().__init__()
        self._history = history
        self.latest: UserMessage | None = None
        self.open: dict[str | None, Slot] = {}
        self._committed: limits.Recent[str | None, int | None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)
        self._last_item: str | None = None
        self._utterances: limits.Recent[str | None, UserMessage] = limits.Recent(_REMEMBERED_UTTERANCES)
        self._is_stateless = not history.context.traits.remembers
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
        if isinstance(slot, UserMessage) and slot.turn_id:
            self._utterances.pop(item, None)
            self._utterances.remember(item, slot)
        if slot.committed_at is None:
            self.open[item] = slot
        else:
            self._file(slot)

    def _file(self, slot: Slot) -> None:
        if slot.item is not None:
            self.open.pop(slot.item, None)
            self._committed.remember(slot.item, slot.number)

    def _free(self, earlier: UserMessage) -> None:
        """Give a sealed utterance's id up, for the words that go on under it."""
        self.open.pop(earlier.item, None)
        self._committed.pop(earlier.item, None)
        earlier.item = None

    # The user's speech.

    def speech_started(self, item: str | None) -> None:
        earlier = self._utterances.get(item)
        if earlier and earlier.sealed_at is None:
            self._resume(earlier)
            return
        is_last = earlier is next(reversed(self._utterances.values()), None)
        if self.knows(item) and not (earlier and (is_last or self._is_stateless)):
            return
        joins = (
            self._is_stateless and item and self.is_in("speaking") and self._speech.item not in (None, item)
        )
        event = by_id.SPEECH_JOINED if joins else by_id.SPEECH_STARTED if item else by_id.SPEECH_MARKED
        if self.would(event, "open_speech"):
            self._history.check_room()
        if earlier:
            self._free(earlier)
        self._let_discarded_go()
        self.fire(event, item)
        if earlier:
            self._speech.follows = earlier.whole_text()

    def _resume(self, earlier: UserMessage) -> None:
        if earlier is self.latest:
            self.fire(by_id.SPEECH_RESUMED)
        elif self._is_stateless and earlier not in self._others_speaking:
            self._history.resume_speech(earlier)
            self._others_speaking += (earlier,)

    def _let_discarded_go(self) -> None:
        """Text with no id now belongs to the new speech."""
        for slot in [
            slot for slot in self._history.by_turn.values() if slot.is_in("discarded") and not slot.item
        ]:
            slot.give_up()

    def one_stopped(self, item: str | None) -> bool:
        slot = self._utterances.get(item)
        speaking = [*self._others_speaking, *[self._speech] * self.is_in("speaking")] if self.latest else []
        if not (self._is_stateless and slot and any(each is not slot for each in speaking)):
            return False
        if slot is self.latest:
            self.fire(by_id.SPEECH_STOPPED)
        elif slot in speaking:
            self._others_speaking = tuple(each for each in self._others_speaking if each is not slot)
            self._history.end_speech(slot)
        return True

    def _end_others(self) -> None:
        others, self._others_speaking = self._others_speaking, ()
        for slot in others:
            self._history.end_speech(slot)

    def discard(self, item: str | None) -> None:
        named = self._utterances.get(item)
        for slot in [named] if named else filter(None, [*self._others_speaking, self.latest]):
            if slot.committed_at is None:
                self._history.discard(slot)

    def speech_suspected(self) -> None:
        self.fire(by_id.SPEECH_SUSPECTED)

    def has_uncommitted_speech(self) -> bool:
        return not self.is_in("none")

    def interrupted(self) -> None:
        self._history.flag_replies()

    def speech_confirmed(self) -> None:
        self.fire(by_id.SPEECH_CONFIRMED)

    def speech_stopped(self) -> None:
        self._end_others()
        self.fire(by_id.SPEECH_STOPPED)

    def speech_committed(self, item: str | None) -> None:
        self._end_others()
        # A commit by hand may give the speech another id.
        if not self.knows(item) or (self.latest is not None and self.latest.item == item):
            self.fire(by_id.COMMITTED, item)
        if item:
            self._named(item, "")

    # The user's text. docs/rules.md says, under "Late text", where it belongs.

    def _named(self, item: str, text: str, *, final: bool = False) -> UserMessage | None:
        """The open utterance with this id. One is opened if the id is new, or the text has new words."""
        earlier = self._utterances.get(item)
        if not self.knows(item):
            self.fire(by_id.NEW_USER_ITEM, item)
        elif (
            earlier and earlier.sealed_at is not None and text.strip() and (final or not earlier.whole_text())
        ):
            self._continue(earlier, text)
        slot = self.open.get(item)
        return slot if isinstance(slot, UserMessage) else None

    def _continue(self, earlier: UserMessage, text: str) -> bool:
        """Open a message for what a sealed utterance lacks of this text. Returns whether one was opened."""
        said = earlier.whole_text()
        is_unanswered = self._is_stateless and earlier.id > self._history.answered_through
        is_new = not said or (is_unanswered and after_repeat(said, text))
        if earlier.is_erased or self._history.context.options.external_stt or not is_new:
            return False
        self._history.check_room()
        item, later = earlier.item, (slot for slot in self._history.by_turn.values() if slot.id > earlier.id)
        self._free(earlier)
        slot = self.open_finished_speech(item, before=next(later, None))
        slot.follows = said
        slot.fix_place()
        # A server has had its chance to answer this speech. Where we answer, the words will make the debt.
        self._history.debts.drop(slot)
        return True

    def _awaiting_text(self) -> list[UserMessage]:
        return [
            slot
            for slot in self._history.by_turn.values()
            if slot.would(user_message.DELTA, "add_delta") or slot.is_in("discarded")
        ]

    def _new_unnamed(self, text: str) -> UserMessage | None:
        if not text.strip():
            return None
        self.fire(by_id.NEW_USER_TEXT)
        return self._history.by_turn[self._history.turn_id or 0]

    def _is_latest(self, slot: UserMessage) -> bool:
        return slot.turn_id == self._history.turn_id

    def _slot_for_partial(self, item: str | None, text: str, *, is_draft: bool) -> UserMessage | None:
        if item is not None:
            return self._named(item, text)
        waiting = self._awaiting_text()
        late = [slot for slot in self._timed_out if self._is_latest(slot)]
        for slot in waiting or late:
            if slot.text and slot.sealed_at is None and (not is_draft or repeats(slot.text, text)):
                return slot
        if waiting:
            return waiting[-1]
        if (new := self._new_unnamed(text)) and late and repeats(late[0].text, text):
            new.follows = late[0].whole_text()
        return new

    def _slot_for_unnamed_final(self, text: str) -> UserMessage | None:
        if waiting := self._awaiting_text():
            first_with_text = next((slot for slot in waiting if slot.text), waiting[0])
            slot = first_with_text if repeats(first_with_text.text, text) else waiting[0]
            # Final texts come in order, so a blank utterance that is passed over will get none.
            for cough in waiting[: waiting.index(slot)]:
                cough.fire(user_message.NO_TRANSCRIPT)
            return slot
        repeated = (slot for slot in self._timed_out if repeats(slot.text, text))
        unanswered = (slot for slot in self._timed_out if self._is_latest(slot) and slot.sealed_at is None)
        if (late := next(repeated, None) or next(unanswered, None)) is None:
            return self._new_unnamed(text)
        if late.sealed_at is None:
            return late
        self._got_final(late)
        return self._history.by_turn[self._history.turn_id or 0] if self._continue(late, text) else None

    def _got_final(self, slot: UserMessage) -> None:
        self._timed_out = tuple(each for each in self._timed_out if each.id > slot.id)

    def user_text(self, item: str | None, delta: str) -> bool:
        if slot := self._slot_for_partial(item, delta, is_draft=False):
            if delta.strip():
                self._reopen(slot)
            slot.fire(
                user_message.LATE_DELTA, delta if delta.isascii() else self._history.halves.mend(item, delta)
            )
            # The provider has yet to commit that speech.
            if slot.is_in("movable"):
                self._history.context.tell("TextBeforeCommit")
        return False

    def user_draft(self, item: str | None, text: str) -> None:
        if (slot := self._slot_for_partial(item, text, is_draft=True)) and text.strip():
            if not says_the_same(slot.text, text):
                self._reopen(slot)
            slot.fire(user_message.DRAFT, slot.new_in(text))

    def slot_for_final(self, item: str | None, text: str) -> UserMessage | None:
        slot = self._slot_for_unnamed_final(text) if item is None else self._named(item, text, final=True)
        if slot and slot.is_in("late") and text.strip() and not says_the_same(slot.text, slot.new_in(text)):
            self._reopen(slot)
        return slot

    def user_transcript(self, slot: UserMessage | None, text: str) -> None:
        if slot:
            self._history.give_final(slot, slot.new_in(text))
            if slot.text or slot in self._timed_out:
                self._got_final(slot)

    def _reopen(self, slot: UserMessage) -> None:
        """More text has come for an utterance that was taken to have all of its own."""
        if slot.is_in("late"):
            self._history.context.tell("SpeechUnsignalled")
        if slot.is_in("revisable") or slot.is_in("late"):
            had_ended = slot.ended is not None
            self._history.resume_speech(slot)
            if had_ended:
                self._history.end_speech(slot)

    def timed_out(self, slot: object) -> None:
        if self._is_stateless and isinstance(slot, UserMessage) and slot.text and slot not in self._timed_out:
            self._timed_out = (*self._timed_out[1 - _REMEMBERED_UTTERANCES :], slot)
        if slot is self.latest:
            self.fire(by_id.TIMED_OUT)

    def disconnected(self) -> None:
        self.turn_complete()
        self._end_others()
        self._timed_out = ()
        self.fire(by_id.DISCONNECTED)

    # Whole messages, and their order.

    def add_message(self, item: str, role: Role, text: str) -> None:
        add = self._history.add_typed if role == "user" else self._history.add_whole_reply
        self.name(slot := add(text), item)
        if role == "user":
            self._history.context.tell("TypedElsewhere", slot)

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

    def voiced(self, item: str | None) -> AgentMessage | None:
        """The open message of this item, which is opened if it is new."""
        if item not in self._history.replies and not self.knows(item):
            self.fire(by_id.NEW_REPLY_ITEM, item)
            early, self._early_times = self._early_times, ()
            for each in early:
                self.timed(*each)
        return self._history.replies.get(item)

    def reply_text(self, item: str | None, delta: str) -> bool:
        if slot := self._history.replies.get(item) or self.voiced(item):
            slot.take(delta if delta.isascii() else self._history.halves.mend(item or "assistant", delta))
        return True

    def reply_transcript(self, item: str | None, text: str) -> None:
        if (
            (slot := self.voiced(item))
            and text.strip()
            and (line := slot.fire(agent_message.WHOLE_TEXT, text))
        ):
            self._history.context.events.show("assistant", line, slot)

    def timed(self, item: str | None, text: str, start: float, end: float | None) -> None:
        if isinstance(slot := self._history.replies.get(item) or self.open.get(item), AgentMessage):
            slot.add_stamp(text, start, end)
        elif not self.knows(item) and len(self._early_times) < limits.TIMESTAMPS:
            self._early_times += ((item, text, start, end),)

    def message_cut(self, item: str | None) -> None:
        if isinstance(slot := self._history.replies.get(item) or self.open.get(item), AgentMessage):
            slot.break_off()
        elif (number := self._committed.get(item)) is not None:
            self._history.flag_committed(number)

    def reply_began(self) -> None:
        self.fire(by_id.REPLY_BEGAN)

    def reply_over(self) -> None:
        self._early_times = ()
        self.fire(by_id.REPLY_OVER)

    def turn_complete(self) -> None:
        self._history.close_replies()

    @property
    def _speech(self) -> UserMessage:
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

    def keep_speaking(self, _: object) -> None:
        self._others_speaking += (self._speech,)

    def open_finished_speech(self, item: str | None, before: Slot | None = None) -> UserMessage:
        self.name(slot := self._history.open_utterance(before), item)
        slot.is_unsignalled = True
        self._history.end_speech(slot)
        self._history.context.tell("SpeechUnsignalled")
        return slot

    def open_reply_last(self, item: str) -> None:
        self.name(self._history.open_reply(item), item)

    def open_reply_before_speech(self, item: str) -> None:
        self.name(self._history.open_reply(item, before=self.latest), item)
