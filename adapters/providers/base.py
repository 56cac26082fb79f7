"""What a shipped service has beyond any provider: a quick way for deltas, and logs of its own events."""

from abc import abstractmethod
from typing import Any

from ..audio import AudioFormat
from ..provider import Provider

Wire = dict[str, Any]

USER_TEXT, REPLY_TEXT, REPLY_AUDIO = range(3)
Delta = tuple[int, str | bytes, str | None, str | None, AudioFormat | None]
"""Its kind, which is one of the three above; its text or audio; and any item, reply and audio format."""


class Service(Provider):
    @abstractmethod
    def delta_in(self, event: Any) -> Delta | None:
        """The event as a plain tuple, if it is one well-formed delta and no more. Otherwise, `read` it.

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
