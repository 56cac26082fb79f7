"""Takes notifications from the backlog to the provider, as the announcement chart directs."""

from collections.abc import Callable

from ...backlog import Backlog
from ...machines import announcement, notification
from ...machines.runtime.declaring import Event
from ...machines.runtime.machine import Machine
from ...providers.base import Provider
from ..context import Context
from ..signals import Announced, AnnouncementOver, BackOff
from .notification import Result
from .outbox import Kind, Outbox

Ask = Callable[[Kind, object], str | None]
"""Asks for a reply, where one must be asked for, and returns the request's id."""


class Announcer(Machine, chart=announcement.AnnouncementChart):
    def __init__(self, context: Context, provider: Provider, outbox: Outbox, ask: Ask) -> None:
        super().__init__()
        self._context, self._provider, self._outbox = context, provider, outbox
        self._ask = ask
        self.backlog: Backlog[Result] = Backlog()
        self.current: Result | None = None
        self.item: str | None = None
        self.request: str | None = None
        self._owner = object()  # of this attempt's frames

    def fresh_front(self) -> Result | None:
        # `tick` may be late, and a stale result must not slip out before it.
        while (front := self.backlog.front) and front.expire_if_overdue():
            pass
        return front

    def take_floor(self) -> None:
        self.fire(announcement.FLOOR_FREE)
        if self.current is None and self.backlog.waiting and (front := self.fresh_front()):
            self.fire(announcement.DISPATCH, front)

    def frames_taken(self) -> None:
        if not self._outbox.holds(self._owner):
            self.fire(announcement.FRAMES_LEFT)
        elif any(outgoing.owner is self._owner for outgoing in self._outbox.last_batch):
            self.fire(announcement.TEXT_LEFT)

    def fail_waiting(self) -> None:
        while front := self.backlog.front:
            front.fire(notification.CLOSE)

    def _end(self, event: Event) -> None:
        result, self.current, self.item = self.current, None, None
        assert result is not None
        result.fire(event)
        result.expire_if_overdue()

    # Actions.

    def send_text(self, result: Result) -> None:
        self.current, self.item, self._owner = result, self._outbox.new_id(), object()
        result.fire(notification.DISPATCH)
        self._outbox.put(
            self._provider.notification_frame(result.text, self.item), Kind.THIS_SOCKET, self._owner
        )

    def withdraw(self, _: None) -> None:
        self._outbox.withdraw(self._owner)

    def ask(self, _: object) -> None:
        self.request = self._ask(Kind.THIS_SOCKET, self._owner)
        self._context.signals.append(Announced())

    def forget_request(self, _: None) -> None:
        self.request = None

    def yield_floor(self, _: None) -> None:
        self.request = None
        self._context.signals.append(AnnouncementOver())

    def deliver(self, _: None) -> None:
        self._end(notification.TOLD)

    def miss(self, _: None) -> None:
        assert self.current is not None
        last = self.current.attempts >= self._context.options.max_attempts
        self._end(notification.MISSED_LAST if last else notification.MISSED)

    def back_off(self, _: None) -> None:
        self._context.signals.append(BackOff())

    def take_back(self, _: None) -> None:
        self._end(notification.TAKEN_BACK)

    def fail(self, _: None) -> None:
        self._end(notification.CLOSE)
