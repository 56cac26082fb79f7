"""Runs a log through a `Conversation`: either a call log, or bare server events."""

from itertools import chain
from typing import BinaryIO

from ..conversation.recorder import FORMAT_KEY
from ..errors import TurnkeeperError
from .call import Call
from .call_log import replay_call_log
from .event_log import replay_events
from .log_reader import read_entries
from .trace import NO_TRACE, Trace


def replay(file: BinaryIO, provider: str | None = None, trace: Trace = NO_TRACE) -> Call:
    entries = read_entries(file)
    first = next(entries, None)
    if first is None:
        raise TurnkeeperError("the log is empty")
    if FORMAT_KEY in first[1]:
        return replay_call_log(*first, entries, provider, trace)
    return replay_events(chain([first], entries), provider, trace)
