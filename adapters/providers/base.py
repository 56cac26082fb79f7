"""What a provider module implements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal, Protocol

from ..options import Options
from ..shapes import Entry
from ..signals import Signal
from .signals import Chunk

Wire = dict[str, Any]
Signals = Sequence[Signal] | None


class Deltas(Protocol):
    """Deltas and audio are nearly all the traffic, so they go straight on as calls."""

    def user_text(self, item: str | None, delta: str) -> None: ...
    def reply_text(self, response: str | None, item: str | None, delta: str) -> None: ...
    def reply_audio(self, response: str | None, item: str | None, data: Chunk) -> None: ...


class Provider(ABC):
    """Translates the wire to signals, and frames to the wire. It has no rules and no socket."""

    name: ClassVar[str]
    routing: ClassVar[Literal["by order", "by id"]]
    """Whether content draws a reply and order says whose it is, or items and requests have ids."""

    responds_early: ClassVar[bool] = False
    """Whether it creates a response while the user is still speaking."""
    events_read = 0  # on this connection, where that matters
    unnamed_calls = 0
    dialect: str | None = None
    """A form of its protocol that the server's events have shown, and that changes our frames."""

    def __init__(self, to: Deltas, options: Options) -> None:
        self.to, self.options = to, options
        self.decodes = options.gives_audio

    @staticmethod
    @abstractmethod
    def recognises(event: Wire) -> bool: ...

    @staticmethod
    def gives_itself_away(event: Wire) -> bool:
        """For a provider that speaks another's protocol: whether this event can only be its own."""
        return False

    @staticmethod
    @abstractmethod
    def answers_in(frame: Wire) -> list[object] | None:
        """If this is a client frame, the ids of the calls that it answers."""

    @abstractmethod
    def wire_of(self, event: Any) -> Wire:
        """From an SDK's object."""

    @abstractmethod
    def read(self, event: Wire) -> Signals:
        """Return what the event means, or pass on its one delta. Raises `EventError` if it is malformed."""

    @abstractmethod
    def for_log(self, event: Wire, is_aside: Callable[[object], bool]) -> Wire:
        """What `read` needs of the event: no audio, key, handle, or text of a response that `is_aside`."""

    @staticmethod
    @abstractmethod
    def audio_in(event: Wire) -> list[tuple[Wire, str]]:
        """Where the event has audio: each object, and its field. A log has the size there instead."""

    @abstractmethod
    def notification_frame(self, text: str, item: str) -> Wire: ...

    @abstractmethod
    def text_frame(self, text: str, item: str) -> Wire: ...

    @abstractmethod
    def tool_frame(self, call_id: str, name: str, result: object, event_id: str, *, silent: bool) -> Wire: ...

    @abstractmethod
    def history_frames(self, entries: list[Entry], new_id: Callable[[], str]) -> list[Wire]:
        """What tells a new session of the call so far, and draws no reply."""

    @abstractmethod
    def microphone_frame(self, audio: str, sample_rate: int) -> Wire:
        """`audio` is base64."""

    def request_frame(self, request: str) -> Wire:
        raise NotImplementedError("every provider defines this")

    def delete_frame(self, item: str) -> Wire:
        raise NotImplementedError("a provider that is routed by id defines this")

    def cancel_frame(self, response: str | None) -> Wire:
        raise NotImplementedError("a provider that is routed by id defines this")

    def truncate_frame(self, item: str, milliseconds: int) -> Wire:
        raise NotImplementedError("a provider that is routed by id defines this")

    def clear_frame(self) -> Wire:
        raise NotImplementedError("a provider that plays audio itself defines this")
