"""What a `Conversation` tells the application."""

from dataclasses import dataclass, field, fields
from operator import add
from typing import Any, Literal

from .audio import AudioFormat
from .shapes import FailureCause, Role


@dataclass(frozen=True, slots=True)
class Message:
    """One message of the history. While it is `pending`, its text may still change.

    Attributes:
        text: With `playback`, a cut reply ends at the last whole word that the caller heard.
        id: The same while it is pending and once committed. Ids do not give the order.
        start: Seconds from the start of the conversation to that of the speech.
        end: Likewise, or None while the speech goes on. With `playback`, when it was heard or cut.
        unheard: The rest of a cut reply. Like `id` and the times, it takes no part in `==`.
        latency: Of a reply's first message, the seconds from what called for it to its first audio or text.
    """

    role: Role
    text: str
    interrupted: bool = False
    pending: bool = False
    id: int = field(default=0, compare=False)
    start: float = field(default=0.0, compare=False)
    end: float | None = field(default=None, compare=False)
    unheard: str = field(default="", compare=False)
    latency: float | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class MessageCommitted:
    """A message has its final text, and so have all before it."""

    message: Message


@dataclass(frozen=True, slots=True)
class ToolCall:
    """The model called a tool. If it wrote no JSON object, `arguments` is empty and `unparsed` has it."""

    call_id: str
    name: str
    arguments: dict[str, Any]
    unparsed: str | None = None
    start: float = field(default=0.0, compare=False)


@dataclass(frozen=True, slots=True)
class ToolCallCancelled:
    """The provider no longer wants an answer to this call."""

    call_id: str


@dataclass(frozen=True, slots=True, init=False)
class Audio:
    """A chunk to play after all before it.

    Attributes:
        mark: The bytes of all the conversation's audio up to the end of this chunk, for `played`.
        message_id: The `id` of the message that it speaks.
    """

    data: bytes = field(repr=False)
    mark: int
    message_id: int
    format: AudioFormat

    # Every chunk makes one of these, and a frozen dataclass's own `__init__` takes twice as long.
    def __init__(self, data: bytes, mark: int, message_id: int, format: AudioFormat) -> None:
        _set_data(self, data)
        _set_mark(self, mark)
        _set_message_id(self, message_id)
        _set_format(self, format)


_set_data, _set_mark, _set_message_id, _set_format = (
    vars(Audio)[each.name].__set__ for each in fields(Audio)
)


@dataclass(frozen=True, slots=True)
class StopAudio:
    """Discard all buffered audio. The count of bytes resumes at `mark`."""

    mark: int


@dataclass(frozen=True, slots=True)
class Idle:
    """Nothing has happened for `idle_after` seconds. `count` is 1, 2, ... since the user spoke or typed."""

    count: int


@dataclass(frozen=True, slots=True)
class ReplyFailed:
    """turnkeeper has given up on answering speech, typed text or a tool's result."""

    cause: FailureCause


@dataclass(frozen=True, slots=True)
class KeysEntered:
    """The user has finished an entry on the keypad. `keys` includes any `#`, and no `repr` shows them."""

    keys: str = field(repr=False)
    private: bool = False


@dataclass(frozen=True, slots=True)
class CloseCalledOff:
    """The user, or a cut, has called off `close(when_heard=True)`."""


@dataclass(frozen=True, slots=True)
class Status:
    """What an indicator should show."""

    agent: Literal["listening", "thinking", "speaking"]
    user: Literal["speaking", "quiet"]
    connected: bool


@dataclass(frozen=True)
class Usage:
    """What the provider bills. The audio and cached counts are parts of the first two."""

    input_tokens: int = 0
    output_tokens: int = 0
    input_audio_tokens: int = 0
    output_audio_tokens: int = 0
    cached_tokens: int = 0
    seconds: float = 0
    cached_audio_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, vars(self).values(), vars(other).values()))
