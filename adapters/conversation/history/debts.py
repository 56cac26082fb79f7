"""What is still owed an answer. The prompt, `ReplyFailed` and the snapshot all read this list."""

from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field
from math import inf

from ... import limits
from ...events import Message
from .notes import ToolNote
from .slots import AgentMessage, Slot, UserMessage


@dataclass(eq=False, slots=True)
class Debt:
    """A message of the user's, or the result of a tool call."""

    subject: Slot | Message | ToolNote
    asked_after: float
    """Replies with a higher id began once the model had it. It is infinite until the model is asked."""
    said_before: Mapping[int, int] = field(default_factory=dict)
    """The replies that were open and may go on to answer it, by id, each with its length at that time."""

    def is_paid_by(self, reply_id: int, heard: str, later_ids: Container[int]) -> bool:
        """`later_ids` are those of the messages that stand after the reply."""
        if reply_id in self.said_before:
            return len(heard) > self.said_before[reply_id]
        is_before = not isinstance(self.subject, ToolNote) and self.subject.id in later_ids
        return bool(heard) and reply_id > self.asked_after and not is_before


def _whole_text(reply: AgentMessage) -> str:
    return reply.text


class Debts:
    """A debt is paid by a heard word of a reply that the model began once it knew of that debt."""

    __slots__ = ("_all", "_slots", "was_typed")

    def __init__(self, slots: deque[Slot]) -> None:
        self._slots = slots
        self._all: list[Debt] = []
        self.was_typed = False
        """Whether the user's latest words were typed, so that a reply needs no audio."""

    def __iter__(self) -> Iterator[Debt]:
        return iter(self._all)

    def add(
        self,
        subject: Slot | Message | ToolNote,
        asked_after: float = inf,
        said_before: Mapping[int, int] | None = None,
    ) -> None:
        if self._all:
            self.drop(subject)
            del self._all[: -limits.RESTORED_ENTRIES]
        self._all.append(Debt(subject, asked_after, said_before or {}))

    def drop(self, subject: object) -> None:
        self._all = [each for each in self._all if each.subject is not subject]

    def drop_message(self, message_id: int) -> None:
        self._all = [
            each for each in self._all if isinstance(each.subject, ToolNote) or each.subject.id != message_id
        ]

    def drop_questions(self) -> None:
        """Only a question that the model has already been given stays owed."""
        self._all = [
            each for each in self._all if isinstance(each.subject, ToolNote) or 0 < each.asked_after < inf
        ]

    def drop_speech(self) -> None:
        self._all = [
            each for each in self._all if not isinstance(each.subject, UserMessage) or each.asked_after
        ]

    def forget(self, *, keep_unasked: bool = False) -> None:
        """Nothing is owed any more, except to speech that is still going on."""
        self._all = self._all and [
            each
            for each in self._all
            if (isinstance(each.subject, UserMessage) and each.subject.is_speaking())
            or (keep_unasked and each.asked_after == inf)
        ]

    def asked(self, last_id: int) -> None:
        """A reply begins that knows of every debt. `last_id` is that of the latest message before it."""
        for each in self._all:
            each.asked_after = min(each.asked_after, last_id)

    def committed(self, slot: Slot) -> None:
        if isinstance(slot, AgentMessage) and not slot.is_recording:
            later = {each.id for each in self._slots}
            self._all = [each for each in self._all if not each.is_paid_by(slot.id, slot.text, later)]
        elif not slot.text:
            self.drop(slot)

    def note_question(self, *, typed: bool) -> None:
        self.was_typed = typed

    def unpaid(self, heard: Callable[[AgentMessage], str] = _whole_text) -> list[Slot | Message | ToolNote]:
        """In order. `heard` gives what counts of a reply that is not committed: by default, all of it."""
        if not self._all:
            return []
        debts = [each for each in self._all if isinstance(each.subject, ToolNote) or each.subject.text]
        later = {slot.id for slot in self._slots} if debts else set()
        for slot in self._slots if debts else ():
            later.remove(slot.id)
            if isinstance(slot, AgentMessage) and not slot.is_recording:
                text = heard(slot)
                debts = [each for each in debts if not each.is_paid_by(slot.id, text, later)]
        return [each.subject for each in debts]

    def questions(self, heard: Callable[[AgentMessage], str] = _whole_text) -> list[Slot | Message]:
        return [each for each in self.unpaid(heard) if not isinstance(each, ToolNote)]

    def results(self, heard: Callable[[AgentMessage], str] = _whole_text) -> list[ToolNote]:
        return [each for each in self.unpaid(heard) if isinstance(each, ToolNote)]
