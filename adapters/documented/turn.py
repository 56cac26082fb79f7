"""The actions of the turn chart. They only queue effects, so no callback runs in mid-transition."""

from collections.abc import Callable
from typing import NamedTuple

from .. import checks, limits
from ..machines.documented import turn
from ..machines.runtime.machine import Machine
from ..text.reply import ReplyText
from ..text.utterance import UtteranceText


class Ending(NamedTuple):
    """How to finalize the user's text."""

    reserve_as: int | None = None
    recovered: bool = False


class Turn(Machine, UtteranceText, ReplyText, chart=turn.TurnChart):
    def __init__(self, write_user: Callable[[str, Ending], None], write_reply: Callable[[str], None]) -> None:
        super().__init__()
        self._write_user, self._write_reply = write_user, write_reply
        self.speech = self.reply = self.display = ""
        self.utterance_id: int | None = None
        # The set is made on first use, since most turns lock no id.
        self.locked_ids: limits.Recent[int, None] | None = None

    def add_identified(self, delta: str, utterance_id: int) -> str | None:
        """Add an authoritative delta that says which utterance it is of."""
        if self.utterance_id in (None, utterance_id):
            event = turn.SAME_UTTERANCE if delta.strip() else turn.UTTERANCE_SPACE
        elif delta.strip() and utterance_id not in (self.locked_ids or ()):
            event = turn.NEW_UTTERANCE
        else:
            return None
        line: str | None = self.fire(event, delta)
        if line:
            self.utterance_id = utterance_id
        return line

    def lock_id(self, _: Ending) -> None:
        if self.utterance_id is not None:
            self.locked_ids = self.locked_ids or limits.Recent(limits.REMEMBERED_IDS)
            self.locked_ids.remember(self.utterance_id, None)

    def forget_ids(self, _: Ending) -> None:
        self.utterance_id = self.locked_ids = None

    def start_display(self, delta: str) -> str:
        self.display = delta
        return delta.strip()

    def add_display(self, delta: str) -> str:
        checks.text("text_delta", display := self.display + delta)
        return self.start_display(display)

    def pad_display(self, space: str) -> None:
        self.add_display(space)

    def finalize_provisional(self, ending: Ending) -> bool:
        text, self.speech = self.speech.strip(), ""
        self._write_user(text, ending)
        return True

    def finalize(self, ending: Ending) -> bool:
        return self.finalize_provisional(Ending(None, ending.recovered))

    def finalize_previous(self, _: str) -> None:
        self.finalize_provisional(Ending())

    def finalize_display(self, ending: Ending) -> bool:
        self.speech = self.display
        return self.finalize_provisional(ending)

    def finalize_reply(self, _: Ending) -> None:
        text, self.reply = self.reply.rstrip(), ""
        self._write_reply(text)

    def allow_before_flush(self, _: None) -> bool:
        return True
