"""Replays a call log, which has every input of a `Conversation` with its time."""

from collections import deque
from contextlib import suppress
from typing import Any

from .. import checks, stored
from ..clock import FakeClock
from ..conversation.conversation import Conversation, core_of
from ..conversation.recorder import FORMAT_KEY, VERSION
from ..errors import LimitError, TurnkeeperError, UnknownToCallError
from ..options import options_in
from ..providers.base import Service
from . import format1, logged
from .call import Call, Watcher
from .log_reader import CutOffError, Entries, Place, at
from .recorded import Recorded
from .trace import Trace

_PUBLIC: dict[str, tuple[str, ...]] = {
    "receive": ("event",),
    "notify": ("text", "priority", "tool_call_id", "expires_in", "key", "max_attempts"),
    "cancel": ("notification",),
    "send_text": ("text",),
    "generate_reply": ("instructions", "interruptible"),
    "say": ("text", "audio", "interruptible", "during", "delay"),
    "hang_up": ("goodbye", "audio"),
    "set_answering": ("answering",),
    "press_key": ("key", "private"),
    "add_context": ("content", "key"),
    "condense": ("summary", "through"),
    "transcribed": ("turn_id", "text"),
    "played": ("mark",),
    "set_held": ("held",),
    "set_playing": ("playing",),
    "set_user_speaking": ("speaking",),
    "set_idle_after": ("seconds",),
    "set_connected": ("connected", "unsent", "restore"),
    "close": ("when_heard",),
    **dict.fromkeys(["interrupt", "tick", "data_to_send"], ()),
}
_OF_THE_CORE: dict[str, tuple[str, ...]] = {
    "answer_tool": ("call_id", "result", "reply"),
    "set_working": ("working",),
    "carry_on": ("resumed",),
    "renew": ("now",),
    "given": ("mark",),
    "host_connected": ("resumed", "asks", "background_tools", "realtime_text"),
    "host_awaits": ("call_id",),
    "host_answered": ("call_id", "result"),
    "host_result": ("call_id", "result", "reply"),
    "host_typed": ("text",),
    **dict.fromkeys(["set_host", "host_cut", "expect_audio"], ()),
    "from_snapshot": ("snapshot",),
    **dict.fromkeys(
        ["begin_send", "end_send", "send_failed", "rejected", "start_afresh", "handle_given"], ()
    ),
}
_CALLS = _PUBLIC | _OF_THE_CORE


def _conversation_of(header: dict[str, Any], clock: FakeClock, waits: deque[Any]) -> Conversation:
    """`waits` stands in for an `answer_after` function: it has the results that the next line lists."""
    options = options_in(stored.checked("options", header.get("options"), dict), lambda *_: waits.popleft())
    conversation = Conversation(logged.provider_of(header), clock=clock, **options)
    core_of(conversation).context.id_prefix = stored.checked("id_prefix", header.get("id_prefix"), str)
    return conversation


def _arguments_of(entry: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if FORMAT_KEY in entry:
        raise TurnkeeperError("a second call starts here; a log holds one call")
    name = entry.get("call")
    if not isinstance(name, str) or name not in _CALLS:
        raise TurnkeeperError(f'"call" must be one of {", ".join(_CALLS)}')
    if missing := [argument for argument in _CALLS[name] if argument not in entry]:
        raise TurnkeeperError(f'{name} needs "{missing[0]}"')
    return name, {argument: entry[argument] for argument in _CALLS[name]}


def apply(conversation: Conversation, entry: dict[str, Any]) -> Any:
    """Make the call that one line of a log stands for, and return what it did."""
    core, (name, arguments) = core_of(conversation), _arguments_of(entry)
    if name == "cancel":
        result = core.delivery.unfinished.get(stored.checked("notification", arguments["notification"], int))
        return result and core.cancel(result)
    # Format 4 has this line in place of `host_result`, and it counted only a call's first result.
    if name == "host_answered":
        if stored.checked("call_id", arguments["call_id"], str) in core.router.tools.open:
            core.host_result(**arguments, reply=True)
        return None
    if name == "notify":
        arguments |= {
            "interruptible": entry.get("interruptible", True),
            "during": entry.get("during"),
            "delay": entry.get("delay", 0),
            "audio": logged.audio_of(entry.get("audio")),
        }
    if name in ("say", "hang_up"):
        arguments["audio"] = logged.audio_of(arguments["audio"])
    if name == "interrupt":
        arguments["message_id"] = entry.get("message_id")
    # A private key is not in the log, and any key stands in for it.
    if name == "press_key" and arguments["key"] is None:
        arguments["key"] = "0"
    if name == "given" and arguments["mark"] is not None:
        checks.integer("mark", arguments["mark"], minimum=0, maximum=2**53)
    if isinstance(core.provider, logged.Logged):
        core.provider.expect(entry)
    elif name == "receive" and isinstance(entry["event"], dict) and isinstance(core.provider, Service):
        for holder, field in core.provider.audio_in(entry["event"]):
            holder[field] = logged.audio_of(holder.get(field))
    with suppress(*[LimitError] if entry.get("over_limit") else []):
        return getattr(core if name in _OF_THE_CORE else conversation, name)(**arguments)


def replay_call_log(
    place: Place, header: dict[str, Any], entries: Entries, provider: str | None, trace: Trace
) -> Call:
    clock, waits = FakeClock(), deque[Any]()
    with at(place):
        version = header[FORMAT_KEY]
        if type(version) is not int or version < 1:
            raise TurnkeeperError(f'"{FORMAT_KEY}" must be a version number')
        stored.check_not_newer("call log", version, VERSION)
        if version == 1:
            header, entries = format1.header_of(header), format1.converted(place, header, entries)
        clock.now = stored.seconds("t", header.get("t"))
        conversation = _conversation_of(header, clock, waits)
        if provider not in (None, header["provider"]):
            raise TurnkeeperError(f"this call was on {header['provider']}, but --provider says {provider}")
    core, call, recorded = core_of(conversation), Call(header["provider"], timed=True), Recorded(version)
    watcher = Watcher(conversation, call, clock.now)
    trace.watch(conversation)
    try:
        for place, entry in entries:
            with at(place):
                name, arguments = _arguments_of(entry)
                if name == "played" and version < VERSION and type(entry["mark"]) is int:
                    # Its writer may have passed on audio that today's rules drop.
                    entry["mark"] = min(entry["mark"], core.router.hearing.total)
                waits.clear()
                waits += stored.checked("waits", entry.get("waits", []), list)
                clock.now, result = stored.seconds("t", entry.get("t")), None
                try:
                    with trace.input(place, name, arguments):
                        result = apply(conversation, entry)
                except TurnkeeperError as error:
                    # An earlier release took this input, so today's rules have dropped what it names.
                    is_outdated = version < VERSION and isinstance(error, UnknownToCallError)
                    if not (is_outdated or recorded.has_left(core.history.commits, call)):
                        raise
                recorded.read(entry, clock.now - core.context.began)
            if result and name in ("data_to_send", "begin_send"):
                call.sent += filter(None, result if isinstance(result, list) else [result])
            elif result and name == "answer_tool":
                watcher.answered(arguments["call_id"])
            watcher.steered(name, arguments)
            watcher.after_input(clock.now)
    except CutOffError as error:
        call.warnings.append(f"line {error.line} is cut off; replayed up to there")
    watcher.finish()
    recorded.overrule(call, core.history.commits, conversation.closed)
    return call
