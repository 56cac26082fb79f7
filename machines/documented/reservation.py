from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay

TRANSCRIPT = Event("transcript")
FALLBACK = Event("fallback")
SINK_SEALED = Event("sink_sealed")
SINK_FAILED = Event("sink_failed")


class ReservationChart(Chart):
    """A user message's place in a `TranscriptManager`'s sink, taken before its final text is known.

    It is sealed once: by the authoritative transcript, or with the provisional text. If the sink
    raises, it is reserved again for another try.
    """

    reserved = State(initial=True)
    sealing = State()
    sealed = State(final=True)

    transcript = reserved.to(sealing, on="seal_with_transcript") | stay(sealing)
    fallback = reserved.to(sealing, on="seal_as_it_is") | stay(sealing)
    sink_sealed = sealing.to(sealed, on="forget") | never(reserved)
    sink_failed = sealing.to(reserved) | never(reserved)
