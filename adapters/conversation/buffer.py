"""Events until the application drains them."""

from typing import Any, Protocol

from .. import limits
from ..events import Audio, StopAudio
from ..limits import UNDRAINED_PARTIAL_CHARACTERS
from ..shapes import Role

FRAME_OVERHEAD = 200


def is_partial(event: Any) -> bool:
    return type(event) is dict and bool(event["partial"])


def partial_size(events: list[Any]) -> int:
    return sum([len(event["text"]) + FRAME_OVERHEAD for event in events if is_partial(event)])


class Line(Protocol):
    id: int
    after: int | None


class EventBuffer:
    """Partial frames that are left to pile up give way to the newest, and a cut takes its audio back."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._room = UNDRAINED_PARTIAL_CHARACTERS
        self.audio_bytes = 0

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

    def play(self, audio: Audio) -> None:
        if self.audio_bytes + len(audio.data) > limits.UNDRAINED_AUDIO_BYTES:
            raise limits.exceeded(limits.UNDRAINED_AUDIO_BYTES, "bytes of undrained audio; call events()")
        self.audio_bytes += len(audio.data)
        self.items.append(audio)

    def stop_audio(self, mark: int) -> None:
        self.items[:] = [*(item for item in self.items if type(item) is not Audio), StopAudio(mark)]
        self.audio_bytes = 0

    def drain(self) -> list[Any]:
        items, self.items, self._room, self.audio_bytes = self.items, [], UNDRAINED_PARTIAL_CHARACTERS, 0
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
