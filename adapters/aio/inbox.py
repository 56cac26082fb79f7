"""Events that the application has yet to read from an attachment."""

from collections import deque
from typing import Any

from .. import limits
from ..conversation.buffer import is_partial, partial_size
from ..events import Audio, StopAudio


class Inbox:
    def __init__(self) -> None:
        self.entries: deque[tuple[Any, bool, int | None]] = deque()
        """Each event, with whether it is ours and not the provider's, and the turn id at the time."""
        self._partial_characters = 0  # put in since it was last empty

    def _keep(self, kept: list[tuple[Any, bool, int | None]]) -> None:
        self.entries.clear()
        self.entries.extend(kept)

    def add_ours(self, events: list[Any], turn_id: int | None) -> None:
        entries, size = self.entries, partial_size(events)
        self._partial_characters = size + (self._partial_characters if entries else 0)
        if self._partial_characters > limits.UNDRAINED_PARTIAL_CHARACTERS:  # the new ones supersede them
            self._partial_characters = size
            self._keep([entry for entry in entries if not (entry[1] and is_partial(entry[0]))])
        for event in events:
            if type(event) is StopAudio:  # it overtakes everything, since the caller is being talked over
                stops = [entry for entry in entries if type(entry[0]) is StopAudio]
                rest = [entry for entry in entries if type(entry[0]) not in (Audio, StopAudio)]
                self._keep([*stops, (event, True, (rest[0][2] if rest else turn_id)), *rest])
            else:
                entries.append((event, True, turn_id))

    def has_audio(self) -> bool:
        return any(type(entry[0]) is Audio for entry in self.entries)

    def take_ours(self) -> list[Any]:
        ours = [event for event, is_ours, _ in self.entries if is_ours]
        self.entries.clear()
        return ours
