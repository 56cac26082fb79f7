from statemachine import State

from . import facts
from .runtime.declaring import Chart, Event, never, stay, tell, when

OFFER = Event("offer")
MAY_REQUEST = Event("may_request")
MAY_CLOSE = Event("may_close")
CONNECT = Event("connect")
HOLD = Event("hold")
RELEASE = Event("release")
WANT_REPLY = Event("want_reply")
UNWANT_REPLY = Event("unwant_reply")
HANG_UP = Event("hang_up")
STAY_ON = Event("stay_on")
MOVED_HANGING_UP = Event("moved_hanging_up")
GOODBYE_PUT_OFF = Event("goodbye_put_off")

_ALL_HEARD = (~facts.AUDIO_PLAYING, ~facts.ANNOUNCING, ~facts.REPLY_WANTED)
_NO_REPLY = (~facts.TURN_OPEN, ~facts.AGENT_BUSY, ~facts.TOOL_BLOCKING)

GUARDS = {
    "the floor is free": when(
        *facts.NOBODY_IS_DUE,
        ~facts.USER_MAY_GO_ON,
        ~facts.SENDING,
        ~facts.RENEWING,
        *_ALL_HEARD,
        ~facts.NOTIFICATIONS_HELD,
        "not hanging_up",
    ),
    "nobody is due": when(*facts.NOBODY_IS_DUE, ~facts.ANNOUNCING),
    "we may think ahead": when(facts.THINKING_AHEAD, *_NO_REPLY, facts.CONNECTED, ~facts.ANNOUNCING),
    "an answer is still to come": when(facts.ANSWER_POSTPONED, facts.UNANSWERED),
    "all has been heard": when(*_NO_REPLY, ~facts.REPLY_DUE, *_ALL_HEARD, ~facts.TEXT_PARKED),
}


class FloorChart(Chart):
    """What we do when nobody else is speaking or expected to.

    After each input the chart is asked whether the call may close, whether the first notification may be
    sent (`offer`), and whether a wanted reply may be requested. That reply waits for neither playback nor
    `set_held`. A call that is hanging up is `moved` after a snapshot, and `retelling` if a notification must
    wait for its next session.
    """

    named_guards = GUARDS

    class floor(State.Parallel):
        class gate(State.Compound):
            released = State(initial=True)
            held = State()

            hold = released.to(held) | stay(held)
            release = held.to(released) | stay(released)
            offer = stay(released, cond=GUARDS["the floor is free"], on=tell("FloorFree")) | stay(
                released, held
            )

        class request(State.Compound):
            unwanted = State(initial=True)
            wanted = State()

            want_reply = unwanted.to(wanted) | stay(wanted)
            unwant_reply = wanted.to(unwanted) | stay(unwanted)
            may_request = (
                wanted.to(unwanted, cond=GUARDS["nobody is due"], on=tell("RequestDue"))
                | wanted.to(unwanted, cond=GUARDS["we may think ahead"], on=tell("RequestDue"))
                | stay(unwanted, wanted)
            )

        class goodbye(State.Compound):
            staying = State(initial=True)
            hanging_up = State()
            moved = State()
            retelling = State()

            hang_up = staying.to(hanging_up) | stay(hanging_up, moved, retelling)
            moved_hanging_up = staying.to(moved) | never(hanging_up, moved, retelling)
            goodbye_put_off = retelling.from_(hanging_up, moved) | stay(staying, retelling)
            connect = moved.to(hanging_up) | stay(staying, hanging_up, retelling)
            stay_on = staying.from_(hanging_up, moved, retelling) | stay(staying)
            may_close = (
                stay(hanging_up, cond=GUARDS["an answer is still to come"])
                | hanging_up.to(staying, cond=GUARDS["all has been heard"], on=tell("Close"))
                | stay(staying, hanging_up, moved, retelling)
            )
            offer = retelling.to(hanging_up, cond=GUARDS["the floor is free"], on=tell("Poll")) | stay(
                staying, hanging_up, moved, retelling
            )
