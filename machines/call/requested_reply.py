from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, tell

CREATED = Event("created")
CREATED_AGAIN = Event("created_again")
# A provider that remembers nothing reports no start of a reply, so our request stands for it.
REQUESTED = Event("requested")
OUTPUT = Event("output")
# Output has come from a response that we did not see created.
OTHER_OUTPUT = Event("other_output")
OUTPUT_TIMEOUT = Event("output_timeout")
DONE = Event("done")
SOCKET_GONE = Event("socket_gone")


class RequestedReplyChart(Chart):
    """The one response that may write to the conversation, where replies are requested.

    Only one can be under way, so if another is created, we missed the end of the first. One that is
    done before any output is empty. What trails a finished response never gets this far.
    """

    none = State(initial=True)
    awaited = State()
    empty = State()
    producing = State()

    created = (
        none.to(empty, on="begin")
        | empty.from_(empty, producing, on=["end_as_cancelled", "begin"])
        | never(awaited)
    )
    created_again = stay(empty, producing, on="begin") | never(none, awaited)
    requested = none.to(awaited, on=["begin", "start_timer"]) | never(awaited, empty, producing)
    output = empty.to(producing) | awaited.to(producing, on="stop_timer") | stay(none, producing)
    other_output = producing.from_(none, empty, producing, on="follow") | never(awaited)
    output_timeout = stay(awaited, on=tell("NoOutput")) | never(none, empty, producing)
    done = (
        none.from_(none, empty, on="end_empty")
        | awaited.to(none, on=["stop_timer", "end_empty"])
        | producing.to(none, on="end")
    )
    socket_gone = (
        none.from_(empty, producing, on="let_go") | awaited.to(none, on=["stop_timer", "let_go"]) | stay(none)
    )
