"""Audio formats, as far as it takes to turn bytes into seconds. No audio is processed."""

import re
from typing import Literal, NamedTuple

Encoding = Literal["pcm16", "pcmu", "pcma"]

ENCODINGS = ("pcm16", "pcmu", "pcma")
_BY_NAME: dict[str, Encoding] = {
    **dict.fromkeys(["pcm", "pcm16", "l16"], "pcm16"),
    **dict.fromkeys(["pcmu", "g711_ulaw"], "pcmu"),
    **dict.fromkeys(["pcma", "g711_alaw"], "pcma"),
}
# Mime types, OpenAI's beta names, and Voice Live's `pcm16_8000hz` or `pcm16-8000hz`.
_NAME = re.compile(r"(?:audio/)?(\w+?)(?:; *rate=([0-9]{1,6})|[_-]([0-9]{1,6})hz)?", re.IGNORECASE)


class AudioFormat(NamedTuple):
    """Mono audio: `"pcm16"` is 16-bit little-endian, and `"pcmu"` and `"pcma"` are G.711."""

    encoding: Encoding
    sample_rate: int


DEFAULT_FORMAT = AudioFormat("pcm16", 24_000)


def bytes_per_second(format: AudioFormat) -> int:
    return format.sample_rate * (2 if format.encoding == "pcm16" else 1)


def format_named(name: object, rate: object = None) -> AudioFormat | None:
    """None unless this is a format that we can time."""
    found = _NAME.fullmatch(name) if isinstance(name, str) and len(name) < 100 else None
    if found is None or (encoding := _BY_NAME.get(found[1].lower())) is None:
        return None
    if rate is None:
        rate = int(found[2] or found[3] or (24_000 if encoding == "pcm16" else 8_000))
    return AudioFormat(encoding, rate) if type(rate) is int and 0 < rate < 1_000_000 else None


def silence(size: int, encoding: Encoding) -> bytes:
    return {"pcm16": b"\x00", "pcmu": b"\xff", "pcma": b"\xd5"}[encoding] * size
