"""Asking for a reply: to typed text, to a tool's result, or to speech that the provider leaves to us."""

from ...machines import announcer, answer, floor, speakers
from ...provider import Refused
from ..history.slots import Utterance
from ..router import Router
from . import holding
from .replies import close_question, fail_own_reply, interrupt
from .speech import note_user_activity, question_opened
from .table import on_report, on_signal

_RETRY_SECONDS = 2  # before a server is asked again for an answer that failed

# Typed text.


def typed(r: Router, text: str) -> None:
    """`send_text`. The text joins the history at once, and is sent with a request for its reply."""
    r.generation.end_if_played()
    r.drain()
    # A reply that has yet to say anything would follow this text in the history without having seen it.
    holding.end_wait(r)
    if r.hold and not r.hold.is_in("free") and holding.is_unvoiced(r):
        holding.cancel_unvoiced(r)
    elif not r.traits.remembers and r.response.is_awaited():
        r.fire(r.speakers, speakers.STOP)
    slot = r.history.add_typed(text)
    if r.traits.requests:
        note_user_activity(r)
        r.silence.user_spoke()
    else:
        question_opened(r)
        r.fire(r.announcer, announcer.UNANSWERED)  # a protected one too, since the text will stop its reply
    if not r.traits.remembers:
        r.tools.move_on()
        r.drain()
    item = r.outbox.new_id()
    r.placement.name_typed(slot, item)
    send_typed(r, slot.id, text, item)


def send_typed(r: Router, message_id: int, text: str, item: str) -> None:
    """Typed text goes out after all that it follows. During a renewal it waits for the next session."""
    if r.renewing:
        r.outbox.say_typed(message_id, text, item, parked=True)
        return
    r.handover.give_heard()
    if r.takes_context:
        r.briefing.release()
    r.outbox.say_typed(message_id, text, item, parked=False)
    r.answer.ask(message_id, typed=True)
    prompted(r, item)


def prompted(r: Router, key: str) -> None:
    """Text or a result that wants a reply is on its way. `key` is what the server's echo will name."""
    r.stopwatch.start()
    r.requester.prompt(key)
    r.drain()
    r.prompter.moved_on()
    if not r.traits.requests:
        r.fire(r.speakers, speakers.PROMPTED)


# Speech that the provider does not answer by itself.


@on_report("UtteranceWorded")
def utterance_worded(r: Router, slot: Utterance) -> None:
    """An utterance has its final text, and that is not blank. It may be the first sign of the speech."""
    r.prompter.speech()
    r.prompter.words()
    r.silence.user_spoke()
    r.answer.ask(slot.id, typed=False)
    if r.hold:
        note_user_activity(r)
        r.hold.words_came()


@on_report("WordedTurn")
def worded_turn(r: Router) -> None:
    """The user has finished saying something, so its reply is wanted, and what it cut was really missed."""
    r.fire(r.announcer, announcer.SPEECH_WORDED)
    if not r.traits.remembers:
        r.tools.move_on()
        r.drain()
    r.fire(r.speakers, speakers.EXCUSED)
    r.fire(r.answer, answer.ASKED)
    r.requester.want_reply()


@on_report("BlankTurn")
def blank_turn(r: Router) -> None:
    """The speech had no words. It draws no reply, and a notification that it cut uses no attempt."""
    r.fire(r.announcer, announcer.SPEECH_BLANK)
    r.fire(r.speakers, speakers.EXCUSED)


@on_report("GoOn")
def go_on(r: Router) -> None:
    """Blank speech cut a reply, so the model is asked again. A notification is told again instead."""
    last = r.history.last_said()
    if r.outbox.parked:  # the next session will answer that text
        return
    if not r.announcer.doubted and (r.is_unanswered() or (last and last.interrupted)):
        r.fire(r.answer, answer.ASKED)
        r.requester.want_reply()


# An answer that is owed.


