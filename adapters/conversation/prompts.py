"""The whole prompt of each request, for a provider that remembers nothing."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any

from .. import limits
from ..events import Message
from ..shapes import Entry
from .delivery.delivery import Delivery
from .delivery.prompter import Prompter
from .history import chat
from .history.history import History
from .history.notes import Note, ToolNote
from .history.slots import Slot

_RUNNING = "Started. Do not call it again: its result will come in a later message."
_GO_ON = (
    "Your reply was cut short, and the user has said nothing new. "
    "Go on from where the caller stopped hearing it, without repeating yourself."
)


class Prompts:
    def __init__(self, history: History, delivery: Delivery, prompter: Prompter) -> None:
        self._history, self._prompter = history, prompter
        self._tools, self._announcer = delivery.tools, delivery.announcer
        self._briefing = delivery.briefing
        self._questions: deque[Message] = deque(maxlen=limits.RESTORED_ENTRIES)  # since the last reply
        history.on_commit.append(self._committed)

    def _committed(self, slot: Slot) -> None:
        if slot.text and slot.role == "user":
            self._questions.append(slot.message())
        elif slot.text:
            self._questions.clear()

    def _latest_first(self, left_out: list[Note]) -> Iterator[Entry]:
        """A reply that is still playing is given whole, since a cut of it would cut the next reply too."""
        running = {call.note for call in self._tools.open.values()}

        def shown(note: Note) -> Note:
            if isinstance(note, ToolNote) and (note in running or note.told_instead):
                return replace(note, output=_RUNNING)
            return note

        for message, notes in self._history.latest_first():
            placed = tuple((at, shown(note)) for at, note in notes if note not in left_out)
            yield from reversed(list(chat.entries([(message, placed)])))
        past_max_history = max(len(self._questions) - len(self._history.committed), 0)
        yield from (Entry("user", each.text) for each in reversed(list(self._questions)[:past_max_history]))

    def messages(self) -> list[dict[str, Any]]:
        """What calls for this reply comes last, and no limit cuts it."""
        past, cause = self._latest_first([]), []
        last = next(self._latest_first([]), None)
        results = [call.note for call in self._tools.answered]
        if self._announcer.batch and self._announcer.is_in("asked"):
            cause = [Entry("system", self._announcer.text)]
        elif results and not (last and last.role == "user"):
            past = self._latest_first(results)
            cause = [
                entry
                for note in sorted(results, key=lambda note: note.number)
                for entry in chat.entries_of(note)
            ]
        else:
            cause = list(takewhile(lambda entry: entry.role in ("user", "tool"), self._latest_first([])))[
                ::-1
            ]
            past = islice(past, len(cause), None)
            if not cause and self._history.summary:  # the summary may stand for the very question
                cause = [Entry("user", each.text) for each in self._questions]
        if self._prompter.is_in("going_on") or not cause:
            cause.append(Entry("system", _GO_ON))
        return chat.as_chat(
            [*self._briefing.entries(), *self._history.summary_entries(), *chat.as_many_as_fit(past), *cause]
        )
