"""What server events mean, in terms that name no provider.

`item` is the provider's id for a message, and `reply` its id for a reply. Leave out those that it lacks.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..audio import AudioFormat
from ..events import Usage
from ..shapes import Role


@dataclass(frozen=True)
class UserStarted:
    """Voice detection has heard the user begin."""

    item: str | None = None


@dataclass(frozen=True)
class UserStopped:
    """The speech is over. It is `committed` when it becomes an item, and `discarded` if it gets no reply.

    Where a reply can be held, `wait` is the seconds of quiet before one may be heard.
    """

    item: str | None = None
    how: Literal["stopped", "committed", "discarded"] = "stopped"
    wait: float | None = None


@dataclass(frozen=True)
class UserText:
    """A `delta` appends, a `draft` replaces, and `final` replaces and seals. A `preview` is only shown.

    `start` and `end` are seconds in the session, for a provider that marks no turns.
    """

    text: str
    mode: Literal["delta", "draft", "final", "preview"]
    item: str | None = None
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class ReplyStarted:
    """A reply has begun. `request` is the id of the `RequestReply` that it answers, if any."""

    reply: str | None = None
    request: str | None = None


@dataclass(frozen=True)
class ReplyText:
    """A `delta` appends, and `final` is the item's whole text. `timing` only says when text is spoken.

    `written` text is a delta that the model does not speak. It is the reply only in a session that is not
    known to speak. `start` and `end` are seconds in the message's audio; or in the session, for a provider
    that marks no turns.
    """

    text: str
    item: str | None = None
    reply: str | None = None
    mode: Literal["delta", "final", "written", "timing"] = "delta"
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class ReplyAudio:
    """A chunk, as bytes or base64. Without a `format`, it has the session's."""

    data: bytes | str
    item: str | None = None
    reply: str | None = None
    format: AudioFormat | None = None


@dataclass(frozen=True)
class Thinking:
    """The model is busy, without saying anything."""


@dataclass(frozen=True)
class OtherOutput:
    """The reply has produced something that is neither text nor audio, such as part of a tool call."""

    reply: str | None = None


@dataclass(frozen=True)
class MessageEnded:
    """All of its audio is `generated`; or it has `ended`, and the reply goes on with another.

    It is `cut` if it broke off, and `truncated` if the server kept only the first `seconds` of it.
    """

    how: Literal["generated", "ended", "cut", "truncated"]
    item: str | None = None
    reply: str | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class ReplyEnded:
    """`stopped` is the server's decision, such as a safety stop. `failed` is an error, worth another try.

    Its `cause` is logged, so give a code or a type, and never text of the call. A `blocked` reply was ended
    by a guardrail: it is not requested again, and a notification in it has failed.
    """

    outcome: Literal["completed", "cancelled", "stopped", "failed", "blocked"]
    reply: str | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Interrupted:
    """The server has stopped its reply for the user, and will answer them. `ReplyEnded` must follow."""


@dataclass(frozen=True)
class ServerPlayback:
    """Of audio that the server plays to the caller itself."""

    stage: Literal["started", "stopped", "cleared"]


@dataclass(frozen=True)
class ToolCalled:
    """The model wants the application to run a tool. `arguments` is an object, or JSON text.

    `extra_content`, such as a thought signature, is given back on this call in each prompt.
    """

    name: str
    arguments: dict[str, Any] | str
    call_id: str | None = None
    reply: str | None = None
    extra_content: dict[str, Any] | None = None


@dataclass(frozen=True)
class ServerToolStarted:
    """The server is running a tool itself, until it has `ran`."""

    call_id: str
    reply: str | None = None


@dataclass(frozen=True)
class ToolEnded:
    """The server has `cancelled` the call, seen it `answered`, or `ran` it itself.

    The `result` of an answer, as text, matters if other code gave it.
    """

    call_id: str
    how: Literal["cancelled", "answered", "ran"]
    result: str | None = field(default=None, compare=False)


@dataclass(frozen=True)
class MessageAdded:
    """A whole text has joined the session: the echo of a `Say`, or one from other code."""

    item: str
    role: Role
    text: str


@dataclass(frozen=True)
class ItemPlaced:
    """The item stands `after` that one, or else last."""

    item: str
    after: str | None = None


@dataclass(frozen=True)
class Refused:
    """The server has refused the command with this id. Without one, it is the likeliest.

    It is `busy` if a reply was under way, and `unknown_call` if it knows no call for an answer.
    `cause` is the server's code for the error.
    """

    why: Literal["busy", "invalid", "unknown_call"]
    command: str | None = None
    cause: str | None = None


@dataclass(frozen=True)
class SessionStarted:
    """After other signals on one connection, it means that the client has reconnected by itself."""


@dataclass(frozen=True)
class Configured:
    """The session's settings, as far as the event has them.

    `barge_in` is whether the user's speech stops a reply. If not, it cuts no audio either. `answers_speech`
    is whether speech draws a reply by itself, `transcribes` whether speech gets a transcript, and `speaks`
    whether replies are to be spoken.
    """

    output_format: AudioFormat | None = None
    input_format: AudioFormat | None = None
    barge_in: bool | None = None
    answers_speech: bool | None = None
    transcribes: bool | None = None
    speaks: bool | None = None


@dataclass(frozen=True)
class SessionEnding:
    """The server will close the socket within this many seconds, though the call may go on."""

    seconds: float


@dataclass(frozen=True)
class HungUp:
    """The server has ended the call for good, however its socket then closes."""


@dataclass(frozen=True, repr=False)
class Resumable:
    """A secret that resumes the session as it now stands. `stay_attached` gives it to `connect`.

    It also marks how much of the call the handle covers: a resumed session is given only what came later.
    """

    handle: str


@dataclass(frozen=True)
class Fatal:
    """No other session would do better: the key, the model or the account is refused."""

    cause: str


@dataclass(frozen=True)
class SendFrame:
    """The event needs a frame in return that is no part of the call, such as the answer to a ping.

    `read` may give it among its signals.
    """

    data: dict[str, Any] | bytes


Signal = (
    (UserStarted | UserStopped | UserText)
    | (ReplyStarted | ReplyText | ReplyAudio | Thinking | OtherOutput)
    | (MessageEnded | ReplyEnded | Interrupted | ServerPlayback)
    | (ToolCalled | ServerToolStarted | ToolEnded | MessageAdded | ItemPlaced | Refused)
    | (SessionStarted | Configured | SessionEnding | HungUp | Resumable | Fatal | Usage)
)
