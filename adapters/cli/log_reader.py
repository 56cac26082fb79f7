"""Reads JSON Lines, one object at a time, with every fault tied to its line."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from .. import limits
from ..errors import LimitError, TurnkeeperError

# Room for a tool's arguments at their own limit, inside an event, inside a log entry.
_LINE_NESTING = limits.NESTING_LEVELS + 10


class LogError(TurnkeeperError):
    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line = line


class CutOffError(LogError):
    """The file ends in the middle of a line."""


def read_lines(file: BinaryIO) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(iter(partial(file.readline, limits.LOG_LINE_BYTES + 1), b""), 1):
        if len(line) > limits.LOG_LINE_BYTES:
            raise LogError(number, limits.exceeded(limits.LOG_LINE_BYTES, "bytes in a line"))
        if (entry := _parse(number, line)) is not None:
            yield number, entry


def _parse(number: int, line: bytes) -> dict[str, Any] | None:
    unreadable = LogError if line.endswith(b"\n") else CutOffError
    try:
        text = line.decode("utf-8-sig")
        if not text.strip():
            return None
        entry = json.loads(text)
        if text.count("[") + text.count("{") > _LINE_NESTING:
            limits.check_nesting(entry, _LINE_NESTING)
    except UnicodeDecodeError:
        raise unreadable(number, "not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        cause = (
            f"not JSON ({error.msg} at column {error.pos + 1}); a log is UTF-8, with one JSON object a line"
        )
        raise unreadable(number, cause) from None
    except (RecursionError, LimitError):
        raise LogError(number, limits.exceeded(_LINE_NESTING, "levels of nesting")) from None
    except ValueError:
        raise LogError(number, "a number has too many digits") from None
    if not isinstance(entry, dict):
        raise LogError(number, "not a JSON object; a log has one JSON object a line")
    return entry
