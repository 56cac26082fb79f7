"""Puts a background job's result or failure into words for the model."""

import dataclasses
import json
from collections.abc import Mapping, Set
from datetime import date, time
from enum import Enum
from typing import Any

from .. import limits
from ..text.json_text import cut_short


def _plain(value: Any) -> Any:
    """As JSON data. Whatever JSON has no form for becomes its text."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, str | int) else str(_plain(key)): _plain(each)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple | Set):
        return [_plain(each) for each in value]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return _plain(value.model_dump()) if hasattr(value, "model_dump") else str(value)


def success(name: str, result: object) -> str:
    """Never raises: the work is done, and the caller must not hear that it failed."""
    if result is None:
        return f"{name} finished."
    try:
        limits.check_nesting(result)
        told = result if isinstance(result, str) else json.dumps(_plain(result), ensure_ascii=False)
    except Exception:
        return f"{name} finished, but its result cannot be put into words."
    return cut_short(f"{name} finished: {told}", limits.MESSAGE_CHARACTERS)


def failure(name: str) -> str:
    """The error's own text may hold a password, and the model may say aloud whatever it is given."""
    return f"{name} failed."
