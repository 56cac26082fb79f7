"""A tool's arguments and result, or any entry of a call, as text."""

import json

from ..events import ToolCall
from ..shapes import Entry

_CUT = " [cut short]"


def as_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def arguments_of(call: ToolCall) -> str:
    return call.unparsed or as_text(call.arguments)


def cut_short(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - len(_CUT)] + _CUT


def valid_arguments(text: str) -> str:
    """Models' endpoints refuse a prompt whose calls have arguments that are no JSON object."""
    try:
        return text if isinstance(json.loads(text), dict) else "{}"
    except (ValueError, RecursionError):
        return "{}"


def line_of(entry: Entry) -> str:
    """For a model that can be given the call only as plain text."""
    if entry.role == "tool":
        return f"You called {entry.name}({entry.arguments}), and it returned: {entry.text}"
    return {"user": "The user said: ", "assistant": "You said: ", "system": ""}[entry.role] + entry.text
