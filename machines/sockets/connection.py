from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, when

OPENED = Event("opened")
# A reply has ended whole on this socket, or the socket has lasted a while.
WORKS = Event("works")
SESSION_ENDING = Event("session_ending")
QUIET = Event("quiet")
BUSY = Event("busy")
# The server has refused the key, the model or the account.
FATAL = Event("fatal")
# The server has closed the socket with code 1000.
HUNG_UP = Event("hung_up")
DROPPED = Event("dropped")
# The server is down or busy, which says nothing of the session.
UNREACHABLE = Event("unreachable")
# The server is there, and would not have this session or something in it.
REFUSED = Event("refused")
# The server has closed the socket over something that we sent, other than a notification.
RESTORE_REJECTED = Event("restore_rejected")
RETRY = Event("retry")
# Too many attempts in a row have failed.
RETRY_LAST = Event("retry_last")
HANDLE = Event("handle")
# The application has given a handle to begin with.
FIRST_HANDLE = Event("first_handle")
FRAME_REFUSED = Event("frame_refused")
RENEW = Event("renew")

_FOR_GOOD = ["disconnect", "give_up_at_once"]
_NO_FAILURE = ["disconnect", "reset_failures"]
_UNWARNED = ("not ending", "not leaving")


class ConnectionChart(Chart):
    """The sockets of one `stay_attached` block, one after another.

    A socket counts as a failure until it is seen to work, and after a fatal error there is no other.
    After a warning that its session will end, it is left at the first quiet moment, or just before the
    time is up, and then no close ends the call. A new session is given the history unless there is a
    handle. A handle is forgotten if it is refused, or if two sockets in a row die of it. After
    two sessions in a row are rejected for their history, the next is given none. A renewal forgets the
    handle, and however its old socket ends, that is no failure.
    A socket whose start is refused is never used.
    """

    class connection(State.Parallel):
        class socket(State.Compound):
            connecting = State(initial=True)
            unproven = State()
            online = State()
            ending = State()
            leaving = State()
            renewing = State()
            abandoning = State()
            doomed = State()
            offline = State()
            over = State()

            opened = connecting.to(unproven) | never(
                unproven, online, ending, leaving, renewing, abandoning, doomed, offline, over
            )
            works = (
                unproven.to(online, on="reset_failures")
                | stay(ending, leaving, on="reset_failures")
                | stay(connecting, online, renewing, abandoning, doomed, offline, over)
            )
            session_ending = (
                ending.from_(unproven, online, on="set_deadline")
                | stay(renewing, on="set_deadline")
                | stay(connecting, ending, leaving, abandoning, doomed, offline, over)
            )
            quiet = (
                ending.to(leaving, on="leave_shortly")
                | stay(renewing, on="leave_now")
                | stay(connecting, unproven, online, leaving, abandoning, doomed, offline, over)
            )
            busy = leaving.to(ending, on="leave_at_deadline") | stay(
                connecting, unproven, online, ending, renewing, abandoning, doomed, offline, over
            )
            renew = (
                renewing.from_(unproven, online, ending)
                | leaving.to(renewing, on="leave_at_deadline")
                | connecting.to(abandoning, on="stop_connecting")
                | stay(offline, on="reset_failures")
                | stay(renewing, abandoning, doomed, over)
            )
            fatal = doomed.from_(connecting, unproven, online, ending, leaving, on="keep_cause") | stay(
                renewing, abandoning, doomed, offline, over
            )
            hung_up = (
                over.from_(unproven, online, on="end_call")
                | offline.from_(ending, leaving, on="disconnect")
                | renewing.to(offline, on=_NO_FAILURE)
                | doomed.to(over, on=_FOR_GOOD)
                | never(connecting, abandoning, offline, over)
            )
            dropped = (
                offline.from_(connecting, unproven, online, ending, leaving, on="disconnect")
                | offline.from_(renewing, abandoning, on=_NO_FAILURE)
                | doomed.to(over, on=_FOR_GOOD)
                | never(offline, over)
            )
            refused = (
                offline.from_(connecting, unproven, online, ending, leaving, on="disconnect")
                | offline.from_(renewing, abandoning, on=_NO_FAILURE)
                | doomed.to(over, on=_FOR_GOOD)
                | never(offline, over)
            )
            unreachable = (
                connecting.to(offline, on="disconnect")
                | abandoning.to(offline, on=_NO_FAILURE)
                | doomed.to(over, on=_FOR_GOOD)
                | never(unproven, online, ending, leaving, renewing, offline, over)
            )
            retry = offline.to(connecting) | never(
                connecting, unproven, online, ending, leaving, renewing, abandoning, doomed, over
            )
            retry_last = offline.to(over, on="give_up") | never(
                connecting, unproven, online, ending, leaving, renewing, abandoning, doomed, over
            )

        class session(State.Compound):
            no_handle = State(initial=True)
            has_handle = State()
            on_trial = State()
            last_chance = State()

            handle = (
                no_handle.to(has_handle, cond=when("not renewing"), on="keep_handle")
                | stay(has_handle, on_trial, last_chance, on="keep_handle")
                | stay(no_handle)
            )
            first_handle = no_handle.to(on_trial, on="keep_handle") | never(has_handle, on_trial, last_chance)
            renew = no_handle.from_(has_handle, on_trial, last_chance, on="forget_handle") | stay(no_handle)
            retry = has_handle.to(on_trial) | stay(no_handle, on_trial, last_chance)
            opened = (
                stay(no_handle, cond=when("distrusted"), on="start_afresh")
                | stay(no_handle, on="restore")
                | stay(on_trial, last_chance, on="resume")
                | never(has_handle)
            )
            works = has_handle.from_(on_trial, last_chance) | stay(no_handle, has_handle)
            dropped = (
                on_trial.to(last_chance, cond=when(*_UNWARNED))
                | last_chance.to(no_handle, cond=when(*_UNWARNED), on="forget_handle")
                | stay(no_handle, has_handle, on_trial, last_chance)
            )
            refused = no_handle.from_(
                on_trial, last_chance, cond=when(*_UNWARNED), on="forget_handle"
            ) | stay(no_handle, has_handle, on_trial, last_chance)

        class start(State.Compound):
            unrefused = State(initial=True)
            turned_away = State()

            frame_refused = unrefused.to(turned_away, cond=when("connecting"), on="keep_cause") | stay(
                unrefused, turned_away
            )
            retry = turned_away.to(unrefused) | stay(unrefused)

        class restores(State.Compound):
            trusted = State(initial=True)
            rejected_once = State()
            distrusted = State()

            restore_rejected = (
                trusted.to(rejected_once, cond=when("no_handle"))
                | rejected_once.to(distrusted, cond=when("no_handle"))
                | stay(trusted, rejected_once, distrusted)
            )
            works = trusted.from_(rejected_once, distrusted) | stay(trusted)
