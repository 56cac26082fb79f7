from statemachine import State

from .runtime.declaring import Chart, Event, never, stay

CREATED = Event("created")
CREATED_AGAIN = Event("created_again")
OUTPUT = Event("output")
OTHER_OUTPUT = Event("other_output")  # of a response that we did not see created
DONE = Event("done")
SOCKET_GONE = Event("socket_gone")


class ResponseChart(Chart):
    """The one response that may write to the conversation, where the provider names its responses.

    Only one can be under way, so if another is created, we missed the end of the first. One that is
    done before any output is empty. Out-of-band and finished responses never get this far.
    """

    none = State(initial=True)
    empty = State()
    producing = State()

    created = none.to(empty, on="begin") | empty.from_(empty, producing, on=["end_as_cancelled", "begin"])
    created_again = stay(empty, producing, on="begin") | never(none)
    output = empty.to(producing) | stay(none, producing)
    other_output = producing.from_(none, empty, producing, on="follow")
    done = none.from_(none, empty, on="end_empty") | producing.to(none, on="end")
    socket_gone = none.from_(empty, producing, on="let_go") | stay(none)
