"""Writes a conversation's inputs as a call log. docs/log-format.md describes it."""

import json
import logging
from typing import Protocol

from ..errors import ArgumentTypeError, ArgumentValueError
from ..events import Message
from ..stored import message_as_json
from .context import Context

FORMAT_KEY = "turnkeeper_log"
VERSION = 3

logger = logging.getLogger("turnkeeper")


class TextFile(Protocol):
    def write(self, text: str, /) -> object: ...
    def flush(self) -> object: ...


class Recorder:
    __slots__ = ("_file", "_results")

    def __init__(self, file: TextFile, provider: str, context: Context) -> None:
        self._file: TextFile | None = file
        self._results: dict[str, list[object]] = {}  # of the input under way
        header = {
            FORMAT_KEY: VERSION,
            "t": context.began,
            "provider": provider,
            "id_prefix": context.id_prefix,
        }
        try:
            self._write(file, {**header, "options": context.options.as_json()})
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

    def committed(self, message: Message) -> None:
        if message.text:
            self._results.setdefault("committed", []).append(message_as_json(message))

    def ended(self, number: int, state: str, attempts: int) -> None:
        outcome = {"notification": number, "state": state, "attempts": attempts}
        self._results.setdefault("outcomes", []).append(outcome)

    def note(self, now: float, call: str, arguments: dict[str, object]) -> None:
        results, self._results = self._results, {}
        if self._file is None:
            return
        try:
            self._write(self._file, {"t": now, "call": call, **arguments, **results})
        except Exception:  # no fault of the file, such as a full disk, may end the call
            self._stop()
