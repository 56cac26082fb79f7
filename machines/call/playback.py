from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, tell

APPLICATION_STARTED = Event("application_started")
APPLICATION_STOPPED = Event("application_stopped")
SERVER_STARTED = Event("server_started")
SERVER_STOPPED = Event("server_stopped")
SERVER_CLEARED = Event("server_cleared")
SOCKET_GONE = Event("socket_gone")
CUT = Event("cut")
SERVER_TIMEOUT = Event("server_timeout")


class PlaybackChart(Chart):
    """Whether the application, or the server, says that the caller is still hearing audio."""

    class playback(State.Parallel):
        class application(State.Compound):
            application_silent = State(initial=True)
            application_playing = State()

            application_started = application_silent.to(
                application_playing, on=tell("PlaybackChanged")
            ) | stay(application_playing)
            application_stopped = application_playing.to(
                application_silent, on=tell("PlaybackChanged")
            ) | stay(application_silent)

        class server(State.Compound):
            server_silent = State(initial=True)
            server_playing = State()
            clearing = State()

            server_started = server_playing.from_(
                server_silent, server_playing, clearing, on=["start_timer", tell("PlaybackChanged")]
            )
            server_stopped = server_silent.from_(
                server_playing,
                clearing,
                on=["stop_timer", tell("ServerFinished"), tell("PlaybackChanged")],
            ) | stay(server_silent)
            server_cleared = server_silent.from_(
                server_playing,
                clearing,
                on=["stop_timer", tell("ServerCleared"), tell("PlaybackChanged")],
            ) | stay(server_silent)
            socket_gone = server_silent.from_(
                server_playing,
                clearing,
                on=["stop_timer", tell("ServerAudioLost"), tell("PlaybackChanged")],
            ) | stay(server_silent)
            server_timeout = server_silent.from_(
                server_playing, clearing, on=[tell("ServerFinished"), tell("PlaybackChanged")]
            ) | never(server_silent)
            cut = server_playing.to(clearing, on=[tell("ClearDue"), tell("ServerCleared")]) | stay(
                server_silent, clearing
            )
