"""The actions of the playback chart."""

from ...machines import playback
from ...machines.runtime.machine import Machine
from ..context import Context
from ..signals import ClearDue, Playing
from ..timers import Timer


class Playback(Machine, chart=playback.PlaybackChart):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self._timer = Timer(self, playback.SERVER_TIMEOUT)

    def watch_server(self, _: None) -> None:
        self._context.timers.start(self._timer, self._context.options.stall_timeout)

    def unwatch_server(self, _: None) -> None:
        self._timer.stop()

    def clear_server(self, _: None) -> None:
        self._context.signals.append(ClearDue())

    def report(self, _: None) -> None:
        self._context.signals.append(
            Playing(self.is_in("application_playing") or not self.is_in("server_silent"))
        )
