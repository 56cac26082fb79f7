from statemachine import State

from .chart import Chart, never, stay


class ReservationChart(Chart):
    """A message's place in the history, taken before its text is known.

    The slot is open while its speech or its turn goes on, and reserved, with a deadline, while it
    only waits for a transcript. It is sealed once: by that transcript, or with what there is. Sealed
    text is then stored; if the store refuses it, the slot is reserved again for another try.
    """

    open = State(initial=True)
    reserved = State()
    sealed = State()
    stored = State()

    reserve = open.to(reserved, on="start_waiting") | stay(sealed, stored) | never(reserved)
    resume = reserved.to(open, on="stop_waiting") | stay(sealed) | never(open, stored)
    transcript = sealed.from_(open, reserved, on="seal_with_transcript") | stay(sealed) | never(stored)
    fallback = sealed.from_(open, reserved, on="seal_with_fallback") | stay(sealed, stored)
    store = sealed.to(stored, on="release") | stay(open, reserved) | never(stored)
    store_failed = sealed.to(reserved) | never(open, reserved, stored)
