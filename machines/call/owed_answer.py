from statemachine import State

from .. import facts
from ..runtime.declaring import Chart, Event, never, stay, tell, then, when

# The user speaks, on a server that answers speech by itself.
SPEECH = Event("speech")
# Other code has sent text or a result, and may request its reply.
OTHERS_ASKED = Event("others_asked")
# Typed text, a tool's result or spoken words have come, and only we can request their reply.
ASKED = Event("asked")
REQUESTED = Event("requested")
# The answer's reply was cut or cancelled, or the socket went.
PUT_OFF = Event("put_off")
STALLED = Event("stalled")
FAILED = Event("failed")
REQUEST_DUE = Event("request_due")
POLL = Event("poll")
AT_REST = Event("at_rest")
# A word was heard, the model called a tool, or the model is silent on purpose.
ANSWERED = Event("answered")
NO_WORD_HEARD = Event("no_word_heard")
INTERRUPTED = Event("interrupted")
# The application has interrupted a reply that is still on its way, and that has no id.
INTERRUPTED_EARLY = Event("interrupted_early")
REPLY_BEGAN = Event("reply_began")

_GIVE_UP = ["give_up", "forget", tell("AnswerDropped")]


GUARDS = {
    "nothing more is coming": when(
        *facts.NOBODY_IS_DUE,
        ~facts.REPLY_WANTED,
        ~facts.NOTIFICATION_TAKEN,
        ~facts.TEXT_PARKED,
        ~facts.SENDING,
    )
}


class OwedAnswerChart(Chart):
    """Whether the user is owed an answer. The history's list of debts says to what.

    Speech with words, typed text or a tool's result is owed one until a word of it is heard, the application
    interrupts, or the attempts run out. A reply to speech is only `expected` of a server, which may choose
    to give none. An answer that a cut or a drop has `postponed` is requested again once the call is at rest,
    and that uses no attempt. The chart is polled after each input.
    """

    named_guards = GUARDS

    settled = State(initial=True)
    expected = State()
    owed = State()
    postponed = State()
    called_off = State()

    speech = expected.from_(settled, expected, called_off, on="start") | stay(owed, postponed, on="start")
    others_asked = expected.from_(settled, expected, on="start") | stay(owed, postponed, called_off)
    asked = owed.from_(settled, expected, owed, postponed, called_off, on="start")
    requested = postponed.to(owed) | stay(settled, expected, owed, called_off)
    put_off = postponed.from_(expected, owed) | stay(settled, postponed, called_off)
    stalled = owed.from_(expected, postponed) | stay(settled, owed, called_off)
    failed = (
        owed.from_(expected, owed, cond=when(facts.ATTEMPTS_LEFT), on=["count_attempt", tell("AnswerFailed")])
        | settled.from_(expected, owed, on=_GIVE_UP)
        | stay(settled, postponed, called_off)
    )
    request_due = owed.to(settled, cond=when(facts.TOOL_LOOP), on=["blame_loop", *_GIVE_UP]) | stay(
        settled, expected, owed, postponed, called_off
    )
    poll = stay(
        expected, owed, postponed, called_off, cond=GUARDS["nothing more is coming"], on=then(AT_REST)
    ) | stay(settled, expected, owed, postponed, called_off)
    at_rest = (
        stay(expected, owed, postponed, cond=when(facts.UNANSWERED, facts.ANSWER_ON_ITS_WAY))
        | stay(expected, owed, postponed, cond=when(facts.UNANSWERED), on=then(NO_WORD_HEARD))
        | stay(postponed, cond=when(facts.TRANSCRIPTS_MISSING))
        | stay(expected, owed, postponed, called_off, cond=when(facts.AUDIO_UNHEARD))
        | settled.from_(expected, owed, postponed, called_off, on="forget_answered")
        | never(settled)
    )
    answered = settled.from_(settled, expected, owed, postponed, called_off, on="forget_answered")
    no_word_heard = (
        postponed.to(settled, cond=when(facts.BESIDE_HOST), on="forget_answered")
        | postponed.from_(expected, owed, postponed, cond=when(facts.RENEWING))
        | stay(postponed, cond=when(facts.URGENT_GOES_FIRST))
        | stay(owed, cond=when(~facts.SERVER_ANSWERS_SPEECH), on=["blame_timeout", then(FAILED)])
        | expected.to(settled, on="forget")
        | owed.to(settled, on=_GIVE_UP)
        | postponed.to(owed, on=tell("AnswerWanted"))
        | never(settled, called_off)
    )
    interrupted = settled.from_(
        settled, expected, owed, postponed, on=["forget", tell("AnswerDropped")]
    ) | stay(called_off)
    interrupted_early = called_off.from_(
        settled, expected, owed, postponed, on=["forget", tell("AnswerDropped")]
    ) | stay(called_off)
    reply_began = called_off.to(settled, on=tell("UnwantedReply")) | stay(settled, expected, owed, postponed)
