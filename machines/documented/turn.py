from statemachine import State

from ..runtime.declaring import Chart, Event, never, stay, when

PROVIDER_TEXT = Event("provider_text")
PROVIDER_SPACE = Event("provider_space")
SAME_UTTERANCE = Event("same_utterance")
UTTERANCE_SPACE = Event("utterance_space")
NEW_UTTERANCE = Event("new_utterance")
DISPLAY_TEXT = Event("display_text")
DISPLAY_SPACE = Event("display_space")
OUTPUT = Event("output")
OUTPUT_SPACE = Event("output_space")
TOOL_CALL = Event("tool_call")
FLUSH_INPUT = Event("flush_input")
RECOVER = Event("recover")
BEGIN_FLUSH = Event("begin_flush")
FLUSH = Event("flush")
FLUSH_DONE = Event("flush_done")


class TurnChart(Chart):
    """One turn in `TranscriptManager`: the user speaks, the model answers, a tool is called, the flush.

    The provider's own transcript of the user is provisional. An authoritative one replaces it and is
    never replaced by it, so the order of arrival does not matter. Finalizing before a tool call locks
    the utterance against its own late pieces. Text that was only displayed is used when a recovery
    finds nothing better. After a tool call the model may say its last words again, so that overlap is
    dropped. A flush finalizes the user and then the model. A callback that flushes meanwhile commits
    what is new, but `on_before_flush` is not called again, so it cannot recurse.
    """

    class turn(State.Parallel):
        class user(State.Compound):
            empty = State(initial=True)
            provisional = State()
            authoritative = State()
            locked = State()

            provider_text = provisional.from_(empty, provisional, on="add_speech") | stay(
                authoritative, locked
            )
            provider_space = stay(provisional, on="pad_speech") | stay(empty, authoritative, locked)
            same_utterance = (
                authoritative.from_(empty, provisional, on="replace_speech")
                | stay(authoritative, on="add_speech")
                | stay(locked)
            )
            utterance_space = stay(authoritative, on="pad_speech") | stay(empty, provisional, locked)
            new_utterance = (
                stay(authoritative, on=["finalize_previous", "replace_speech"])
                | locked.to(authoritative, on="replace_speech")
                | never(empty, provisional)
            )
            flush_input = (
                provisional.to(locked, on="finalize_provisional")
                | authoritative.to(locked, on=["lock_id", "finalize"])
                | stay(empty, locked)
            )
            recover = (
                empty.to(locked, cond=when("shown"), on="finalize_display")
                | provisional.to(locked, on="finalize_provisional")
                | authoritative.to(locked, on=["lock_id", "finalize"])
                | stay(empty, locked)
            )
            flush = (
                provisional.to(empty, on="finalize_provisional")
                | authoritative.to(empty, on=["finalize", "forget_ids"])
                | locked.to(empty, on="forget_ids")
                | stay(empty)
            )

        class assistant(State.Compound):
            silent = State(initial=True)
            speaking = State()
            awaiting_tool = State()
            resumed = State()

            output = (
                silent.to(speaking, on="start_reply")
                | stay(speaking, on="add_reply")
                | awaiting_tool.to(resumed, on="start_overlap")
                | stay(resumed, on="add_overlap")
            )
            output_space = (
                stay(speaking, on="pad_reply") | stay(resumed, on="pad_overlap") | stay(silent, awaiting_tool)
            )
            tool_call = awaiting_tool.from_(speaking, resumed) | stay(silent, awaiting_tool)
            flush = silent.from_(speaking, awaiting_tool, resumed, on="finalize_reply") | stay(silent)

        class display(State.Compound):
            blank = State(initial=True)
            shown = State()

            display_text = (
                blank.to(shown, cond=when("not locked"), on="start_display")
                | stay(blank)
                | stay(shown, on="add_display")
            )
            display_space = stay(shown, on="pad_display") | stay(blank)
            new_utterance = shown.to(blank) | stay(blank)
            flush_input = shown.to(blank) | stay(blank)
            recover = shown.to(blank) | stay(blank)
            flush = shown.to(blank) | stay(blank)

        class ending(State.Compound):
            live = State(initial=True)
            flushing = State()

            begin_flush = live.to(flushing, on="allow_before_flush") | stay(flushing)
            flush_done = flushing.to(live) | never(live)
