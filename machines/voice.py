from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, tell

WORDS = Event("words")  # text that the caller is to hear
TEXT = Event("text")  # text that needs no audio
TOOL_CALL = Event("tool_call")
AUDIO = Event("audio")
VOICE_TIMEOUT = Event("voice_timeout")
REPLY_OVER = Event("reply_over")


class VoiceChart(Chart):
    """What a reply has given so far, where the application's own models make it.

    Either of those can fail in silence. So a reply that ends with `nothing` has failed, and so has one whose
    words are still `unvoiced` at its end, or after `reply_timeout`.
    """

    nothing = State(initial=True)
    soundless = State()
    unvoiced = State()
    voiced = State()

    words = unvoiced.from_(nothing, soundless, on="start_timer") | stay(unvoiced, voiced)
    text = nothing.to(soundless) | stay(soundless, unvoiced, voiced)
    tool_call = nothing.to(soundless) | stay(soundless, unvoiced, voiced)
    audio = voiced.from_(nothing, soundless) | unvoiced.to(voiced, on="stop_timer") | stay(voiced)
    voice_timeout = stay(unvoiced, on=tell("NoOutput")) | never(nothing, soundless, voiced)
    reply_over = nothing.from_(soundless, voiced) | unvoiced.to(nothing, on="stop_timer") | stay(nothing)
