from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, when

NOTHING_OPEN = Event("nothing_open")  # the floor is free, with no notification or tool call open
ONLY_SOUND = Event("only_sound")  # nothing is open but speech, which may turn out to have no words
BUSY = Event("busy")
USER_SPOKE = Event("user_spoke")
IDLE_TIMEOUT = Event("idle_timeout")
JOBS_BEGAN = Event("jobs_began")
JOBS_ENDED = Event("jobs_ended")

_IDLE = ["report_idle", "start_timer"]


class SilenceChart(Chart):
    """Whether the call has gone quiet. It runs with `idle_after=`, and counts until the user speaks.

    Where we see whether speech has words, the wait goes on through it, so that noise puts nothing off.
    """

    class silence(State.Parallel):
        class call(State.Compound):
            active = State(initial=True)
            quiet = State()
            listening = State()
            overdue = State()

            nothing_open = (
                active.to(quiet, cond=when("no_job"), on="start_timer")
                | listening.to(quiet)
                | overdue.to(quiet, on=_IDLE)
                | stay(active, quiet)
            )
            only_sound = quiet.to(listening) | stay(active, listening, overdue)
            busy = active.from_(quiet, listening, overdue, on="stop_timer") | stay(active)
            jobs_began = active.from_(quiet, listening, overdue, on="stop_timer") | stay(active)
            user_spoke = active.from_(quiet, listening, overdue, on=["stop_timer", "reset_count"]) | stay(
                active, on="reset_count"
            )
            idle_timeout = stay(quiet, on=_IDLE) | listening.to(overdue) | never(active, overdue)

        class jobs(State.Compound):
            no_job = State(initial=True)
            working = State()

            jobs_began = no_job.to(working) | stay(working)
            jobs_ended = working.to(no_job) | stay(no_job)
