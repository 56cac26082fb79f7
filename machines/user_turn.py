from statemachine import State

from . import facts
from .runtime.declaring import Chart, Event, never, stay, tell, then, when

SPEECH = Event("speech")
WORDS = Event("words")  # an utterance has its final text, and that is not blank
WORDS_ERASED = Event("words_erased")  # all of the turn's words have been taken back
ALL_IN = Event("all_in")  # the user is quiet, each utterance is final, and no reply is under way or playing
CUT = Event("cut")
MOVED_ON = Event("moved_on")
CALLED_OFF = Event("called_off")  # the application has interrupted


POLL = Event("poll")

_ALL_IN = (~facts.AGENT_BUSY, ~facts.AUDIO_UNHEARD, facts.WORDS_ARE_IN)
GUARDS = {
    "the user has finished": when(~facts.USER_SPEAKING, *_ALL_IN),
    "the user may have finished": when(facts.THINKING_AHEAD, *_ALL_IN),
}


class UserTurnChart(Chart):
    """When to ask for the reply to speech, where the provider does not answer it by itself.

    Speech with words gets one reply, however many utterances it has. Blank speech gets none; but if it
    cut a reply, the model is asked again, so that a cough leaves no silence.
    """

    named_guards = GUARDS

    class user_turn(State.Parallel):
        class reply(State.Compound):
            uncut = State(initial=True)
            was_cut = State()
            going_on = State()

            cut = uncut.to(was_cut, cond=when("not no_turn")) | going_on.to(was_cut) | stay(uncut, was_cut)
            all_in = (
                uncut.from_(was_cut, going_on, cond=when("worded"))
                | was_cut.to(going_on, on=tell("GoOn"))
                | stay(uncut, going_on)
            )
            called_off = uncut.from_(was_cut, going_on) | stay(uncut)
            moved_on = going_on.to(uncut) | stay(uncut, was_cut)

        class turn(State.Compound):
            no_turn = State(initial=True)
            blank = State()
            worded = State()

            poll = (
                stay(blank, worded, cond=GUARDS["the user has finished"], on=then(ALL_IN))
                | stay(worded, cond=GUARDS["the user may have finished"], on=then(ALL_IN))
                | stay(no_turn, blank, worded)
            )
            speech = no_turn.to(blank) | stay(blank, worded)
            words = blank.to(worded) | stay(worded) | never(no_turn)
            words_erased = worded.to(blank) | stay(blank) | never(no_turn)
            all_in = (
                blank.to(no_turn, on=tell("BlankTurn"))
                | worded.to(no_turn, on=tell("WordedTurn"))
                | stay(no_turn)
            )
