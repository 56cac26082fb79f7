"""The actions of the playback chart."""

from ...machines.call import playback
from ..context import Timed


class Playback(Timed, chart=playback.PlaybackChart):
    timeout = playback.SERVER_TIMEOUT

    def is_silent(self) -> bool:
        return self.is_in("application_silent") and self.is_in("server_silent")
