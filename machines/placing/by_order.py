from statemachine import State

from ..runtime.declaring import ALLOW, Chart, Event, never, stay, when

SPEECH_STARTED = Event("speech_started")
SPEECH_SUSPECTED = Event("speech_suspected")
SPEECH_CONFIRMED = Event("speech_confirmed")
SPEECH_STOPPED = Event("speech_stopped")
# Text has come, and no question is open for it.
UNSIGNALLED_SPEECH = Event("unsignalled_speech")
USER_TEXT = Event("user_text")
FIRST_OUTPUT = Event("first_output")
# The model has given a text part.
WRITTEN = Event("written")
# The model has given audio, or its transcript.
SPOKEN = Event("spoken")
QUESTION_OVER = Event("question_over")
INTERRUPTED = Event("interrupted")
TURN_COMPLETE = Event("turn_complete")
LET_GO = Event("let_go")

_NEW_QUESTION = ["finish_question", "open_question"]


class ByOrderChart(Chart):
    """Which message a piece of text belongs to, when the provider gives no ids.

    One question at a time takes the user's text. It is `speaking` between speech signals, `current`
    when the coming turn end is its own, and `next` when that end still belongs to the reply it was
    said over. A question whose turn ended before any text came is `late`, and still takes it. Text
    that trails the start of an answer goes before that answer; text after an interruption, after it,
    and so does text after the application has heard the user barge in. Text parts are the answer only
    until the model is heard to speak: in an audio session they are never spoken.
    """

    class by_order(State.Parallel):
        class question(State.Compound):
            none = State(initial=True)
            speaking = State()
            current = State()
            next = State()
            late = State()

            speech_started = (
                none.to(speaking, on="open_question")
                | speaking.from_(current, next, late, on=_NEW_QUESTION)
                | stay(speaking)
            )
            speech_suspected = (
                none.to(speaking, on="open_question")
                | late.to(speaking, on=_NEW_QUESTION)
                | stay(speaking, current, next)
            )
            speech_confirmed = speaking.from_(
                current, next, late, cond=when("no_text"), on="resume_speech"
            ) | stay(none, speaking, current, next, late)
            speech_stopped = (
                speaking.to(current, cond=when("no_answer"), on="end_speech")
                | speaking.to(next, on="end_speech")
                | stay(none, current, next, late)
            )
            unsignalled_speech = (
                none.to(current, cond=when("no_answer"), on="open_finished_question")
                | none.to(current, cond=when("answering"), on="open_before_answer")
                | none.to(next, on="open_finished_question")
                | never(speaking, current, next, late)
            )
            user_text = (
                current.to(speaking, cond=when("barging_in"), on=[*_NEW_QUESTION, "add_text"])
                | current.to(next, cond=when("barged_in"), on=[*_NEW_QUESTION, "end_speech", "add_text"])
                | stay(current, next, on="prolong_question")
                | stay(speaking, late, on="add_text")
                | never(none)
            )
            first_output = next.to(current) | stay(none, speaking, current, late)
            question_over = none.from_(current, late, on="finish_question") | stay(none, speaking, next)
            interrupted = (
                none.from_(current, late, cond=when("has_text"), on="finish_question")
                | next.from_(current, late)
                | stay(none, speaking, next)
            )
            turn_complete = (
                none.from_(current, late, cond=when("has_text"), on="finish_question")
                | current.to(late)
                | next.to(current)
                | stay(none, speaking, late)
            )
            let_go = (
                speaking.to(none, on=["end_speech", "finish_question"])
                | none.from_(current, next, late, on="finish_question")
                | stay(none)
            )

        class transcript(State.Compound):
            no_text = State(initial=True)
            has_text = State()

            user_text = no_text.to(has_text) | stay(has_text)
            speech_started = has_text.to(no_text, cond=when("not speaking")) | stay(no_text, has_text)
            speech_suspected = has_text.to(
                no_text, cond=when("not speaking", "not current", "not next")
            ) | stay(no_text, has_text)

        class answer(State.Compound):
            no_answer = State(initial=True)
            answering = State()
            answer_cut = State()
            silence_cut = State()

            first_output = answering.from_(no_answer, silence_cut, on="open_answer") | never(
                answering, answer_cut
            )
            interrupted = (
                answering.to(answer_cut, on="flag_answer")
                | no_answer.to(silence_cut)
                | stay(answer_cut, silence_cut)
            )
            turn_complete = (
                no_answer.from_(answering, answer_cut, on="close_answer")
                | silence_cut.to(no_answer)
                | stay(no_answer)
            )

        class barge_in(State.Compound):
            no_barge_in = State(initial=True)
            barging_in = State()
            barged_in = State()

            speech_suspected = (
                no_barge_in.to(barging_in, cond=when("current", "has_text", "answering"))
                | barged_in.to(barging_in)
                | stay(no_barge_in, barging_in)
            )
            speech_stopped = barging_in.to(barged_in) | stay(no_barge_in, barged_in)
            user_text = no_barge_in.from_(barging_in, barged_in) | stay(no_barge_in)
            speech_started = no_barge_in.from_(barging_in, barged_in) | stay(no_barge_in)
            question_over = no_barge_in.from_(barging_in, barged_in) | stay(no_barge_in)
            turn_complete = no_barge_in.from_(barging_in, barged_in) | stay(no_barge_in)

        class session(State.Compound):
            unknown = State(initial=True)
            text_so_far = State()
            audio = State()

            written = text_so_far.from_(unknown, text_so_far, on=ALLOW) | stay(audio)
            spoken = unknown.to(audio) | text_so_far.to(audio, on="discard_answer") | stay(audio)
