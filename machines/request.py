from statemachine import State

from .runtime.declaring import Chart, Event, stay

PROMPT = Event("prompt")
ECHOED = Event("echoed")  # the last of them
OUR_REPLY = Event("our_reply")
OTHER_REPLY = Event("other_reply")
REFUSED = Event("refused")
FINISHED = Event("finished")
CANCELLED = Event("cancelled")
FAILED = Event("failed")
RESTORED = Event("restored")
FAILED_LAST = Event("failed_last")  # on the last attempt


class RequestChart(Chart):
    """The reply to tool results and typed text, where a reply must be requested.

    Once the server has echoed them, any response that begins has seen them, so one that the server
    starts by itself makes ours needless. A response that fails is asked for again, up to `max_attempts`.
    """

    none = State(initial=True)
    unechoed = State()
    seen = State()
    answering = State()

    prompt = unechoed.from_(none, unechoed, seen, answering, on=["reset_attempts", "want"])
    echoed = unechoed.to(seen) | stay(none, seen, answering)
    our_reply = answering.from_(unechoed, seen) | stay(none, answering)
    other_reply = seen.to(answering) | stay(none, unechoed, answering)
    refused = stay(unechoed, seen, answering, on="want") | stay(none)
    finished = answering.to(none, on="unwant") | stay(none, unechoed, seen)
    cancelled = answering.to(seen) | stay(none, unechoed, seen)
    failed = answering.to(seen, on=["count_attempt", "back_off", "want"]) | stay(none, unechoed, seen)
    failed_last = answering.to(none, on="unwant") | stay(none, unechoed, seen)
    restored = none.from_(unechoed, seen, on="unwant") | stay(none, answering)
