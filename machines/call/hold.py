from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, when

# The user's speech would have cut the audio.
PAUSE_DUE = Event("pause_due")
INPUT_OVER = Event("input_over")
REVIEW = Event("review")
RELEASE = Event("release")
OUTPUT = Event("output")
SPEECH = Event("speech")
DECIDED = Event("decided")
SOUND = Event("sound")
QUIET = Event("quiet")
SOUND_TIMEOUT = Event("sound_timeout")
# The user is speaking, and a wait is to follow.
WAIT_DUE = Event("wait_due")
# The user is quiet, and the wait depends on their words.
STOP_TO_WEIGH = Event("stop_to_weigh")
WORDS_CHANGED = Event("words_changed")
# All of the turn's text is final, so its wait is known.
WEIGHED = Event("weighed")
WAIT_SET = Event("wait_set")
WAIT_OVER = Event("wait_over")


GUARDS = {"it must not begin yet": when(facts.REPLY_UNVOICED, ~facts.PROTECTED, facts.REASON_TO_HOLD)}


class HoldChart(Chart):
    """A reply that is held: it goes on generating, but what it gives is kept back.

    There are two reasons to hold it. The user has made a sound, and it is undecided whether that has
    enough words to be a barge-in. Or they may not have finished, so we are waiting. A reply whose audio has
    begun is `paused` too. Once neither reason is left it is released, unless words have cancelled it.

    Unless `answer_after` is a number, the wait depends on the last word of the turn, which comes after the
    speech has stopped. After three sounds that came to nothing, only words hold the same reply.
    """

    named_guards = GUARDS

    class holding(State.Parallel):
        class reply(State.Compound):
            free = State(initial=True)
            kept_back = State()
            pausing = State()
            paused = State()

            pause_due = pausing.from_(free, kept_back) | stay(pausing, paused)
            input_over = (
                pausing.to(
                    paused, cond=when(facts.SPEECH_UNDECIDED, facts.REPLY_TO_STOP), on=tell("PauseDue")
                )
                | pausing.to(kept_back)
                | stay(free, kept_back, paused)
            )
            review = (
                kept_back.from_(free, kept_back, cond=GUARDS["it must not begin yet"])
                | stay(paused, cond=when(facts.REPLY_TO_STOP, facts.REASON_TO_HOLD))
                | free.from_(kept_back, paused, on=tell("Released"))
                | stay(free)
                | never(pausing)
            )
            output = stay(kept_back, paused, on="keep") | never(free, pausing)
            release = paused.to(free, on=tell("Released")) | stay(free, kept_back) | never(pausing)

        class place(State.Compound):
            nothing_to_decide = State(initial=True)
            # A barge-in here takes `barge_in_words`.
            over_reply = State()
            # One word here is more of the question.
            before_audio = State()
            # Even a backchannel here is an answer.
            at_end = State()

            speech = (
                nothing_to_decide.to(before_audio, cond=when(facts.REPLY_UNVOICED, ~facts.AUDIO_UNHEARD))
                | nothing_to_decide.to(at_end, cond=when(facts.IN_LAST_SECOND))
                | nothing_to_decide.to(over_reply)
                | stay(over_reply, before_audio, at_end)
            )
            decided = nothing_to_decide.from_(over_reply, before_audio, at_end) | stay(nothing_to_decide)

        class voice(State.Compound):
            no_sound = State(initial=True)
            sounding = State()
            too_long = State()
            # This state lasts for `resume_after`.
            just_stopped = State()

            sound = sounding.from_(no_sound, just_stopped, on="time_sound") | stay(sounding, too_long)
            quiet = just_stopped.from_(sounding, too_long, on="time_quiet") | stay(no_sound, just_stopped)
            sound_timeout = sounding.to(too_long) | just_stopped.to(no_sound) | never(no_sound, too_long)

        class wait(State.Compound):
            no_wait = State(initial=True)
            # The wait will count from the end of the speech.
            wait_ahead = State()
            awaiting_words = State()
            waiting = State()
            waiting_by_words = State()

            wait_due = no_wait.to(wait_ahead) | stay(wait_ahead, awaiting_words, waiting, waiting_by_words)
            sound = (
                waiting.to(wait_ahead, on="stop_wait")
                | wait_ahead.from_(awaiting_words, waiting_by_words, on="forget_wait")
                | stay(no_wait, wait_ahead)
            )
            quiet = wait_ahead.to(waiting, on="start_usual_wait") | stay(
                no_wait, awaiting_words, waiting, waiting_by_words
            )
            stop_to_weigh = awaiting_words.from_(
                no_wait, wait_ahead, awaiting_words, waiting, waiting_by_words, on="stop_wait"
            )
            words_changed = waiting_by_words.to(awaiting_words, on="forget_wait") | stay(
                no_wait, wait_ahead, awaiting_words, waiting
            )
            weighed = awaiting_words.to(waiting_by_words, on="start_wait") | never(
                no_wait, wait_ahead, waiting, waiting_by_words
            )
            wait_set = waiting.from_(
                no_wait, wait_ahead, awaiting_words, waiting, waiting_by_words, on="start_wait"
            )
            wait_over = no_wait.from_(
                wait_ahead, awaiting_words, waiting, waiting_by_words, on=["forget_wait", tell("WaitOver")]
            ) | stay(no_wait)
