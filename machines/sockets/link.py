from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay

ENTER = Event("enter")
SERVER_EVENT = Event("server_event")
NEW_EVENTS = Event("new_events")
LEAVE = Event("leave")
DETACH = Event("detach")
CLEAN_CLOSE = Event("clean_close")
FAILURE = Event("failure")
REPORT = Event("report")


class LinkChart(Chart):
    """One `async with attach(...)` block, and the socket under it.

    Events are passed on only inside the block. A clean close ends the call at once, so that the last
    commits reach the application. After a failure the conversation stays open, and the error is raised once.
    """

    class link(State.Parallel):
        class block(State.Compound):
            new = State(initial=True)
            reading = State()
            leaving = State()
            left = State()

            enter = new.to(reading, on="start") | stay(left, on="refuse") | never(reading, leaving)
            server_event = stay(reading, on="pass_on_both") | stay(new, leaving, left)
            new_events = stay(reading, on="pass_on") | stay(new, leaving, left)
            leave = reading.to(leaving, on="put_back_unread") | never(new, leaving, left)
            detach = leaving.to(left, on="stop") | never(new, reading, left)

        class socket(State.Compound):
            open = State(initial=True)
            closed = State()
            failed = State()
            reported = State()

            clean_close = open.to(closed, on=["disconnect", "end_call_now"]) | stay(closed, failed, reported)
            failure = open.to(failed, on=["keep_error", "disconnect"]) | stay(closed, failed, reported)
            report = failed.to(reported, on="give_error") | stay(open, closed, reported)
            detach = (
                open.to(closed, on=["end_call", "disconnect"])
                | stay(closed, on="end_call")
                | stay(failed, reported)
            )
