"""Takes notifications from the backlog to the provider, as the announcement chart directs."""

from collections.abc import Callable

from ...backlog import Backlog
from ...machines import announcement, notification
from ...machines.runtime.declaring import Event
from ...machines.runtime.machine import Machine
from ...providers.base import Provider
from ..context import Context
from ..signals import Announced, AnnouncementOver, BackOff, Crossed, Told
from .notification import ENDED, Result
from .outbox import Kind, Outbox

Ask = Callable[[Kind, object], str | None]
"""Asks for a reply, where one must be asked for, and returns the request's id."""


class Announcer(Machine, chart=announcement.AnnouncementChart):
    def __init__(self, context: Context, provider: Provider, outbox: Outbox, ask: Ask) -> None:
        super().__init__()
        self._context, self._provider, self._outbox = context, provider, outbox
        self._ask = ask
        self.backlog: Backlog[Result] = Backlog()
        self.batch: list[Result] = []
        self.awaited: object = None
        """The message whose hearing delivers them, or None if the server is playing it."""
        self.item: str | None = None
        self.request: str | None = None
        self._owner = object()  # of this attempt's frames

    @property
    def has_begun(self) -> bool:
        return self.is_in("telling") or self.is_in("playing")

    def fresh_front(self) -> Result | None:
        # `tick` may be late, and a stale result must not slip out before it.
        while (front := self.backlog.front) and front.expire_if_overdue():
            pass
        return front

    def take_floor(self) -> None:
        if self.batch:
            self.drop_if_unwanted()
        self.fire(announcement.FLOOR_FREE)
        if not self.batch and self.backlog.waiting and self.fresh_front():
            self.fire(announcement.DISPATCH)

    def frames_taken(self) -> None:
        if not self._outbox.holds(self._owner):
            self.fire(announcement.FRAMES_LEFT)
        elif any(outgoing.owner is self._owner for outgoing in self._outbox.last_batch):
            self.fire(announcement.TEXT_LEFT)

    def frame_failed(self, owner: object) -> None:
        if owner is self._owner and self.is_in("asked"):
            self.fire(announcement.TEXT_REFUSED)

    def fail_waiting(self) -> None:
        while front := self.backlog.front:
            front.fire(notification.CLOSE)

    def cancel(self, result: Result) -> bool:
        if result.state in ENDED:
            return False
        result.fire(notification.CANCEL)
        if result in self.batch:
            self.fire(announcement.ONE_CANCELLED)
        withdrawn = result.is_in("cancelled")
        self.drop_if_unwanted()
        return withdrawn

    def drop_if_unwanted(self) -> None:
        if self.batch and all(each.is_in("unwanted") for each in self.batch):
            self.fire(announcement.ALL_CANCELLED)

    def playback_ended(self, message: object, event: Event) -> None:
        if message is self.awaited:
            self.fire(event)

    def _take_batch(self) -> list[Result]:
        batch, self.batch, self.item, self.awaited = self.batch, [], None, None
        return batch

    # Actions.

    def send_text(self, _: None) -> None:
        self.item, self._owner = self._outbox.new_id(), object()
        while len(self.batch) < self._context.options.max_batch and (front := self.fresh_front()):
            self.batch.append(front)
            front.fire(notification.DISPATCH)
        # As one frame, so that it leaves, or is refused, as a whole.
        text = "\n\n".join(result.text for result in self.batch)
        self._outbox.put(self._provider.notification_frame(text, self.item), Kind.THIS_SOCKET, self._owner)

    def report_crossed(self, _: None) -> None:
        self._context.signals.append(Crossed())

    def await_hearing(self, message: object) -> None:
        self.awaited = message

    def withdraw(self, _: None) -> None:
        self._outbox.withdraw(self._owner)

    def ask(self, _: object) -> None:
        self.request = self._ask(Kind.THIS_SOCKET, self._owner)
        self._context.signals.append(Announced())

    def forget_request(self, _: None) -> None:
        self.request = None

    def yield_floor(self, _: object) -> None:
        self.request = None
        self._context.signals.append(AnnouncementOver())

    def deliver(self, _: None) -> None:
        self._context.signals.append(Told([result.text for result in self.batch]))
        for result in self._take_batch():
            result.fire(notification.TOLD)

    def miss(self, _: None) -> None:
        for result in reversed(self._take_batch()):  # each returns to the front
            last = result.attempts >= result.max_attempts
            result.fire(notification.MISSED_LAST if last else notification.MISSED)
            result.expire_if_overdue()

    def back_off(self, _: None) -> None:
        self._context.signals.append(BackOff())

    def take_back(self, _: None) -> None:
        for result in reversed(self._take_batch()):
            result.fire(notification.TAKEN_BACK)
            result.expire_if_overdue()

    def fail(self, _: None) -> None:
        for result in self._take_batch():
            result.fire(notification.CLOSE)
