"""The whole call in order, and in the format of Chat Completions."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count, islice
from typing import Any

from ... import checks, limits
from ...errors import ArgumentValueError
from ...events import Message
from ...shapes import Entry
from ...text.json_text import cut_short, valid_arguments
from .notes import Note, Placed, ToldNote, ToolNote

# Chat Completions takes no longer id.
_LONGEST_CALL_ID = 40


class CallEntry(Entry):
    """A call that has more than a provider's `Entry` shows."""

    note: ToolNote


def _call_entry(note: ToolNote) -> Entry:
    entry = CallEntry("tool", note.output or "", note.call_id, note.name, note.arguments)
    entry.note = note
    return entry


def entries_of(note: Note) -> Iterator[Entry]:
    if isinstance(note, ToldNote):
        yield from (Entry("system", text) for text in note.texts)
    elif note.output is not None:
        yield _call_entry(note)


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
        text = cut_short(entry.text, limits.RESTORED_ENTRY_CHARACTERS)
        if isinstance(entry, CallEntry):
            entry = _call_entry(replace(entry.note, output=text, arguments=arguments))
        elif text != entry.text or arguments != entry.arguments:
            entry = entry._replace(text=text, arguments=arguments)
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
    found, calls = list[Entry](), dict[str, ToolNote]()
    for number, message in enumerate(content):
        checks.one_of(
            "each role in content", role := _field(message, "role"), ("system", "user", "assistant", "tool")
        )
        if not isinstance(made := message.get("tool_calls") or [], list):
            raise checks.wrong_type("tool_calls in content", "a list", made)
        for call in made:
            call_id, function = _text(call, "id"), _field(call, "function")
            note = ToolNote(call_id, _text(function, "name"), valid_arguments(_text(function, "arguments")))
            calls[call_id], note.reply = note, f"{number} {made[0]['id']}"
            if (extra := call.get("extra_content")) is not None:
                note.extra_content = json.dumps(checks.json_copy("extra_content in content", extra))
        text = "" if made and message.get("content") is None else _text(message, "content")
        if role != "tool":
            found += [Entry(role, text)] * bool(text.strip())
        elif (call_id := _text(message, "tool_call_id")) in calls:
            found.append(_call_entry(replace(calls.pop(call_id), output=text)))
        else:
            raise ArgumentValueError(f"content has a result for {call_id[:50]!r}, but no such call before it")
    for call_id in calls:
        raise ArgumentValueError(f"content has the call {call_id[:50]!r}, but no result for it")
    return found


def _extra_content(entry: Entry) -> str | None:
    return entry.note.extra_content if isinstance(entry, CallEntry) else None


def _steps(whole: Iterable[Entry]) -> list[list[Entry]]:
    """Each entry alone; but calls of a reply that has `extra_content` together, where the last one stands."""
    entries = list(whole)
    calls = [each for each in entries if isinstance(each, CallEntry) and each.note.reply]
    together: dict[str | None, list[CallEntry]] = {
        each.note.reply: [] for each in calls if _extra_content(each)
    }
    for call in calls:
        together.get(call.note.reply, []).append(call)
    steps: list[list[Entry]] = []
    for entry in entries:
        if not (isinstance(entry, CallEntry) and entry.note.reply in together):
            steps.append([entry])
        elif entry is together[entry.note.reply][-1]:
            steps.append([*sorted(together[entry.note.reply], key=lambda each: each.note.number)])
    return steps


def _own_id(entry: Entry, number: int) -> str:
    if number == 0 and len(entry.call_id) <= _LONGEST_CALL_ID:
        return entry.call_id
    return f"{entry.call_id[: _LONGEST_CALL_ID - 10]}_{number or 1}"


def as_chat(whole: Iterable[Entry], id_for: Callable[[Entry, int], str] = _own_id) -> list[dict[str, Any]]:
    """`id_for` names a call. It is asked again, with a higher number, until it gives a new id.

    An id that carries a thought signature goes back unchanged.
    """
    messages: list[dict[str, Any]] = []
    used, tries = {""}, defaultdict[str, Iterator[int]](count)
    for step in _steps(whole):
        if step[0].role != "tool":
            messages.append({"role": step[0].role, "content": step[0].text})
            continue
        calls: list[dict[str, Any]] = []
        messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        for entry in step:
            call_id = entry.call_id if limits.is_signed(entry.call_id) else ""
            while call_id in used:
                call_id = id_for(entry, next(tries[id_for(entry, 0)]))
            used.add(call_id)
            function = {"name": entry.name, "arguments": entry.arguments}
            calls.append({"id": call_id, "type": "function", "function": function})
            if extra := _extra_content(entry):
                calls[-1]["extra_content"] = json.loads(extra)
            messages.append({"role": "tool", "tool_call_id": call_id, "content": entry.text})
    return messages
