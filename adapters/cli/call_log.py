"""Replays a call log, which has every input of a `Conversation` with its time."""

import math
from contextlib import suppress
from dataclasses import fields
from typing import Any

from ..conversation.conversation import Conversation, core_of
from ..conversation.recorder import FORMAT_KEY, VERSION
from ..errors import LimitError, TurnkeeperError
from ..machines import announcement
from ..options import Options
from . import format1
from .call import Call, Clock, Watcher
from .log_reader import CutOffError, Entries, Place, at
from .trace import Trace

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
    "begin_send": (),
    "end_send": (),
}
_OF_THE_CORE = ("begin_send", "end_send")


def _time_of(entry: dict[str, Any]) -> float:
    time = entry.get("t")
    if isinstance(time, bool) or not isinstance(time, int | float) or not abs(time) < 1e15:
        raise TurnkeeperError('"t" must be a number of seconds')
    return time


def _conversation_of(header: dict[str, Any], clock: Clock) -> Conversation:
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


def replay_call_log(
    place: Place, header: dict[str, Any], entries: Entries, provider: str | None, trace: Trace
) -> Call:
    clock = Clock()
    with at(place):
        clock.now = _time_of(header)
        conversation = _conversation_of(header, clock)
        if provider not in (None, header["provider"]):
            raise TurnkeeperError(f"this call was on {header['provider']}, but --provider says {provider}")
    core, call = core_of(conversation), Call(header["provider"], timed=True)
    watcher = Watcher(conversation, call, clock.now)
    trace.watch(conversation)
    try:
        for place, entry in entries:
            with at(place):
                name, arguments = _arguments_of(entry)
                clock.now, result = _time_of(entry), None
                if header[FORMAT_KEY] == 1:
                    core.router.announcer.fire(announcement.FRAMES_LEFT)  # then, none gave way to the user
                    arguments |= {"event": format1.migrate(entry["event"])} if name == "receive" else {}
                refused = [LimitError] if entry.get("over_limit") else []
                with suppress(*refused), trace.input(place, name, arguments):
                    result = getattr(core if name in _OF_THE_CORE else conversation, name)(**arguments)
            if result and name in ("data_to_send", "begin_send"):
                call.sent += result if isinstance(result, list) else [result]
            elif result and name == "answer_tool":
                watcher.answered(arguments["call_id"])
            watcher.after_input(clock.now)
    except CutOffError as error:
        call.warnings.append(f"line {error.line} is cut off; replayed up to there")
    watcher.finish()
    return call
