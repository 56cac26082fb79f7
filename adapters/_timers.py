"""Deadlines, without a clock of their own."""

import math
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Alarm:
    """A callback with its argument. Equal alarms are one timer, which is not true of partials."""

    callback: Callable[[str], object]
    key: str

    def __call__(self) -> None:
        self.callback(self.key)


class Timers:
    """`now` is set once for each input, so that a replay sees the same times."""

    __slots__ = ("deadlines", "now")

    def __init__(self) -> None:
        self.now = 0.0
        self.deadlines: dict[Callable[[], object], float] = {}

    def start(self, alarm: Callable[[], object], delay: float) -> None:
        self.deadlines[alarm] = self.now + delay

    def stop(self, alarm: Callable[[], object]) -> None:
        self.deadlines.pop(alarm, None)

    def ring(self, alarm: Callable[[], object]) -> None:
        del self.deadlines[alarm]
        alarm()

    @property
    def next_deadline(self) -> float | None:
        deadline = min(self.deadlines.values(), default=math.inf)
        return deadline if deadline < math.inf else None

    def ring_due(self) -> None:
        due = [alarm for alarm, deadline in self.deadlines.items() if deadline <= self.now]
        for alarm in sorted(due, key=self.deadlines.__getitem__):
            if self.deadlines.get(alarm, math.inf) <= self.now:  # an earlier one may have moved it
                self.ring(alarm)
