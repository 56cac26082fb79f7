from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, tell

AUDIO_UNHEARD = Event("audio_unheard")
ALL_HEARD = Event("all_heard")
CAPTION_TIMEOUT = Event("caption_timeout")


class CaptionsChart(Chart):
    """Lets the assistant's caption grow as its audio plays. It runs with `captions="heard"`."""

    still = State(initial=True)
    growing = State()

    audio_unheard = still.to(growing, on="start_timer") | stay(growing)
    all_heard = growing.to(still, on=["stop_timer", tell("CaptionsDue")]) | stay(still)
    caption_timeout = stay(growing, on=["start_timer", tell("CaptionsDue")]) | never(still)
