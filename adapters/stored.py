"""Reads back what call logs and snapshots hold. Each error names the field."""

from dataclasses import asdict
from typing import Any, TypeVar

from . import checks
from .errors import ArgumentValueError
from .events import Message

T = TypeVar("T")

_KINDS = {dict: "an object", list: "a list", str: "a string", bool: "true or false", int: "a whole number"}


def checked(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise ArgumentValueError(f'"{name}" must be {_KINDS[kind]}')
    if isinstance(value, str):
        checks.text(name, value)
    return value


def check_not_newer(what: str, version: int, newest: int) -> None:
    if version > newest:
        raise ArgumentValueError(
            f"this {what} has format version {checks.shown(version)}, "
            f"and this turnkeeper reads up to version {newest}; upgrade turnkeeper"
        )


def seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e15:
        raise ArgumentValueError(f'"{name}" must be a number of seconds')
    return value


def message_as_json(message: Message) -> dict[str, Any]:
    return {
        name: value
        for name, value in asdict(message).items()
        if name != "pending" and (name, value) != ("latency", None)
    }


def message_from(value: object) -> Message:
    stored: dict[str, Any] = checked("each message", value, dict)
    checks.one_of("role", stored.get("role"), ("user", "assistant"))
    return Message(
        stored["role"],
        checked("text", stored.get("text"), str),
        checked("interrupted", stored.get("interrupted"), bool),
        False,
        checked("id", stored.get("id"), int),
        seconds("start", stored.get("start")),
        seconds("end", stored.get("end")),
        checked("unheard", stored.get("unheard"), str),
        None if stored.get("latency") is None else seconds("latency", stored["latency"]),
    )
