"""Takes notifications from the backlog to the provider, as the announcer chart directs."""

from ...backlog import Backlog
from ...machines.call import announcer
from ...machines.items import notification
from ...machines.runtime.declaring import Event
from ...provider import Say
from ..context import Context, Timed
from ..timers import Timer
from .notification import ENDED, NotificationMachine
from .outbox import Kind, Outbox

_WORD_FOR_WORD = "Say the following to the user word for word, and add nothing: "


class Announcer(Timed, chart=announcer.AnnouncerChart):
    # A refusal has been seen to come 0.85 s after the end of the response that was in the way.
    timeout, seconds = announcer.REFUSAL_TIMEOUT, 2

    def __init__(self, context: Context, outbox: Outbox) -> None:
        super().__init__(context)
        self._outbox, self._flight_timer = outbox, Timer(self, announcer.FLIGHT_TIMEOUT)
        self.backlog: Backlog[NotificationMachine] = Backlog()
        self.batch: list[NotificationMachine] = []
        # Speech has cut these, and each is charged an attempt if that speech has words.
        self.doubted: list[NotificationMachine] = []
        self.awaited: object = None
        """The message that delivers the batch once it is heard, or None if the server plays it."""
        self.item: str | None = None
        self.request: str | None = None
        self._requests: tuple[str, ...] = ()
        # This object marks the current attempt's frames in the outbox.
        self._owner = object()

    @property
    def has_begun(self) -> bool:
        return self.is_in("telling") or self.is_in("playing") or self.is_in("confirming")

    @property
    def text(self) -> str:
        """The batch's texts as one message, so that it leaves, or is refused, as a whole."""
        return "\n\n".join(result.text for result in self.batch)

    def is_saying(self) -> bool:
        return any(result.notice.verb == "say" for result in self.batch)

    def needs_only_voice(self) -> bool:
        """A server has no voice apart from its model, so only a stateless provider can skip the model."""
        return self.is_saying() and not self._context.traits.remembers

    def texts_to_keep(self) -> list[str]:
        """What later prompts and sessions have before the reply. Exact words need no such note."""
        return [each.text for each in self.batch if each.notice.audio is None and each.notice.verb != "say"]

    def is_protected(self) -> bool:
        return not all(result.notice.interruptible for result in self.batch)

    def plays_recording(self) -> bool:
        return any(result.notice.audio is not None for result in self.batch)

    def is_awaited(self) -> bool:
        """Whether its frames have left, and its reply has yet to begin."""
        return self.is_in("asked") and self.is_in("none_unsent")

    def sent_request(self) -> str | None:
        return self.request if self.is_awaited() else None

    def is_confirming(self) -> bool:
        return self.is_in("confirming")

    def is_in_flight(self) -> bool:
        return self.is_in("asked") or self.is_in("awaiting_tool") or self.is_in("telling")

    def is_on_air(self) -> bool:
        return not (self.is_in("none") or self.is_in("confirming") or self.is_in("unrequested"))

    def open_request(self) -> str | None:
        """The request that the server may yet answer or refuse."""
        return self._requests[-1] if self.has_begun and not self.is_in("named") else self.request

    def is_pressed(self) -> bool:
        """Whether something urgent waits, and nothing as urgent is being told."""
        front = self.fresh_front()
        return bool(
            front and front.priority == "high" and all(each.priority != "high" for each in self.batch)
        )

    def response_began(self, request: str | None, *, presumed: bool) -> bool:
        """Returns whether the response is the announcement's.

        An earlier request of this attempt counts too. If a refusal names no request, we may have blamed
        and repeated one that the server did take.
        """
        if is_ours := self.open_request() is not None and request in self._requests:
            self.fire(announcer.REPLY_BEGAN)
            self.fire(announcer.PRESUMED_OURS if presumed else announcer.NAMED_OURS)
        return is_ours

    def text_refused(self, command: str | None) -> None:
        if command is not None and command == self.item:
            self.fire(announcer.TEXT_REFUSED)

    def reply_ended(self, outcome: str, empty: bool, unheard: object, server_playing: bool) -> None:
        """`unheard` is the reply's last message, if that is still playing."""
        # After a whole turn, it is too late to withdraw our frames.
        self.fire(announcer.FRAMES_LEFT)
        if outcome in ("cancelled", "withdrawn"):
            self.fire(announcer.CUT)
        elif empty or outcome != "completed":
            self.fire(announcer.SAID_NOTHING)
        else:
            self.fire(announcer.STILL_PLAYING if unheard or server_playing else announcer.FINISHED, unheard)

    def fresh_front(self) -> NotificationMachine | None:
        # `tick` may be late, and a stale result must not slip out before it.
        while (front := self.backlog.front) and front.expire_if_overdue():
            pass
        return front

    def take_floor(self) -> None:
        if self.batch:
            self.drop_if_unwanted()
        self.fire(announcer.FLOOR_FREE)
        if not self.batch and self.backlog.waiting and (front := self.fresh_front()):
            self.fire(announcer.DISPATCH if front.notice.audio is None else announcer.PLAY, front)

    def frames_taken(self) -> None:
        if not self._outbox.holds(self._owner):
            self.fire(announcer.FRAMES_LEFT)
        elif any(outgoing.owner is self._owner for outgoing in self._outbox.last_batch):
            self.fire(announcer.TEXT_LEFT)

    def frame_failed(self, owner: object) -> None:
        if owner is self._owner and self.is_in("asked"):
            self.fire(announcer.TEXT_REFUSED)

    def fail_waiting(self) -> None:
        while front := self.backlog.front:
            front.fire(notification.CLOSE)

    def cancel(self, result: NotificationMachine) -> bool:
        if result.state in ENDED:
            return False
        result.fire(notification.CANCEL)
        if result in self.batch:
            self.fire(announcer.ONE_CANCELLED)
        withdrawn = result.is_in("cancelled")
        self.drop_if_unwanted()
        return withdrawn

    def drop_if_unwanted(self) -> None:
        if self.batch and all(each.is_in("unwanted") for each in self.batch):
            self.fire(announcer.ALL_CANCELLED)

    def playback_ended(self, message: object, event: Event) -> None:
        if message is self.awaited:
            self.fire(event)

    def _take_batch(self) -> list[NotificationMachine]:
        batch, self.batch, self.item, self.awaited = self.batch, [], None, None
        self.fire(announcer.BATCH_OVER)
        return batch

    # Actions.

    def send_text(self, _: object) -> None:
        self.item, self._owner, self._requests = self._outbox.new_id(), object(), ()
        while len(self.batch) < self._context.options.max_batch and (front := self.fresh_front()):
            if self.batch and (front.notice.goes_alone or self.batch[0].notice.goes_alone):
                break
            self.batch.append(front)
            front.fire(notification.DISPATCH)
        if not self.needs_only_voice():
            text = _WORD_FOR_WORD + self.text if self.is_saying() else self.text
            self._outbox.put(Say("system", text, self.item), owner=self._owner)

    def spend(self, _: None) -> None:
        for result in self.batch:
            if result.notice.verb != "notify":
                result.fire(notification.SPENT)

    def play_recording(self, result: NotificationMachine) -> None:
        self.batch = [result]
        result.fire(notification.DISPATCH)
        self.tell("RecordingDue", result.text, result.notice.audio)

    def await_hearing(self, message: object) -> None:
        self.awaited = message

    def withdraw(self, _: None) -> None:
        self._outbox.withdraw(self._owner)

    def ask(self, _: object) -> None:
        if self._context.traits.requests:
            if self.needs_only_voice():
                self.request = self._outbox.request_speech(self.text)
            else:
                self.request = self._outbox.request(self._owner, Kind.THIS_SOCKET)
            self._requests = (*self._requests[-1:], self.request)
        self.await_flight(None)
        self.tell("Announced")

    def await_flight(self, _: None) -> None:
        self._context.timers.start(self._flight_timer, self._context.options.reply_timeout)

    def forget_request(self, _: None) -> None:
        self.request = None

    def await_reply(self, _: None) -> None:
        self.request = self._requests[-1]

    def yield_floor(self, _: object) -> None:
        self.request = None
        self._flight_timer.stop()

    def deliver(self, _: None) -> None:
        if texts := self.texts_to_keep():
            self.tell("Told", texts)
        for result in self._take_batch():
            result.fire(notification.TOLD)

    def miss(self, _: None) -> None:
        if not self.is_in("named"):
            self.tell("PresumedReplyMissed", self._requests[-1])
        # Each notification returns to the front, so the last goes first.
        for result in reversed(self._take_batch()):
            last = result.attempts >= result.max_attempts
            result.fire(notification.MISSED_LAST if last else notification.MISSED)
            result.expire_if_overdue()

    def doubt(self, _: None) -> None:
        self.doubted += self.batch

    def charge(self, _: None) -> None:
        for result in self.doubted:
            if result.state == "queued":
                last = result.attempts + 1 >= result.max_attempts
                result.fire(notification.CHARGED_LAST if last else notification.CHARGED)

    def forget_doubt(self, _: None) -> None:
        self.doubted = []

    def take_back(self, _: None) -> None:
        for result in reversed(self._take_batch()):
            result.fire(notification.TAKEN_BACK)
            result.expire_if_overdue()

    def fail(self, _: None) -> None:
        for result in self._take_batch():
            result.fire(notification.CLOSE)
