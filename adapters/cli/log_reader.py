"""Reads JSON Lines, or one JSON array, an object at a time, with every fault tied to its place."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from .. import limits
from ..errors import LimitError, TurnkeeperError

# Room for a tool's arguments at their own limit, inside an event, inside a log entry.
_LINE_NESTING = limits.NESTING_LEVELS + 10
_GZIP = b"\x1f\x8b"


class Place(NamedTuple):
    number: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.unit} {self.number}"


Entries = Iterator[tuple[Place, dict[str, Any]]]


class LogError(TurnkeeperError):
    def __init__(self, place: Place, cause: object) -> None:
        super().__init__(f"{place}: {cause}")
        self.line = place.number


class CutOffError(LogError):
    """The file ends in the middle of a line."""


@contextmanager
def at(place: Place) -> Iterator[None]:
    try:
        yield
    except TurnkeeperError as error:
        raise LogError(place, error) from error


def read_entries(file: BinaryIO) -> Entries:
    first = True
    for number, line in enumerate(iter(partial(file.readline, limits.LOG_LINE_BYTES + 1), b""), 1):
        place, bare = Place(number), line.removeprefix(b"\xef\xbb\xbf").strip()
        if first and bare.startswith(_GZIP):
            raise LogError(place, "this is gzip data; unpack it, as in: gunzip -c FILE | turnkeeper replay -")
        if first and bare.startswith(b"["):
            yield from _read_array(place, line + file.read(limits.LOG_ARRAY_BYTES + 1 - len(line)))
        elif len(line) > limits.LOG_LINE_BYTES:
            raise LogError(place, limits.exceeded(limits.LOG_LINE_BYTES, "bytes in a line"))
        elif bare:
            yield place, _object(place, _parse(place, line))
        first = first and not bare


def _read_array(start: Place, content: bytes) -> Entries:
    if len(content) > limits.LOG_ARRAY_BYTES:
        limit = limits.exceeded(limits.LOG_ARRAY_BYTES, "bytes in a JSON array; save one event a line")
        raise LogError(start, limit)
    for number, entry in enumerate(_parse(start, content), 1):
        yield Place(number, "entry"), _object(Place(number, "entry"), entry)


def _object(place: Place, entry: object) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise LogError(place, "not a JSON object; a log has one JSON object a line, or one array of them")
    return entry


def _parse(place: Place, content: bytes) -> Any:
    unreadable = LogError if content.endswith(b"\n") else CutOffError
    try:
        text = content.decode("utf-8-sig")
        value = json.loads(text.rstrip())
        if text.count("[") + text.count("{") > _LINE_NESTING:
            limits.check_nesting(value, _LINE_NESTING)
    except UnicodeDecodeError:
        raise unreadable(place, "not UTF-8 text; save the file as UTF-8") from None
    except json.JSONDecodeError as error:
        cause = f"not JSON ({error.msg} at column {error.colno}); a log is UTF-8, with one JSON object a line"
        raise unreadable(Place(place.number + error.lineno - 1), cause) from None
    except (RecursionError, LimitError):
        raise LogError(place, limits.exceeded(_LINE_NESTING, "levels of nesting")) from None
    except ValueError:
        raise LogError(place, "a number has too many digits") from None
    return value
