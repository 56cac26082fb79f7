"""Asking for a reply: to typed text, to a tool's result, or to speech that the provider leaves to us."""

from ...machines.call import announcer, floor, interruption, owed_answer, speakers, user_turn
from ...machines.items import tool_call
from ...provider import Refused
from ..history.slots import UserMessage
from ..router import Router
from . import holding
from .replies import close_question, fail_own_reply, owe_answer
from .speech import note_user_activity, question_opened
from .table import on_report, on_signal

# A server gets this many seconds before it is asked again for an answer that failed.
_RETRY_SECONDS = 2

KEYPAD = "Keypad: "

# Typed text.


def typed(r: Router, text: str) -> None:
    """`send_text`. The text joins the history at once, and is sent with a request for its reply."""
    if r.only_listening:
        r.history.add_typed(text)
        return
    r.reply_progress.end_if_played()
    r.drain()
    holding.end_wait(r)
    if r.leaves_speech_to_us:
        r.fire(r.speakers, speakers.EXCUSED)
    r.fire(r.interruption, interruption.TEXT_TYPED)
    slot = r.history.add_typed(text)
    r.fire(r.floor, floor.USER_SPOKE)
    if r.traits.requests:
        note_user_activity(r)
    elif not would_stop_protected_speech(r):
        text_takes_turn(r)
    if not r.traits.remembers:
        r.tools.move_on()
        r.drain()
    item = r.outbox.new_id()
    r.placement.name_typed(slot, item)
    send_typed(r, slot.id, text, item)


def would_stop_protected_speech(r: Router) -> bool:
    """Whether protected speech is under way, on a provider that stops its reply for any text."""
    return r.protected and r.traits.marks_turns and not r.traits.requests


def text_takes_turn(r: Router) -> None:
    """Where replies name no request, the next reply may be to typed text, and not to an announcement."""
    question_opened(r)
    r.fire(r.announcer, announcer.UNANSWERED)


def send_typed(r: Router, message_id: int, text: str, item: str) -> None:
    """Typed text goes out after all that it follows. It waits for a renewal, and for protected speech."""
    if r.renewing or would_stop_protected_speech(r):
        r.outbox.say_typed(message_id, text, item, parked=True)
        return
    r.handover.give_heard()
    if r.takes_context:
        r.briefing.release()
    r.outbox.say_typed(message_id, text, item, parked=False)
    owe_answer_to_typed(r, message_id)
    prompted(r, item)
    # The server may take the text for a mere interruption.
    if r.hearing.is_cut() and not r.traits.cancels:
        r.fire(r.owed_answer, owed_answer.PUT_OFF)


def owe_answer_to_typed(r: Router, message_id: int) -> None:
    """Typed text is about to leave. Keys come from a phone, so their answer must be heard."""
    if message := r.history.find(message_id):
        owe_answer(r, message, typed=not message.text.startswith(KEYPAD))


def send_parked_text(r: Router) -> None:
    """Protected speech is over, so the text that was typed meanwhile goes out."""
    for message_id, say in r.outbox.take_parked():
        text_takes_turn(r)
        send_typed(r, message_id, say.text, say.id)
        r.drain()


@on_report("TypedRefused")
def typed_refused(r: Router, message_id: int) -> None:
    """The server or its SDK would not take typed text. The model never saw it, so it is owed no reply."""
    if (item := r.outbox.item_of(message_id)) is not None:
        r.requester.echoed(item)
    forgive_answer_to(r, message_id)


def forgive_answer_to(r: Router, message_id: int) -> None:
    """This message is owed no answer any more. If nothing else is, no reply is requested."""
    r.debts.drop_message(message_id)
    if not r.debts.unpaid():
        want_no_reply(r)


def want_no_reply(r: Router) -> None:
    """The last debt has gone without an answer, so nothing is requested for it."""
    if r.outbox.withdraw(r.requester):
        r.fire(r.speakers, speakers.EXCUSED)
    r.requester.want_none()
    r.drain()
    r.fire(r.floor, floor.UNWANT_REPLY)
    close_question(r, owed_answer.ANSWERED)


def prompted(r: Router, key: str) -> None:
    """Text or a result that wants a reply is on its way. `key` is what the server's echo will name."""
    r.stopwatch.start()
    r.requester.prompt(key)
    r.drain()
    r.fire(r.user_turn, user_turn.MOVED_ON)
    if not r.traits.requests:
        r.fire(r.speakers, speakers.PROMPTED)


# Speech that the provider does not answer by itself.


@on_report("UtteranceWorded")
def utterance_worded(r: Router, slot: UserMessage) -> None:
    """An utterance has its final text, and that is not blank. It may be the first sign of the speech."""
    r.fire(r.user_turn, user_turn.SPEECH)
    if r.only_listening or slot.id <= r.history.unanswered_through:
        return
    r.fire(r.user_turn, user_turn.WORDS)
    r.fire(r.floor, floor.USER_SPOKE)
    owe_answer(r, slot, typed=False)
    if r.hold:
        note_user_activity(r)
        r.hold.words_came(slot)
        if not r.reply_to_stop:
            r.hold.forget_sounds()


