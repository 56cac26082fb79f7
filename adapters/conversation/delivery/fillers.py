"""The notifications that are given `during` a tool call. They stand outside the queue."""

from collections.abc import Container

from ... import limits
from ...machines.items import filler, notification
from ..context import Context, Timed
from .notification import ENDED, NotificationMachine


class Filler(Timed, chart=filler.FillerChart):
    timeout = filler.DELAY_TIMEOUT
    slot: object = None

    def __init__(self, context: Context, result: NotificationMachine, after_message: int) -> None:
        """What the user says after the message with that id makes it needless."""
        super().__init__(context, result.notice.delay)
        self.result, self.after_message = result, after_message
        if self.seconds:
            self.start_timer(None)
        else:
            self.fire(filler.DELAY_TIMEOUT)

    def plays_as(self, slot: object) -> None:
        self.slot = slot

    # Actions.

    def play(self, _: None) -> None:
        self.result.fire(notification.DISPATCH)
        self.tell("FillerDue", self, self.result.notice.audio)

    def withdraw(self, _: None) -> None:
        self._timer.stop()
        if self.result.state not in ENDED:
            self.result.fire(notification.CANCEL)

    def deliver(self, _: None) -> None:
        self.result.fire(notification.TOLD)

    def give_up(self, _: None) -> None:
        self.result.fire(notification.CANCEL)
        self.result.fire(notification.MISSED)


class Fillers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._all: list[Filler] = []

    def check_room(self) -> None:
        if len(self._all) >= limits.FILLERS:
            raise limits.exceeded(limits.FILLERS, "unfinished fillers")

    def add(self, result: NotificationMachine, after_message: int) -> None:
        if result.state not in ENDED and all(each.result is not result for each in self._all):
            self._all.append(Filler(self._context, result, after_message))

    def is_playing(self) -> bool:
        return any(each.is_in("playing") for each in self._all)

    def earliest(self) -> int:
        return min((each.after_message for each in self._all), default=0)

    def cancel_needless(self, open_calls: Container[str | None], latest_words: int) -> None:
        """`latest_words` is the id of the user's message, if theirs is the last."""
        for each in self._all:
            is_over = each.result.state in ENDED or each.result.notice.during not in open_calls
            if not each.is_in("over") and (is_over or latest_words > each.after_message):
                each.fire(filler.NEEDLESS)
        self._all = [each for each in self._all if not each.is_in("over")]

    def play_next(self, *, has_voice: bool) -> None:
        for each in self._all:
            if not self.is_playing() and (has_voice or each.result.notice.audio is not None):
                each.fire(filler.FLOOR_FREE)

    def playback_ended(self, slot: object, *, heard: bool) -> None:
        for each in self._all:
            if each.slot is slot:
                each.fire(filler.HEARD if heard else filler.CUT)

    def fail_waiting(self) -> None:
        for each in self._all:
            if each.result.state == "queued":
                each.result.fire(notification.CLOSE)
