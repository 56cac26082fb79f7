from statemachine import State

from .chart import Chart, never, stay


class TurnChart(Chart):
    """The end of a turn in `TranscriptManager`.

    A flush gives the application a last word, commits the user and then the assistant, and is over
    once the sink has had every effect. A callback that flushes meanwhile commits what is new, but
    does not get the last word again, so it cannot recurse.
    """

    live = State(initial=True)
    flushing = State()

    flush = live.to(flushing, on=["call_before_flush", "commit_turn", "await_effects"]) | stay(
        flushing, on="commit_turn"
    )
    effects_done = flushing.to(live) | never(live)
