from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, when

OFFER = Event("offer")
MAY_REQUEST = Event("may_request")
MAY_CLOSE = Event("may_close")
CONNECT = Event("connect")
PAUSE = Event("pause")
RESUME = Event("resume")
WANT_REPLY = Event("want_reply")
UNWANT_REPLY = Event("unwant_reply")
STOP_ANSWERING = Event("stop_answering")
START_ANSWERING = Event("start_answering")
LEAVE = Event("leave")
LEAVE_TIMEOUT = Event("leave_timeout")
CLOSED = Event("closed")
HANG_UP = Event("hang_up")
STAY_ON = Event("stay_on")
MOVED_HANGING_UP = Event("moved_hanging_up")
GOODBYE_PUT_OFF = Event("goodbye_put_off")
CHECK_IDLE = Event("check_idle")
BUSY = Event("busy")
USER_SPOKE = Event("user_spoke")
IDLE_TIMEOUT = Event("idle_timeout")
JOBS_BEGAN = Event("jobs_began")
JOBS_ENDED = Event("jobs_ended")

_IDLE = ["report_idle", "start_idle_timer"]

_ALL_HEARD = (~facts.AUDIO_PLAYING, ~facts.ANNOUNCING, ~facts.REPLY_WANTED)
_NO_REPLY = (~facts.TURN_OPEN, ~facts.AGENT_BUSY, ~facts.TOOL_BLOCKING)

_QUIET = (
    *facts.NOBODY_IS_DUE,
    ~facts.USER_MAY_GO_ON,
    ~facts.SENDING,
    ~facts.RENEWING,
    ~facts.AUDIO_PLAYING,
    ~facts.ANNOUNCING,
    ~facts.NOTIFICATIONS_PAUSED,
    "not hanging_up",
    "not leaving",
)
_ALL_SAID = (~facts.AGENT_BUSY, ~facts.AUDIO_PLAYING, ~facts.ANNOUNCING, ~facts.ANSWER_TO_COME)
_MAY_ASK = (~facts.ANSWERING_OFF, ~facts.ANNOUNCING)

GUARDS = {
    "the floor is free": when(*_QUIET, ~facts.REPLY_WANTED, ~facts.ANSWERING_OFF),
    "a message can be left": when(facts.ANSWERING_OFF, facts.SAY_IS_NEXT, *_QUIET),
    "last words are due": when(facts.SAY_IS_NEXT, *_ALL_SAID, facts.CONNECTED, ~facts.SENDING),
    "nothing is left to say": when(~facts.SAY_IS_NEXT, *_ALL_SAID),
    "nobody is due": when(*facts.NOBODY_IS_DUE, *_MAY_ASK),
    "we may think ahead": when(
        facts.THINKING_AHEAD, ~facts.KEYS_PENDING, *_NO_REPLY, facts.CONNECTED, *_MAY_ASK
    ),
    "a last reply is wanted": when("leaving", ~facts.AGENT_BUSY, facts.CONNECTED, *_MAY_ASK),
    "an answer is still to come": when(facts.ANSWER_POSTPONED, facts.UNANSWERED),
    "all has been heard": when(*_NO_REPLY, ~facts.REPLY_DUE, *_ALL_HEARD, ~facts.TEXT_PARKED),
}


