"""A conversation's insides, as its public methods and turnkeeper's own shells reach them."""

import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .. import limits
from ..errors import EventError, LimitError
from ..machines import announcement, floor
from ..options import Options
from ..providers.base import Provider, Signals, Wire
from ..providers.fields import audio_size
from .context import Context
from .delivery.delivery import Delivery
from .delivery.floor import Floor
from .delivery.notification import Result
from .delivery.outbox import Outbox
from .history.history import History
from .recorder import Recorder, TextFile
from .router import Router

# Imported on first use, because declaring a chart takes milliseconds.
_ROUTERS = {"by order": (".by_order", "OrderRouter"), "by id": (".by_id", "IdRouter")}


class Core:
    def __init__(
        self, provider: type[Provider], options: Options, clock: Callable[[], float], record: TextFile | None
    ) -> None:
        self.options, self.clock, self.gives_audio = options, clock, options.gives_audio
        self.context = context = Context(options, clock())
        self.lock, self.timers = context.lock, context.timers
        self.events, self.signals = context.events, context.signals
        module, name = _ROUTERS[provider.routing]
        self.router: Router = getattr(importlib.import_module(module, __package__), name)(context, provider)
        self.provider: Provider = self.router.provider
        self.history: History = self.router.history
        self.delivery: Delivery = self.router.delivery
        self.floor: Floor = self.delivery.floor
        self.outbox: Outbox = self.delivery.outbox
        self._recorder = None if record is None else Recorder(record, provider.name, context)
        self.read: Callable[[Wire], Signals] = self.provider.read if record is None else self._read_and_record
        self.watchers: list[Callable[[], object]] = []
        """Told of every input but a server event."""
        self.delivery.cancel_as_input, self.router.on_closed = self.cancel, self._stop_reading
        if self.router.silence:
            self.router.settle()  # a call may be idle from its start
        if recorder := self._recorder:
            self.history.on_commit.append(lambda slot: recorder.committed(slot.message()))
            self.delivery.on_ended.append(lambda each: recorder.ended(each.number, each.state, each.attempts))

    @contextmanager
    def input(self, call: str, **arguments: object) -> Iterator[None]:
        """Wraps every input but a server event: takes the lock and the time, then settles and records."""
        with self.lock:
            self.timers.now = self.clock()
            yield
            self._finish_input(call, arguments)

    def _finish_input(self, call: str, arguments: dict[str, object]) -> None:
        self.router.settle()
        self._note(call, arguments)
        for watcher in list(self.watchers):
            watcher()

    def _note(self, call: str, arguments: dict[str, object]) -> None:
        if self._recorder is not None:
            self._recorder.note(self.timers.now, call, arguments)

    def _read_and_record(self, wire: Wire) -> None:
        try:
            if (signals := self.provider.read(wire)) or self.signals:
                self.router.run(signals or ())
        except EventError:
            raise
        except LimitError:  # any parts of the event before the refused one have been applied
            self._note("receive", {"event": self._for_log(wire), "over_limit": True})
            raise
        self._note("receive", {"event": self._for_log(wire)})

    def _for_log(self, wire: Wire) -> Wire:
        kept = self.provider.for_log(wire, self.router.is_aside)
        for holder, name in self.provider.audio_in(kept):
            holder[name] = audio_size(holder.get(name))
        return kept

    def check_room(self) -> None:
        if len(self.events.items) >= limits.UNDRAINED_EVENTS:
            raise limits.exceeded(limits.UNDRAINED_EVENTS, "undrained events; call events()")
        self.outbox.check_room()

    def _stop_reading(self) -> None:
        self.read = lambda event: None

    def cancel(self, result: Result) -> bool:
        with self.input("cancel", notification=result.number):
            return self.delivery.announcer.cancel(result)

    def set_working(self, working: bool) -> None:
        """Whether a background job is running, which keeps the call from being idle."""
        if self.router.silence and working != self.router.working:
            with self.input("set_working", working=working):
                self.router.working = working

    def played(self, mark: int) -> None:
        """Like `input`, but most reports change only a number, and there is one for each chunk."""
        with self.lock:
            self.timers.now = self.clock()
            self.router.listener.played(mark)
            if self.signals:
                self._finish_input("played", {"mark": mark})
            elif self._recorder is not None:
                self._note("played", {"mark": mark})

    def given(self, mark: int | None) -> None:
        """The application has the audio up to this mark, and none plays before it does. None is all."""
        with self.lock:
            if self.router.listener.is_waiting() or mark is None:
                with self.input("given", mark=mark):
                    self.router.listener.give(mark)
            else:  # like nearly every chunk, it only adds to what is playing
                self.router.listener.given = mark
                if self._recorder is not None:
                    self._recorder.note(self.clock(), "given", {"mark": mark})

    def data_to_send(self) -> list[Wire]:
        with self.lock:
            if not self.outbox.waiting or self.floor.is_in("disconnected"):
                return []
            self.timers.now = self.clock()
            self._note("data_to_send", {})
            return self.delivery.take_frames(len(self.outbox.waiting))

    def begin_send(self) -> Wire | None:
        """Take one frame, so that the others can still be withdrawn. No reply is awaited until `end_send`."""
        with self.lock:
            if not self.outbox.waiting or self.floor.is_in("disconnected"):
                return None
            with self.input("begin_send"):
                self.floor.fire(floor.SEND_BEGAN)
                return self.delivery.take_frames(1)[0]

    def end_send(self) -> None:
        with self.input("end_send"):
            self.floor.fire(floor.SEND_ENDED)

    def send_failed(self) -> None:
        """In place of `end_send`, if the SDK refused the frame."""
        with self.input("send_failed"):
            self.delivery.send_failed()

    def rejected(self) -> None:
        """The server has closed the socket over something that we sent, which must not go round for ever."""
        with self.input("rejected"):
            self.router.end_if_whole()
            self.delivery.announcer.fire(announcement.REJECTED)
            self.router.disconnect()

    def carry_on(self, resumed: bool) -> None:
        """On the next socket of `stay_attached`, whose session is new unless it has `resumed` by a handle."""
        with self.input("carry_on", resumed=resumed):
            if not self.floor.is_in("closed"):
                self.router.carry_on(resumed=resumed)

    def from_snapshot(self, snapshot: object) -> None:
        from .snapshots import format, load  # only now, to keep `import turnkeeper` quick

        checked = format.read(snapshot)
        with self.input("from_snapshot", snapshot=snapshot):
            load.load(self.router, checked)
