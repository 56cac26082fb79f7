"""What a `Conversation` tells the application."""

from dataclasses import dataclass
from typing import Any

from .shapes import Role


@dataclass(frozen=True, slots=True)
class Message:
    """One message of the history. While it is `pending`, its text may still change."""

    role: Role
    text: str
    interrupted: bool = False
    pending: bool = False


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


@dataclass(frozen=True, slots=True)
class ToolCallCancelled:
    """The provider no longer wants an answer to this call."""

    call_id: str
