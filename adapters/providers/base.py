"""What `turnkeeper replay` needs of a service, beyond what every provider has: it reads their own events."""

from abc import abstractmethod
from typing import Any

from ..provider import Provider

Wire = dict[str, Any]


class Service(Provider):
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
