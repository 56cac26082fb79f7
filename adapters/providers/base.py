"""What a shipped service has beyond any provider: a quick way for deltas, and logs of its own events."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Protocol

from ..audio import AudioFormat
from ..provider import Provider, Signal

Wire = dict[str, Any]


class DeltaRoutes(Protocol):
    def user_delta(self, text: str, item: str | None, /) -> None: ...
    def reply_delta(self, text: str, item: str | None, reply: str | None, /) -> None: ...
    def reply_audio(
        self, data: str | bytes, item: str | None, reply: str | None, format: AudioFormat | None, /
    ) -> None: ...


class Service(Provider):
    @abstractmethod
    def read(self, event: Any) -> Iterable[Signal]: ...

    @abstractmethod
    def pass_delta(self, event: Any, to: DeltaRoutes) -> bool:
        """Pass the event on if it is one well-formed delta and no more. If this returns False, `read` it.

        Deltas are nearly all the traffic, and making a signal of each would add a quarter to a turn.
        """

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
    def for_log(self, event: Wire) -> Wire:
        """What `read` needs of the event: no key, handle, or text that is no part of the call."""

    @staticmethod
    @abstractmethod
    def audio_in(event: Wire) -> list[tuple[Wire, str]]:
        """Where the event has audio: each object, and its field. A log has the size there instead."""
