"""What server events mean, in terms that name no provider. `item` is the provider's id for a message."""

from collections.abc import Sequence
from typing import Literal

from ..audio import AudioFormat
from ..events import ToolCall
from ..shapes import Role
from ..signals import Signal
from ..text.heard import Stamp

Chunk = str | bytes
"""Audio as the wire has it, in base64, or as an SDK has decoded it."""
Outcome = Literal["completed", "cancelled", "stopped", "failed"]
"""`stopped` is the server's decision, such as a safety stop. `failed` is its error, so worth another try."""


class SpeechStarted(Signal):
    item: str | None


class SpeechStopped(Signal): ...


class UserText(Signal):
    item: str | None
    delta: str


class ToolCalled(Signal):
    call: ToolCall


class FormatKnown(Signal):
    format: AudioFormat


class Generated(Signal):
    """All of this message's audio has come; without an id, all of the reply's."""

    item: str | None


class SessionEnding(Signal):
    """The server will close the socket within this many seconds, though the call may go on."""

    seconds: float


class Fatal(Signal):
    """No other session would do better: the key, the model or the account is refused."""

    cause: str


class Resumable(Signal):
    handle: str

    def __repr__(self) -> str:
        return "Resumable"  # a handle is a secret


# Only from a provider without ids.


class UserPreview(Signal):
    """A whole interim line, for display only."""

    text: str


class ReplyText(Signal):
    delta: str


class WrittenText(Signal):
    """A text part, which is the reply only in a text session."""

    delta: str


class ReplyAudio(Signal):
    data: Chunk


class Thinking(Signal):
    """The model is busy, without saying anything."""


class ToolCancelled(Signal):
    call_id: str


class Interrupted(Signal): ...


class MessageEnded(Signal):
    """The turn's messages are complete, though the reply goes on."""


class TurnEnded(Signal):
    outcome: Outcome


# Only from a provider with ids.


class ServerPlayback(Signal):
    stage: Literal["started", "stopped", "cleared"]


class BargeInAllowed(Signal):
    allowed: bool


class Timed(Signal):
    item: str
    stamp: Stamp


class Truncated(Signal):
    item: str
    seconds: float | None


class SpeechCommitted(Signal):
    item: str


class SpeechDiscarded(Signal): ...


class AudioAdded(Signal):
    item: str


class UserTranscript(Signal):
    """The whole text, or none if transcription failed."""

    item: str
    text: str


class UserDraft(Signal):
    """The whole text so far."""

    item: str
    text: str


class AnswerEchoed(Signal):
    call_id: str


class ServerCallStarted(Signal):
    """The server is running a tool itself."""

    item: str


class ServerCallEnded(Signal):
    item: str


class OutputAdded(Signal):
    response: str | None
    item: str | None


class MessageAdded(Signal):
    item: str
    role: Role
    text: str


class ItemPlaced(Signal):
    item: str
    previous: str | None


class ResponseCreated(Signal):
    id: str
    out_of_band: bool
    request: str | None


class Output(Signal):
    """Signals that count only if this response is the conversation's."""

    response: str | None
    parts: Sequence[Signal]


class ReplyTranscript(Signal):
    """Opens the message if it is new. Any text is the whole of it."""

    item: str
    text: str


class MessageCut(Signal):
    item: str


class ResponseDone(Signal):
    id: str
    out_of_band: bool
    outcome: Outcome
    has_output: bool
    parts: Sequence[Signal]


class RequestRefused(Signal):
    """Another reply was under way. Without an id, it is our latest request."""

    request: str | None


class AnswerRefused(Signal):
    event_id: str | None


class SessionReplaced(Signal):
    """A new session has begun on what seems the same connection."""


class FrameRefused(Signal):
    """For any other reason."""

    event_id: str
