"""A prompt in the shape that most endpoints and chat templates take. docs/limits.md has the evidence."""

import hashlib
from collections.abc import Iterable
from typing import Any

from ...shapes import Entry
from ...text.tags import defused, tagged
from .chat import CallEntry, as_chat

_BEGINS = "The call has begun."
_AFTER_RESULT = "Noted."


def _nine_characters(entry: Entry, number: int) -> str:
    """Some endpoints use one id for every call, so the reply and the arguments tell calls apart too."""
    reply = entry.note.reply if isinstance(entry, CallEntry) else None
    named = "\0".join([entry.call_id, entry.name, reply or "", entry.arguments, str(number)])
    return hashlib.sha256(named.encode(errors="surrogatepass")).hexdigest()[:9]


def _without_system_role(message: dict[str, Any]) -> dict[str, Any]:
    """Only we may speak in `<system>` tags, so any that are in other text are defused."""
    if message["role"] == "system":
        return {"role": "user", "content": tagged(message["content"])}
    return message | {"content": message["content"] and defused(message["content"])}


def portable(instructions: Iterable[Entry], rest: Iterable[Entry]) -> list[dict[str, Any]]:
    given = as_chat(rest, _nine_characters)
    if not given or given[0]["role"] == "assistant":
        given.insert(0, {"role": "system", "content": _BEGINS})
    system = "\n\n".join(entry.text for entry in instructions)
    messages: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
    for message in map(_without_system_role, given):
        role, role_before = message["role"], messages[-1]["role"] if messages else None
        if (role_before, role) == ("tool", "user"):
            messages.append({"role": "assistant", "content": _AFTER_RESULT})
        elif role == role_before != "tool":
            texts = messages.pop()["content"], message["content"]
            message["content"] = "\n".join(filter(None, texts))
        messages.append(message)
    return messages
