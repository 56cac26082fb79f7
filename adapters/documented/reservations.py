"""The slots that a `TranscriptManager` has reserved in its sink."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .. import checks, limits
from ..machines.documented.reservation import FALLBACK, SINK_FAILED, SINK_SEALED, TRANSCRIPT, ReservationChart
from ..machines.runtime.machine import Machine
from ..shapes import ReservingSink
from .effects import Effects


class Reservation(Machine, chart=ReservationChart):
    def __init__(self, book: "Reservations", turn_id: int, text: str) -> None:
        super().__init__()
        self._book, self.turn_id = book, turn_id
        self._slot: Any = None
        # The client has had this correction, so a retry does not repeat it.
        self.shown = ""
        book.effects.add_write(partial(self._write_reservation, text))

    def _write_reservation(self, text: str) -> None:
        self._slot = self._book.sink.reserve_user_message(text)
        checks.ran(self._slot)
        self._book.effects.pending.insert(1, partial(self._book.on_reserved, self.turn_id))

    def seal_with_transcript(self, text: str) -> bool:
        self._book.effects.add_write(partial(self._write_seal, text))
        return True

    def seal_as_it_is(self, _: None) -> None:
        self._book.effects.add_write(partial(self._write_seal, None))

    def _write_seal(self, text: str | None) -> None:
        # A failed seal is not a stuck write: it leaves the reservation outstanding instead.
        self._book.effects.attempt(partial(self._seal, text))

    def _seal(self, text: str | None) -> None:
        try:
            checks.ran(self._book.sink.seal_user_message(self._slot, text))
        except BaseException:
            self.fire(SINK_FAILED)
            raise
        self.fire(SINK_SEALED)

    def forget(self, _: None) -> None:
        self._book.remove(self)


class Reservations:
    """Outstanding reservations by turn id. An id has several only while the sink fails to seal one."""

    __slots__ = ("by_turn", "count", "effects", "on_reserved", "sink")

    def __init__(self, sink: ReservingSink, effects: Effects, on_reserved: Callable[[int], None]) -> None:
        self.sink, self.effects, self.on_reserved = sink, effects, on_reserved
        self.by_turn: dict[int, list[Reservation]] = {}
        self.count = 0

    def check_room(self, turn_id: int) -> None:
        replaced = turn_id in self.by_turn
        if self.count - replaced >= limits.OPEN_RESERVATIONS:
            raise limits.exceeded(limits.OPEN_RESERVATIONS, "open reservations")

    def reserve(self, turn_id: int, text: str) -> None:
        self.fall_back(turn_id)
        self.by_turn.setdefault(turn_id, []).append(Reservation(self, turn_id, text))
        self.count += 1

    def seal(self, turn_id: int, text: str) -> Reservation | None:
        """Returns the reservation that takes the text, if one does."""
        if turn_id not in self.by_turn:
            return None
        *earlier, latest = self.by_turn[turn_id]
        for reservation in earlier:
            reservation.fire(FALLBACK)
        return latest if latest.fire(TRANSCRIPT, text) else None

    def fall_back(self, turn_id: int | None) -> None:
        for key in self.by_turn if turn_id is None else [turn_id]:
            for reservation in self.by_turn.get(key, ()):
                reservation.fire(FALLBACK)

    def remove(self, reservation: Reservation) -> None:
        siblings = self.by_turn[reservation.turn_id]
        siblings.remove(reservation)
        self.count -= 1
        if not siblings:
            del self.by_turn[reservation.turn_id]
