from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, then, when

SOCKET_GONE = Event("socket_gone")
PROVIDER_SPEECH = Event("provider_speech")
PROVIDER_QUIET = Event("provider_quiet")
APPLICATION_SPEECH = Event("application_speech")
APPLICATION_QUIET = Event("application_quiet")
USER_TEXT = Event("user_text")
FINAL_TEXT = Event("final_text")
# Text has prolonged a question that has no speech signals.
MORE_QUESTION = Event("more_question")
SPEECH_DISCARDED = Event("speech_discarded")
SPEECH_TIMEOUT = Event("speech_timeout")
# The server may create a reply before the user has finished, so such a reply answers nothing yet.
REPLY_CREATED = Event("reply_created")
OUTPUT = Event("output")
THOUGHT = Event("thought")
# The model has given output that is no part of what it says.
BUSY = Event("busy")
# The model has called a tool, on a provider whose reply goes on once the call is answered.
TOOL_CALL = Event("tool_call")
INTERRUPTED = Event("interrupted")
REPLY_ENDED = Event("reply_ended")
REPLY_EMPTY = Event("reply_empty")
REPLY_LOST = Event("reply_lost")
REPLY_OVER = Event("reply_over")
# A held reply goes on generating.
OUTPUT_KEPT = Event("output_kept")
# A held reply has all come, so it can no longer stall.
END_KEPT = Event("end_kept")
STALL_TIMEOUT = Event("stall_timeout")
PROMPTED = Event("prompted")
# The model failed or had nothing to say, so the next attempt waits.
BACK_OFF = Event("back_off")
# No reply will come unless we ask for one.
EXCUSED = Event("excused")
PROLONG = Event("prolong")
DUE_TIMEOUT = Event("due_timeout")
CHECK_OVERDUE = Event("check_overdue")
# We stop the reply, for the application, for something urgent, or for speech that is ours to answer.
STOP = Event("stop")

_BEGIN = ["watch_reply", tell("ReplyBegan")]
_END = ["unwatch_reply", tell("ReplyOver"), then(REPLY_OVER)]
_LOSE_REPLY = [tell("ReplyLost"), *_END]


