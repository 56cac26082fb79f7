"""Checks on the arguments of public methods. Each names the argument it refuses."""

import inspect
import json
import math
import sys
from collections.abc import Iterable
from typing import Any

from . import limits
from .errors import ArgumentTypeError, ArgumentValueError

_NOT_AWAITED = "nothing would await it. Start a task, or put the work on a queue, from a plain function"


def wrong_type(name: str, expected: str, value: object) -> ArgumentTypeError:
    return ArgumentTypeError(f"{name} must be {expected}, not {type(value).__name__}")


def shown(number: float) -> str:
    return "a number that large" if isinstance(number, int) and abs(number) > 10**30 else str(number)


def text(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    if len(value) > limits.MESSAGE_CHARACTERS:
        raise limits.too_long()


def words(name: str, value: str) -> None:
    text(name, value)
    if not value.strip():
        raise ArgumentValueError(f"{name} must not be blank")


def identifier(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    if len(value) > limits.ID_CHARACTERS:
        raise limits.exceeded(limits.ID_CHARACTERS, f"characters in {name}")


def call_id(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    if len(value) > (limit := limits.longest_call_id(value)):
        raise limits.exceeded(limit, f"characters in {name}")


def flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise wrong_type(name, "a bool", value)


def integer(name: str, value: object, minimum: int | None = None, maximum: int | None = None) -> None:
    if not isinstance(value, int) or isinstance(value, bool):
        raise wrong_type(name, "an int", value)
    if minimum is not None and value < minimum:
        raise ArgumentValueError(f"{name} must be at least {minimum}, not {shown(value)}")
    if maximum is not None and value > maximum:
        raise ArgumentValueError(f"{name} must be at most {maximum:,}, not {shown(value)}")


def seconds(name: str, value: object) -> None:
    if not isinstance(value, int | float) or isinstance(value, bool):
        raise wrong_type(name, "a number of seconds", value)
    # NaN fails this test too.
    if not (0 <= value <= sys.float_info.max or value == math.inf):
        raise ArgumentValueError(f"{name} must be zero or more seconds, not {shown(value)}")


def positive(name: str, value: object) -> None:
    if not isinstance(value, int | float) or isinstance(value, bool):
        raise wrong_type(name, "a number", value)
    if not 0 < value < 1e15:
        raise ArgumentValueError(f"{name} must be more than zero, and finite, not {shown(value)}")


def wait(name: str, value: object) -> None:
    """Zero, or a finite number of seconds."""
    seconds(name, value)
    if value:
        positive(name, value)


def audio(name: str, value: object) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise wrong_type(name, "bytes", value)
    if len(value) > limits.AUDIO_CHUNK_BYTES:
        raise limits.exceeded(limits.AUDIO_CHUNK_BYTES, "bytes in a chunk of audio")
    return bytes(value)


def one_of(name: str, value: object, allowed: tuple[str, ...]) -> None:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    if value not in allowed:
        raise ArgumentValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value[:50]!r}")


def function(name: str, value: object, *, optional: bool = False) -> None:
    if not (callable(value) or (optional and value is None)):
        raise wrong_type(name, "callable", value)
    for each in (value, type(value).__call__):
        if inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each):
            raise ArgumentTypeError(f"{name} must not be async: {_NOT_AWAITED}")


def ran(result: object) -> None:
    """Refuse what a callback returned if it is a coroutine, as from a lambda around an async function."""
    if inspect.iscoroutine(result):
        result.close()
        raise ArgumentTypeError(f"a callback returned a coroutine of {result.__qualname__}: {_NOT_AWAITED}")


def json_copy(name: str, value: object) -> Any:
    """The value as JSON would carry it, so that the caller's later changes do not reach the wire."""
    limits.check_nesting(value)
    try:
        encoded = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except TypeError as error:
        raise ArgumentTypeError(f"{name} must be JSON data: {error}") from error
    except ValueError as error:
        raise ArgumentValueError(f"{name} must be JSON data: {error}") from error
    text(name, encoded)
    return json.loads(encoded)


def names(name: str, value: object) -> tuple[str, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise wrong_type(name, "a collection of names", value)
    given = list(value)
    for each in given:
        identifier(f"each of {name}", each)
    return tuple(sorted(given))


def notification(
    priority: object,
    tool_call_id: object,
    expires_in: object = None,
    key: object = None,
    max_attempts: object = None,
) -> None:
    one_of("priority", priority, ("normal", "high"))
    if tool_call_id is not None:
        call_id("tool_call_id", tool_call_id)
    if expires_in is not None:
        seconds("expires_in", expires_in)
    if key is not None:
        identifier("key", key)
    if max_attempts is not None:
        integer("max_attempts", max_attempts, minimum=1)


def keys(name: str, value: object, most: int) -> None:
    """The message never shows the value, which may be part of a PIN."""
    if not isinstance(value, str) or len(value) > most or not set(value) <= set("0123456789*#ABCD"):
        raise ArgumentValueError(f"{name} must be at most {most} of the characters 0123456789*#ABCD")


def filler(during: object, delay: float, *, has_audio: bool) -> None:
    wait("delay", delay)
    if during is None:
        if delay:
            raise ArgumentValueError("delay needs during, the id of the tool call to fill")
        return
    call_id("during", during)
    if not has_audio:
        raise ArgumentValueError("during needs audio: the model cannot speak while its call is open")