class FloorChart(Chart):
    """What we do when nobody else is speaking or expected to.

    After each input the chart is asked whether the call may close, whether the first notification may be
    sent (`offer`), and whether a wanted reply may be requested. That reply waits for neither playback nor
    `set_held`. A call that is hanging up is `moved` after a snapshot, and `retelling` if a notification must
    wait for its next session. That is `close(when_heard=True)`, which the user can call off. After `hang_up`
    the call is `leaving`, which nothing calls off, and only words given to `say` are still spoken.

    With `idle_after`, a quiet call reports `Idle` until the user speaks. Where we see whether speech has
    words, the wait goes on through a sound, so that noise puts nothing off.
    """

    named_guards = GUARDS

    class floor(State.Parallel):
        class gate(State.Compound):
            open = State(initial=True)
            paused = State()

            pause = open.to(paused) | stay(paused)
            resume = paused.to(open) | stay(open)
            offer = stay(open, cond=GUARDS["the floor is free"], on=tell("FloorFree")) | stay(open, paused)

        class mode(State.Compound):
            answering = State(initial=True)
            listening = State()

            stop_answering = answering.to(listening) | never(listening)
            start_answering = listening.to(answering) | never(answering)
            offer = stay(listening, cond=GUARDS["a message can be left"], on=tell("FloorFree")) | stay(
                answering, listening
            )

        class request(State.Compound):
            unwanted = State(initial=True)
            wanted = State()

            want_reply = unwanted.to(wanted) | stay(wanted)
            unwant_reply = wanted.to(unwanted) | stay(unwanted)
            may_request = (
                wanted.to(unwanted, cond=GUARDS["nobody is due"], on=tell("RequestDue"))
                | wanted.to(unwanted, cond=GUARDS["we may think ahead"], on=tell("RequestDue"))
                | wanted.to(unwanted, cond=GUARDS["a last reply is wanted"], on=tell("RequestDue"))
                | stay(unwanted, wanted)
            )

        class goodbye(State.Compound):
            staying = State(initial=True)
            hanging_up = State()
            moved = State()
            retelling = State()
            leaving = State()

            hang_up = staying.to(hanging_up) | stay(hanging_up, moved, retelling, leaving)
            leave = leaving.from_(staying, hanging_up, moved, retelling, on="start_leave_timer") | stay(
                leaving
            )
            leave_timeout = stay(leaving, on=tell("Close")) | never(staying, hanging_up, moved, retelling)
            closed = leaving.to(staying) | never(staying, hanging_up, moved, retelling)
            moved_hanging_up = staying.to(moved) | never(hanging_up, moved, retelling, leaving)
            goodbye_put_off = retelling.from_(hanging_up, moved) | stay(staying, retelling, leaving)
            connect = moved.to(hanging_up) | stay(staying, hanging_up, retelling, leaving)
            stay_on = staying.from_(hanging_up, moved, retelling, on="report_called_off") | stay(
                staying, leaving
            )
            may_close = (
                stay(hanging_up, cond=GUARDS["an answer is still to come"])
                | hanging_up.to(staying, cond=GUARDS["all has been heard"], on=tell("Close"))
                | stay(leaving, cond=GUARDS["nothing is left to say"], on=tell("Close"))
                | stay(staying, hanging_up, moved, retelling, leaving)
            )
            offer = (
                retelling.to(hanging_up, cond=GUARDS["the floor is free"], on=tell("Poll"))
                | stay(leaving, cond=GUARDS["last words are due"], on=tell("FloorFree"))
                | stay(staying, hanging_up, moved, retelling, leaving)
            )

        class silence(State.Compound):
            active = State(initial=True)
            quiet = State()
            sounding = State()
            overdue = State()

            check_idle = (
                active.to(quiet, cond=when("no_job", facts.NOTHING_IS_OPEN), on="start_idle_timer")
                | stay(quiet, cond=when(facts.NOTHING_IS_OPEN))
                | sounding.to(quiet, cond=when(facts.NOTHING_IS_OPEN))
                | overdue.to(quiet, cond=when(facts.NOTHING_IS_OPEN), on=_IDLE)
                | quiet.to(sounding, cond=when(facts.ONLY_SOUND_IS_OPEN))
                | stay(sounding, overdue, cond=when(facts.ONLY_SOUND_IS_OPEN))
                | active.from_(quiet, sounding, overdue, on="stop_idle_timer")
                | stay(active)
            )
            busy = active.from_(quiet, sounding, overdue, on="stop_idle_timer") | stay(active)
            jobs_began = active.from_(quiet, sounding, overdue, on="stop_idle_timer") | stay(active)
            user_spoke = active.from_(quiet, sounding, overdue, on=["stop_idle_timer", "reset_count"]) | stay(
                active, on="reset_count"
            )
            idle_timeout = stay(quiet, on=_IDLE) | sounding.to(overdue) | never(active, overdue)

        class jobs(State.Compound):
            no_job = State(initial=True)
            working = State()

            jobs_began = no_job.to(working) | stay(working)
            jobs_ended = working.to(no_job) | stay(no_job)
