"""`Conversation`: server events in; an ordered history and well-timed client frames out. No I/O."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from . import _checks as checks
from . import _limits as limits
from . import providers
from ._errors import ArgumentValueError, EventError, LimitError, TurnkeeperError
from ._events import Event, Message
from ._floor import APPLICATION
from ._notification import Notification
from ._options import Options
from ._recorder import Recorder, TextFile
from ._switchboard import Switchboard
from ._types import Priority
from .providers._fields import as_wire


class Conversation:
    """The turn bookkeeping of one call, on `"gemini"` or `"openai"`.

    After any input, send what `data_to_send` returns, handle `events`, and arrange for `tick` at
    `next_deadline`; `turnkeeper.attach` does all three.

    While it is attached, any thread may call its methods. Otherwise, do not let `receive` overlap with
    another call: it takes no lock, which would add a tenth to every chunk.
    """

    __slots__ = ("__weakref__", "_board", "_clock", "_read", "_recorder", "_watchers")

    def __init__(
        self,
        provider: str,
        *,
        clock: Callable[[], float] = time.monotonic,
        external_stt: bool = False,
        background_tools: Iterable[str] = (),
        seal_timeout: float = 10,
        reply_timeout: float = 10,
        stall_timeout: float = 120,
        max_attempts: int = 2,
        max_history: int | None = None,
        realtime_text: bool = False,
        record: TextFile | None = None,
    ) -> None:
        checks.function("clock", clock)
        if record is not None and not (hasattr(record, "write") and hasattr(record, "flush")):
            raise checks.wrong_type("record", "a text file open for writing", record)
        options = Options(
            external_stt,
            checks.names("background_tools", background_tools),
            seal_timeout,
            reply_timeout,
            stall_timeout,
            max_attempts,
            max_history,
            realtime_text,
        )
        self._clock = clock
        self._board = Switchboard(providers.load(provider), options)
        self._read: Callable[[dict[str, Any]], object] = self._board.provider.read
        self._recorder = None if record is None else Recorder(record, provider, options, clock())
        if self._recorder is not None:
            self._read = partial(self._read_and_record, self._recorder)
        self._watchers: list[Callable[[], object]] = []  # told of every input but a server event

    def receive(self, event: object) -> None:
        """Take one server event, as a wire dict or the SDK's object. A malformed one raises `EventError`."""
        wire = event if type(event) is dict else as_wire(event)
        board = self._board
        if len(board.events.items) >= limits.UNDRAINED_EVENTS:
            raise self._undrained()
        board.timers.now = self._clock()
        try:
            self._read(wire)
        finally:
            if board.stirred:
                board.settle()

    def notify(
        self,
        text: str,
        *,
        priority: Priority = "normal",
        tool_call_id: str | None = None,
        expires_in: float | None = None,
    ) -> Notification:
        """Tell the model of a background result once the floor is free.

        A known `tool_call_id` returns the same notification again. After `close` it fails at once.
        """
        checks.words("text", text)
        checks.notification(priority, tool_call_id, expires_in)
        expires_in = None if expires_in == math.inf else expires_in
        with self._input(
            "notify", text=text, priority=priority, tool_call_id=tool_call_id, expires_in=expires_in
        ):
            self._check_room()
            return self._board.announcer.notify(text, priority, tool_call_id, expires_in)

    def answer_tool(self, call_id: str, result: object) -> bool:
        """Send a tool's result, which is any JSON data. False if the call needs no answer any more."""
        checks.identifier("call_id", call_id)
        result = checks.json_copy("result", result)
        with self._input("answer_tool", call_id=call_id, result=result):
            self._check_room()
            return not self.closed and self._board.tools.answer(call_id, result)

    def send_text(self, text: str) -> None:
        """Send text that the user typed. It joins the history."""
        checks.words("text", text)
        with self._input("send_text", text=text):
            if self.closed:
                raise TurnkeeperError("the conversation is closed")
            self._check_room()
            self._board.send_text(text)

    def transcribed(self, turn_id: int, text: str) -> bool:
        """Give the external STT's transcript; blank text says that it failed. True if the text was used."""
        checks.integer("turn_id", turn_id)
        checks.text("text", text)
        if not self._board.options.external_stt:
            raise ArgumentValueError("transcribed needs a Conversation made with external_stt=True")
        with self._input("transcribed", turn_id=turn_id, text=text):
            if not 1 <= turn_id <= (self.turn_id or 0):
                raise ArgumentValueError(f"turn_id {turn_id} is not the id of any utterance so far")
            return self._board.transcribed(turn_id, text)

    def set_held(self, held: bool) -> None:
        """Keep every notification back, or stop doing so."""
        checks.flag("held", held)
        with self._input("set_held", held=held):
            self._board.announcer.backlog.fire("hold" if held else "release")

    def set_playing(self, playing: bool) -> None:
        """Say whether the caller is still hearing audio."""
        checks.flag("playing", playing)
        with self._input("set_playing", playing=playing):
            self._board.floor.set_playing(APPLICATION, playing)

    def set_user_speaking(self, speaking: bool) -> None:
        """Report the application's own voice detection."""
        checks.flag("speaking", speaking)
        with self._input("set_user_speaking", speaking=speaking):
            if not self.closed:
                self._board.set_user_speaking(speaking)

    def set_connected(self, connected: bool, *, unsent: int = 0) -> None:
        """Report a lost or a new connection.

        `unsent` is how many frames at the end of the last batch from `data_to_send` did not go out.
        """
        checks.flag("connected", connected)
        checks.integer("unsent", unsent, minimum=0)
        with self._input("set_connected", connected=connected, unsent=unsent):
            if unsent > (0 if connected else self._board.outbox.last_batch_size):
                raise ArgumentValueError("unsent needs connected=False, and at most the last batch of frames")
            self._board.set_connected(connected, unsent)

    def tick(self) -> None:
        """Act on every deadline that has passed. Calling it early does nothing."""
        with self._input("tick"):
            self._board.timers.ring_due()

    def close(self) -> None:
        """End the call: commit every message as it stands, and fail what was never told."""
        with self._input("close"):
            self._read = lambda event: None
            self._board.floor.fire("close")

    def data_to_send(self) -> list[dict[str, Any]]:
        """Drain the client frames, as JSON-ready dicts. They wait while the connection is lost."""
        board = self._board
        with board.lock:
            if not board.outbox.waiting or board.floor.is_in("disconnected"):
                return []
            if self._recorder is not None:
                self._recorder.note(self._clock(), "data_to_send", {})
            return board.outbox.drain()

    def events(self) -> list[Event]:
        """Drain the events: transcript frames, commits, tool calls and notification changes."""
        with self._board.lock:
            return self._board.events.drain()

    @property
    def history(self) -> list[Message]:
        """The messages so far, in spoken order."""
        with self._board.lock:
            return self._board.history.messages()

    @property
    def turn_id(self) -> int | None:
        """The id of the user's latest spoken utterance, for `transcribed`."""
        return self._board.history.turn_id

    @property
    def next_deadline(self) -> float | None:
        """The `clock` time at which `tick` is due, if any."""
        with self._board.lock:
            return self._board.timers.next_deadline

    @property
    def closed(self) -> bool:
        return self._board.floor.is_in("closed")

    @contextmanager
    def _input(self, call: str, **arguments: object) -> Iterator[None]:
        board = self._board
        with board.lock:
            board.timers.now = self._clock()
            yield
            board.settle()
            if self._recorder is not None:
                self._recorder.note(board.timers.now, call, arguments)
            for watcher in list(self._watchers):
                watcher()

    def _read_and_record(self, recorder: Recorder, wire: dict[str, Any]) -> None:
        provider, now = self._board.provider, self._board.timers.now
        try:
            provider.read(wire)
        except EventError:
            raise
        except LimitError:  # any parts of the event before the refused one have been applied
            recorder.note(now, "receive", {"event": provider.for_log(wire), "over_limit": True})
            raise
        recorder.note(now, "receive", {"event": provider.for_log(wire)})

    def _check_room(self) -> None:
        self._board.outbox.check_room()
        if len(self._board.events.items) >= limits.UNDRAINED_EVENTS:
            raise self._undrained()

    @staticmethod
    def _undrained() -> LimitError:
        return limits.exceeded(limits.UNDRAINED_EVENTS, "undrained events; call events()")
