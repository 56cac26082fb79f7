"""Whose turn it is. That is decided once after each input, when all of the input has been applied."""

from ...machines import answer, floor, speakers
from ..router import Router
from . import holding
from .announcements import follow_fillers
from .replies import close_question
from .requests import send_parked_text
from .sessions import end_call
from .table import on_report


@on_report("Settle")
def settle(r: Router) -> None:
    """An input has done more than add text, so whatever was waiting may now be free to go."""
    if r.protection:
        r.protection.follow(r.announcer.is_on_air() or r.fillers.is_playing(), r.hearing.all_heard())
        if r.outbox.parked and not (r.protected or r.renewing):
            send_parked_text(r)
    if r.hold:
        holding.decide(r)
    if r.fillers and not r.session.is_in("closed"):
        follow_fillers(r)
    if r.briefing.waiting and not r.traits.seeds_interrupt and r.takes_context:
        r.briefing.release()
    if r.traits.batches_results and r.renewing and r.answer.is_in("settled"):
        r.fire(r.speakers, speakers.EXCUSED)  # what is due awaits a result that only the next session gets
    poll(r)
    if r.traits.cancels and r.announcer.backlog.waiting and r.announcer.is_pressed():
        press_for_the_floor(r)
    if r.renewal:
        has_all_text = (
            r.history.has_transcripts() and r.hearing.all_heard() and not r.hearing.awaits_truncation()
        )
        r.renewal.follow(r.delivery.is_at_rest() and r.floor.is_in("silent"), has_all_text)
    if r.silence:
        only_sound = bool(r.prompter) and r.delivery.nothing_is_open(but_speech=True)
        r.silence.follow(quiet=r.delivery.nothing_is_open(), only_sound=only_sound)
    if r.reporter:
        r.reporter.report(follows_audio=r.hearing.is_following())


@on_report("Poll")
def poll(r: Router) -> None:
    """Asks the speakers chart whether anybody is speaking, or due to. It reports if nobody is."""
    if r.session.is_in("closed"):
        end_call(r)
    if r.prompter:
        thinks_ahead = r.hold and r.hold.endpointing.waits and r.hold.is_in("wait_ahead")
        is_finished = r.speakers.is_in("quiet") or (thinks_ahead and r.prompter.is_in("worded"))
        if is_finished and r.speakers.is_in("idle"):
            all_said = r.history.all_said(or_blank=bool(r.hold and r.hold.is_noisy()))
            r.prompter.follow(all_in=all_said and r.hearing.all_heard())
            r.drain()
        if r.prompter.has_turn():  # nothing takes the floor until the user's words are in
            return
        if (
            thinks_ahead
            and r.speakers.is_in("idle")
            and r.session.is_in("connected")
            and not r.tools.blocking
        ):
            r.fire(r.floor, floor.NOBODY_DUE)  # a wanted reply need not wait for the stop, since it is held
    r.speakers.fire(speakers.POLL)
    if r.reports:
        r.drain()


def press_for_the_floor(r: Router) -> None:
    """A high-priority notification is first in line, so it may stop a reply and take the floor."""
    if r.session.is_in("connected") and not r.protected and not r.renewing:
        r.fire(r.floor, floor.URGENT)
        holding.decide(r)
        poll(r)


@on_report("RepliesOver")
def replies_over(r: Router) -> None:
    """No reply is due or under way, so a call that is hanging up may close, unless it owes an answer."""
    if r.floor.is_in("hanging_up") and not (
        r.outbox.parked or (r.answer.is_in("postponed") and r.is_unanswered())
    ):
        r.fire(r.floor, floor.REPLIES_OVER)


@on_report("NobodyIsDue")
def nobody_is_due(r: Router) -> None:
    """The user is quiet too. Context goes first, then a reply that is wanted or else a notification."""
    if not r.session.is_in("connected"):
        return
    if not r.answer.is_in("settled"):
        check_answer(r)
    if r.traits.seeds_interrupt and r.briefing.waiting and r.floor.is_in("clear") and r.takes_context:
        r.briefing.release()
    has_work = r.announcer.backlog.waiting or r.announcer.batch or r.prompter or not r.floor.is_in("staying")
    if has_work and r.session.is_in("not_sending") and not (r.renewing or (r.hold and r.hold.is_waiting())):
        r.fire(r.floor, floor.LINE_FREE)
    r.fire(r.floor, floor.NOBODY_DUE)


def check_answer(r: Router) -> None:
    """The call has come to rest. If the user has still heard no answer, it is requested again or given up."""
    if r.floor.is_in("wanted") or r.announcer.batch or r.outbox.parked or r.session.is_in("sending"):
        return
    if not r.is_unanswered():
        may_be_asking = r.answer.is_in("postponed") and not r.history.has_transcripts()
        if r.hearing.all_heard() and not may_be_asking:
            r.fire(r.answer, answer.ANSWERED)
    elif r.outbox.asks() or (r.debts.results() and r.tools.awaits_reply_on_later_socket()):
        return  # it has yet to leave; or its call will turn the result into a notification
    elif r.has_host and r.answer.is_in("postponed"):  # only the host asks again
        close_question(r, answer.ANSWERED)
    elif r.renewing:  # the next session may do better
        r.answer.fire(answer.PUT_OFF)
    elif r.answer.is_in("owed") and not r.traits.answers_speech:
        r.answer.fail("timeout")
    elif not (r.answer.is_in("postponed") and urgent_goes_first(r)):
        r.fire(r.answer, answer.UNANSWERED)
    r.drain()


def urgent_goes_first(r: Router) -> bool:
    """Whether a high-priority notification is about to take the floor, and would only stop the answer."""
    return (
        r.traits.cancels
        and r.floor.is_in("released")
        and r.floor.is_in("staying")
        and r.announcer.is_pressed()
    )
