"""Deadlines in one queue, without a clock of their own."""

import heapq
from math import inf
from typing import Protocol

from ..machines.runtime.declaring import Event

_LEAST_SWEEP = 32


class Owner(Protocol):
    def fire(self, event: Event) -> object: ...


class Timer:
    """At the time `due`, this machine gets this event. Stopped, it is due at infinity."""

    __slots__ = ("due", "event", "machine", "number", "queued_for")

    def __init__(self, machine: Owner, event: Event) -> None:
        self.machine, self.event = machine, event
        self.due = self.queued_for = inf
        # When timers are due together, the timer that was started first rings first.
        self.number = 0

    def stop(self) -> None:
        self.due = inf


class Timers:
    """A heap that is mended lazily, because nearly every chunk of a reply puts a deadline off.

    `now` is set once for each input, so that a replay sees the same times.
    """

    def __init__(self) -> None:
        self.now = 0.0
        self._heap: list[tuple[float, int, Timer]] = []
        self._count = 0
        self._sweep_at = _LEAST_SWEEP

    def start(self, timer: Timer, delay: float) -> None:
        due = self.now + delay
        # The timer is running, and is only put off.
        if timer.due <= due < inf:
            timer.due = due
        else:
            self.start_at(timer, due)

    def start_at(self, timer: Timer, due: float) -> None:
        if timer.due == inf:
            timer.number = self._count = self._count + 1
        timer.due = due
        if due < timer.queued_for:
            self._push(timer)
            if len(self._heap) > self._sweep_at:
                self._sweep()

    def _push(self, timer: Timer) -> None:
        self._count += 1
        timer.queued_for = timer.due
        heapq.heappush(self._heap, (timer.due, self._count, timer))

    def _sweep(self) -> None:
        """Let go of stopped timers, and so of their machines. Its cost is spread over the pushes."""
        running = self.running()
        for _, _, timer in self._heap:
            timer.queued_for = inf
        self._heap.clear()
        for timer in running:
            self._push(timer)
        self._sweep_at = _LEAST_SWEEP + 2 * len(running)

    def running(self) -> list[Timer]:
        return list({timer: None for _, _, timer in self._heap if timer.due < inf})

    @property
    def earliest(self) -> float:
        """No timer is due before this. It mends nothing, so it needs no lock."""
        try:
            return self._heap[0][0]
        except IndexError:
            return inf

    @property
    def next_deadline(self) -> float | None:
        heap = self._heap
        while heap:
            time, _, timer = heap[0]
            if time == timer.due == timer.queued_for:
                return time
            heapq.heappop(heap)
            if time == timer.queued_for:
                timer.queued_for = inf
                if timer.due < inf:
                    self._push(timer)
        return None

    def due(self) -> list[Timer]:
        """Take out those whose time has come, in order. The caller rings each."""
        timers = []
        while (time := self.next_deadline) is not None and time <= self.now:
            timer = heapq.heappop(self._heap)[2]
            timer.queued_for = inf
            timers.append(timer)
        return sorted(timers, key=lambda timer: (timer.due, timer.number))

    def ring(self, timer: Timer) -> None:
        # A timer that rang before may have moved or stopped this timer.
        if timer.due <= self.now:
            timer.stop()
            timer.machine.fire(timer.event)
        elif timer.due < timer.queued_for:
            self._push(timer)

    def clear(self) -> None:
        for timer in self.running():
            timer.stop()
        self._sweep()
