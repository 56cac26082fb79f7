from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay

DELAY_TIMEOUT = Event("delay_timeout")
# The user is quiet and no audio is playing, whatever tool calls are open.
FLOOR_FREE = Event("floor_free")
# The filler's call is no longer open, the user has spoken, or the filler was cancelled.
NEEDLESS = Event("needless")
HEARD = Event("heard")
CUT = Event("cut")


class FillerChart(Chart):
    """A recording that fills the silence of a slow tool call. It is played once at most."""

    delayed = State(initial=True)
    due = State()
    playing = State()
    over = State(final=True)

    delay_timeout = delayed.to(due) | never(due, playing)
    floor_free = due.to(playing, on="play") | stay(delayed) | never(playing)
    needless = over.from_(delayed, due, on="withdraw") | stay(playing)
    heard = playing.to(over, on="deliver") | never(delayed, due)
    cut = playing.to(over, on="give_up") | never(delayed, due)
