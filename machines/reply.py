from statemachine import State

from .runtime.declaring import Chart, Event, never, stay

DELTA = Event("delta")
SPACE = Event("space")
TOOL_CALL = Event("tool_call")
WHOLE_TEXT = Event("whole_text")
DISCARD = Event("discard")
END = Event("end")
PLACED = Event("placed")


class ReplyChart(Chart):
    """An assistant message in a `Conversation`, from its first output until its text is final.

    Deltas are joined as they come, and a lone space starts nothing. Where messages have no ids, one
    spans a tool call, and the words that the model says again after it are dropped. Where they have,
    a whole text replaces the deltas, and any that trail it are already part of it.
    """

    class reply(State.Parallel):
        class text(State.Compound):
            silent = State(initial=True)
            speaking = State()
            awaiting_tool = State()
            resumed = State()
            restated = State()
            sealed = State()

            delta = (
                silent.to(speaking, on="start_reply")
                | stay(speaking, on="add_reply")
                | awaiting_tool.to(resumed, on="start_overlap")
                | stay(resumed, on="add_overlap")
                | stay(restated, sealed)
            )
            space = (
                stay(speaking, on="pad_reply")
                | stay(resumed, on="pad_overlap")
                | stay(silent, awaiting_tool, restated, sealed)
            )
            tool_call = (
                awaiting_tool.from_(speaking, resumed) | stay(silent, awaiting_tool, sealed) | never(restated)
            )
            whole_text = (
                restated.from_(silent, speaking, restated, on="restate")
                | stay(sealed)
                | never(awaiting_tool, resumed)
            )
            discard = (
                silent.from_(speaking, awaiting_tool, resumed, on="discard_text")
                | stay(silent)
                | never(restated, sealed)
            )
            end = sealed.from_(silent, speaking, awaiting_tool, resumed, restated, on="seal") | stay(sealed)

        class place(State.Compound):
            movable = State(initial=True)
            fixed = State()

            placed = movable.to(fixed, on="allow_move") | stay(fixed)
