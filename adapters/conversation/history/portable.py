"""A prompt in the shape that most endpoints and chat templates take. docs/limits.md has the evidence."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

from ...shapes import Entry
from .chat import as_chat

_BEGINS = "The call has begun."
_AFTER_RESULT = "Noted."
_TAG_START = re.compile(r"<(?=\s*/?\s*(system|$))", re.IGNORECASE)  # at the end too, as texts are joined


def _nine_characters(entry: Entry, number: int) -> str:
    named = "\0".join([entry.call_id, entry.name, str(number)])
    return hashlib.sha256(named.encode(errors="surrogatepass")).hexdigest()[:9]


def _as_user_text(message: dict[str, Any]) -> dict[str, Any]:
    """Only we may speak in `<system>` tags, so any that are in the text are defused."""
    text = _TAG_START.sub("&lt;", message["content"])
    return {"role": "user", "content": f"<system>{text}</system>" if message["role"] == "system" else text}


def portable(instructions: Iterable[Entry], rest: Iterable[Entry]) -> list[dict[str, Any]]:
    given = as_chat(rest, _nine_characters)
    if not given or given[0]["role"] == "assistant":
        given.insert(0, {"role": "system", "content": _BEGINS})
    system = "\n\n".join(entry.text for entry in instructions)
    messages: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
    for message in given:
        message = _as_user_text(message) if message["role"] in ("system", "user") else message
        role, role_before = message["role"], messages[-1]["role"] if messages else None
        if (role_before, role) == ("tool", "user"):
            messages.append({"role": "assistant", "content": _AFTER_RESULT})
        elif role == role_before != "tool":
            texts = messages.pop()["content"], message["content"]
            message["content"] = "\n".join(filter(None, texts))
        messages.append(message)
    return messages
