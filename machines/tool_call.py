from statemachine import State

from .runtime.declaring import Chart, Event, never, stay

BLOCK = Event("block")
STALL_TIMEOUT = Event("stall_timeout")
ANSWER = Event("answer")
DONE_ELSEWHERE = Event("done_elsewhere")  # the server ran it, or other code answered it
CANCEL = Event("cancel")


class ToolCallChart(Chart):
    """One call that the model made. It gets one answer, unless the provider cancels it.

    A call blocks the floor unless its tool is a background one, or it has been open too long.
    """

    open = State(initial=True)
    blocking = State()
    finished = State()

    block = open.to(blocking, on="take_floor") | never(blocking, finished)
    stall_timeout = blocking.to(open, on="yield_floor") | never(open, finished)
    answer = finished.from_(open, blocking, on=["send_answer", "finish", "yield_floor"]) | stay(finished)
    done_elsewhere = finished.from_(open, blocking, on=["finish", "yield_floor"]) | stay(finished)
    cancel = finished.from_(open, blocking, on=["report_cancelled", "finish", "yield_floor"]) | stay(finished)
