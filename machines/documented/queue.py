from statemachine import State

from ..runtime.declaring import Chart, Event, stay, when

HOLD = Event("hold")
RELEASE = Event("release")
OFFER = Event("offer")
OFFER_HIGH = Event("offer_high")
OFFER_CUTTING_IN = Event("offer_cutting_in")
NEXT_DUE = Event("next_due")
AUDIO_RECEIVED = Event("audio_received")
RESET_AUDIO = Event("reset_audio")
INTERRUPT = Event("interrupt")
TURN_COMPLETE = Event("turn_complete")


class QueueChart(Chart):
    """Whether a `BackgroundNotificationQueue` sends now or later, and when it lets one out.

    While held, everything waits. Otherwise a notification goes at once unless the model is audible,
    and one that may cut in goes even then. Each turn that completes uninterrupted makes one due, and
    the hold is asked again when its moment comes, since the send before it may have set one.
    """

    class queue(State.Parallel):
        class gate(State.Compound):
            released = State(initial=True)
            held = State()

            hold = released.to(held) | stay(held)
            release = held.to(released) | stay(released)
            offer = stay(released, cond=when("quiet"), on="send_now") | stay(released, held, on="push_back")
            offer_high = stay(released, cond=when("quiet"), on="send_now") | stay(
                released, held, on="push_front"
            )
            offer_cutting_in = stay(released, on="send_now") | stay(held, on="push_front")
            next_due = stay(released, on="send_now") | stay(held)

        class audio(State.Compound):
            quiet = State(initial=True)
            audible = State()

            audio_received = quiet.to(audible) | stay(audible)
            reset_audio = audible.to(quiet) | stay(quiet)
            turn_complete = audible.to(quiet) | stay(quiet)

        class turn(State.Compound):
            intact = State(initial=True)
            interrupted = State()

            interrupt = intact.to(interrupted) | stay(interrupted)
            turn_complete = (
                stay(intact, cond=when("released"), on="make_one_due") | stay(intact) | interrupted.to(intact)
            )
