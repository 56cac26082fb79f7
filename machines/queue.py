from statemachine import State

from .chart import Chart, all_of, stay


class QueueChart(Chart):
    """Whether a notification goes now or waits, and when a waiting one is let out.

    While held, everything waits. Otherwise a notification goes at once unless the model is audible,
    and one that may cut in goes even then. Each turn that completes uninterrupted lets one out.
    `proceed` is the hold's one gate for anything else that would speak for a waiting notification.
    """

    class queue(State.Parallel):
        class gate(State.Compound):
            released = State(initial=True)
            held = State()

            hold = released.to(held) | stay(held)
            release = held.to(released) | stay(released)
            offer = stay(released, cond=all_of("quiet"), on="send_now") | stay(released, held, on="push_back")
            offer_high = stay(released, cond=all_of("quiet"), on="send_now") | stay(
                released, held, on="push_front"
            )
            offer_cutting_in = stay(released, on="send_now") | stay(held, on="push_front")
            proceed = stay(released, on="go_ahead") | stay(held)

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
                stay(intact, cond=all_of("released"), on="flush_one") | stay(intact) | interrupted.to(intact)
            )
