from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, tell

GENERATION_OVER = Event("generation_over")
# The model thinks, calls a tool, begins another message or is interrupted.
GOES_ON = Event("goes_on")
REPLY_OVER = Event("reply_over")
# The user has finished a turn while the reply's audio would still be playing.
SPOKEN_OVER = Event("spoken_over")
# The reply's audio would have played by now, and the call has moved on.
PLAYED_OUT = Event("played_out")
# Typed text has cut the reply's audio, so whatever comes next is the answer to that text.
TYPED_OVER = Event("typed_over")
END_TIMEOUT = Event("end_timeout")
SOCKET_GONE = Event("socket_gone")
# The model has written text that the caller is to hear.
WORDS = Event("words")
# The model has written text that needs no audio.
TEXT = Event("text")
TOOL_CALL = Event("tool_call")
AUDIO = Event("audio")
VOICE_TIMEOUT = Event("voice_timeout")

_END_MISSING = ["stop_timer", tell("EndMissing")]


class ReplyProgressChart(Chart):
    """How far the reply under way has got, so that we can end a reply which its provider does not end.

    A server may keep a turn's end back while it reckons that the audio is playing, and never send that end.
    A reply that is `generated` then ends at a drop, at the user's next turn, or `reply_timeout` after its
    audio.

    The application's own text model or voice (TTS) can fail in silence. So a reply that ends with `nothing`
    has failed, and so has a reply whose words are still `unvoiced` at its end, or after `reply_timeout`.
    """

    class reply_progress(State.Parallel):
        class generation(State.Compound):
            generating = State(initial=True)
            generated = State()

            generation_over = generated.from_(generating, generated, on="start_timer")
            goes_on = generated.to(generating, on="stop_timer") | stay(generating)
            reply_over = generated.to(generating, on="stop_timer") | stay(generating)
            spoken_over = stay(generated, on="end_with_audio") | never(generating)
            end_timeout = stay(generated, on="check_audio") | never(generating)
            played_out = generated.to(generating, on=_END_MISSING) | never(generating)
            typed_over = generated.to(generating, on=_END_MISSING) | stay(generating)
            socket_gone = generated.to(generating, on=_END_MISSING) | never(generating)

        class voice(State.Compound):
            nothing = State(initial=True)
            soundless = State()
            unvoiced = State()
            voiced = State()

            words = unvoiced.from_(nothing, soundless, on="await_voice") | stay(unvoiced, voiced)
            text = nothing.to(soundless) | stay(soundless, unvoiced, voiced)
            tool_call = nothing.to(soundless) | stay(soundless, unvoiced, voiced)
            audio = voiced.from_(nothing, soundless) | unvoiced.to(voiced, on="end_wait") | stay(voiced)
            voice_timeout = stay(unvoiced, on=tell("NoOutput")) | never(nothing, soundless, voiced)
            reply_over = (
                nothing.from_(soundless, voiced) | unvoiced.to(nothing, on="end_wait") | stay(nothing)
            )
