"""What a conversation has to send, in terms that name no provider.

Give the server a command's `id` wherever it takes one, so that its echo or refusal can name it.
"""

from dataclasses import dataclass
from typing import Any, Literal

from ..shapes import Entry


@dataclass(frozen=True)
class Say:
    """Text that the user typed, or a notification (`system`). It wants a reply."""

    role: Literal["user", "system"]
    text: str
    id: str


@dataclass(frozen=True)
class AnswerCall:
    """A tool's result, as JSON data. `call_id` is None if the call had none.

    `reply` is whether one is wanted, and `background` whether the tool is in `background_tools`.
    """

    call_id: str | None
    name: str
    result: Any
    id: str
    reply: bool
    background: bool


@dataclass(frozen=True)
class RequestReply:
    """Answer what you have been given. For a provider that remembers nothing, that is `messages`."""

    id: str
    messages: list[dict[str, Any]] | None = None


@dataclass(frozen=True)
class RequestSpeech:
    """Have the voice alone say this text. Only a provider that remembers nothing is given this."""

    id: str
    text: str


@dataclass(frozen=True)
class Cancel:
    """Stop generating."""

    reply: str | None


@dataclass(frozen=True)
class Truncate:
    """Keep only this much of the item's audio, and its words. With None, delete the item."""

    item: str
    milliseconds: int | None


@dataclass(frozen=True)
class ClearAudio:
    """Drop the audio that the server has yet to play."""


@dataclass(frozen=True)
class Seed:
    """What the session does not know yet. It wants no reply. Begin the ids of its items with `id`.

    It is the `opening` if it is the call so far, for a session that has just begun.
    """

    entries: list[Entry]
    id: str
    opening: bool = False


@dataclass(frozen=True)
class Microphone:
    """The caller's audio."""

    data: bytes
    sample_rate: int


Command = Say | AnswerCall | RequestReply | RequestSpeech | Cancel | Truncate | ClearAudio | Seed | Microphone
