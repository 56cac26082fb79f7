from statemachine import State

from .chart import Chart, all_of, never, stay

NEW_QUESTION = ["finish_question", "open_question"]


class ExchangeChart(Chart):
    """Which message a piece of text belongs to, when the provider gives no ids.

    One question at a time takes the user's text. It is `spoken` between speech signals, `current`
    when the coming turn end is its own, and `next` when that end still belongs to the reply it was
    said over. A question whose turn ended before any text came is `late`, and still takes it. Text
    that trails the start of an answer goes before that answer; text after an interruption, after it.
    An interruption with no answer under way makes the following turn end a `stray` one.
    Speech is confirmed when the provider's first signal trails the application's report of all of it.
    """

    class exchange(State.Parallel):
        class question(State.Compound):
            none = State(initial=True)
            spoken = State()
            current = State()
            next = State()
            late = State()

            speech_started = (
                none.to(spoken, on="open_question")
                | spoken.from_(current, next, late, on=NEW_QUESTION)
                | stay(spoken)
            )
            speech_suspected = (
                none.to(spoken, on="open_question")
                | late.to(spoken, on=NEW_QUESTION)
                | stay(spoken, current, next)
            )
            speech_confirmed = spoken.from_(current, next, late, on="reopen_question") | never(none, spoken)
            speech_stopped = (
                spoken.to(current, cond=all_of("silent"), on="await_answer")
                | spoken.to(next, on="await_answer")
                | stay(none, current, next, late)
            )
            user_text = (
                none.to(current, cond=all_of("silent"), on=["open_unsignalled", "take_text"])
                | none.to(current, cond=all_of("speaking"), on=["open_before_answer", "take_text"])
                | none.to(next, on=["open_unsignalled", "take_text"])
                | stay(current, next, on="take_more_text")
                | stay(spoken, late, on="take_text")
            )
            first_output = next.to(current) | stay(none, spoken, current, late)
            interrupted = next.from_(current, late, on="release_unless_early") | stay(none, spoken, next)
            turn_complete = (
                late.from_(current, late, on="release_if_transcribed") | next.to(current) | stay(none, spoken)
            )
            release = none.from_(spoken, current, next, late, on="finish_question") | stay(none)

        class answer(State.Compound):
            silent = State(initial=True)
            speaking = State()
            cut = State()
            stray = State()

            first_output = speaking.from_(silent, stray, on="open_answer") | never(speaking, cut)
            interrupted = speaking.to(cut, on="flag_answer") | silent.to(stray) | stay(cut, stray)
            turn_complete = silent.from_(speaking, cut, on="close_answer") | stray.to(silent) | stay(silent)
