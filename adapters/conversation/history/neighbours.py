"""With `frame_ids`, keeps each slot's `after`, and repeats a frame when that has changed."""

from collections import deque
from itertools import islice

from ..context import Context
from .slots import Slot


def _left_out(slot: Slot) -> bool:
    return slot.sealed_at is not None and not slot.text


class Neighbours:
    def __init__(self, context: Context, slots: deque[Slot]) -> None:
        self._events, self._slots = context.events, slots
        self.last_committed: int | None = None

    def _set(self, slot: Slot, after: int | None) -> None:
        changed, slot.after = slot.after != after, after
        if changed and slot.text and slot.sealed_at is None:
            self._events.show(slot.role, slot.text, slot)
        elif changed and slot.text:
            self._events.show_last(slot.role, slot.text, slot, corrected=False)

    def added(self, slot: Slot) -> None:
        if slot is self._slots[-1]:
            before = (each.id for each in islice(reversed(self._slots), 1, None) if not _left_out(each))
            slot.after = next(before, self.last_committed)
        else:
            self.reordered()

    def reordered(self) -> None:
        after = self.last_committed
        for slot in self._slots:
            if not _left_out(slot):
                self._set(slot, after)
                after = slot.id

    def sealed(self, slot: Slot) -> None:
        if _left_out(slot) and (
            follower := next(
                (each for each in self._slots if each.after == slot.id and not _left_out(each)), None
            )
        ):
            self._set(follower, slot.after)
