"""Speech as microphone audio. Each sample says which utterance it is of, and how far into it."""

from typing import NamedTuple

# With this limit, neither byte is any format's silence.
_MOST = 127


class Utterance(NamedTuple):
    text: str
    began: float
    seconds: float


class Voice:
    def __init__(self) -> None:
        self._said: list[Utterance] = []

    def speaks(self, utterance: Utterance) -> None:
        self._said.append(utterance)

    def chunk(self, size: int, now: float) -> bytes:
        if not self._said or (share := (now - self._said[-1].began) / self._said[-1].seconds) >= 1:
            return bytes(size)
        return (bytes([1 + (len(self._said) - 1) % _MOST, 1 + int(share * _MOST)]) * size)[:size]

    def heard_in(self, audio: bytes) -> tuple[Utterance, float] | None:
        """With the share of it that had been said before."""
        sound = audio.lstrip(b"\x00\xff\xd5")
        said = self._said[sound[0] - 1 :: _MOST] if len(sound) > 1 and max(sound[:2]) <= _MOST else []
        return (said[-1], max(sound[1] - 1, 0) / _MOST) if said else None
