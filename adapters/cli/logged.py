"""Stands in for a provider whose log holds signals and commands, so that a replay needs none of its code."""

from collections import deque
from typing import Any

from .. import checks, limits, stored
from ..errors import ArgumentValueError
from ..provider import Command, Frame, Provider, Signal, Traits, from_json, to_json

_REQUESTS = ("request_reply", "request_speech")


def audio_of(size: object) -> object:
    if not isinstance(size, int):
        return size
    checks.integer("an audio size", size, minimum=0)
    return bytes(min(size, limits.AUDIO_CHUNK_BYTES + 1))


class Logged(Provider):
    def __init__(self) -> None:
        self._frames: deque[int] = deque()
        self._logged_request: object = None
        self._own_request: str | None = None

    def expect(self, entry: dict[str, Any]) -> None:
        """Each command became so many frames, which `unsent` and the sending of one at a time count."""
        self._frames.clear()
        for command in stored.checked("commands", entry.get("commands", []), list):
            frames: Any = stored.checked("each of commands", command, dict).get("frames")
            checks.integer("frames", frames, minimum=0, maximum=limits.UNDRAINED_FRAMES)
            self._frames.append(frames)
            if command.get("type") in _REQUESTS:
                self._logged_request = command.get("id")

    def read(self, event: object) -> list[Signal]:
        signals = (stored.checked("each signal", each, dict) for each in stored.checked("event", event, list))
        return [from_json(self._as_ours(each)) for each in signals]

    def _as_ours(self, signal: dict[str, Any]) -> dict[str, Any]:
        """Today's rules may make more requests than the log's writer did, which shifts their ids."""
        if self._own_request and self._logged_request and signal.get("reply") == self._logged_request:
            signal = signal | {"reply": self._own_request}
        return signal | ({"data": audio_of(signal["data"])} if "data" in signal else {})

    def write(self, command: Command) -> list[Frame]:
        count = self._frames.popleft() if self._frames else 1
        written = to_json(command)
        if written["type"] in _REQUESTS:
            self._own_request = written["id"]
        frames: list[Frame] = [written, *[b""] * count]
        return frames[:count]


def provider_of(header: dict[str, Any]) -> Any:
    if "traits" not in header:
        return header.get("provider", "")
    traits = stored.checked("traits", header["traits"], dict)
    if unknown := traits.keys() - Traits.__annotations__.keys():
        raise ArgumentValueError(f"this turnkeeper has no trait {min(unknown)[:50]!r}")
    return type("Logged", (Logged,), {"name": header.get("provider"), "traits": Traits(**traits)})
