from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, then, when

SPEECH = Event("speech")
# An utterance has its final text, and that text is not blank.
WORDS = Event("words")
WORDS_ERASED = Event("words_erased")
POLL = Event("poll")
ALL_IN = Event("all_in")
CUT = Event("cut")
MOVED_ON = Event("moved_on")
# The application has interrupted.
CALLED_OFF = Event("called_off")
EXPECT_EXTERNAL = Event("expect_external")
APPLICATION_STARTED = Event("application_started")
APPLICATION_STOPPED = Event("application_stopped")
PROVIDER_STARTED = Event("provider_started")
# The provider hears speech begin just after the application has heard speech end.
PROVIDER_STARTED_SOON = Event("provider_started_soon")
INTERRUPTED = Event("interrupted")
KEY = Event("key")
PRIVATE_KEY = Event("private_key")
ENTRY_OVER = Event("entry_over")

_COLLECT = ["collect", "start_timer"]

_ALL_IN = (~facts.AGENT_BUSY, ~facts.AUDIO_UNHEARD, facts.WORDS_ARE_IN)
GUARDS = {
    "the user has finished": when(~facts.USER_SPEAKING, *_ALL_IN),
    "the user may have finished": when(facts.THINKING_AHEAD, *_ALL_IN),
}


class UserTurnChart(Chart):
    """Where the user's turn begins and ends, whether it is spoken or keyed.

    If the provider does not answer speech, we do. Speech with words gets one reply, however many utterances
    it has. Blank speech gets none. If blank speech cut a reply the model is asked again, so that a cough
    leaves no silence.

    The `detector` region says whose voice detection (VAD) marks the utterances. Once the provider has
    signalled speech only its signals count, because they share a clock with its transcripts. Until then the
    application's signals are a hint, or with an external STT, which needs a turn id, they are the marks.

    Keys (DTMF) are one entry until `#`, or 2.5 s without a key. One private key makes the entry private.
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
            speech = no_turn.to(blank, cond=when(~facts.SERVER_ANSWERS_SPEECH)) | stay(no_turn, blank, worded)
            words = blank.to(worded) | stay(worded) | never(no_turn)
            words_erased = worded.to(blank) | stay(blank) | never(no_turn)
            all_in = (
                blank.to(no_turn, on=tell("BlankTurn"))
                | worded.to(no_turn, on=tell("WordedTurn"))
                | stay(no_turn)
            )

        class detector(State.Compound):
            hints = State(initial=True)
            application = State()
            provider = State()

            expect_external = hints.to(application) | stay(application, provider)
            application_started = (
                stay(hints, on="suspect_speech") | stay(application, on="mark_start") | stay(provider)
            )
            application_stopped = stay(hints, application, on="mark_end") | stay(provider)
            provider_started = provider.from_(hints, application, provider, on="mark_start")
            provider_started_soon = application.to(
                provider, on=["confirm_speech", "mark_start"]
            ) | provider.from_(hints, provider, on="mark_start")
            interrupted = stay(hints, provider, on="end_question") | stay(application)

        class keypad(State.Compound):
            no_entry = State(initial=True)
            public_entry = State()
            private_entry = State()

            key = (
                no_entry.to(public_entry, on=[*_COLLECT, tell("KeysBegan")])
                | stay(public_entry, on=_COLLECT)
                | never(private_entry)
            )
            private_key = no_entry.to(private_entry, on=[*_COLLECT, tell("KeysBegan")]) | private_entry.from_(
                public_entry, private_entry, on=_COLLECT
            )
            entry_over = (
                public_entry.to(no_entry, on=["stop_timer", "enter_keys"])
                | private_entry.to(no_entry, on=["stop_timer", "enter_private_keys"])
                | never(no_entry)
            )
