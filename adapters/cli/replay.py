"""Runs a log through a `Conversation`: either a call log, or bare server events."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields
from itertools import chain
from typing import Any, BinaryIO

from .. import providers
from ..conversation.conversation import Conversation
from ..conversation.recorder import FORMAT_KEY, VERSION
from ..errors import LimitError, TurnkeeperError
from ..options import Options
from .call import Call, Watcher
from .log_reader import CutOffError, LogError, read_lines
from .trace import NO_TRACE, Trace

Lines = Iterator[tuple[int, dict[str, Any]]]

# Bare events have no times, so a slot waits for a number of lines instead.
_SEAL_AFTER_LINES = 4_000

_CALLS: dict[str, tuple[str, ...]] = {
    "receive": ("event",),
    "notify": ("text", "priority", "tool_call_id", "expires_in"),
    "answer_tool": ("call_id", "result"),
    "send_text": ("text",),
    "transcribed": ("turn_id", "text"),
    "set_held": ("held",),
    "set_playing": ("playing",),
    "set_user_speaking": ("speaking",),
    "set_connected": ("connected", "unsent"),
    "tick": (),
    "close": (),
    "data_to_send": (),
}


class _Clock:
    now = 0.0

    def __call__(self) -> float:
        return self.now


@contextmanager
def _at_line(number: int) -> Iterator[None]:
    try:
        yield
    except TurnkeeperError as error:
        raise LogError(number, error) from error


def replay(file: BinaryIO, provider: str | None = None, trace: Trace = NO_TRACE) -> Call:
    lines = read_lines(file)
    first = next(lines, None)
    if first is None:
        raise TurnkeeperError("the log is empty")
    if FORMAT_KEY in first[1]:
        return _replay_call_log(*first, lines, provider, trace)
    return _replay_events(chain([first], lines), provider, trace)


def _recognise(lines: Lines, provider: str | None) -> tuple[str, Lines]:
    """Skips ahead to the first event that a provider knows; the others would be ignored anyway."""
    for number, event in lines:
        if "call" in event and "t" in event:
            raise LogError(number, "this is part of a call log, whose first line is missing")
        for name in providers.NAMES:
            if providers.load(name).recognises(event):
                if provider not in (None, name):
                    raise LogError(number, f"this event is from {name}, but --provider says {provider}")
                return name, chain([(number, event)], lines)
    if provider is None:
        raise TurnkeeperError(f"no line is a server event of {' or '.join(providers.NAMES)}; see --provider")
    return provider, lines


def _replay_events(lines: Lines, provider: str | None, trace: Trace) -> Call:
    provider, lines = _recognise(lines, provider)
    clock, call = _Clock(), Call(provider, timed=False)
    conversation = Conversation(
        provider,
        clock=clock,
        seal_timeout=_SEAL_AFTER_LINES,
        reply_timeout=math.inf,
        stall_timeout=math.inf,
        max_history=0,
    )
    watcher, next_tick = Watcher(conversation, call, 0), _SEAL_AFTER_LINES
    trace.watch(conversation)
    for number, event in lines:
        clock.now = number
        with _at_line(number), trace.input(number, "receive", {"event": event}):
            conversation.receive(event)
        if number >= next_tick:
            with trace.input(number, "tick", {}):
                conversation.tick()
            next_tick = number + 100
        watcher.after_input(number)
    with trace.input(None, "close", {}):
        conversation.close()
    watcher.finish()
    return call


def _time_of(entry: dict[str, Any]) -> float:
    time = entry.get("t")
    if isinstance(time, bool) or not isinstance(time, int | float) or not abs(time) < 1e15:
        raise TurnkeeperError('"t" must be a number of seconds')
    return time


def _conversation_of(header: dict[str, Any], clock: _Clock) -> Conversation:
    version, options = header[FORMAT_KEY], header.get("options")
    if type(version) is not int or version < 1:
        raise TurnkeeperError(f'"{FORMAT_KEY}" must be a version number')
    if version > VERSION:
        raise TurnkeeperError(
            f"this call log has format version {version}, and this turnkeeper reads up to version {VERSION}; "
            "upgrade turnkeeper"
        )
    if not isinstance(options, dict):
        raise TurnkeeperError('"options" must be an object')
    given = {each.name: options[each.name] for each in fields(Options) if each.name in options}
    given |= {name: math.inf for name, value in given.items() if name.endswith("_timeout") and value is None}
    given["max_history"] = 0  # the watcher keeps every message, whatever cap the call ran with
    return Conversation(header.get("provider", ""), clock=clock, **given)


def _arguments_of(entry: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if FORMAT_KEY in entry:
        raise TurnkeeperError("a second call starts here; a log holds one call")
    name = entry.get("call")
    if not isinstance(name, str) or name not in _CALLS:
        raise TurnkeeperError(f'"call" must be one of {", ".join(_CALLS)}')
    if missing := [argument for argument in _CALLS[name] if argument not in entry]:
        raise TurnkeeperError(f'{name} needs "{missing[0]}"')
    return name, {argument: entry[argument] for argument in _CALLS[name]}


def _replay_call_log(
    number: int, header: dict[str, Any], lines: Lines, provider: str | None, trace: Trace
) -> Call:
    clock = _Clock()
    with _at_line(number):
        conversation = _conversation_of(header, clock)
        if provider not in (None, header["provider"]):
            raise TurnkeeperError(f"this call was on {header['provider']}, but --provider says {provider}")
        call = Call(header["provider"], timed=True)
        watcher = Watcher(conversation, call, _time_of(header))
    trace.watch(conversation)
    try:
        for number, entry in lines:
            with _at_line(number):
                name, arguments = _arguments_of(entry)
                clock.now, result = _time_of(entry), None
                with (
                    suppress(*[LimitError] if entry.get("over_limit") else []),
                    trace.input(number, name, arguments),
                ):
                    result = getattr(conversation, name)(**arguments)
            if name == "data_to_send":
                call.sent += result or []
            watcher.after_input(clock.now, arguments["call_id"] if name == "answer_tool" and result else None)
    except CutOffError as error:
        call.warnings.append(f"line {error.line} is cut off; replayed up to there")
    watcher.finish()
    return call
