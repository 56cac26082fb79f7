"""The actions of the playback chart."""

from ...machines import playback
from ..context import Context, Part
from ..timers import Timer


class Playback(Part, chart=playback.PlaybackChart):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._timer = Timer(self, playback.SERVER_TIMEOUT)

    def watch_server(self, _: None) -> None:
        self._context.timers.start(self._timer, self._context.options.stall_timeout)

    def unwatch_server(self, _: None) -> None:
        self._timer.stop()

    def is_silent(self) -> bool:
        return (
            self.is_in("application_silent") and self.is_in("server_silent") and self.is_in("player_silent")
        )
