"""The whole call in order, and in the format of Chat Completions."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from ... import limits
from ...events import Message
from ...shapes import Entry
from ...text.json_text import cut_short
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
    kept: list[Entry] = []
    room = limits.RESTORED_CHARACTERS
    for entry in reversed(list(whole)[-limits.RESTORED_ENTRIES :]):
        arguments = entry.arguments if len(entry.arguments) <= limits.RESTORED_ENTRY_CHARACTERS else "{}"
        entry = entry._replace(
            text=cut_short(entry.text, limits.RESTORED_ENTRY_CHARACTERS), arguments=arguments
        )
        if (room := room - len(entry.text) - len(arguments)) < 0:
            break
        kept.append(entry)
    return kept[::-1]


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
