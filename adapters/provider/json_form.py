"""The one JSON form of signals and commands, and the check that a signal is well formed."""

import re
from dataclasses import MISSING, fields
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pybase64 import b64encode_as_string

from .. import checks, limits
from ..audio import AudioFormat, format_named
from ..errors import EventError, LimitError, OversizeEventError, TurnkeeperError
from ..shapes import Entry
from .commands import Command
from .signals import SendFrame, Signal

_KINDS = {str: "a string", bytes: "bytes", bool: "true or false", dict: "an object", type(None): "null"}
_KINDS |= {int: "a count", float: "seconds from 0", AudioFormat: "an AudioFormat"}
# The other fields are names, which are short.
_LONG_FIELDS = ("text", "arguments", "data", "handle", "result")


@cache
def type_name(kind: type) -> str:
    return re.sub("(?<=.)([A-Z])", r"_\1", kind.__name__).lower()


@cache
def _signals() -> dict[str, Any]:
    return {type_name(kind): kind for kind in (*get_args(Signal), SendFrame)}


@cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [(each.name, each.default) for each in fields(kind)]


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return b64encode_as_string(value)
    if isinstance(value, list) and value and isinstance(value[0], Entry):
        return [entry._asdict() for entry in value]
    return list(value) if isinstance(value, AudioFormat) else value


def to_json(given: Signal | SendFrame | Command) -> dict[str, Any]:
    """`{"type": NAME, ...fields}`, with bytes as base64. Fields that have their default are left out."""
    kind: type = type(given)
    written: dict[str, Any] = {"type": type_name(kind)}
    for name, default in _defaults(kind):
        if (value := getattr(given, name)) != default:
            written[name] = _plain(value)
    return written


def from_json(event: object) -> Signal:
    """The signal that has this JSON form. Raises `EventError` if there is none."""
    if not isinstance(event, dict):
        raise checks.wrong_type("event", "a dict", event)
    given = dict(event)
    name = given.pop("type", None)
    if not isinstance(name, str) or name not in _signals():
        raise EventError(f"unknown event: type must be one of {', '.join(_signals())}")
    known = {each.name: each for each in fields(_signals()[name])}
    for field in given.keys() - known.keys():
        raise EventError(f"malformed event: there is no field {str(field)[:50]!r}")
    for field, each in known.items():
        if each.default is MISSING and field not in given:
            raise EventError(f"malformed event: {field} is missing")
        if field.endswith("format") and isinstance(named := given.get(field), list) and len(named) == 2:
            given[field] = format_named(*named) or named
    signal: Signal = _signals()[name](**given)
    check(signal)
    return signal


def _fits(value: object, kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return isinstance(value, str) and value in get_args(kind)
    if kind in (int, float):
        return isinstance(value, int | kind) and not isinstance(value, bool) and 0 <= value < 1e12
    if kind is AudioFormat:
        return isinstance(value, AudioFormat) and format_named(*value) == value
    return isinstance(value, get_origin(kind) or kind)


def _described(kind: Any) -> str:
    return _KINDS.get(get_origin(kind) or kind) or " or ".join(map(repr, get_args(kind)))


def check(signal: Signal | SendFrame) -> None:
    """Raises `EventError` unless it is a signal, and each field has its declared type."""
    if type(signal) not in _signals().values():
        raise EventError(f"read must give signals, not {type(signal).__name__}")
    for each in fields(signal):
        value = getattr(signal, each.name)
        kinds = get_args(each.type) if get_origin(each.type) in (UnionType, Union) else [each.type]
        if not any(_fits(value, kind) for kind in kinds):
            expected = " or ".join(map(_described, kinds))
            raise EventError(f"malformed event: {each.name} must be {expected}, not {type(value).__name__}")
        if isinstance(value, dict):
            checked_object(each.name, value)
        elif isinstance(value, str) and each.name != "data":
            limit = limits.MESSAGE_CHARACTERS if each.name in _LONG_FIELDS else limits.ID_CHARACTERS
            limit = limits.longest_call_id(value) if each.name == "call_id" else limit
            if len(value) > limit:
                raise OversizeEventError(limits.exceeded(limit, f"characters in {each.name}"))


def checked_object(name: str, value: dict[str, Any]) -> dict[str, Any]:
    try:
        checks.json_copy(name, value)
    except LimitError as error:
        raise OversizeEventError(error) from error
    except TurnkeeperError as error:
        raise EventError(f"malformed event: {error}") from error
    return value
