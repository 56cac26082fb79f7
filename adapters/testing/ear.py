"""A caller who hears at real speed. Each reply's audio is one repeated byte, which says whose it is."""

from collections.abc import Callable
from itertools import cycle

from .said import Said


class Ear:
    def __init__(self, clock: Callable[[], float], endless: bool) -> None:
        """If the audio is `endless`, what is nobody's speech is silence."""
        self._clock, self._endless = clock, endless
        self.free_at = self._queued_until = 0.0
        self._bytes, self._voices = cycle(range(1, 256)), dict[int, Said]()
        self._byte_of: dict[Said, int] = {}

    def byte_for(self, said: Said) -> bytes:
        if said not in self._byte_of:
            self._byte_of[said] = next(self._bytes)
            self._voices[self._byte_of[said]] = said
        return bytes([self._byte_of[said]])

    def speaker_of(self, data: bytes) -> Said | None:
        return self._voices.get(data[0]) if data else None

    @property
    def is_hearing(self) -> bool:
        return self._clock() < self.free_at - 1e-3

    def play(self, said: Said | None, seconds: float) -> float:
        """Returns how long from now this will have been heard."""
        start = max(self._clock(), self._queued_until)
        self._queued_until = start + seconds
        if said or not self._endless:
            self.free_at = self._queued_until
        if said is not None:
            said.played.append((start, self.free_at))
        return self._queued_until - self._clock()

    def stop(self) -> list[Said]:
        """Returns those that lost audio by it."""
        now = self.free_at = self._queued_until = self._clock()
        cut = [said for said in self._voices.values() if said.played and said.played[-1][1] > now - 1e-3]
        for said in cut:
            said.played = [(start, min(end, now)) for start, end in said.played if start < now]
            said.stopped = True
        return cut
