"""`Conversation`: server events in; an ordered history and well-timed client frames out. No I/O."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any

from .. import checks, limits, providers
from ..errors import ArgumentValueError, TurnkeeperError
from ..events import Message, MessageCommitted, ToolCall, ToolCallCancelled
from ..machines import floor, playback
from ..options import Options
from ..providers.fields import as_wire
from ..shapes import Priority, TranscriptFrame
from .core import Core
from .delivery.notification import Notification, NotificationChanged
from .recorder import TextFile

Event = TranscriptFrame | MessageCommitted | ToolCall | ToolCallCancelled | NotificationChanged


def core_of(conversation: "Conversation") -> Core:
    """For turnkeeper's own shells. It is not public."""
    return conversation._core


class Conversation:
    """The turn bookkeeping of one call, on `"gemini"` or `"openai"`.

    After any input, send what `data_to_send` returns, handle `events`, and arrange for `tick` at
    `next_deadline`; `turnkeeper.attach` does all three.

    While it is attached, any thread may call its methods. Otherwise, do not let `receive` overlap with
    another call: it takes no lock, which would add a tenth to every chunk.
    """

    __slots__ = ("__weakref__", "_core")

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
        checks.function("record.write", None if record is None else record.write, optional=True)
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
        self._core = Core(providers.load(provider), options, clock, record)

    def receive(self, event: object) -> None:
        """Take one server event, as a wire dict or the SDK's object. A malformed one raises `EventError`."""
        core = self._core
        if len(core.events.items) >= limits.UNDRAINED_EVENTS:
            core.check_room()
        clock, read = core.clock, core.read
        core.timers.now = clock()
        signals = read(event if type(event) is dict else as_wire(event))
        if signals or core.signals:
            core.router.run(signals or ())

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
        with self._core.input(
            "notify", text=text, priority=priority, tool_call_id=tool_call_id, expires_in=expires_in
        ):
            self._core.check_room()
            return self._core.delivery.notify(text, priority, tool_call_id, expires_in)

    def answer_tool(self, call_id: str, result: object) -> bool:
        """Send a tool's result, which is any JSON data. False if the call needs no answer any more."""
        checks.identifier("call_id", call_id)
        result = checks.json_copy("result", result)
        with self._core.input("answer_tool", call_id=call_id, result=result):
            self._core.check_room()
            return not self.closed and self._core.delivery.tools.answer(call_id, result)

    def send_text(self, text: str) -> None:
        """Send text that the user typed. It joins the history."""
        checks.words("text", text)
        with self._core.input("send_text", text=text):
            if self.closed:
                raise TurnkeeperError("the conversation is closed")
            self._core.check_room()
            self._core.router.send_text(text)

    def transcribed(self, turn_id: int, text: str) -> bool:
        """Give the external STT's transcript; blank text says that it failed. True if the text was used."""
        checks.integer("turn_id", turn_id)
        checks.text("text", text)
        if not self._core.options.external_stt:
            raise ArgumentValueError("transcribed needs a Conversation made with external_stt=True")
        with self._core.input("transcribed", turn_id=turn_id, text=text):
            if not 1 <= turn_id <= (self.turn_id or 0):
                raise ArgumentValueError(f"turn_id {turn_id} is not the id of any utterance so far")
            return self._core.history.transcribed(turn_id, text)

    def set_held(self, held: bool) -> None:
        """Keep every notification back, or stop doing so."""
        checks.flag("held", held)
        with self._core.input("set_held", held=held):
            self._core.floor.fire(floor.HOLD if held else floor.RELEASE)

    def set_playing(self, playing: bool) -> None:
        """Say whether the caller is still hearing audio."""
        checks.flag("playing", playing)
        with self._core.input("set_playing", playing=playing):
            event = playback.APPLICATION_STARTED if playing else playback.APPLICATION_STOPPED
            self._core.router.playback.fire(event)

    def set_user_speaking(self, speaking: bool) -> None:
        """Report the application's own voice detection."""
        checks.flag("speaking", speaking)
        with self._core.input("set_user_speaking", speaking=speaking):
            if not self.closed:
                self._core.router.set_user_speaking(speaking)

    def set_connected(self, connected: bool, *, unsent: int = 0) -> None:
        """Report a lost or a new connection.

        `unsent` is how many frames at the end of the last batch from `data_to_send` did not go out.
        """
        checks.flag("connected", connected)
        checks.integer("unsent", unsent, minimum=0)
        with self._core.input("set_connected", connected=connected, unsent=unsent):
            if unsent > (0 if connected else len(self._core.outbox.last_batch)):
                raise ArgumentValueError("unsent needs connected=False, and at most the last batch of frames")
            self._core.delivery.set_connected(connected, unsent)

    def tick(self) -> None:
        """Act on every deadline that has passed. Calling it early does nothing."""
        with self._core.input("tick"):
            self._core.router.tick()

    def close(self) -> None:
        """End the call: commit every message as it stands, and fail what was never told."""
        with self._core.input("close"):
            self._core.close()

    def data_to_send(self) -> list[dict[str, Any]]:
        """Drain the client frames, as JSON-ready dicts. They wait while the connection is lost."""
        return self._core.data_to_send()

    def events(self) -> list[Event]:
        """Drain the events: transcript frames, commits, tool calls and notification changes."""
        with self._core.lock:
            return self._core.events.drain()

    @property
    def history(self) -> list[Message]:
        """The messages so far, in spoken order."""
        with self._core.lock:
            return self._core.history.messages()

    @property
    def turn_id(self) -> int | None:
        """The id of the user's latest spoken utterance, for `transcribed`."""
        return self._core.history.turn_id

    @property
    def next_deadline(self) -> float | None:
        """The `clock` time at which `tick` is due, if any."""
        with self._core.lock:
            return self._core.timers.next_deadline

    @property
    def closed(self) -> bool:
        return self._core.floor.is_in("closed")
