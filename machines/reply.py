from statemachine import State

from .chart import Chart, never, stay


class ReplyChart(Chart):
    """The text of the assistant's side of a turn.

    Deltas are joined as they come, and a lone space starts nothing. After a tool call the model may
    say its last words again, so what follows is joined across a seam that drops the repeat. A whole
    text replaces the deltas, and any that trail it are already part of it.
    """

    silent = State(initial=True)
    speaking = State()
    paused = State()
    resumed = State()
    restated = State()

    text = (
        silent.to(speaking, on="replace")
        | stay(speaking, on="extend")
        | paused.to(resumed, on="open_seam")
        | stay(resumed, on="extend_seam")
        | stay(restated)
    )
    space = stay(speaking, on="pad") | stay(resumed, on="pad_seam") | stay(silent, paused, restated)
    tool_call = paused.from_(speaking, resumed) | stay(silent, paused) | never(restated)
    whole_text = restated.from_(silent, speaking, restated, on="replace") | never(paused, resumed)
    end = silent.from_(speaking, paused, resumed, restated, on="finalize") | stay(silent)
