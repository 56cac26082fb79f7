"""The messages of a conversation in spoken order: slots open anywhere, and commit from the front."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, dropwhile, islice, takewhile

from ... import checks, limits
from ...errors import UnknownToCallError
from ...events import Message, MessageCommitted
from ...machines.items import agent_message, user_message
from ...shapes import Entry
from ...text.halves import Halves
from ...text.heard import Played
from ...text.words import says_the_same
from ..context import Context
from .debts import Debts
from .neighbours import Neighbours
from .notes import Notes, Placed, ToolNote
from .slots import AgentMessage, Slot, UserMessage
from .stopwatch import Stopwatch


def _has_call(notes: Placed) -> bool:
    return any(isinstance(note, ToolNote) for _, note in notes)


def _is_open(slot: Slot) -> bool:
    return not slot.is_transcribed() if isinstance(slot, UserMessage) else slot.sealed_at is None


class History:
    summary: tuple[str, int] | None = None
    """What a new session is given in place of the message with that id, and all before it."""
    asides: tuple[int, ...] = ()
    """The ids of the latest messages that neither ask nor answer anything, such as recordings."""
    _last_said: Message | None = None
    asked_through = answered_through = 0
    """The ids of the latest message in the last prompt, and in the last that drew audio or a tool call."""
    unanswered_through = 0
    """The id of the latest message that was spoken while answering was off."""
    is_waiting: Callable[[], bool] | None = None
    """With a hold: whether the question may still change."""
    is_aside: Callable[[UserMessage], bool] | None = None
    """With a hold: whether an utterance is only a backchannel."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.slots: deque[Slot] = deque()
        shown = context.options.max_history
        kept = None if shown is None else max(shown, limits.RESTORED_ENTRIES)
        self.committed: deque[Message] = deque(maxlen=kept)
        self.committed_notes: deque[Placed] = deque(maxlen=kept)
        self.debts = Debts(self.slots)
        self.commits = self.last_id = 0
        self.notes, self.halves, self.stopwatch = Notes(), Halves(), Stopwatch(context.timers)
        # These notes belong to messages that were left out.
        self.left_over: Placed = ()
        self.neighbours = Neighbours(context, self.slots) if context.options.frame_ids else None
        # These replies are still open. The keys are their items.
        self.replies: dict[str | None, AgentMessage] = {}
        self.by_turn: dict[int, UserMessage] = {}
        self.turn_id: int | None = None
        # A reply's start and end concern only these utterances.
        self._in_turn: dict[UserMessage, None] = {}
        self.on_commit: list[Callable[[Slot], None]] = []

    def messages(self) -> list[Message]:
        """What `Conversation.history` shows: only this is shortened by a `max_history` under 500."""
        committed = list(islice(reversed(self.committed), self.context.options.max_history))[::-1]
        return committed + [slot.message() for slot in self.slots if slot.text or _is_open(slot)]

    def awaits_text(self) -> bool:
        return any(map(_is_open, self.slots))

    def latest_said(self) -> Iterator[Slot | Message]:
        """Every message with text, from the end of the call."""
        every = chain[Slot | Message](reversed(self.slots), reversed(self.committed))
        return (each for each in every if each.text)

    def latest_question(self) -> list[Slot | Message]:
        """The user's latest messages in a row, but for asides."""
        said = (each for each in self.latest_said() if each.id not in self.asides)
        from_question = dropwhile(lambda each: each.role != "user", islice(said, limits.RESTORED_ENTRIES))
        return list(takewhile(lambda each: each.role == "user", from_question))[::-1]

    def with_notes(
        self, played_of: Callable[[AgentMessage], Played | None]
    ) -> Iterator[tuple[Message, Placed]]:
        """Every message with its notes. `played_of` says how much to give of a reply that is not final."""
        yield from zip(self.committed, self.committed_notes, strict=True)
        yield from self._uncommitted(played_of)

    def latest_first(self) -> Iterator[tuple[Message, Placed]]:
        """The messages after any summary, from the end, so that a long call need not be read whole."""
        yield from reversed(list(self._uncommitted(lambda slot: None)))
        through = self.summary[1] if self.summary else 0
        for message, notes in zip(reversed(self.committed), reversed(self.committed_notes), strict=True):
            if message.id == through:
                return
            yield message, notes

    def summary_entries(self) -> list[Entry]:
        return [Entry("system", self.summary[0])] if self.summary else []

    def _uncommitted(
        self, played_of: Callable[[AgentMessage], Played | None]
    ) -> Iterator[tuple[Message, Placed]]:
        """Notes that no message has taken yet go with a message that has no text."""
        yield Message("user", ""), self.left_over
        for slot in self.slots:
            message = slot.message()
            if isinstance(slot, AgentMessage) and message.pending and (played := played_of(slot)):
                message = replace(message, text=slot.heard_text(played))
            yield message, slot.notes
        yield Message("user", ""), tuple((0, note) for note in self.notes.waiting)

    def condense(self, summary: str, through: int) -> None:
        trimmed = len(self.committed) == self.committed.maxlen and 0 < through <= self.last_id
        if any(slot.id == through for slot in self.slots) or not (trimmed or self._count_through(through)):
            raise UnknownToCallError(
                f"through must be the id of a committed message, not {checks.shown(through)}"
            )
        self.summary = summary, through

    def _count_through(self, message_id: int) -> int:
        return next((count for count, each in enumerate(self.committed, 1) if each.id == message_id), 0)

    def condensed(
        self, played_of: Callable[[AgentMessage], Played | None] = lambda slot: None
    ) -> tuple[list[Entry], Iterator[tuple[Message, Placed]]]:
        """The summary, if any, and the messages after it. A summary does not replace what is still owed."""
        skipped, whole = (
            self._count_through(self.summary[1]) if self.summary else 0,
            self.with_notes(played_of),
        )
        questions, results = {each.id for each in self.debts.questions()}, self.debts.results()
        owed = [
            (
                message if message.id in questions else replace(message, text=""),
                tuple((0, note) for _, note in notes if note in results),
            )
            for message, notes in islice(whole, skipped)
            if message.id in questions or (results and notes)
        ]
        return self.summary_entries(), chain(owed, whole)

    def last_said(self) -> Slot | Message | None:
        """The latest message with text, but for asides. None if a tool call has come since."""
        if self.notes.waiting and any(isinstance(note, ToolNote) for note in self.notes.waiting):
            return None
        for slot in reversed(self.slots):
            if slot.text and slot.id not in self.asides:
                return slot
            if _has_call(slot.notes):
                return None
        return self._last_said

    def _passed(self, message: Message, notes: Placed) -> None:
        if message.text and message.id not in self.asides:
            self._last_said = message
        elif _has_call(notes):
            self._last_said = None

    def has_words_after(self, message_id: int) -> bool:
        said = takewhile(lambda each: each.role != "user" or each.id > message_id, self.latest_said())
        return any(each.role == "user" and each.id not in self.asides for each in said)

    def leave_unanswered(self) -> None:
        """Speech that has ended by now draws no reply, even if its text comes later."""
        speaking = [slot.id - 1 for slot in self.by_turn.values() if slot.is_speaking()]
        self.unanswered_through = min(speaking, default=self.last_id)

    def take_as_recording(self) -> AgentMessage:
        """The open reply has the application's own words, which neither ask nor answer anything."""
        (slot,) = self.replies.values()
        slot.is_recording = True
        self.set_aside(slot)
        return slot

    def prompt_made(self) -> None:
        self.asked_through = self.last_id

    def speech_signalled(self) -> None:
        for slot in self.by_turn.values():
            slot.is_unsignalled = False

    def note_call(self, note: ToolNote) -> None:
        """A call goes inside the open message if the reply goes on after it, or else before the next."""
        slot = self.replies.get(None)
        if slot is not None and slot.sealed_at is None and self.context.traits.spans_tools:
            slot.notes = (*slot.notes[1 - limits.NOTES :], (len(slot.text), note))
        else:
            self.notes.waiting.append(note)

    def under_way(self) -> list[AgentMessage]:
        """The messages of the present reply, but for those that were cut."""
        return [slot for slot in self.replies.values() if slot.sealed_at is None]

    def has_replies(self) -> bool:
        return any(each.role == "assistant" and each.id not in self.asides for each in self.latest_said())

    def find(self, message_id: int) -> Slot | Message | None:
        return next((each for each in self.latest_said() if each.id == message_id), None)

    def has_reply_text(self) -> bool:
        return any(slot.text for slot in self.replies.values())

    def is_last_reply(self, item: str | None) -> bool:
        return item in (None, next(reversed(self.replies), None))

    def all_said(self, *, or_blank: bool = False) -> bool:
        """Whether each utterance has its final text; `or_blank`, has no text at all."""
        return all(slot.has_final_text() or (or_blank and not slot.text) for slot in self.by_turn.values())

    def has_transcripts(self, after: int = 0) -> bool:
        """Whether each utterance is transcribed. Without ids it seals late, so any text counts."""
        by_text = not (self.context.traits.ids or self.context.options.external_stt)
        slots = (slot for slot in self.by_turn.values() if slot.id > after)
        return all(slot.is_transcribed() or (by_text and slot.text) for slot in slots)

    def unsealed_replies(self) -> list[AgentMessage]:
        return [slot for slot in self.slots if isinstance(slot, AgentMessage) and slot.sealed_at is None]

    def give_final(self, slot: UserMessage, text: str) -> None:
        """Blank text leaves an utterance its text; but for a stateless model it erases a draft."""
        erases = not self.context.traits.remembers and slot.is_draft
        text = text.strip() or (slot.without_draft() if erases else "")
        may_change = self.is_waiting and self.is_waiting() and not self.context.options.external_stt
        if (
            may_change
            and slot.would(user_message.TENTATIVE, "take_final")
            and (text or (slot.text and not erases))
        ):
            slot.fire(user_message.TENTATIVE, text or slot.text)
            self.report_words(slot)
        else:
            slot.fire(user_message.TRANSCRIPT if text or erases else user_message.NO_TRANSCRIPT, text)

    def discard(self, slot: UserMessage) -> None:
        slot.fire(user_message.DISCARD)
        self.report_words(slot)

    def seal_revisable(self) -> None:
        for slot in [slot for slot in self.by_turn.values() if slot.is_in("revisable")]:
            slot.give_up()

    def answer_began(self) -> None:
        """A stateless model has given audio or a tool call, so the text in its prompt stands."""
        self.answered_through = self.asked_through
        for slot in [slot for slot in self.by_turn.values() if slot.id <= self.answered_through]:
            slot.fire(user_message.ANSWER_BEGAN)

    def report_words(self, slot: UserMessage) -> None:
        """Where we answer speech, an utterance has a final text, which may call for a reply."""
        if slot.reported and not slot.text:
            slot.reported = ""
            if slot.id not in self.asides:
                self.context.tell("WordsErased", slot)
        if not (slot.turn_id and slot.text) or (slot.reported and says_the_same(slot.reported, slot.text)):
            return
        was_aside, had_words = slot.id in self.asides, bool(slot.reported) and slot.id not in self.asides
        slot.reported = slot.text
        if was_aside:
            self.asides = tuple(each for each in self.asides if each != slot.id)
        if self.is_aside and not had_words and self.is_aside(slot):
            self.set_aside(slot)
        else:
            self.context.tell("UtteranceWorded", slot)

    def no_more_text(self) -> None:
        for slot in list(self.by_turn.values()):
            slot.fire(user_message.NO_TRANSCRIPT)

    def preview(self, line: str) -> None:
        self.context.events.show("user", line.strip(), None)

    def check_room(self) -> None:
        if len(self.slots) >= limits.OPEN_RESERVATIONS:
            raise limits.exceeded(limits.OPEN_RESERVATIONS, "uncommitted messages")

    def _add(self, slot: Slot, before: Slot | None = None) -> None:
        self.check_room()
        slot.id = self.last_id = self.last_id + 1
        if before is not None and before in self.slots:
            self.slots.insert(self.slots.index(before), slot)
            slot.began = min(slot.began, before.began)
        else:
            self.slots.append(slot)
        if self.neighbours:
            self.neighbours.added(slot)

    def open_utterance(self, before: Slot | None = None, *, late: bool = False) -> UserMessage:
        """With `late`, the speech may have come before the present turn, and so before its tool calls."""
        slot = UserMessage(self.context, self._sealed)
        self._add(slot, before)
        if self.notes.waiting and before is None:
            slot.notes = self.notes.take_for_user(late=late)
        if self.context.options.external_stt:
            slot.fire(user_message.EXPECT_EXTERNAL)
        elif not self.context.traits.remembers:
            slot.fire(user_message.ALLOW_LATE_TEXT)
        # A server has speech as it is spoken. Where we answer speech, it is owed only once it has words.
        if self.context.traits.answers_speech:
            self.debts.add(slot, asked_after=0)
            self.debts.was_typed = False
        self.turn_id = slot.turn_id = (self.turn_id or 0) + 1
        self.by_turn[slot.turn_id] = slot
        return slot

    def open_reply(self, item: str | None, before: Slot | None = None) -> AgentMessage:
        slot = AgentMessage(self.context, self._sealed)
        self._add(slot, before)
        if self.notes.waiting:
            slot.notes = self.notes.take()
        if self.context.options.playback:
            slot.fire(agent_message.EXPECT_PLAYBACK)
        if not self.replies:
            self.stopwatch.reply_opened(slot)
        self.replies[item] = slot
        return slot

    def add_typed(self, text: str) -> Slot:
        self._add(slot := UserMessage(self.context, self._sealed))
        slot.notes = self.notes.take_for_user(late=False)
        slot.seal_as(text)
        return slot

    def add_whole_reply(self, text: str) -> Slot:
        self._add(slot := AgentMessage(self.context, self._sealed))
        slot.notes = self.notes.take()
        slot.seal_as(text)
        return slot

    def add_recording(self, text: str) -> AgentMessage:
        self._add(slot := AgentMessage(self.context, self._sealed))
        slot.notes, slot.is_recording = self.notes.take(), True
        self.set_aside(slot)
        slot.fire(agent_message.EXPECT_PLAYBACK)
        slot.seal_as(text)
        self.context.events.show("assistant", slot.text, slot)
        return slot

    def set_aside(self, slot: Slot) -> None:
        self.asides = (*self.asides[1 - limits.RESTORED_ENTRIES :], slot.id)

    def leave_over(self, notes: Placed) -> None:
        """Keep the notes of a message that is left out, for the next message that is committed."""
        self.left_over = (*self.left_over, *((0, note) for _, note in notes))[-limits.NOTES :]
        self._passed(Message("user", ""), notes)

    def add_stored(self, message: Message, notes: Placed) -> None:
        """Add a message that was committed before a snapshot."""
        self.committed.append(message)
        self.committed_notes.append(notes)
        self._passed(message, notes)
        if self.neighbours:
            self.neighbours.last_committed = message.id

    def add_uncommitted(self, message: Message, notes: Placed) -> None:
        """Add a message that a snapshot found open. It is committed as it stood."""
        slot = (UserMessage if message.role == "user" else AgentMessage)(self.context, self._sealed)
        self._add(slot)
        origin = self.context.began
        slot.id, slot.notes, slot.interrupted, slot.unheard = (
            message.id,
            notes,
            message.interrupted,
            message.unheard,
        )
        slot.began, slot.ended = origin + message.start, origin + (message.end or message.start)
        slot.latency = message.latency
        slot.seal_as(message.text)

    def transcribed(self, turn_id: int, text: str) -> bool:
        slot = self.by_turn.get(turn_id)
        event = user_message.EXTERNAL_TRANSCRIPT if text.strip() else user_message.NO_EXTERNAL_TRANSCRIPT
        return slot is not None and bool(slot.fire(event, text))

    def flag_replies(self) -> None:
        for slot in self.under_way():
            slot.break_off()

    def flag_last_reply(self) -> None:
        """Mark only the last open message as interrupted, since those before it were finished."""
        for slot in self.under_way()[-1:]:
            slot.break_off()

    def flag_committed(self, number: int) -> None:
        index = number - self.commits
        if -index <= len(self.committed) and self.committed[index].role == "assistant":
            self.committed[index] = replace(self.committed[index], interrupted=True)

    def close_replies(self) -> None:
        replies, self.replies = self.replies, {}
        for slot in replies.values():
            slot.fire(agent_message.END)

    def move_after(self, slot: Slot, predecessor: Slot) -> None:
        self.slots.remove(slot)
        self.slots.insert(self.slots.index(predecessor) + 1, slot)
        if self.neighbours:
            self.neighbours.reordered()
        self.commit_ready()

    def end_speech(self, slot: UserMessage) -> None:
        """The user has finished this utterance, as far as we can tell."""
        slot.ended = self.context.timers.now
        slot.fire(user_message.SPEECH_ENDED)
        if slot.turn_id in self.by_turn:
            self._in_turn[slot] = None

    def resume_speech(self, slot: UserMessage) -> None:
        slot.ended = slot.stopped_at = None
        slot.fire(user_message.SPEECH_RESUMED)

    def reply_began(self) -> None:
        for slot in self._in_turn:
            slot.fire(user_message.REPLY_BEGAN)

    def reply_over(self) -> None:
        if self.notes.waiting:
            self.notes.turn_over()
        for slot in list(self._in_turn):
            slot.fire(user_message.REPLY_OVER)
            if slot.is_in("turn_over"):
                del self._in_turn[slot]

    def seal_all(self) -> None:
        for slot in list(self.slots):
            slot.give_up()

    def _sealed(self, slot: Slot) -> None:
        if self.neighbours:
            self.neighbours.sealed(slot)
        if not self.context.traits.answers_speech and isinstance(slot, UserMessage):
            self.report_words(slot)
        self.commit_ready()
        if isinstance(slot, AgentMessage) and slot.text and slot.committed_at is None:
            for each in [each for each in self.by_turn.values() if each.id < slot.id]:
                each.fire(user_message.ANSWER_BEGAN)

    def commit_ready(self) -> None:
        while self.slots and self.slots[0].sealed_at is not None:
            self._commit(self.slots.popleft())

    def _commit(self, slot: Slot) -> None:
        if isinstance(slot, UserMessage) and slot.turn_id is not None:
            del self.by_turn[slot.turn_id]
            self._in_turn.pop(slot, None)
        message = slot.message()
        if message.text:
            slot.number = self.commits
            self.committed.append(message)
            self.committed_notes.append(self.left_over + slot.notes)
            self.left_over = ()
            self._passed(message, slot.notes)
            self.commits += 1
            if self.neighbours:
                self.neighbours.last_committed = slot.id
            self.context.events.items.append(MessageCommitted(message))
        elif slot.notes:
            self.leave_over(slot.notes)
        slot.committed_at = self.context.timers.now
        self.debts.committed(slot)
        for observer in self.on_commit:
            observer(slot)
