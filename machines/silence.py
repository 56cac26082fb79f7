from statemachine import State

from .runtime.declaring import Chart, Event, never, stay

NOTHING_OPEN = Event("nothing_open")  # the floor is free, with no notification, tool call or job open
BUSY = Event("busy")
USER_SPOKE = Event("user_spoke")
IDLE_TIMEOUT = Event("idle_timeout")


class SilenceChart(Chart):
    """Whether the call has gone quiet. It runs with `idle_after=`, and counts until the user speaks."""

    active = State(initial=True)
    quiet = State()

    nothing_open = active.to(quiet, on="start_timer") | stay(quiet)
    busy = quiet.to(active, on="stop_timer") | stay(active)
    user_spoke = quiet.to(active, on=["stop_timer", "reset_count"]) | stay(active, on="reset_count")
    idle_timeout = stay(quiet, on=["report_idle", "start_timer"]) | never(active)
