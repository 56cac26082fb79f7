"""Audio as the wire has it, in base64, or as an SDK has decoded it."""

# The standard library's decoder would be half of what a call costs.
import pybase64

from . import limits
from .errors import EventError, OversizeEventError

Chunk = str | bytes


def decoded(chunk: Chunk) -> bytes:
    if len(chunk) > limits.AUDIO_CHUNK_BYTES:
        raise OversizeEventError(limits.exceeded(limits.AUDIO_CHUNK_BYTES, "bytes in a chunk of audio"))
    if isinstance(chunk, bytes):
        return chunk
    # `model_dump(mode="json")` uses the URL-safe alphabet.
    if "-" in chunk or "_" in chunk:
        chunk = chunk.replace("-", "+").replace("_", "/")
    try:
        return pybase64.b64decode(chunk, None, True)
    except ValueError as error:
        raise EventError(f"malformed event: its audio must be base64: {error}") from error


def size_of(chunk: object) -> int:
    if isinstance(chunk, str):
        return (len(chunk) - chunk[-2:].count("=")) * 3 // 4
    return len(chunk) if isinstance(chunk, bytes) else 0
