"""Events until the application drains them."""

from bisect import bisect_left
from typing import Any, Protocol

from .. import limits
from ..events import Audio, StopAudio
from ..limits import UNDRAINED_PARTIAL_CHARACTERS
from ..shapes import Role

FRAME_OVERHEAD = 200
# Undrained audio is kept for this many seconds after it would have played.
_PLAYED_AUDIO_KEPT = 100
_BYTES_BETWEEN_SWEEPS = 1_000_000


def is_partial(event: Any) -> bool:
    return type(event) is dict and bool(event["partial"])


def partial_size(events: list[Any]) -> int:
    return sum([len(event["text"]) + FRAME_OVERHEAD for event in events if is_partial(event)])


class Line(Protocol):
    id: int
    after: int | None


class EventBuffer:
    """Partial frames that are left to pile up give way to the newest, and a cut takes its audio back.

    An application need not read the audio at all, so audio that the clock played long ago is dropped.
    """

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._room = UNDRAINED_PARTIAL_CHARACTERS
        self.audio_bytes = self._sweep_at = 0
        self.played_at: list[tuple[float, int]] = []
        """The clock time by which the undrained audio up to each mark will have been played."""

    def show(self, role: Role, line: str, message: Line | None) -> None:
        self._room -= len(line) + FRAME_OVERHEAD
        if self._room < 0:
            self.items[:] = [item for item in self.items if not is_partial(item)]
            self._room = UNDRAINED_PARTIAL_CHARACTERS
        self.items.append({"type": "transcript", "role": role, "text": line, "partial": True})

    def show_last(self, role: Role, line: str, message: Line, *, corrected: bool) -> None:
        if line or corrected:
            frame = {"type": "transcript", "role": role, "text": line, "partial": False}
            self.items.append(frame | {"corrected": True} if corrected else frame)

    def erase(self, role: Role, message: Line) -> None:
        """Without `frame_ids` nothing is needed, since the next frame replaces the line."""

    def has_room_for(self, audio: bytes) -> bool:
        return self.audio_bytes + len(audio) <= limits.UNDRAINED_AUDIO_BYTES

    def play(self, audio: Audio, size: int, now: float) -> None:
        if self.audio_bytes + size > self._sweep_at:
            self.drop_played_audio(now)
            if not self.has_room_for(audio.data):
                raise limits.exceeded(limits.UNDRAINED_AUDIO_BYTES, "bytes of undrained audio; call events()")
            self._sweep_at = min(self.audio_bytes + _BYTES_BETWEEN_SWEEPS, limits.UNDRAINED_AUDIO_BYTES)
        self.audio_bytes += size
        self.items.append(audio)

    def drop_played_audio(self, now: float) -> None:
        if count := bisect_left(self.played_at, (now - _PLAYED_AUDIO_KEPT, 0)):
            mark = self.played_at[count - 1][1]
            del self.played_at[:count]
            self.items[:] = [each for each in self.items if type(each) is not Audio or each.mark > mark]
            self.audio_bytes = sum(len(each.data) for each in self.items if type(each) is Audio)

    def stop_audio(self, mark: int) -> None:
        self.items[:] = [*(item for item in self.items if type(item) is not Audio), StopAudio(mark)]
        self.audio_bytes = 0
        self.played_at.clear()

    def drain(self) -> list[Any]:
        items, self.items, self._room, self.audio_bytes = self.items, [], UNDRAINED_PARTIAL_CHARACTERS, 0
        self.played_at.clear()
        return items


class EventsWithIds(EventBuffer):
    """With `frame_ids`, each frame names its message and the one before."""

    def show(self, role: Role, line: str, message: Line | None) -> None:
        super().show(role, line, message)
        self.items[-1] |= {"id": message and message.id, "after": message and message.after}

    def show_last(self, role: Role, line: str, message: Line, *, corrected: bool) -> None:
        frame: dict[str, object] = {"type": "transcript", "role": role, "text": line, "partial": False}
        frame |= {"id": message.id, "after": message.after}
        self.items.append(frame | {"corrected": True} if corrected else frame)

    def erase(self, role: Role, message: Line) -> None:
        self.show(role, "", message)
