"""The whole prompt of each request, for a provider that remembers nothing."""

from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from .. import limits
from ..shapes import Entry
from .delivery.delivery import Delivery
from .delivery.prompter import Prompter
from .history import chat
from .history.history import History
from .history.notes import Note, ToldNote, ToolNote
from .history.portable import portable
from .history.slots import Slot

_RUNNING = "Started. Do not call it again: its result will come in a later message."
_GO_ON = (
    "Your reply was cut short, and the user has said nothing new. "
    "Go on from where the caller stopped hearing it, without repeating yourself."
)
_FINISH = "A fault broke your reply off. Finish it, without repeating what the caller has heard."


class Prompts:
    def __init__(self, history: History, delivery: Delivery, prompter: Prompter) -> None:
        self._history, self._prompter, self._answer = history, prompter, delivery.answer
        self._tools, self._announcer = delivery.tools, delivery.announcer
        self._briefing, self._outbox = delivery.briefing, delivery.outbox
        self._question: deque[tuple[int, Entry]] = deque(maxlen=limits.RESTORED_ENTRIES)
        """The user's latest messages in a row, with their ids."""
        self._replied = False  # whether anything was committed after it
        history.on_commit.append(self._committed)

    def _committed(self, slot: Slot) -> None:
        """The question is kept here, since `max_history`, a summary or a limit may leave it out."""
        if slot.text and slot.id not in self._history.asides:
            if slot.role == "user" and self._replied:
                self._question.clear()
            if slot.role == "user":
                self._question.append((slot.id, Entry("user", slot.text)))
            self._replied = slot.role != "user"

    def _shown(self, note: Note) -> Note:
        """A call that is still open has a placeholder, and a notification that is being told has its text."""
        if isinstance(note, ToolNote):
            is_running = note.told_instead or (note.output is None and note.call_id in self._tools.open)
            return replace(note, output=_RUNNING) if is_running else note
        if note is self._history.notes.attempt and self._announcer.has_begun and not note.texts:
            return ToldNote([each.text for each in self._announcer.batch if each.notice.audio is None])
        return note

    def _latest_first(self, left_out: Collection[Note]) -> Iterator[tuple[Entry, bool]]:
        """Each entry, and whether it is an aside.

        A reply that is still playing is given whole, since a cut of it would cut the next reply too.
        """
        for_next_session = self._outbox.parked_ids()
        for message, notes in self._history.latest_first():
            message = replace(message, text="") if message.id in for_next_session else message
            placed = tuple((at, self._shown(note)) for at, note in notes if note not in left_out)
            is_aside = message.id in self._history.asides
            for entry in reversed(list(chat.entries([(message, placed)]))):
                yield entry, is_aside and entry.role == message.role

    def _split(self, results: list[ToolNote]) -> tuple[list[Entry], Iterator[Entry]]:
        """What calls for this reply, in order; and the rest of the call, from its end."""
        walk = self._latest_first(results)
        last = [
            entry for note in sorted(results, key=lambda note: note.number) for entry in chat.entries_of(note)
        ]
        cause, passed = list[Entry](), list[Entry]()
        for entry, is_aside in () if last else walk:
            if is_aside or entry.role not in ("user", "tool"):
                passed += [] if is_aside and entry.role == "user" else [entry]
                if not is_aside:
                    break
            else:
                cause.append(entry)
        return last or cause[::-1], chain(passed, (entry for entry, _ in walk))

    def messages(self) -> list[dict[str, Any]]:
        """What calls for this reply comes last, and no limit cuts it."""
        unheard = self._answer.results if self._answer.is_unanswered(self._history.last_said()) else ()
        owed = [*unheard, *(call.note for call in self._tools.answered)]
        results = [note for note in dict.fromkeys(owed) if isinstance(note, ToolNote)]
        announces = bool(self._announcer.batch) and self._announcer.is_in("asked")
        if announces:
            cause, rest = (
                [Entry("system", self._announcer.text)],
                (each for each, _ in self._latest_first(())),
            )
            past = chat.as_many_as_fit(rest)
        else:
            cause, earlier = self._split([])
            if results and not (cause and cause[-1].role == "user"):
                cause, earlier = self._split(results)
            past = chat.as_many_as_fit(earlier)
        if not (self._replied and (announces or any(each.role == "user" for each in cause))):
            given = {*past, *cause}
            asked = (each for number, each in self._question if number not in self._outbox.parked_ids())
            lost = [each for each in asked if given.isdisjoint([each, *chat.latest([each])])]
            is_last = (
                not self._replied and not announces and not past and not (cause and cause[0].role == "tool")
            )
            past, cause = (past, lost + cause) if is_last else (lost + past, cause)
        if not cause:
            cause = [Entry("system", _GO_ON if self._prompter.is_in("going_on") else _FINISH)]
        return self._in_shape([*past, *cause])

    def _in_shape(self, call: list[Entry]) -> list[dict[str, Any]]:
        contexts, summary = (
            [each.entries for each in self._briefing.for_prompt()],
            self._history.summary_entries(),
        )
        if not self._history.context.options.portable_prompts:
            return chat.as_chat(chain(*contexts, summary, call))
        texts = [each for each in contexts if all(entry.role == "system" for entry in each)]
        return portable(
            chain(*texts, summary), chain(*(each for each in contexts if each not in texts), call)
        )
