"""Shows a reply only as far as it has been heard. It runs with `captions="heard"`."""

from collections.abc import Iterable
from math import inf
from typing import Any

from ...machines.runtime.declaring import Event
from ...shapes import Role
from ..buffer import Line
from ..context import Context
from ..timers import Timer
from .no_hearing import NoHearing

# This is shorter than any word.
_REDRAW_SECONDS = 0.1


class Captions:
    def __init__(self, context: Context, hearing: NoHearing) -> None:
        self._context, self._timer = context, Timer(self, Event("redraw"))
        self.hearing, self._show = hearing, context.events.show
        self._shown: dict[Line, tuple[str, int | None]] = {}
        context.events.show = self._generated  # type: ignore[method-assign]

    def _generated(self, role: Role, line: str, message: Line | None) -> None:
        if role == "user":
            self._show(role, line, message)
        elif message in self._shown and self._shown[message][1] != message.after:
            # The message has moved.
            self._grow(message, self._shown[message][0])

    def _grow(self, message: Line, line: str) -> None:
        self._shown[message] = line, message.after
        self._show("assistant", line, message)

    def follow(self, all_heard: bool) -> None:
        """Captions are redrawn for as long as audio is unheard, and once more at its end."""
        is_redrawing = self._timer.due < inf
        if all_heard and is_redrawing:
            self._timer.stop()
            self._context.tell("CaptionsDue")
        elif not (all_heard or is_redrawing):
            self._context.timers.start(self._timer, _REDRAW_SECONDS)

    def fire(self, event: Event) -> None:
        self._context.timers.start(self._timer, _REDRAW_SECONDS)
        self._context.tell("CaptionsDue")

    def update(self, replies: Iterable[Any]) -> None:
        shown, self._shown = self._shown, {}
        for reply in replies:
            line = reply.heard_text(self.hearing.played_of(reply))
            if len(line) > len(shown.get(reply, ("",))[0]):
                self._grow(reply, line)
            elif reply in shown:
                self._shown[reply] = shown[reply]
