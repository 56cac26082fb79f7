from statemachine import State

from .runtime.declaring import Chart, Event, never, stay

APPLICATION_STARTED = Event("application_started")
APPLICATION_STOPPED = Event("application_stopped")
SERVER_STARTED = Event("server_started")
SERVER_STOPPED = Event("server_stopped")
SERVER_CLEARED = Event("server_cleared")
SOCKET_GONE = Event("socket_gone")
PLAYER_STARTED = Event("player_started")
PLAYER_STOPPED = Event("player_stopped")
CUT = Event("cut")
SERVER_TIMEOUT = Event("server_timeout")


class PlaybackChart(Chart):
    """Whether the caller is still hearing audio. The application, the server and our own count may say so."""

    class playback(State.Parallel):
        class application(State.Compound):
            application_silent = State(initial=True)
            application_playing = State()

            application_started = application_silent.to(application_playing, on="report") | stay(
                application_playing
            )
            application_stopped = application_playing.to(application_silent, on="report") | stay(
                application_silent
            )

        class server(State.Compound):
            server_silent = State(initial=True)
            server_playing = State()
            clearing = State()

            server_started = server_playing.from_(
                server_silent, server_playing, clearing, on=["watch_server", "report"]
            )
            server_stopped = server_silent.from_(
                server_playing, clearing, on=["unwatch_server", "report_finished", "report"]
            ) | stay(server_silent)
            server_cleared = server_silent.from_(
                server_playing, clearing, on=["unwatch_server", "report_cleared", "report"]
            ) | stay(server_silent)
            socket_gone = server_silent.from_(
                server_playing, clearing, on=["unwatch_server", "report_lost", "report"]
            ) | stay(server_silent)
            server_timeout = server_silent.from_(
                server_playing, clearing, on=["report_finished", "report"]
            ) | never(server_silent)
            cut = server_playing.to(clearing, on=["clear_server", "report_cleared"]) | stay(
                server_silent, clearing
            )

        class player(State.Compound):
            player_silent = State(initial=True)
            player_playing = State()

            player_started = player_silent.to(player_playing, on="report") | never(player_playing)
            player_stopped = player_playing.to(player_silent, on="report") | never(player_silent)
