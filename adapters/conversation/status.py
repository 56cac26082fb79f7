"""What an indicator should show, read from the facts."""

from typing import Literal

from ..events import Status
from .facts import Facts


def _agent(call: Facts) -> Literal["listening", "thinking", "speaking"]:
    if call.reply_paused:
        return "listening"
    if call.reply_held and not call.audio_playing:
        return "thinking"
    if call.audio_playing or (call.agent_speaking and not call.hearing.is_following()):
        return "speaking"
    is_under_way = call.agent_busy and not (call.traits.loses_ends and call.reply_generated)
    is_due = call.reply_to_come or (call.announcing and not call.agent_busy)
    is_thinking = is_under_way or call.tool_blocking or (is_due and not call.user_speaking and call.connected)
    return "thinking" if is_thinking else "listening"


def status_of(call: Facts) -> Status:
    return Status(_agent(call), "speaking" if call.user_speaking else "quiet", call.connected)


class Reporter:
    """With `status_events`, gives each change as an event."""

    def __init__(self, call: Facts) -> None:
        self._call, self._last = call, status_of(call)

    def report(self) -> None:
        if (status := status_of(self._call)) != self._last:
            self._call.context.events.items.append(status)
            self._last = status
