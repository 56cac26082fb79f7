"""Converts a call log of format 1 into the inputs that make today's `Conversation` show the same call.

That format lists no results, so they must be worked out from its inputs. Its writer had no rule for
several events, and logged only what it read. Each change here keeps a later rule from acting on the call.
"""

import re
from collections.abc import Iterator
from typing import Any

from ..providers.base import Wire
from .log_reader import Entries, LogError, Place

_UNREAD_THEN = (
    "session.",
    "response.mcp_call.",
    "response.audio_timestamp.",
    "input_audio_buffer.cleared",
    "conversation.item.input_audio_transcription.updated",
)
_LATER_ARGUMENTS = {"key": None, "max_attempts": None, "reply": True, "when_heard": False, "restore": False}
_ID_PREFIX = "turnkeeper_"
_NUMBERS = re.compile(r"\s*(?:\d+\b\s*){1,20}")


def header_of(header: Wire) -> Wire:
    """In format 1 turnkeeper cut nothing for speech, which is what an endless `barge_in_after` gives."""
    options = header.get("options")
    later = {"options": options | {"barge_in_after": None}} if isinstance(options, dict) else {}
    return header | later | {"id_prefix": _ID_PREFIX}


def converted(place: Place, header: Wire, entries: Entries) -> Entries:
    # Beside a host turnkeeper never asks again for an answer, and nor did it in format 1.
    yield place, {"t": header.get("t"), "call": "set_host"}
    for place, entry in _with_tellings(_without_repeated_numbers(entries)):
        yield place, _converted(entry)


def _converted(entry: Wire) -> Wire:
    event = entry.get("event")
    if not isinstance(event, dict):
        return _LATER_ARGUMENTS | entry
    # The server's audio kept the next notification back, but had no part in delivering the last one.
    if str(kind := event.get("type")).startswith("output_audio_buffer."):
        return entry | {"call": "set_playing", "playing": kind == "output_audio_buffer.started"}
    return entry | {"event": _converted_event(event)}


def _converted_event(event: Wire) -> Wire:
    kind, item, response = event.get("type"), event.get("item"), event.get("response")
    if isinstance(kind, str) and kind.startswith(_UNREAD_THEN):
        return {"type": "unread"}
    # A turn waited for its `turnComplete`.
    if isinstance(content := event.get("serverContent"), dict):
        return {**event, "serverContent": {**content, "generationComplete": None}}
    if kind == "error" and isinstance(error := event.get("error"), dict):
        is_busy = error.get("code") == "conversation_already_has_active_response"
        return event if is_busy else {"type": "unread"}
    if isinstance(item, dict) and _is_echo_or_server_call(item):
        return {**event, "item": {"id": item.get("id")}}
    # A reply that failed was not asked for again.
    if isinstance(response, dict) and response.get("status") == "failed":
        return {**event, "response": {**response, "status": "incomplete"}}
    return event


def _is_echo_or_server_call(item: Wire) -> bool:
    is_ours = str(item.get("id")).startswith(_ID_PREFIX)
    return is_ours or item.get("type") in ("function_call_output", "mcp_call")


def _field(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _with_tellings(entries: Entries) -> Entries:
    """OpenAI's own events show a notification being told: its echo, and then the reply that we requested."""
    echoed = telling = None
    for place, entry in entries:
        event = entry.get("event")
        kind, item, response = (_field(event, name) for name in ("type", "item", "response"))
        if str(_field(item, "id")).startswith(_ID_PREFIX) or _field(item, "type") == "function_call_output":
            content = _field(item, "content") if _field(item, "role") == "system" else None
            echoed = _field(content[0], "text") if isinstance(content, list) and content else None
        elif kind == "response.created":
            telling, echoed = (echoed, None) if _field(response, "metadata") else (None, echoed)
        elif kind == "response.done" and _field(response, "status") == "completed":
            entry |= {"told": telling} if telling and _field(response, "output") else {}
        yield place, entry


def _stretches(entries: Entries) -> Iterator[list[tuple[Place, Wire]]]:
    """The entries, divided after each of Gemini's tool calls and after each end of a turn."""
    stretch = []
    try:
        for place, entry in entries:
            stretch.append((place, entry))
            if _field(entry, "event", "toolCall") or _field(entry, "event", "serverContent", "turnComplete"):
                yield stretch
                stretch = []
    except LogError:
        yield stretch
        raise
    yield stretch


def _without_repeated_numbers(entries: Entries) -> Entries:
    """Format 1 dropped any words that the model repeated after a tool call. Today, numbers alone stay."""
    before = ""
    for stretch in filter(None, _stretches(entries)):
        found = (_field(entry, "event", "serverContent", "outputTranscription") for _, entry in stretch)
        deltas = [each for each in found if isinstance(_field(each, "text"), str)]
        after = "".join(each["text"] for each in deltas)
        surplus = _repeated_numbers(before, after)
        for each in deltas:
            each["text"], surplus = each["text"][surplus:], max(surplus - len(each["text"]), 0)
        before = (after or before) if _field(stretch[-1][1], "event", "toolCall") else ""
        yield from stretch


def _repeated_numbers(before: str, after: str) -> int:
    """How many characters at the start of `after` are numbers that `before` ends with."""
    numbers = list(re.finditer(r"\d+", found[0])) if (found := _NUMBERS.match(after)) else []
    last_words, first_words = before.split()[-50:], after.split()[:50]
    sizes = (size for size in range(len(first_words), 0, -1) if last_words[-size:] == first_words[:size])
    size = next(sizes, 0)
    return numbers[size - 1].end() if 0 < size <= len(numbers) and size < len(last_words) else 0