@on_report("AnswerWanted")
def answer_wanted(r: Router) -> None:
    """An answer is still owed, and nothing under way will give it, so a reply is wanted once more."""
    if r.requester:
        r.requester.want_again()
    else:
        r.fire(r.floor, floor.WANT_REPLY)


@on_report("AnswerFailed")
def answer_failed(r: Router) -> None:
    """An answer has failed, with attempts left. A server is given a moment to recover first."""
    if r.traits.answers_speech:
        r.fire(r.speakers, speakers.BACK_OFF, min(_RETRY_SECONDS, r.context.options.reply_timeout))
    answer_wanted(r)


@on_report("AnswerDropped")
def answer_dropped(r: Router) -> None:
    """The application has interrupted, or the attempts have run out, so nothing more is requested."""
    if r.speakers.is_in("quiet"):
        r.answer.closed_through = r.history.last_id
    r.requester.want_none()
    r.drain()
    r.fire(r.floor, floor.UNWANT_REPLY)


def application_interrupts(r: Router) -> None:
    """`interrupt()`. It stops the reply, even one that has yet to begin, and no answer is owed any more.

    For example, we request a reply at 0 ms, and the application interrupts at 100 ms. The server creates
    the reply at 300 ms, and only then is there anything to cancel.
    """
    if r.outbox.withdraw(r.requester):
        r.fire(r.speakers, speakers.EXCUSED)
    for request in filter(None, (r.requester.id, r.announcer.sent_request())):
        r.response.call_off(request)
    is_on_its_way = not r.speakers.is_in("speaking") and (r.answer.is_in("owed") or r.announcer.is_awaited())
    interrupt(r)
    r.prompter.called_off()
    r.tools.forget_batches()
    r.answer.interrupted_through = r.history.last_id
    close_question(
        r,
        answer.INTERRUPTED_EARLY
        if is_on_its_way and not r.traits.requests and r.speakers.is_in("idle")
        else answer.INTERRUPTED,
    )


# The request.


@on_report("ReplyWanted")
def reply_wanted(r: Router) -> None:
    """A reply is to be requested, as soon as nobody is speaking or due to."""
    r.fire(r.floor, floor.WANT_REPLY)


@on_report("ReplyUnwanted")
def reply_unwanted(r: Router) -> None:
    """Another reply has covered what was waiting, or the attempts have run out."""
    r.fire(r.floor, floor.UNWANT_REPLY)


@on_report("RequestDue")
def request_due(r: Router) -> None:
    """The moment for the wanted reply has come, so it is requested, and from then on awaited."""
    if r.requester:
        r.requester.ask()
    else:
        r.outbox.request()
    r.fire(r.answer, answer.REQUESTED)
    r.fire(r.speakers, speakers.PROMPTED)


@on_report("RequestLeft")
def request_left(r: Router, request: str) -> None:
    """A provider that remembers nothing reports no start of a reply, so its request stands for that."""
    r.prompter.moved_on()
    if r.hold:
        r.hold.requested()
    r.response.requested(request)


@on_report("NoOutput")
def no_output(r: Router) -> None:
    """A reply has given nothing, or no audio, within `reply_timeout`. It is cancelled, and fails."""
    r.outbox.cancel(r.response.id)
    fail_own_reply(r, "timeout")


@on_report("BackOff")
def back_off(r: Router) -> None:
    """The model had nothing to say, so the next attempt waits."""
    r.fire(r.speakers, speakers.BACK_OFF, r.context.options.reply_timeout)


@on_signal(Refused, ("why", "busy"), requests=True, remembers=True)
def request_refused(r: Router, signal: Refused) -> None:
    """The server had a reply under way when our request came, so the request is repeated after it.

    For example, the user stops at 0 ms, and we ask for a reply to a tool's result at 10 ms. The
    server has begun its own reply at 5 ms, but we only hear of that at 30 ms.
    """
    is_announcers = r.requester.refused(signal.command, r.announcer.request)
    r.drain()
    if is_announcers:
        r.fire(r.announcer, announcer.FRAMES_LEFT)
        r.fire(r.announcer, announcer.REFUSED)
