"""The plain shapes that cross boundaries."""

from typing import Any, Literal, NamedTuple, NotRequired, Protocol, TypedDict

Role = Literal["user", "assistant"]
Priority = Literal["normal", "high"]
PlaybackSource = Literal["auto", "reported", "realtime", "provider"]
Captions = Literal["generated", "heard"]


class TranscriptFrame(TypedDict):
    """A line for the UI. `text` is the whole line so far."""

    type: Literal["transcript"]
    role: Role
    text: str
    partial: bool
    corrected: NotRequired[bool]
    recovered: NotRequired[bool]
    id: NotRequired[int | None]
    after: NotRequired[int | None]


def transcript_frame(role: Role, text: str, partial: bool) -> TranscriptFrame:
    return {"type": "transcript", "role": role, "text": text, "partial": partial}


class TranscriptSink(Protocol):
    """Where a `TranscriptManager` sends frames and finished messages."""

    def send_to_client(self, frame: TranscriptFrame, /) -> object:
        """Show a line in the UI."""

    def add_user_message(self, text: str, /) -> object:
        """Append the user's finished message to the history."""

    def add_assistant_message(self, text: str, /) -> object:
        """Append the model's finished message to the history."""


class ReservingSink(TranscriptSink, Protocol):
    """A sink that can keep a user message's place until its final text is known."""

    def reserve_user_message(self, text: str, /) -> Any:
        """Store provisional text. Returns any value that identifies the slot."""

    def seal_user_message(self, slot: Any, text: str | None = None, /) -> bool:
        """Settle the slot. No text, or blank text, keeps the provisional one."""


class Part(TypedDict):
    text: str


class Turn(TypedDict):
    """One message for a `BackgroundNotificationQueue` to send, in Gemini's shape."""

    role: str
    parts: list[Part]


class Entry(NamedTuple):
    """One step of a call: speech, a delivered notification (`system`), or a tool call with its answer."""

    role: Literal["user", "assistant", "system", "tool"]
    text: str
    call_id: str = ""
    name: str = ""
    arguments: str = ""


FailureCause = Literal["failed", "empty", "timeout", "tool loop"]
