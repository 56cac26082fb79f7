from statemachine import State

from .runtime.declaring import ALLOW, Chart, Event, all_of, never, stay, then

EXPECT_EXTERNAL = Event("expect_external")
DELTA = Event("delta")
LATE_DELTA = Event("late_delta")  # one that shows that the speech, or its transcription, goes on
DRAFT = Event("draft")  # the whole text so far, which may yet be revised
TRANSCRIPT = Event("transcript")
TENTATIVE = Event("tentative")  # a final text, while we wait to see whether the user has finished
NO_TRANSCRIPT = Event("no_transcript")
EXTERNAL_TRANSCRIPT = Event("external_transcript")
NO_EXTERNAL_TRANSCRIPT = Event("no_external_transcript")
GIVE_UP = Event("give_up")
SPEECH_ENDED = Event("speech_ended")
SPEECH_RESUMED = Event("speech_resumed")
REPLY_BEGAN = Event("reply_began")
REPLY_OVER = Event("reply_over")
SEAL_TIMEOUT = Event("seal_timeout")
PLACED = Event("placed")


class UtteranceChart(Chart):
    """A user message in a `Conversation`, from the moment it has a place until its text is final.

    It waits for the provider's transcriber, an external one, or both, and the external one wins. The
    wait has a deadline, which counts from the end of its turn: it rests while the user speaks and
    while the reply is under way. The provider may move it once, when it first says where it belongs.
    During the wait before an answer, a final text is `revisable`.
    """

    class utterance(State.Parallel):
        class text(State.Compound):
            awaiting_provider = State(initial=True)
            awaiting_both = State()
            awaiting_external = State()
            revisable = State()
            sealed = State()

            tentative = revisable.from_(awaiting_provider, revisable, on="take_final") | never(
                awaiting_both, awaiting_external, sealed
            )
            speech_resumed = revisable.to(awaiting_provider, on="keep_text") | stay(
                awaiting_provider, awaiting_both, awaiting_external, sealed
            )
            expect_external = awaiting_provider.to(awaiting_both) | stay(
                awaiting_both, awaiting_external, revisable, sealed
            )
            delta = stay(awaiting_provider, awaiting_both, on="add_delta") | stay(
                awaiting_external, revisable, sealed
            )
            late_delta = stay(awaiting_provider, awaiting_both, on="add_delta") | stay(
                awaiting_external, revisable, sealed
            )
            draft = stay(awaiting_provider, awaiting_both, on="restate") | stay(
                awaiting_external, revisable, sealed
            )
            transcript = (
                awaiting_provider.to(sealed, on="seal_with")
                | awaiting_both.to(awaiting_external, on="restate")
                | stay(awaiting_external, revisable, sealed)
            )
            no_transcript = (
                awaiting_provider.to(sealed, on="seal")
                | awaiting_both.to(awaiting_external)
                | stay(awaiting_external, revisable, sealed)
            )
            external_transcript = sealed.from_(awaiting_both, awaiting_external, on="seal_with") | stay(
                awaiting_provider, revisable, sealed
            )
            no_external_transcript = (
                awaiting_external.to(sealed, on="seal")
                | awaiting_both.to(awaiting_provider)
                | stay(awaiting_provider, revisable, sealed)
            )
            give_up = sealed.from_(
                awaiting_provider, awaiting_both, awaiting_external, revisable, on="seal"
            ) | stay(sealed)

        class deadline(State.Compound):
            speaking = State(initial=True)
            awaiting_reply = State()
            being_answered = State()
            turn_over = State()

            speech_ended = speaking.to(awaiting_reply, cond=all_of("not sealed"), on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            speech_resumed = (
                speaking.from_(awaiting_reply, turn_over, on="stop_timer")
                | being_answered.to(speaking)
                | stay(speaking)
            )
            late_delta = stay(awaiting_reply, turn_over, cond=all_of("not sealed"), on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            draft = stay(awaiting_reply, turn_over, cond=all_of("not sealed"), on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            reply_began = awaiting_reply.to(being_answered, on="stop_timer") | stay(
                speaking, being_answered, turn_over
            )
            reply_over = being_answered.to(turn_over, cond=all_of("not sealed"), on="start_timer") | stay(
                speaking, awaiting_reply, being_answered, turn_over
            )
            seal_timeout = stay(
                awaiting_reply, turn_over, cond=all_of("not revisable"), on=["time_out", then(GIVE_UP)]
            ) | stay(speaking, awaiting_reply, being_answered, turn_over)

        class place(State.Compound):
            movable = State(initial=True)
            fixed = State()

            placed = movable.to(fixed, on=ALLOW) | stay(fixed)
