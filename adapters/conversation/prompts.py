"""The whole prompt of each request, for a provider that remembers nothing."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from ..shapes import Entry
from .delivery.delivery import Delivery
from .history import chat
from .history.history import History
from .history.notes import Note, ToldNote, ToolNote
from .history.portable import portable
from .user_turn import UserTurn

_RUNNING = "Started. Do not call it again: its result will come in a later message."
_GO_ON = (
    "Your reply was cut short, and the user has said nothing new. "
    "Go on from where the caller stopped hearing it, without repeating yourself."
)
_FINISH = "A fault broke your reply off. Finish it, without repeating what the caller has heard."


_CONTINUE = "Go on with the call, without repeating yourself."


class Prompts:
    def __init__(self, history: History, delivery: Delivery, prompter: UserTurn) -> None:
        self._history, self._prompter = history, prompter
        self._tools, self._announcer = delivery.tools, delivery.announcer
        self._briefing, self._outbox = delivery.briefing, delivery.outbox

    def _shown(self, note: Note) -> Note:
        """A call that is still open has a placeholder, and a notification that is being told has its text."""
        if isinstance(note, ToolNote):
            is_running = note.told_instead or (note.output is None and note.call_id in self._tools.open)
            return replace(note, output=_RUNNING) if is_running else note
        if note is self._history.notes.attempt and self._announcer.has_begun and not note.texts:
            return ToldNote(self._announcer.texts_to_keep())
        return note

    def _latest_first(self, left_out: Collection[Note | int] = ()) -> Iterator[tuple[Entry, int]]:
        """Each entry, with the id of its message, or 0 for a note. `left_out` has notes and message ids.

        A reply that is still playing is given whole, since a cut of it would cut the next reply too.
        """
        left_out = {*left_out, *self._outbox.parked_ids()}
        for message, notes in self._history.latest_first():
            message = replace(message, text="") if message.id in left_out else message
            placed = tuple((at, self._shown(note)) for at, note in notes if note not in left_out)
            for entry in reversed(list(chat.entries([(message, placed)]))):
                yield entry, message.id if entry.role == message.role else 0

    def _split_at_last_reply(self) -> tuple[list[tuple[Entry, int]], Iterator[Entry]]:
        """What has come since the model's last words, in order; and the rest of the call, from its end."""
        walk, since, passed = self._latest_first(), list[tuple[Entry, int]](), list[Entry]()
        for entry, message_id in walk:
            if message_id in self._history.asides:
                passed += [entry] * (entry.role != "user")
            elif entry.role in ("user", "tool"):
                since.append((entry, message_id))
            else:
                passed.append(entry)
                break
        return since[::-1], chain(passed, (entry for entry, _ in walk))

    def _split(self) -> tuple[list[Entry], Iterator[Entry]]:
        """What calls for this reply, in order; and the rest of the call, from its end.

        If something has been said since a debt, by a reply that did not know of it, the debt is moved last.
        """
        if self._announcer.batch and self._announcer.is_in("asked"):
            return [Entry("system", self._announcer.text)], (entry for entry, _ in self._latest_first())
        since, earlier = self._split_at_last_reply()
        debts, in_place = self._history.debts, {message_id for _, message_id in since}
        results = {*debts.results(), *(call.note for call in self._tools.answered)}
        questions = [each for each in debts.questions() if each.id not in in_place]
        if (
            since and since[-1][0].role == "user" and since[-1][1] > self._history.unanswered_through
        ) or not (results or questions):
            return [entry for entry, _ in since], earlier
        moved = [
            entry for note in sorted(results, key=lambda note: note.number) for entry in chat.entries_of(note)
        ]
        moved += [Entry("user", each.text) for each in questions]
        return moved, (entry for entry, _ in self._latest_first([*results, *(each.id for each in questions)]))

    def _reason_to_go_on(self) -> str:
        last = self._history.last_said()
        if self._prompter.is_in("going_on"):
            return _GO_ON
        return _FINISH if last and last.interrupted else _CONTINUE

    def messages(self) -> list[dict[str, Any]]:
        """What calls for this reply comes last. No limit or summary cuts that, or the question behind it."""
        cause, earlier = self._split()
        past, needed = chat.as_many_as_fit(earlier), self._history.debts.questions()
        if all(entry.role == "tool" for entry in cause):
            needed = [
                each for each in self._history.latest_question() if each.id not in self._outbox.parked_ids()
            ]
        given, asked = {*past, *cause}, (Entry("user", each.text) for each in needed)
        lost = [each for each in asked if given.isdisjoint([each, *chat.latest([each])])]
        return self._in_shape([*lost, *past, *(cause or [Entry("system", self._reason_to_go_on())])])

    def _in_shape(self, call: list[Entry]) -> list[dict[str, Any]]:
        contexts, summary = (
            [each.entries for each in self._briefing.for_prompt()],
            self._history.summary_entries(),
        )
        if self._history.context.options.portable_prompts is False:
            return chat.as_chat(chain(*contexts, summary, call))
        texts = [each for each in contexts if all(entry.role == "system" for entry in each)]
        return portable(
            chain(*texts, summary), chain(*(each for each in contexts if each not in texts), call)
        )
