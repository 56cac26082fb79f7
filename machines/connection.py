from statemachine import State

from .runtime.declaring import Chart, Event, all_of, never, stay

OPENED = Event("opened")
WORKS = Event("works")  # it has carried speech or a reply, or lasted a while
SESSION_ENDING = Event("session_ending")
QUIET = Event("quiet")
BUSY = Event("busy")
HUNG_UP = Event("hung_up")  # a close with code 1000
DROPPED = Event("dropped")
REFUSED = Event("refused")  # the server is there, and would not have this session or something in it
RETRY = Event("retry")
RETRY_LAST = Event("retry_last")  # too many failures in a row
HANDLE = Event("handle")


class ConnectionChart(Chart):
    """The sockets of one `stay_attached` block, one after another.

    A socket counts as a failure until it is seen to work. After a warning that its session will end, it
    is left at the first quiet moment, or just before the time is up, and then no close ends the call.
    A new session is given the history unless there is a handle. A handle that is refused is forgotten.
    """

    class connection(State.Parallel):
        class socket(State.Compound):
            connecting = State(initial=True)
            unproven = State()
            online = State()
            ending = State()
            leaving = State()
            offline = State()
            over = State()

            opened = connecting.to(unproven) | never(unproven, online, ending, leaving, offline, over)
            works = (
                unproven.to(online, on="reset_failures")
                | stay(ending, leaving, on="reset_failures")
                | stay(connecting, online, offline, over)
            )
            session_ending = ending.from_(unproven, online, on="set_deadline") | stay(
                connecting, ending, leaving, offline, over
            )
            quiet = ending.to(leaving, on="leave_shortly") | stay(
                connecting, unproven, online, leaving, offline, over
            )
            busy = leaving.to(ending, on="leave_at_deadline") | stay(
                connecting, unproven, online, ending, offline, over
            )
            hung_up = (
                over.from_(unproven, online, on="end_call")
                | offline.from_(ending, leaving, on="disconnect")
                | never(connecting, offline, over)
            )
            dropped = offline.from_(connecting, unproven, online, ending, leaving, on="disconnect") | never(
                offline, over
            )
            refused = offline.from_(connecting, unproven, online, ending, leaving, on="disconnect") | never(
                offline, over
            )
            retry = offline.to(connecting) | never(connecting, unproven, online, ending, leaving, over)
            retry_last = offline.to(over, on="give_up") | never(
                connecting, unproven, online, ending, leaving, over
            )

        class session(State.Compound):
            no_handle = State(initial=True)
            has_handle = State()

            handle = has_handle.from_(no_handle, has_handle, on="keep_handle")
            opened = stay(no_handle, on="restore") | stay(has_handle, on="resume")
            refused = has_handle.to(
                no_handle, cond=all_of("not online", "not ending", "not leaving"), on="forget_handle"
            ) | stay(no_handle, has_handle)
