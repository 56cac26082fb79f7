"""The user's text, as the input chart directs it."""

from collections.abc import Callable
from typing import Any

from . import _checks as checks
from . import _limits as limits
from .machines.input import InputChart
from .machines.table import Machine

Finalized = Callable[[str, bool, Any], None]
"""Takes the final text, whether it came from the authoritative source, and the event's data."""


class Utterance(Machine, chart=InputChart):
    """Actions return the line to show, if there is a new one."""

    __slots__ = ("_finalized", "_offered_id", "display", "id", "locked_ids", "text")

    def __init__(self, finalized: Finalized) -> None:
        self.row = self.start
        self._finalized = finalized
        self.text = self.display = ""
        self.id: int | None = None
        self._offered_id: int | None = None
        self.locked_ids: limits.Recent[int, None] | None = None  # made on first use: most turns lock no id

    def add_provisional(self, delta: str) -> str | None:
        self.row, act = self.row["provider_text" if delta.strip() else "provider_space"]
        line: str | None = act(self, delta)
        return line

    def add_authoritative(self, delta: str, utterance_id: int | None) -> str | None:
        if utterance_id is None or self.id is None or utterance_id == self.id:
            event = "same_utterance" if delta.strip() else "utterance_space"
        elif delta.strip() and utterance_id not in (self.locked_ids or ()):
            event = "new_utterance"
        else:
            return None
        self._offered_id = utterance_id
        self.row, act = self.row[event]
        line: str | None = act(self, delta)
        return line

    def add_display(self, delta: str) -> str | None:
        line: str | None = self.fire("display_text" if delta.strip() else "display_space", delta)
        return line

    def replace(self, text: str) -> str:
        self.text = text.lstrip()
        return self.text.rstrip()

    def extend(self, delta: str) -> str:
        text = self.text + delta
        if len(text) > limits.MESSAGE_CHARACTERS:
            raise limits.too_long()
        self.text = text
        return text.rstrip()

    def pad(self, space: str) -> None:
        self.extend(space)

    def note_id(self, _: str) -> None:
        self.id = self._offered_id

    def extend_and_note_id(self, delta: str) -> str:
        line = self.extend(delta)
        if self._offered_id is not None:
            self.id = self._offered_id
        return line

    def lock_id(self, _: object) -> None:
        if self.id is not None:
            self.locked_ids = self.locked_ids or limits.Recent(limits.REMEMBERED_IDS)
            self.locked_ids.remember(self.id, None)

    def forget_ids(self, _: object) -> None:
        self.id = self.locked_ids = None

    def start_display(self, delta: str) -> str:
        self.display = delta
        return delta.strip()

    def extend_display(self, delta: str) -> str:
        display = self.display + delta
        checks.text("text_delta", display)
        self.display = display
        return display.strip()

    def pad_display(self, space: str) -> None:
        self.extend_display(space)

    def adopt_display(self, _: object) -> None:
        self.text = self.display

    def finalize_provisional(self, data: object) -> bool:
        return self._finalize(False, data)

    def finalize_authoritative(self, data: object) -> bool:
        return self._finalize(True, data)

    def finalize_previous(self, _: str) -> None:
        self._finalize(True, None)

    def _finalize(self, authoritative: bool, data: object) -> bool:
        text, self.text = self.text.strip(), ""
        self._finalized(text, authoritative, data)
        return True
