"""Writes a conversation's inputs as a call log. docs/log-format.md describes it."""

import json
import logging
import math
from dataclasses import asdict
from typing import Protocol

from ..errors import ArgumentTypeError, ArgumentValueError
from ..options import Options

FORMAT_KEY = "turnkeeper_log"
VERSION = 2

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
        try:
            self._write(file, {FORMAT_KEY: VERSION, "t": now, "provider": provider, "options": settings})
        except (TypeError, ValueError) as error:  # it is binary, closed or read-only
            kind = ArgumentTypeError if isinstance(error, TypeError) else ArgumentValueError
            raise kind(f"record must be a text file open for writing: {error}") from error
        except Exception:
            self._stop()

    def _stop(self) -> None:
        logger.exception("the call log cannot be written; recording has stopped")
        self._file = None

    @staticmethod
    def _write(file: TextFile, entry: dict[str, object]) -> None:
        file.write(json.dumps(entry, separators=(",", ":")) + "\n")
        file.flush()

    def note(self, now: float, call: str, arguments: dict[str, object]) -> None:
        if self._file is None:
            return
        try:
            self._write(self._file, {"t": now, "call": call, **arguments})
        except Exception:  # no fault of the file, such as a full disk, may end the call
            self._stop()