@on_report("WordsErased")
def words_erased(r: Router, slot: UserMessage) -> None:
    """Words that called for a reply have been taken back, so a reply that has yet to begin is cancelled."""
    r.debts.drop(slot)
    r.fire(r.user_turn, user_turn.SPEECH)
    r.fire(r.interruption, interruption.WORDS_ERASED)
    if r.debts.questions():
        r.fire(r.user_turn, user_turn.WORDS)
        return
    r.fire(r.user_turn, user_turn.WORDS_ERASED)
    if not r.debts.unpaid():
        want_no_reply(r)


@on_report("SlotOverdue")
def slot_overdue(r: Router, slot: UserMessage) -> None:
    """A stateless model's final text has not come in time, so the draft is answered."""
    r.history.report_words(slot)


@on_report("WordedTurn")
def worded_turn(r: Router) -> None:
    """The user has finished saying something, so its reply is wanted, and what it cut was really missed."""
    is_assent = r.hold and r.hold.words_to_cut and r.hold.is_only_backchannels(r.hold.endpointing.turn())
    r.fire(r.announcer, announcer.SPEECH_BLANK if is_assent else announcer.SPEECH_WORDED)
    if not r.traits.remembers:
        r.tools.move_on()
        r.drain()
    r.fire(r.speakers, speakers.EXCUSED)
    r.fire(r.owed_answer, owed_answer.ASKED)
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
    # The next session will answer text that is parked.
    if r.text_parked or r.only_listening:
        return
    if not r.announcer.doubted and (r.unanswered or (last and last.interrupted)):
        r.fire(r.owed_answer, owed_answer.ASKED)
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
        r.requested_reply.call_off(request)
    is_on_its_way = not r.agent_speaking and (r.answer_owed or r.announcer.is_awaited())
    r.fire(r.announcer, announcer.CALLED_OFF)
    r.fire(r.interruption, interruption.APPLICATION_INTERRUPTS)
    r.fire(r.user_turn, user_turn.CALLED_OFF)
    r.tools.forget_batches()
    r.owed_answer.interrupted_at(r.history.last_id)
    close_question(
        r,
        owed_answer.INTERRUPTED_EARLY
        if is_on_its_way and not r.traits.requests and not r.agent_busy
        else owed_answer.INTERRUPTED,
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
    """The moment for the wanted reply has come. It is requested, unless the answer is given up for a loop."""
    is_given_up = r.owed_answer.fire(owed_answer.REQUEST_DUE)
    r.drain()
    if is_given_up:
        end_tool_loop(r)
    else:
        request_reply(r)


def end_tool_loop(r: Router) -> None:
    """The answer has been given up, so the results draw no reply, and the floor is free for others."""
    r.tools.tell_answered(tool_call.GIVEN_UP)
    r.fire(r.floor, floor.OFFER)


def request_reply(r: Router) -> None:
    """The wanted reply is requested, and from then on awaited."""
    if r.requester:
        r.requester.ask()
    else:
        r.outbox.request()
    r.fire(r.owed_answer, owed_answer.REQUESTED)
    r.fire(r.speakers, speakers.PROMPTED)


@on_report("RequestLeft")
def request_left(r: Router, request: str) -> None:
    """A provider that remembers nothing reports no start of a reply, so its request stands for that."""
    r.fire(r.user_turn, user_turn.MOVED_ON)
    r.history.prompt_made()
    if r.hold:
        r.hold.requested()
    r.requested_reply.requested(request)


@on_report("NoOutput")
def no_output(r: Router) -> None:
    """A reply has given nothing, or no audio, within `reply_timeout`. It is cancelled, and fails."""
    r.outbox.cancel(r.requested_reply.id)
    fail_own_reply(r, "timeout")


@on_report("BackOff")
def back_off(r: Router) -> None:
    """The model had nothing to say, so the next attempt waits."""
    if not r.leaving:
        r.fire(r.speakers, speakers.BACK_OFF, r.context.options.reply_timeout)


@on_signal(Refused, ("why", "busy"), requests=True, remembers=True)
def request_refused(r: Router, signal: Refused) -> None:
    """The server had a reply under way when our request came, so the request is repeated after it.

    For example, the user stops at 0 ms, and we ask for a reply to a tool's result at 10 ms. The
    server has begun its own reply at 5 ms, but we only hear of that at 30 ms.
    """
    if r.requested_reply.is_called_off(signal.command or r.requester.id):
        r.requester.called_off()
    is_announcers = r.requester.refused(signal.command, r.announcer.open_request())
    r.drain()
    if is_announcers:
        r.fire(r.announcer, announcer.FRAMES_LEFT)
        r.fire(r.announcer, announcer.REFUSED)
