"""What a provider module implements, and the provider-neutral events that it translates into."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from typing import Any, ClassVar, Literal, Protocol

from .._events import ToolCall
from .._options import Options
from .._types import Role

Wire = dict[str, Any]
Outcome = Literal["completed", "cancelled", "failed"]


class Signals(Protocol):
    """The provider-neutral events. `item` is the provider's id for a message, if it gives one."""

    def speech_started(self, item: str | None) -> None: ...
    def speech_stopped(self) -> None: ...
    def user_text(self, item: str | None, delta: str) -> None: ...
    def user_preview(self, text: str) -> None:
        """A whole interim line, for display only."""

    def reply_started(self, request: str | None) -> None:
        """With the id of our request, if the reply answers one. Without this, output starts a reply."""

    def reply_audio(self) -> None: ...
    def reply_text(self, item: str | None, delta: str) -> None: ...
    def reply_thinking(self) -> None:
        """The model is busy, without saying anything."""

    def reply_ended(self, outcome: Outcome, empty: bool) -> None:
        """`empty` takes back a `reply_started` that no output followed."""

    def tool_called(self, call: ToolCall) -> None: ...
    def tool_cancelled(self, call_id: str) -> None: ...
    def request_refused(self, request: str) -> None:
        """Another reply was under way."""

    def playback(self, playing: bool) -> None: ...

    # Only from a provider that names no items.
    def interrupted(self) -> None: ...
    def message_ended(self) -> None:
        """The turn's messages are complete, though the reply goes on."""

    # Only from a provider that names its items.
    def speech_committed(self, item: str) -> None: ...
    def audio_added(self, item: str) -> None: ...
    def user_transcript(self, item: str, text: str) -> None:
        """The whole text, or none if transcription failed."""

    def message_added(self, item: str, role: Role, text: str) -> None: ...
    def item_placed(self, item: str, previous: str | None) -> None: ...
    def reply_transcript(self, item: str, text: str) -> None:
        """Opens the message if it is new. Any text is the whole of it."""

    def message_cut(self, item: str) -> None: ...


class Provider(ABC):
    """Translates one connection's wire. It decides nothing about history or timing."""

    names_items: ClassVar[bool]
    takes_requests: ClassVar[bool]
    """Whether replies are requested, tagged and cancelled by the client, or follow from content alone."""

    def __init__(self, to: Signals, options: Options) -> None:
        self.to, self.options = to, options

    @staticmethod
    @abstractmethod
    def recognises(event: Wire) -> bool: ...

    @abstractmethod
    def read(self, event: Wire) -> None:
        """Signal what the event means. If it is malformed, raise `EventError` before any signal."""

    @abstractmethod
    def for_log(self, event: Wire) -> Wire:
        """What `read` needs of the event, and no audio, key or handle."""

    @abstractmethod
    def notification_frame(self, text: str, item: str) -> Wire: ...

    @abstractmethod
    def text_frame(self, text: str, item: str) -> Wire: ...

    @abstractmethod
    def tool_frame(self, call_id: str, name: str, result: object) -> Wire: ...

    def request_frame(self, request: str) -> Wire:
        raise NotImplementedError("a provider that takes requests defines this")

    def cancel_frame(self) -> Wire:
        raise NotImplementedError("a provider that takes requests defines this")

    @staticmethod
    @abstractmethod
    def check_connection(connection: object) -> None:
        """Raise `TypeError` unless this is the SDK's open connection."""

    @staticmethod
    @abstractmethod
    def stream(connection: Any) -> AsyncIterator[object]:
        """The SDK's events until a clean close. Any other close raises."""

    @staticmethod
    @abstractmethod
    async def send(connection: Any, frame: Wire) -> None: ...
