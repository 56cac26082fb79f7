"""Writes a conversation's inputs as a call log. docs/log-format.md describes it."""

import json
import logging
import math
from dataclasses import asdict
from typing import Protocol

from ..options import Options

FORMAT_KEY = "turnkeeper_log"
VERSION = 1

logger = logging.getLogger("turnkeeper")


class TextFile(Protocol):
    def write(self, text: str, /) -> object: ...
    def flush(self) -> object: ...


class Recorder:
    __slots__ = ("_file",)

    def __init__(self, file: TextFile, provider: str, options: Options, now: float) -> None:
        self._file: TextFile | None = file
        # JSON has no infinity; null stands for a timeout that never comes.
        settings = {name: None if value == math.inf else value for name, value in asdict(options).items()}
        self._write(file, {FORMAT_KEY: VERSION, "t": now, "provider": provider, "options": settings})

    @staticmethod
    def _write(file: TextFile, entry: dict[str, object]) -> None:
        file.write(json.dumps(entry, separators=(",", ":")) + "\n")
        file.flush()

    def note(self, now: float, call: str, arguments: dict[str, object]) -> None:
        if self._file is None:
            return
        try:
            self._write(self._file, {"t": now, "call": call, **arguments})
        except (OSError, ValueError):  # a full disk or a closed file must not end the call
            logger.exception("the call log cannot be written; recording has stopped")
            self._file = None
