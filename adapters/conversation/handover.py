"""Tells a session of the part of the call that it does not know: all of it, or what its handle lacks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..events import Message
from ..machines.items import tool_call
from ..provider import Seed
from ..shapes import Entry
from .context import next_number
from .delivery.briefing import Brief
from .delivery.delivery import Delivery
from .delivery.outbox import Kind, Outgoing, Typed
from .delivery.tools import ToolCallMachine
from .history import chat
from .history.history import History
from .history.notes import Note, Placed, ToolNote
from .history.slots import AgentMessage, Slot
from .playback.no_hearing import NoHearing

_CALL_LOST = {"error": "The connection dropped during this call. Do not repeat it: its result will follow."}


@dataclass(frozen=True)
class Known:
    """What a session knows. By default, nothing."""

    last_id: int = 0
    # This maps a message's id to the number of its characters that the session knows.
    in_part: dict[int, int] = field(default_factory=dict)
    last_note: int = -1
    # This is the note of an announcement that had not begun.
    untold: Note | None = None
    open_calls: dict[ToolCallMachine, ToolNote] = field(default_factory=dict)
    contexts: frozenset[Brief] = frozenset()

    def lacks(self, message_id: int) -> bool:
        return message_id > self.last_id or message_id in self.in_part


_NOTHING = Known()


class Handover:
    def __init__(self, history: History, delivery: Delivery, hearing: NoHearing) -> None:
        self._context, self._history, self.hearing = history.context, history, hearing
        self._outbox, self._tools, self._announcer = delivery.outbox, delivery.tools, delivery.announcer
        self._briefing, self._unfinished = delivery.briefing, delivery.unfinished
        self._at_start = self._at_handle = _NOTHING
        # This was the last message's id when the current session was last given something.
        self._given_up_to: int | None = None
        self.withheld: dict[AgentMessage, int] = {}
        """Replies that are still playing, with the characters that the session has of each."""

    def handle_came(self) -> None:
        """Note how much of the call a new handle covers.

        If no message has come since we gave this session its history, the server may have made the handle
        before it read that history. Then the handle is taken to cover only what the session began with.
        """
        history, outbox = self._history, self._outbox
        if history.last_id == self._given_up_to or outbox.holds(self):
            self._at_handle = self._at_start
            return
        in_part = {slot.id: len(slot.text) for slot in history.under_way()}
        in_part |= {slot.id: 0 for slot in history.by_turn.values() if slot.message().end is None}
        in_part |= {slot.id: count for slot, count in self.withheld.items()} | dict.fromkeys(
            self._outbox.typed(), 0
        )
        unsent = self._briefing.unsent()
        in_part |= {each.message_id: 0 for each in unsent if each.message_id}
        calls = [*self._tools.open.values(), *(call for call in self._tools.answered if outbox.holds(call))]
        self._at_handle = Known(
            history.last_id,
            in_part,
            next_number(),
            None if history.notes.attempt.texts or self._announcer.has_begun else history.notes.attempt,
            {call: call.note for call in calls if call.note and not call.is_in("new_session")},
            frozenset(self._briefing.contexts).difference(unsent),
        )

    def restore(self) -> None:
        """Give a new session the call so far, but for what is yet to be told or sent, which comes anyway."""
        self._at_handle = _NOTHING
        self._outbox.keep(lambda outgoing: isinstance(outgoing.owner, Typed))
        self.resume(closing=False)

    def opening(self) -> list[Entry]:
        """What `restore` would seed, with replies as far as they have been heard. It changes nothing."""
        summary, messages = self._history.condensed(self.hearing.played_of)
        untold: set[Note] = {call.note for call in self._tools.answered}
        return summary + chat.latest(
            chat.entries(self._unknown(_NOTHING, messages, untold, self._recordings()))
        )

    def _recordings(self) -> list[int]:
        """The ids of those that are still playing. A session is told of each once it is over."""
        return [slot.id for slot in self._history.unsealed_replies() if slot.is_recording]

    def brief(self) -> None:
        """For a new session that is given no history."""
        self._outbox.put_first(self._briefing.for_session(frozenset()))

    def resume(self, *, closing: bool = True, keeps_calls: bool = False) -> None:
        """Give a session what its handle lacks.

        A resumed session ignores its next input while it has a tool call open. So with `closing`, each call
        that was made after the handle is first answered with an error. A host goes on running its open
        calls, and answers them itself, so with `keeps_calls` those stay open.
        """
        known, outbox, answers = self._at_handle, self._outbox, list[Outgoing]()
        outbox.leave_socket()
        untold = {call.note for call in self._tools.answered if call.number > known.last_note}
        for call in self._tools.remembered():
            if keeps_calls and call.call_id in self._tools.open:
                continue
            if call.number > known.last_note:
                outbox.withdraw(call)
                call.fire(tool_call.RESTORED)
                answers += [self._answer(call, _CALL_LOST, reply=False) for _ in range(closing)]
            elif outbox.holds(call):
                answers += [each for each in outbox.waiting if each.owner is call]
                outbox.withdraw(call)
            elif call in known.open_calls and (output := known.open_calls[call].output) is not None:
                answers.append(self._answer(call, output, reply=call.is_in("answered")))
        self.withheld = {
            slot: known.in_part.get(slot.id, 0)
            for slot in self._history.slots
            if isinstance(slot, AgentMessage) and slot.is_in("playing") and known.lacks(slot.id)
        }
        summary, messages = self._history.condensed()
        # A resumed session already has what the summary stands for.
        if closing:
            summary, messages = [], self._history.with_notes(lambda slot: None)
        entries = list(
            chat.entries(self._unknown(known, messages, untold, [slot.id for slot in self.withheld]))
        )
        # Some models take history only at the start, and typed text must come after what it follows.
        if self._context.traits.seeds_once:
            recordings = {slot: given for slot, given in self.withheld.items() if slot.is_recording}
            self.withheld = {slot: given for slot, given in self.withheld.items() if not slot.is_recording}
            entries += self._heard_so_far()
            self.withheld = recordings
        elif self._outbox.typed():
            entries += self._heard_so_far()
        given = self._briefing.for_session(known.contexts)
        given += self._seed(summary + chat.latest(entries), opening=True)
        # A resumed session is in mid-session.
        if closing and self._context.options.realtime_text:
            self._briefing.waiting = [
                each.owner if isinstance(each.owner, Brief) else Brief(each.command.entries)
                for each in given
                if isinstance(each.command, Seed)
            ]
            given = []
        outbox.put_first(answers + given)
        self._at_start, self._given_up_to = known, self._history.last_id if given else None

    def _answer(self, call: ToolCallMachine, result: object, *, reply: bool) -> Outgoing:
        answer = call.answer(result, self._outbox.new_id("r"), reply=reply)
        return Outgoing(answer, Kind.PROMPT, call) if reply else Outgoing(answer, owner=self)

    def _unknown(
        self, known: Known, messages: Iterator[tuple[Message, Placed]], untold: set[Note], withheld: list[int]
    ) -> Iterator[tuple[Message, Placed]]:
        to_be_told = {each.notice.tool_call_id for each in self._unfinished.values()}

        def is_untold(note: Note) -> bool:
            return note in untold or (
                isinstance(note, ToolNote) and note.told_instead and note.call_id in to_be_told
            )

        later = {*self._outbox.typed(), *withheld}
        for message, notes in messages:
            wanted = known.lacks(message.id) and message.id not in later
            start = known.in_part.get(message.id, 0) if wanted else len(message.text)
            new = (each for each in notes if each[1].number > known.last_note or each[1] is known.untold)
            yield (
                replace(message, text=message.text[start:]),
                tuple((max(at - start, 0), note) for at, note in new if not is_untold(note)),
            )

    def _seed(self, entries: list[Entry], *, opening: bool = False) -> list[Outgoing]:
        if not (entries and self._context.traits.remembers):
            return []
        return [Outgoing(Seed(entries, self._outbox.seed_id, opening), owner=self)]

    def _heard_so_far(self) -> list[Entry]:
        entries = []
        for slot, given in list(self.withheld.items()):
            played = self.hearing.played_of(slot) if slot.sealed_at is None else None
            text = slot.text if played is None else slot.heard_text(played)
            entries += [Entry("assistant", text[given:].strip())] * (len(text) > given)
            self.withheld[slot] = max(given, len(text))
        return entries

    def withhold(self, recording: AgentMessage) -> None:
        self.withheld[recording] = 0

    def give_heard(self, final: Slot | None = None) -> None:
        """Give the session what has been heard of withheld replies: of the one now `final`, or of all."""
        if not self.withheld or (final and final not in self.withheld):
            return
        rest = {slot: given for slot, given in self.withheld.items() if final and slot is not final}
        self.withheld = {slot: given for slot, given in self.withheld.items() if slot not in rest}
        heard = chat.latest(self._heard_so_far())
        is_recording = isinstance(final, AgentMessage) and final.is_recording
        # Such a message waits for a quiet moment.
        if final and (is_recording or self._context.traits.seeds_interrupt):
            self._briefing.waiting += [Brief(heard, message_id=final.id)] * bool(heard)
        else:
            self._outbox.waiting += self._seed(heard)
        self.withheld = rest if final else self.withheld
