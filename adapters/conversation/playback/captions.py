"""Shows a reply only as far as it has been heard, as the captions chart directs."""

from collections.abc import Iterable
from typing import Any

from ...machines import captions
from ...shapes import Role
from ..buffer import Line
from ..context import Context, Timed
from .no_hearing import NoHearing


class Captions(Timed, chart=captions.CaptionsChart):
    timeout, seconds = captions.CAPTION_TIMEOUT, 0.1  # shorter than any word

    def __init__(self, context: Context, hearing: NoHearing) -> None:
        super().__init__(context)
        self.hearing, self._show = hearing, context.events.show
        self._shown: dict[Line, tuple[str, int | None]] = {}
        context.events.show = self._generated  # type: ignore[method-assign]

    def _generated(self, role: Role, line: str, message: Line | None) -> None:
        if role == "user":
            self._show(role, line, message)
        elif message in self._shown and self._shown[message][1] != message.after:  # it has moved
            self._grow(message, self._shown[message][0])

    def _grow(self, message: Line, line: str) -> None:
        self._shown[message] = line, message.after
        self._show("assistant", line, message)

    def follow(self, all_heard: bool) -> None:
        self.fire(captions.ALL_HEARD if all_heard else captions.AUDIO_UNHEARD)

    def update(self, replies: Iterable[Any]) -> None:
        shown, self._shown = self._shown, {}
        for reply in replies:
            line = reply.heard_text(self.hearing.played_of(reply))
            if len(line) > len(shown.get(reply, ("",))[0]):
                self._grow(reply, line)
            elif reply in shown:
                self._shown[reply] = shown[reply]
