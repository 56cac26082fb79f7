"""Times a reply's first message, from what called for it to its first audio."""

from ..timers import Timers
from .slots import AgentMessage


class Stopwatch:
    __slots__ = ("_called_at", "_set_aside", "_timers", "unvoiced")

    def __init__(self, timers: Timers) -> None:
        self._timers = timers
        self._called_at: float | None = None
        self._set_aside: float | None = None
        self.unvoiced: AgentMessage | None = None

    def start(self) -> None:
        self._called_at = self._timers.now

    def reset(self) -> None:
        self._called_at = None

    def set_aside(self) -> None:
        """Speech has begun that may call for nothing."""
        self._set_aside = self._called_at

    def take_back(self) -> None:
        self._called_at = self._set_aside

    def reply_opened(self, slot: AgentMessage) -> None:
        slot.called_at, self._called_at, self.unvoiced = self._called_at, None, slot

    def first_audio(self) -> None:
        slot, self.unvoiced = self.unvoiced, None
        if slot and slot.called_at is not None and slot.sealed_at is None:
            slot.latency = self._timers.now - slot.called_at