class SpeakersChart(Chart):
    """Who is speaking, and who is expected to.

    A reply that is due is settled only by a reply that began, or resumed, after that and said something.
    Every wait on the provider has a timer.
    """

    class speakers(State.Parallel):
        class user(State.Compound):
            quiet = State(initial=True)
            provider_hears = State()
            application_hears = State()
            both_hear = State()

            provider_speech = (
                quiet.to(provider_hears, on=["watch_speech", then(PROMPTED)])
                | application_hears.to(both_hear, on="watch_speech")
                | stay(provider_hears, both_hear, on="watch_speech")
            )
            application_speech = (
                quiet.to(application_hears, on=["watch_speech", then(PROMPTED)])
                | provider_hears.to(both_hear, on="watch_speech")
                | stay(application_hears, both_hear, on="watch_speech")
            )
            provider_quiet = (
                provider_hears.to(quiet, on="unwatch_speech")
                | both_hear.to(application_hears)
                | stay(quiet, application_hears)
            )
            application_quiet = (
                application_hears.to(quiet, on=["unwatch_speech", then(PROLONG)])
                | both_hear.to(provider_hears, on="watch_speech")
                | stay(quiet, provider_hears)
            )
            user_text = stay(provider_hears, application_hears, both_hear, on="watch_draft") | stay(quiet)
            final_text = stay(provider_hears, on="watch_again") | stay(quiet, application_hears, both_hear)
            more_question = stay(application_hears, on="watch_speech") | stay(
                quiet, provider_hears, both_hear
            )
            speech_discarded = (
                provider_hears.to(quiet, on=["unwatch_speech", then(PROLONG)])
                | both_hear.to(application_hears)
                | stay(quiet, application_hears)
            )
            speech_timeout = (
                quiet.from_(
                    provider_hears, both_hear, on=[tell("ProviderSpeechStalled"), then(CHECK_OVERDUE)]
                )
                | application_hears.to(quiet, on=[tell("ApplicationSpeechStalled"), then(CHECK_OVERDUE)])
                | never(quiet)
            )
            socket_gone = (
                provider_hears.to(quiet, on="unwatch_speech")
                | both_hear.to(application_hears)
                | stay(quiet, application_hears)
            )

        class reply(State.Compound):
            idle = State(initial=True)
            speaking = State()
            thinking = State()
            awaiting_tool = State()

            output = (
                idle.to(speaking, on=[*_BEGIN, tell("ReplySpoke")])
                | speaking.from_(thinking, awaiting_tool, on=["watch_reply", tell("ReplySpoke")])
                | stay(speaking, on="put_off_stall")
            )
            reply_created = idle.to(thinking, on=_BEGIN) | thinking.from_(
                speaking, thinking, awaiting_tool, on="watch_reply"
            )
            thought = idle.to(thinking, on=_BEGIN) | thinking.from_(
                speaking, thinking, awaiting_tool, on="watch_reply"
            )
            tool_call = idle.to(awaiting_tool, on=_BEGIN) | awaiting_tool.from_(
                speaking, thinking, awaiting_tool, on="watch_reply"
            )
            busy = idle.to(thinking, on=_BEGIN) | stay(speaking, thinking, awaiting_tool, on="watch_reply")
            interrupted = stay(speaking, thinking, awaiting_tool, on=tell("ReplyCut")) | stay(idle)
            output_kept = stay(speaking, thinking, on="watch_reply") | stay(idle, awaiting_tool)
            end_kept = stay(speaking, thinking, on="unwatch_reply") | stay(idle, awaiting_tool)
            stall_timeout = idle.from_(
                speaking, thinking, awaiting_tool, on=[*_LOSE_REPLY, then(CHECK_OVERDUE)]
            ) | never(idle)
            reply_ended = idle.from_(speaking, thinking, awaiting_tool, on=_END) | stay(idle)
            reply_lost = awaiting_tool.to(idle, on=_LOSE_REPLY) | never(idle, speaking, thinking)
            socket_gone = idle.from_(speaking, thinking, awaiting_tool, on=_LOSE_REPLY) | stay(idle)

        class reply_due(State.Compound):
            settled = State(initial=True)
            due = State()
            overdue = State()
            answering = State()

            prompted = due.from_(settled, due, overdue, answering, on="start_due_timer")
            provider_quiet = due.from_(settled, due, overdue, answering, on="start_due_timer")
            back_off = due.from_(settled, due, overdue, answering, on=["stop_due_timer", "start_back_off"])
            excused = settled.from_(due, overdue, on="stop_due_timer") | stay(settled, answering)
            prolong = due.from_(due, overdue, on="start_due_timer") | stay(settled, answering)
            more_question = due.from_(due, overdue, on="start_due_timer") | stay(settled, answering)
            output = answering.from_(due, overdue, cond=when("not speaking"), on="stop_due_timer") | stay(
                settled, due, overdue, answering
            )
            tool_call = answering.from_(due, overdue, cond=when("not speaking"), on="stop_due_timer") | stay(
                settled, due, overdue, answering
            )
            reply_empty = answering.to(due, cond=when("uncancelled")) | stay(settled, due, overdue, answering)
            reply_ended = (
                answering.to(settled)
                | due.from_(due, overdue, cond=when("not idle"), on="start_due_timer")
                | stay(settled, due, overdue)
            )
            stall_timeout = answering.to(settled) | stay(settled, due, overdue)
            due_timeout = due.to(overdue, on=then(CHECK_OVERDUE)) | never(settled, overdue, answering)
            check_overdue = (
                overdue.to(settled, cond=when("quiet", "idle"), on=tell("TurnDropped"))
                | overdue.to(
                    settled,
                    cond=when("quiet", "awaiting_tool", ~facts.TOOL_BLOCKING),
                    on=[tell("TurnDropped"), then(REPLY_LOST)],
                )
                | stay(settled, due, overdue, answering)
            )
            stop = answering.from_(
                due, overdue, cond=when("thinking", "uncancelled"), on="stop_due_timer"
            ) | stay(settled, due, overdue, answering)
            socket_gone = settled.from_(due, overdue, answering, on="stop_due_timer") | stay(settled)

        class cancellation(State.Compound):
            uncancelled = State(initial=True)
            cancelling = State()

            stop = uncancelled.to(cancelling, cond=when("not idle"), on=tell("CancelDue")) | stay(
                uncancelled, cancelling
            )
            reply_over = cancelling.to(uncancelled) | stay(uncancelled)
