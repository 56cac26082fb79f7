from statemachine import State

from ..runtime.declaring import ALLOW, Chart, Event, never, stay, when

DELTA = Event("delta")
SPACE = Event("space")
TOOL_CALL = Event("tool_call")
WHOLE_TEXT = Event("whole_text")
DISCARD = Event("discard")
END = Event("end")
PLACED = Event("placed")
EXPECT_PLAYBACK = Event("expect_playback")
# The reply broke off, so its text runs past its audio.
SHORTENED = Event("shortened")
HEARD = Event("heard")
CUT = Event("cut")


class AgentMessageChart(Chart):
    """An assistant message in a `Conversation`, from its first output until its text is final.

    Deltas are joined as they come, and a lone space starts nothing. Where messages have no ids, one
    spans a tool call, and the words that the model says again after it are dropped. Where they have,
    a whole text replaces the deltas, and any that trail it are already part of it. With
    `playback=`, it is final only once it has been heard or cut.
    """

    class agent_message(State.Parallel):
        class text(State.Compound):
            silent = State(initial=True)
            speaking = State()
            awaiting_tool = State()
            resumed = State()
            restated = State()
            playing = State()
            sealed = State()

            delta = (
                silent.to(speaking, on="start_reply")
                | stay(speaking, on="add_reply")
                | awaiting_tool.to(resumed, on="start_overlap")
                | stay(resumed, on="add_overlap")
                | stay(restated, sealed)
                | never(playing)
            )
            space = (
                stay(speaking, on="pad_reply")
                | stay(resumed, on="pad_overlap")
                | stay(silent, awaiting_tool, restated, sealed)
                | never(playing)
            )
            tool_call = (
                awaiting_tool.from_(speaking, resumed)
                | stay(silent, awaiting_tool, sealed)
                | never(restated, playing)
            )
            whole_text = (
                restated.from_(silent, speaking, restated, on="restate")
                | stay(sealed)
                | never(awaiting_tool, resumed, playing)
            )
            discard = (
                silent.from_(speaking, awaiting_tool, resumed, on="discard_text")
                | stay(silent, sealed)
                | never(restated, playing)
            )
            end = (
                playing.from_(silent, speaking, awaiting_tool, resumed, restated, cond=when("followed"))
                | sealed.from_(silent, speaking, awaiting_tool, resumed, restated, on="seal")
                | stay(sealed)
                | never(playing)
            )
            shortened = stay(playing, on="trim") | never(
                silent, speaking, awaiting_tool, resumed, restated, sealed
            )
            heard = sealed.from_(
                silent, speaking, awaiting_tool, resumed, restated, playing, on="seal"
            ) | never(sealed)
            cut = sealed.from_(
                silent, speaking, awaiting_tool, resumed, restated, playing, on=["trim", "seal"]
            ) | never(sealed)

        class audio(State.Compound):
            not_followed = State(initial=True)
            followed = State()

            expect_playback = not_followed.to(followed) | never(followed)

        class place(State.Compound):
            movable = State(initial=True)
            fixed = State()

            placed = movable.to(fixed, on=ALLOW) | stay(fixed)
