"""What a provider implements, and the facts that it states of itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from ..audio import AudioFormat
from ..shapes import Entry
from .commands import Command
from .signals import ReplyAudio, ReplyText, SendFrame, Signal, UserText

Frame = dict[str, Any] | bytes


class Traits(NamedTuple):
    """Facts about a provider. The conversation chooses its rules by them."""

    ids: bool = False
    """Its messages have ids, and get a final text. Otherwise order says which message a text joins."""
    requests: bool = False
    """Text and results draw no reply until one is requested, and `ReplyStarted` names the request."""
    answers_speech: bool = True
    """It replies to speech, and stops a reply for it, by itself."""
    answers_early: bool = False
    """It may start a reply before the user has finished."""
    reports_cuts: bool = False
    """It decides whether speech stops a reply that it is generating, and then sends `Interrupted`."""
    cancels: bool = False
    """It takes `Cancel`."""
    truncates: bool = False
    """It takes `Truncate`."""
    spans_tools: bool = False
    """A reply goes on once its tool call is answered. Otherwise it ends, and the result draws another."""
    loses_ends: bool = False
    """A reply's end may never come, once its audio is generated."""
    plays_audio: bool = False
    """It can play the audio to the caller itself, and takes `ClearAudio`."""
    marks_turns: bool = True
    """It says where replies end. Otherwise that is inferred from the times of the words."""
    remembers: bool = True
    """It keeps the call so far. Otherwise each request has the whole prompt, and its id names the reply."""
    batches_results: bool = False
    """Without `requests`: once all the calls of a `reply` are answered, it needs one `RequestReply`."""
    seeds_once: bool = False
    """It takes history only at the start of a session."""
    seeds_interrupt: bool = False
    """A `Seed` stops a reply, so context waits until nobody is speaking."""
    seal_timeout: float = 10
    """The default of that option."""


class Provider(ABC):
    """Translates between one service's wire and the vocabulary. It has no clock, socket or rules.

    Given the class, a conversation makes one instance, with no arguments. For settings, give it your own.
    """

    traits: ClassVar[Traits] = Traits()
    name: ClassVar[str]
    """For logs and snapshots. By default, that of the class."""
    dialect: str | None = None
    """A form of the protocol that the server's events have shown. A snapshot keeps it."""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    @abstractmethod
    def read(self, event: Any) -> Iterable[Signal | SendFrame]:
        """What one server event means, in order. It may be nothing."""

    @abstractmethod
    def write(self, command: Command) -> Iterable[Frame]:
        """The frames of one command: none, one or several."""

    def history_in_setup(self, entries: list[Entry]) -> list[dict[str, Any]]:
        """For `Conversation.history_for_setup`, if the service takes history only in its first frame."""
        return []

    def closing(self) -> Iterable[Frame]:
        """The frames that end a session, if it needs any. `Usage` is then read until `HungUp`."""
        return ()

    def connected(self) -> None:
        """A new socket has taken the place of the last."""
        return

    # Short ways for `read` to give one delta.

    def just_user_text(self, text: str, item: str | None = None) -> Iterable[Signal]:
        return [UserText(text, "delta", item)]

    def just_reply_text(
        self, text: str, item: str | None = None, reply: str | None = None
    ) -> Iterable[Signal]:
        return [ReplyText(text, item, reply)]

    def just_reply_audio(
        self,
        data: bytes | str,
        item: str | None = None,
        reply: str | None = None,
        format: AudioFormat | None = None,
    ) -> Iterable[Signal]:
        return [ReplyAudio(data, item, reply, format)]
