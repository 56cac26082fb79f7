from statemachine import State

from .runtime.declaring import Chart, Event, never, stay, tell

SPEECH = Event("speech")  # where the server answers speech by itself
OTHERS_ASKED = Event("others_asked")  # other code has sent text or a result, and may request its reply
ASKED = Event("asked")  # typed text, a tool's result, or words that only we can request a reply to
REQUESTED = Event("requested")
PUT_OFF = Event("put_off")  # its reply was cut or cancelled, or the socket went
STALLED = Event("stalled")
FAILED = Event("failed")
FAILED_LAST = Event("failed_last")  # on the last attempt
LOOPED = Event("looped")  # the model has made too many rounds of tool calls without a word
ANSWERED = Event("answered")  # a word was heard, the model called a tool, or it is silent on purpose
UNANSWERED = Event("unanswered")  # the call has come to rest, and no word was heard
INTERRUPTED = Event("interrupted")
INTERRUPTED_EARLY = Event("interrupted_early")  # before a reply that is on its way, and that has no id
REPLY_BEGAN = Event("reply_began")

_GIVE_UP = ["give_up", "forget", tell("AnswerDropped")]


class AnswerChart(Chart):
    """Whether the user is owed an answer. The history's list of debts says to what.

    Speech with words, typed text or a tool's result is owed one until a word of it is heard, the application
    interrupts, or the attempts run out. A reply to speech is only `expected` of a server, which may choose
    to give none. An answer that a cut or a drop has `postponed` is requested again once the call is at rest,
    and that uses no attempt.
    """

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
    failed = owed.from_(expected, owed, on=["count_attempt", tell("AnswerFailed")]) | stay(
        settled, postponed, called_off
    )
    failed_last = settled.from_(expected, owed, on=_GIVE_UP) | stay(settled, postponed, called_off)
    looped = settled.from_(owed, on=["blame_loop", *_GIVE_UP]) | stay(
        settled, expected, postponed, called_off
    )
    answered = settled.from_(settled, expected, owed, postponed, called_off, on="forget_answered")
    unanswered = (
        expected.to(settled, on="forget")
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
