from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, tell

SPEECH = Event("speech")
SPEECH_ENDED = Event("speech_ended")
SPEECH_TIMEOUT = Event("speech_timeout")


class BargeInChart(Chart):
    """Whether the user's speech has lasted `barge_in_after`, so that it cuts. It runs if that is above 0."""

    quiet = State(initial=True)
    brief = State()
    lasting = State()

    speech = quiet.to(brief, on="start_timer") | stay(brief, lasting)
    speech_ended = brief.to(quiet, on="stop_timer") | lasting.to(quiet) | stay(quiet)
    speech_timeout = brief.to(lasting, on=tell("SpeechLasted")) | never(quiet, lasting)
