"""A tool's arguments and result as text."""

import json

from ..events import ToolCall

_CUT = " [cut short]"


def as_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)


def arguments_of(call: ToolCall) -> str:
    return call.unparsed or as_text(call.arguments)


def cut_short(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - len(_CUT)] + _CUT
