"""The actions of the playback chart."""

from ...machines import playback
from ...machines.runtime.machine import Machine
from ..context import Context
from ..signals import ClearDue, Playing, ServerAudioLost, ServerCleared, ServerFinished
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

    def report_finished(self, _: None) -> None:
        self._context.signals.append(ServerFinished())

    def report_cleared(self, _: None) -> None:
        self._context.signals.append(ServerCleared())

    def report_lost(self, _: None) -> None:
        self._context.signals.append(ServerAudioLost())

    def report(self, _: None) -> None:
        silent = (
            self.is_in("application_silent") and self.is_in("server_silent") and self.is_in("player_silent")
        )
        self._context.signals.append(Playing(not silent))
