"""Events that the application has yet to read from an attachment."""

from collections import deque
from typing import Any

from .. import limits
from ..conversation.buffer import FRAME_OVERHEAD, is_partial, partial_size
from ..events import Audio, StopAudio


class Inbox:
    def __init__(self) -> None:
        self.entries: deque[tuple[Any, bool, int | None]] = deque()
        """Each event, with whether it is ours and not the provider's, and the turn id at the time."""
        # This count is an upper bound on the characters in unread partial frames.
        self._partial_characters = 0
        # The inbox gets this much extra room, since a full queue that loads or fails gives thousands of
        # events.
        self._besides = 0

    def is_full(self) -> bool:
        return len(self.entries) >= limits.UNREAD_EVENTS + self._besides

    def _keep(self, kept: list[tuple[Any, bool, int | None]]) -> None:
        self.entries.clear()
        self.entries.extend(kept)

    def add_ours(self, events: list[Any], turn_id: int | None) -> None:
        entries = self.entries
        if len(entries) <= 1:
            self._besides = 0
        for event in events:
            kind = type(event)
            if kind is StopAudio:
                self._stop_first(event, turn_id)
                continue
            if kind is dict and event["partial"]:
                self._partial_characters += len(event["text"]) + FRAME_OVERHEAD
                if self._partial_characters > limits.UNDRAINED_PARTIAL_CHARACTERS:
                    self._drop_partial_frames()
            elif kind is not Audio and self._besides < limits.UNDRAINED_EVENTS:
                self._besides += 1
            entries.append((event, True, turn_id))

    def _stop_first(self, stop: StopAudio, turn_id: int | None) -> None:
        """`StopAudio` overtakes all other events, since the caller is being talked over."""
        stops = [entry for entry in self.entries if type(entry[0]) is StopAudio]
        rest = [entry for entry in self.entries if type(entry[0]) not in (Audio, StopAudio)]
        self._keep([*stops, (stop, True, (rest[0][2] if rest else turn_id)), *rest])

    def _drop_partial_frames(self) -> None:
        """If many partial frames are unread, drop them all: the new one supersedes them."""
        self._partial_characters = partial_size([event for event, ours, _ in self.entries if ours])
        if self._partial_characters > limits.UNDRAINED_PARTIAL_CHARACTERS // 2:
            self._partial_characters = 0
            self._keep([entry for entry in self.entries if not (entry[1] and is_partial(entry[0]))])

    def has_audio(self) -> bool:
        return any(type(entry[0]) is Audio for entry in self.entries)

    def take_ours(self) -> list[Any]:
        ours = [event for event, is_ours, _ in self.entries if is_ours]
        self.entries.clear()
        return ours
