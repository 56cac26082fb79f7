"""What an indicator should show, read from the charts."""

from ..events import Status
from .context import Context
from .delivery.delivery import Delivery
from .delivery.generation import Generation

_DUE = ("due", "overdue", "wanted", "worded", "blank")


def status_of(context: Context, delivery: Delivery, generation: Generation, follows_audio: bool) -> Status:
    states = set(delivery.states)
    quiet, connected = "quiet" in states, "connected" in states
    under_way = "idle" not in states and not (context.traits.loses_ends and generation.is_in("generated"))
    due = not states.isdisjoint(_DUE) or {"in_flight", "idle"} <= states
    if "paused" in states:
        return Status("listening", "quiet" if quiet else "speaking", connected)
    if "kept_back" in states and "playing" not in states:
        return Status("thinking", "quiet" if quiet else "speaking", connected)
    if "playing" in states or ("speaking" in states and not follows_audio):
        return Status("speaking", "quiet" if quiet else "speaking", connected)
    thinking = under_way or "tool_open" in states or (due and quiet and connected)
    return Status("thinking" if thinking else "listening", "quiet" if quiet else "speaking", connected)


class Reporter:
    """With `status_events`, gives each change as an event."""

    def __init__(self, context: Context, delivery: Delivery, generation: Generation) -> None:
        self._parts = context, delivery, generation
        self._events, self._last = context.events, status_of(*self._parts, False)

    def report(self, *, follows_audio: bool) -> None:
        if (status := status_of(*self._parts, follows_audio)) != self._last:
            self._events.items.append(status)
            self._last = status
