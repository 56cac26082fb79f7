from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, tell

GENERATION_OVER = Event("generation_over")
GOES_ON = Event("goes_on")  # it thinks, calls a tool, begins another message or is interrupted
REPLY_OVER = Event("reply_over")
SPOKEN_OVER = Event("spoken_over")  # the user has finished a turn, and its audio would still be playing
PLAYED_OUT = Event("played_out")  # its audio would have played, and the call has moved on
TYPED_OVER = Event("typed_over")  # typed text has cut its audio, so whatever comes next is the answer to that
END_TIMEOUT = Event("end_timeout")
SOCKET_GONE = Event("socket_gone")


class ReplyEndChart(Chart):
    """Whether the reply under way has all come, so that it is whole even if its end never does.

    A provider may hold a turn's end back while it reckons that the audio is playing, and never send
    it. Such a reply ends at a drop, at the user's next turn, or `reply_timeout` after its audio.
    """

    generating = State(initial=True)
    generated = State()

    generation_over = generated.from_(generating, generated, on="start_timer")
    goes_on = generated.to(generating, on="stop_timer") | stay(generating)
    reply_over = generated.to(generating, on="stop_timer") | stay(generating)
    spoken_over = stay(generated, on="end_with_audio") | never(generating)
    end_timeout = stay(generated, on="check_audio") | never(generating)
    played_out = generated.to(generating, on=["stop_timer", tell("EndMissing")]) | never(generating)
    typed_over = generated.to(generating, on=["stop_timer", tell("EndMissing")]) | stay(generating)
    socket_gone = generated.to(generating, on=["stop_timer", tell("EndMissing")]) | never(generating)
