"""The caller's audio on its way to the provider. It belongs to the conversation, so it outlasts a socket."""

from collections import deque
from typing import NamedTuple
from weakref import WeakKeyDictionary

from .. import limits
from ..conversation.conversation import Conversation


class Chunk(NamedTuple):
    data: bytes
    sample_rate: int
    time: float


class Microphone:
    def __init__(self) -> None:
        self.chunks: deque[Chunk] = deque()
        self._size = 0

    def put(self, chunk: Chunk) -> None:
        self.chunks.append(chunk)
        self._size += len(chunk.data)

    def take(self) -> Chunk:
        self._size -= len(self.chunks[0].data)
        return self.chunks.popleft()

    def put_back(self, chunk: Chunk) -> None:
        """The chunk's send has failed, so it goes first on the next socket."""
        self.chunks.appendleft(chunk)
        self._size += len(chunk.data)

    def keep_latest(self, now: float) -> None:
        """For a gap between sockets."""
        while self.chunks and (
            self._size > limits.MICROPHONE_BYTES or self.chunks[0].time < now - limits.MICROPHONE_SECONDS
        ):
            self.take()


_MICROPHONES: WeakKeyDictionary[Conversation, Microphone] = WeakKeyDictionary()


def microphone_of(conversation: Conversation) -> Microphone:
    return _MICROPHONES.setdefault(conversation, Microphone())
