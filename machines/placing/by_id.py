from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, when

# Speech has been marked without an id.
SPEECH_MARKED = Event("speech_marked")
SPEECH_SUSPECTED = Event("speech_suspected")
SPEECH_STARTED = Event("speech_started")
# With a stateless model, a second person begins while the first goes on.
SPEECH_JOINED = Event("speech_joined")
# Speech has resumed under the same id, before its final text.
SPEECH_RESUMED = Event("speech_resumed")
SPEECH_CONFIRMED = Event("speech_confirmed")
SPEECH_STOPPED = Event("speech_stopped")
COMMITTED = Event("committed")
NEW_USER_ITEM = Event("new_user_item")
# Text has come with no id, and no utterance is open for it.
NEW_USER_TEXT = Event("new_user_text")
NEW_REPLY_ITEM = Event("new_reply_item")
REPLY_BEGAN = Event("reply_began")
REPLY_OVER = Event("reply_over")
TIMED_OUT = Event("timed_out")
DISCONNECTED = Event("disconnected")


class ByIdChart(Chart):
    """Which message an item id names, when the provider gives ids.

    The latest speech has its slot before the provider commits it as an item. Speech that the
    application marked takes the next new id, and a commit by hand may change an id. While
    the application suspects speech, a new item is that speech, and has no deadline yet. A reply's messages
    go before speech that began after the reply did.
    """

    class by_id(State.Parallel):
        class speech(State.Compound):
            none = State(initial=True)
            suspected = State()
            speaking_unnamed = State()
            speaking = State()
            stopped_unnamed = State()
            stopped = State()

            speech_marked = speaking_unnamed.from_(
                none, suspected, stopped_unnamed, stopped, on="open_speech"
            ) | stay(speaking_unnamed, speaking)
            speech_suspected = suspected.from_(none, stopped) | stay(
                suspected, speaking_unnamed, speaking, stopped_unnamed
            )
            speech_started = (
                speaking.from_(none, suspected, stopped_unnamed, stopped, on="open_speech")
                | speaking_unnamed.to(speaking, on="name_speech")
                | stay(speaking, on=["end_speech", "open_speech"])
            )
            speech_joined = stay(speaking, on=["keep_speaking", "open_speech"]) | never(
                none, suspected, speaking_unnamed, stopped_unnamed, stopped
            )
            speech_resumed = stopped.to(speaking, on="resume_speech") | stay(
                none, suspected, speaking_unnamed, speaking, stopped_unnamed
            )
            speech_confirmed = stopped_unnamed.to(speaking_unnamed, on="resume_speech") | stay(
                none, suspected, speaking_unnamed, speaking, stopped
            )
            speech_stopped = (
                speaking_unnamed.to(stopped_unnamed, on="end_speech")
                | speaking.to(stopped, on="end_speech")
                | suspected.to(none)
                | stay(none, stopped_unnamed, stopped)
            )
            committed = (
                none.from_(speaking_unnamed, speaking, on=["name_speech", "end_speech"])
                | none.from_(stopped_unnamed, stopped, on="name_speech")
                | suspected.to(none)
                | stay(none)
            )
            new_user_item = (
                suspected.to(speaking, on="open_speech")
                | speaking_unnamed.to(speaking, on="name_speech")
                | stopped_unnamed.to(stopped, on="name_speech")
                | stay(none, speaking, stopped, on="open_finished_speech")
            )
            new_user_text = suspected.to(speaking_unnamed, on="open_speech") | stay(
                none, speaking_unnamed, speaking, stopped_unnamed, stopped, on="open_finished_speech"
            )
            timed_out = none.from_(stopped, stopped_unnamed) | stay(
                none, suspected, speaking_unnamed, speaking
            )
            disconnected = (
                none.from_(speaking_unnamed, speaking, on="end_speech")
                | none.from_(suspected, stopped_unnamed, stopped)
                | stay(none)
            )

        class reply(State.Compound):
            idle = State(initial=True)
            replying = State()
            spoken_over = State()

            reply_began = idle.to(replying) | stay(replying, spoken_over)
            speech_marked = replying.to(
                spoken_over, cond=when("not speaking_unnamed", "not speaking")
            ) | stay(idle, replying, spoken_over)
            speech_started = replying.to(spoken_over, cond=when("not speaking_unnamed")) | stay(
                idle, replying, spoken_over
            )
            committed = spoken_over.to(replying) | stay(idle, replying)
            new_reply_item = stay(idle, replying, on="open_reply_last") | stay(
                spoken_over, on="open_reply_before_speech"
            )
            reply_over = idle.from_(replying, spoken_over) | stay(idle)
