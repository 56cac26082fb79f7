"""The whole call in order, and in the format of Chat Completions."""

from collections.abc import Iterable, Iterator
from itertools import count, islice
from typing import Any

from ... import checks, limits
from ...errors import ArgumentValueError
from ...events import Message
from ...shapes import Entry
from ...text.json_text import cut_short, valid_arguments
from .notes import Note, Placed, ToldNote

_LONGEST_CALL_ID = 40  # that Chat Completions takes


def entries_of(note: Note) -> Iterator[Entry]:
    if isinstance(note, ToldNote):
        yield from (Entry("system", text) for text in note.texts)
    elif note.output is not None:
        yield Entry("tool", note.output, note.call_id, note.name, note.arguments)


def entries(messages: Iterable[tuple[Message, Placed]]) -> Iterator[Entry]:
    """A message is split where a note falls inside it."""
    for message, notes in messages:
        done = 0
        for offset, note in notes:
            if between := list(entries_of(note)):
                if part := message.text[done:offset].strip():
                    yield Entry(message.role, part)
                done = max(done, offset)
                yield from between
        if rest := message.text[done:].strip():
            yield Entry(message.role, rest)


def latest(whole: Iterable[Entry]) -> list[Entry]:
    """As much of the end as a new session is given."""
    return as_many_as_fit(reversed(list(whole)))


def as_many_as_fit(latest_first: Iterable[Entry]) -> list[Entry]:
    """Takes entries from the end of a call, and returns them in order."""
    kept: list[Entry] = []
    room = limits.RESTORED_CHARACTERS
    for entry in islice(latest_first, limits.RESTORED_ENTRIES):
        arguments = entry.arguments if len(entry.arguments) <= limits.RESTORED_ENTRY_CHARACTERS else "{}"
        entry = entry._replace(
            text=cut_short(entry.text, limits.RESTORED_ENTRY_CHARACTERS), arguments=arguments
        )
        if (room := room - len(entry.text) - len(arguments)) < 0:
            break
        kept.append(entry)
    return kept[::-1]


def _field(holder: object, name: str) -> Any:
    if not isinstance(holder, dict):
        raise checks.wrong_type("each message of content, and each of its calls", "a dict", holder)
    return holder.get(name)


def _text(holder: object, name: str) -> str:
    checks.text(f"each {name} in content", text := _field(holder, name))
    return str(text)


def from_chat(content: object) -> list[Entry]:
    """The argument of `add_context`: text, or what `as_chat` gives."""
    if isinstance(content, str):
        content = [{"role": "system", "content": content}]
    if not isinstance(content, list | tuple):
        raise checks.wrong_type("content", "a str, or a list of messages", content)
    if len(content) > 2 * limits.CONTEXT_ENTRIES:
        raise limits.exceeded(limits.CONTEXT_ENTRIES, "messages of context")
    found, calls = list[Entry](), dict[str, tuple[str, str]]()
    for message in content:
        checks.one_of(
            "each role in content", role := _field(message, "role"), ("system", "user", "assistant", "tool")
        )
        if not isinstance(made := message.get("tool_calls") or [], list):
            raise checks.wrong_type("tool_calls in content", "a list", made)
        for call in made:
            call_id, function = _text(call, "id"), _field(call, "function")
            calls[call_id] = _text(function, "name"), valid_arguments(_text(function, "arguments"))
        text = "" if made and message.get("content") is None else _text(message, "content")
        if role != "tool":
            found += [Entry(role, text)] * bool(text.strip())
        elif (call_id := _text(message, "tool_call_id")) in calls:
            found.append(Entry(role, text, call_id, *calls.pop(call_id)))
        else:
            raise ArgumentValueError(f"content has a result for {call_id[:50]!r}, but no such call before it")
    for call_id in calls:
        raise ArgumentValueError(f"content has the call {call_id[:50]!r}, but no result for it")
    return found


def as_chat(whole: Iterable[Entry]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    used, numbers = {""}, count(1)
    for entry in whole:
        if entry.role != "tool":
            messages.append({"role": entry.role, "content": entry.text})
            continue
        call_id = entry.call_id
        while len(call_id) > _LONGEST_CALL_ID or call_id in used:
            call_id = f"{entry.call_id[: _LONGEST_CALL_ID - 10]}_{next(numbers)}"
        used.add(call_id)
        function = {"name": entry.name, "arguments": entry.arguments}
        call = {"id": call_id, "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": entry.text})
    return messages
