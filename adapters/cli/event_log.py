"""Replays bare server events, and names whatever else it finds among them."""

import math
from collections import Counter, deque
from itertools import chain, islice

from .. import providers
from ..clock import FakeClock
from ..conversation.conversation import Conversation, core_of
from ..conversation.history.by_time import ByTime
from ..errors import TurnkeeperError
from ..provider import Provider
from ..providers.base import Service, Wire
from .call import Call, Watcher
from .log_reader import Entries, Place, at
from .trace import Trace

# Bare events have no times, so a slot waits for a number of lines instead.
_SEAL_AFTER_LINES = 4_000
# We read this many events to tell xAI from OpenAI.
_LOOK_AHEAD = 100
_OF_BOTH_OPENAI_PROTOCOLS = ("error", "session.updated")
_CLIENT, _UNKNOWN = (
    "client frames, of which only tools' answers are read",
    "no server event that turnkeeper knows",
)


def _sender(event: Wire) -> type[Service] | None:
    """The provider whose server sends this."""
    if any(each.answers_in(event) is not None for each in providers.services()):
        return None
    return next((each for each in providers.services() if each.recognises(event)), None)


def _recognise(events: list[Wire]) -> type[Provider]:
    sender = _sender(next((each for each in events if each.get("type") != "error"), events[0]))
    assert sender is not None
    dialects = (each for each in providers.services() if issubclass(each, sender))
    return next((each for each in dialects if any(map(each.gives_itself_away, events))), sender)


def _refuse_other_kinds(event: Wire) -> None:
    if "call" in event and "t" in event:
        raise TurnkeeperError("this is part of a call log, whose first line is missing")


def _why_skipped(event: Wire) -> str:
    for key, value in event.items():
        inner = value[0] if isinstance(value, list) and value else value
        if (isinstance(inner, dict) and _sender(inner)) or (
            isinstance(inner, str) and inner.startswith('{"')
        ):
            return f"a wrapper; save what is under {key[:50]!r} by itself"
    return _UNKNOWN


class _Sorter:
    """Passes on one provider's server events, and counts the rest by cause."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self.answers: deque[tuple[int, object]] = deque()
        self._skipped: Counter[str] = Counter()
        self._first: dict[str, Place] = {}

    def events(self) -> Entries:
        for place, event in self._entries:
            with at(place):
                _refuse_other_kinds(event)
                sender = _sender(event)
                if event and sender is None:
                    self._skip(place, event)
            if sender is not None:
                yield place, event

    def _skip(self, place: Place, event: Wire) -> None:
        answers = [each.answers_in(event) for each in providers.services()]
        self.answers += [(place.number, call_id) for each in answers for call_id in each or ()]
        cause = _CLIENT if any(each is not None for each in answers) else _why_skipped(event)
        self._skipped[cause] += 1
        self._first.setdefault(cause, place)

    def skipped(self) -> list[str]:
        return [
            f"skipped {count:,} from {self._first[why]} on: {why}" for why, count in self._skipped.items()
        ]


def _check_sender(event: Wire, provider: type[Provider], complaint: str) -> None:
    if not provider.traits.marks_turns and event.get("type") in _OF_BOTH_OPENAI_PROTOCOLS:
        return
    sender = _sender(event)
    if sender is not None and providers.protocol_of(sender.name) != providers.protocol_of(provider.name):
        raise TurnkeeperError(f"this event is from {sender.name}, but {complaint}")


def replay_events(entries: Entries, named: str | None, trace: Trace) -> Call:
    sorter = _Sorter(entries)
    events = sorter.events()
    if not (first := list(islice(events, _LOOK_AHEAD))):
        causes = "".join(f"; {each}" for each in sorter.skipped())
        raise TurnkeeperError(f"no line is a server event of {' or '.join(providers.SERVICES)}{causes}")
    provider = providers.load(named) if named else _recognise([event for _, event in first])
    complaint = (
        f"--provider says {named}" if named else f"the call began on {provider.name}; a log holds one call"
    )
    clock, call = FakeClock(), Call(provider.name, timed=False)
    timeouts = {"seal_timeout": _SEAL_AFTER_LINES, "reply_timeout": math.inf, "stall_timeout": math.inf}
    conversation = Conversation(provider.name, clock=clock, max_history=0, playback=None, **timeouts)  # type: ignore[arg-type]
    watcher, next_tick = Watcher(conversation, call, 0), _SEAL_AFTER_LINES
    trace.watch(conversation)
    if isinstance(placement := core_of(conversation).router.placement, ByTime):
        placement.silence = math.inf
    for place, event in chain(first, events):
        clock.now = place.number
        with at(place), trace.input(place, "receive", {"event": event}):
            _check_sender(event, provider, complaint)
            conversation.receive(event)
        if clock.now >= next_tick:
            with trace.input(place, "tick", {}):
                conversation.tick()
            next_tick = place.number + 100
        while sorter.answers and sorter.answers[0][0] < place.number:
            watcher.answered(sorter.answers.popleft()[1])
        watcher.after_input(place.number)
    for _, call_id in sorter.answers:
        watcher.answered(call_id)
    with trace.input("end", "close", {}):
        conversation.close()
    watcher.finish()
    call.warnings += sorter.skipped()
    return call
