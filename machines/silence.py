from statemachine import State

from .runtime.declaring import Chart, Event, all_of, never, stay

NOTHING_OPEN = Event("nothing_open")  # the floor is free, with no notification or tool call open
BUSY = Event("busy")
USER_SPOKE = Event("user_spoke")
IDLE_TIMEOUT = Event("idle_timeout")
JOBS_BEGAN = Event("jobs_began")
JOBS_ENDED = Event("jobs_ended")


class SilenceChart(Chart):
    """Whether the call has gone quiet. It runs with `idle_after=`, and counts until the user speaks."""

    class silence(State.Parallel):
        class call(State.Compound):
            active = State(initial=True)
            quiet = State()

            nothing_open = active.to(quiet, cond=all_of("no_job"), on="start_timer") | stay(active, quiet)
            busy = quiet.to(active, on="stop_timer") | stay(active)
            jobs_began = quiet.to(active, on="stop_timer") | stay(active)
            user_spoke = quiet.to(active, on=["stop_timer", "reset_count"]) | stay(active, on="reset_count")
            idle_timeout = stay(quiet, on=["report_idle", "start_timer"]) | never(active)

        class jobs(State.Compound):
            no_job = State(initial=True)
            working = State()

            jobs_began = no_job.to(working) | stay(working)
            jobs_ended = working.to(no_job) | stay(no_job)
