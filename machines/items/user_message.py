from statemachine import State

from ..runtime.declaring import ALLOW, Chart, Event, never, stay, then, when

EXPECT_EXTERNAL = Event("expect_external")
DELTA = Event("delta")
# A delta shows that the speech, or its transcription, goes on.
LATE_DELTA = Event("late_delta")
# The recogniser has given the whole text so far, which it may yet revise.
DRAFT = Event("draft")
TRANSCRIPT = Event("transcript")
# A final text has come while we wait to see whether the user has finished.
TENTATIVE = Event("tentative")
NO_TRANSCRIPT = Event("no_transcript")
EXTERNAL_TRANSCRIPT = Event("external_transcript")
NO_EXTERNAL_TRANSCRIPT = Event("no_external_transcript")
# A stateless model's text may still come after the wait for it.
ALLOW_LATE_TEXT = Event("allow_late_text")
OVERDUE = Event("overdue")
# A reply that was given this text has given audio or a tool call.
ANSWER_BEGAN = Event("answer_began")
DISCARD = Event("discard")
GIVE_UP = Event("give_up")
SPEECH_ENDED = Event("speech_ended")
SPEECH_RESUMED = Event("speech_resumed")
REPLY_BEGAN = Event("reply_began")
REPLY_OVER = Event("reply_over")
SEAL_TIMEOUT = Event("seal_timeout")
PLACED = Event("placed")


GUARDS = {
    "awaited": when("not sealed", "not late"),
    "may be late": when("lenient", "awaiting_provider"),
}


class UserMessageChart(Chart):
    """A user message in a `Conversation`, from the moment it has a place until its text is final.

    It waits for the provider's transcriber, an external one, or both, and the external one wins. The
    wait has a deadline, which counts from the end of its turn: it rests while the user speaks and
    while the reply is under way. The provider may move it once, when it first says where it belongs.
    During the wait before an answer, a final text is `revisable`. For a stateless model, a draft that has
    timed out is `late`: it is answered, but its final text may replace it until that answer begins. Speech
    that is `discarded` stays open, so that its text is not taken for new speech.
    """

    class user_message(State.Parallel):
        class text(State.Compound):
            awaiting_provider = State(initial=True)
            awaiting_both = State()
            awaiting_external = State()
            revisable = State()
            late = State()
            discarded = State()
            sealed = State()

            tentative = revisable.from_(awaiting_provider, revisable, late, on="take_final") | never(
                awaiting_both, awaiting_external, discarded, sealed
            )
            speech_resumed = (
                revisable.to(awaiting_provider, on="keep_text")
                | late.to(awaiting_provider)
                | stay(awaiting_provider, awaiting_both, awaiting_external, discarded, sealed)
            )
            expect_external = awaiting_provider.to(awaiting_both) | stay(
                awaiting_both, awaiting_external, revisable, late, discarded, sealed
            )
            delta = stay(awaiting_provider, awaiting_both, on="add_delta") | stay(
                awaiting_external, revisable, late, discarded, sealed
            )
            late_delta = stay(awaiting_provider, awaiting_both, on="add_delta") | stay(
                awaiting_external, revisable, late, discarded, sealed
            )
            draft = stay(awaiting_provider, awaiting_both, on="take_draft") | stay(
                awaiting_external, revisable, late, discarded, sealed
            )
            transcript = (
                sealed.from_(awaiting_provider, late, on="seal_with")
                | awaiting_both.to(awaiting_external, on="restate")
                | discarded.to(sealed, on="seal")
                | stay(awaiting_external, revisable, sealed)
            )
            no_transcript = (
                sealed.from_(awaiting_provider, late, discarded, on="seal")
                | awaiting_both.to(awaiting_external)
                | stay(awaiting_external, revisable, sealed)
            )
            external_transcript = sealed.from_(awaiting_both, awaiting_external, on="seal_with") | stay(
                awaiting_provider, revisable, late, discarded, sealed
            )
            no_external_transcript = (
                awaiting_external.to(sealed, on="seal")
                | awaiting_both.to(awaiting_provider)
                | stay(awaiting_provider, revisable, late, discarded, sealed)
            )
            overdue = awaiting_provider.to(late, on="await_late_text") | never(
                awaiting_both, awaiting_external, revisable, late, discarded, sealed
            )
            answer_began = late.to(sealed, on="seal") | stay(
                awaiting_provider, awaiting_both, awaiting_external, revisable, discarded, sealed
            )
            discard = (
                discarded.from_(awaiting_provider, on="erase")
                | sealed.from_(awaiting_both, awaiting_external, revisable, late, on=["erase", "seal"])
                | stay(sealed, on="erase")
                | stay(discarded)
            )
            give_up = sealed.from_(
                awaiting_provider, awaiting_both, awaiting_external, revisable, late, discarded, on="seal"
            ) | stay(sealed)

        class deadline(State.Compound):
            speaking = State(initial=True)
            awaiting_reply = State()
            being_answered = State()
            turn_over = State()

            speech_ended = speaking.to(awaiting_reply, cond=when("not sealed"), on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            speech_resumed = (
                speaking.from_(awaiting_reply, turn_over, on="stop_timer")
                | being_answered.to(speaking)
                | stay(speaking)
            )
            late_delta = stay(awaiting_reply, turn_over, cond=GUARDS["awaited"], on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            draft = stay(awaiting_reply, turn_over, cond=GUARDS["awaited"], on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            reply_began = awaiting_reply.to(being_answered, cond=when("not late"), on="stop_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            reply_over = being_answered.to(turn_over, cond=when("not sealed"), on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            seal_timeout = (
                stay(awaiting_reply, turn_over, cond=GUARDS["may be late"], on=["time_out", then(OVERDUE)])
                | stay(awaiting_reply, turn_over, cond=when("not revisable"), on=["time_out", then(GIVE_UP)])
                | stay(speaking, awaiting_reply, being_answered, turn_over)
            )

        class lateness(State.Compound):
            strict = State(initial=True)
            lenient = State()

            allow_late_text = strict.to(lenient) | never(lenient)

        class place(State.Compound):
            movable = State(initial=True)
            fixed = State()

            placed = movable.to(fixed, on=ALLOW) | stay(fixed)
