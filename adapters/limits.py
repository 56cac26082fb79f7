"""The size of everything that could otherwise grow. docs/limits.md explains each."""

from collections import OrderedDict
from typing import Generic, TypeVar

from .errors import LimitError

MESSAGE_CHARACTERS = 1_000_000
ID_CHARACTERS = 1_000
SIGNED_ID_CHARACTERS = 100_000
NESTING_LEVELS = 100
QUEUED_NOTIFICATIONS = 10_000
OPEN_RESERVATIONS = 10_000
PENDING_WRITES = 10_000
OPEN_TOOL_CALLS = 10_000
REMEMBERED_IDS = 10_000
REMEMBERED_PROVIDER_IDS = 1_000
UNDRAINED_FRAMES = 10_000
UNDRAINED_EVENTS = 100_000
UNDRAINED_PARTIAL_CHARACTERS = 4_000_000
AUDIO_CHUNK_BYTES = 16_000_000
UNDRAINED_AUDIO_BYTES = 100_000_000
HELD_BYTES = 50_000_000
KEYS = 100
UNHEARD_MICROPHONE_BYTES = 1_000_000
FILLERS = 100
TIMESTAMPS = 10_000
NOTES = 10_000
RESTORED_CHARACTERS = 50_000
RESTORED_ENTRY_CHARACTERS = 10_000
RESTORED_ENTRIES = 500
CONTEXT_CHARACTERS = 100_000
CONTEXT_ENTRIES = 1_000
MICROPHONE_BYTES = 240_000
MICROPHONE_SECONDS = 5
UNREAD_EVENTS = 10_000
BACKGROUND_JOBS = 10_000
LOG_LINE_BYTES = 16_000_000
LOG_ARRAY_BYTES = 64_000_000


def exceeded(limit: int, what: str) -> LimitError:
    return LimitError(f"over the limit of {limit:,} {what}")


def too_long() -> LimitError:
    return exceeded(MESSAGE_CHARACTERS, "characters in a message")


def is_signed(call_id: str) -> bool:
    """Whether a gateway has put Gemini's thought signature into this id, as LiteLLM does."""
    return "__thought__" in call_id


def longest_call_id(call_id: str) -> int:
    return SIGNED_ID_CHARACTERS if is_signed(call_id) else ID_CHARACTERS


def check_nesting(value: object, limit: int = NESTING_LEVELS) -> None:
    """Refuse JSON-like data deep enough to exhaust the stack of whatever walks it next."""
    level = [value]
    for _ in range(limit + 1):
        # By identity, so that data which contains itself cannot multiply.
        containers = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not containers:
            return
        level = [
            child
            for container in containers.values()
            for child in (container.values() if isinstance(container, dict) else container)
        ]
    raise exceeded(limit, "levels of nesting")


K = TypeVar("K")
V = TypeVar("V")


class Recent(OrderedDict[K, V], Generic[K, V]):
    """A mapping that forgets its oldest key when it is full."""

    def __init__(self, limit: int) -> None:
        super().__init__()
        self.limit = limit

    def remember(self, key: K, value: V) -> None:
        self[key] = value
        if len(self) > self.limit:
            self.popitem(last=False)
