from statemachine import State

from .runtime.declaring import Chart, Event, all_of, never, stay, tell

REPLIES_OVER = Event("replies_over")  # none is due or under way, and no blocking call is open
NOBODY_DUE = Event("nobody_due")  # and the user is quiet, and we are connected
LINE_FREE = Event("line_free")  # and no frame is on its way
CONNECT = Event("connect")
HOLD = Event("hold")
RELEASE = Event("release")
URGENT = Event("urgent")
PLAYBACK_STARTED = Event("playback_started")
PLAYBACK_STOPPED = Event("playback_stopped")
ANNOUNCED = Event("announced")
ANNOUNCEMENT_OVER = Event("announcement_over")
WAY_CLEARED = Event("way_cleared")  # something that kept the announcement's reply back is over
FLIGHT_TIMEOUT = Event("flight_timeout")
WANT_REPLY = Event("want_reply")
UNWANT_REPLY = Event("unwant_reply")
HANG_UP = Event("hang_up")
STAY_ON = Event("stay_on")
MOVED_HANGING_UP = Event("moved_hanging_up")  # through a snapshot
GOODBYE_PUT_OFF = Event("goodbye_put_off")  # a notification must wait for the next session

GUARDS = {
    "the floor is free": all_of("released", "silent", "clear", "unwanted", "not hanging_up"),
    "all has been heard": all_of("silent", "clear", "unwanted"),
}


class FloorChart(Chart):
    """What we do when nobody else is speaking or expected to.

    Each region is one reason to keep a notification back, and when none is left the floor is offered.
    A reply to a tool result or typed text is requested first, and waits for neither playback nor a hold.
    """

    named_guards = GUARDS

    class floor(State.Parallel):
        class gate(State.Compound):
            released = State(initial=True)
            held = State()

            hold = released.to(held) | stay(held)
            release = held.to(released) | stay(released)
            urgent = stay(released, cond=all_of("staying"), on=tell("Pressed")) | stay(released, held)

        class playback(State.Compound):
            silent = State(initial=True)
            playing = State()

            playback_started = silent.to(playing) | stay(playing)
            playback_stopped = playing.to(silent) | stay(silent)

        class flight(State.Compound):
            clear = State(initial=True)
            in_flight = State()

            line_free = stay(clear, cond=GUARDS["the floor is free"], on=tell("FloorFree")) | stay(
                clear, in_flight
            )
            announced = clear.to(in_flight, on="start_timer") | never(in_flight)
            announcement_over = in_flight.to(clear, on="stop_timer") | stay(clear)
            way_cleared = stay(in_flight, on="start_timer") | stay(clear)
            flight_timeout = stay(in_flight, on=tell("FlightTimedOut")) | never(clear)

        class request(State.Compound):
            unwanted = State(initial=True)
            wanted = State()

            want_reply = unwanted.to(wanted) | stay(wanted)
            unwant_reply = wanted.to(unwanted) | stay(unwanted)
            nobody_due = wanted.to(unwanted, cond=all_of("clear"), on=tell("RequestDue")) | stay(
                unwanted, wanted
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
            replies_over = hanging_up.to(staying, cond=GUARDS["all has been heard"], on=tell("Close")) | stay(
                staying, hanging_up, moved, retelling
            )
            line_free = retelling.to(hanging_up, cond=GUARDS["the floor is free"], on=tell("Poll")) | stay(
                staying, hanging_up, moved, retelling
            )
