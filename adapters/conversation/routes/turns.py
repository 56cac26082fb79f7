"""Whose turn it is. That is decided once after each input, when all of the input has been applied."""

from ...machines.call import floor, interruption, owed_answer, session, speakers, user_turn
from ..router import Router
from . import holding
from .announcements import follow_fillers, follow_spoken_once
from .phone import stop_waiting_for_tools
from .requests import send_parked_text
from .sessions import end_call
from .table import on_report


@on_report("Settle")
def settle(r: Router) -> None:
    """An input has done more than add text, so whatever was waiting may now be free to go."""
    if r.interruption.is_muted():
        r.fire(r.interruption, interruption.POLL)
    if r.outbox.parked and not (r.protected or r.renewing):
        send_parked_text(r)
    if r.hold:
        holding.decide(r)
    if r.delivery.spoken_once:
        follow_spoken_once(r)
    if r.tools.blocking and r.leaving:
        stop_waiting_for_tools(r)
    if r.fillers and not r.closed:
        follow_fillers(r)
    if r.briefing.waiting and not r.traits.seeds_interrupt and r.takes_context:
        r.briefing.release()
    # The reply that is due awaits a result that only the next session will get.
    if r.traits.batches_results and r.renewing and not r.answer_open:
        r.fire(r.speakers, speakers.EXCUSED)
    poll(r)
    if r.traits.cancels and r.announcer.backlog.waiting and r.announcer.is_pressed():
        press_for_the_floor(r)
    if r.renewing:
        r.fire(r.session, session.POLL)
    if r.context.options.idle_after:
        r.fire(r.floor, floor.CHECK_IDLE)
    if r.reporter:
        r.reporter.report()


@on_report("Poll")
def poll(r: Router) -> None:
    """Asks each chart that waits for a quiet moment. Context goes first, then a notification or a request."""
    if r.closed:
        end_call(r)
    if not r.traits.answers_speech:
        r.fire(r.user_turn, user_turn.POLL)
    r.fire(r.floor, floor.MAY_CLOSE)
    r.fire(r.owed_answer, owed_answer.POLL)
    if (
        r.briefing.waiting
        and r.traits.seeds_interrupt
        and r.nobody_is_due
        and not r.announcing
        and r.takes_context
    ):
        r.briefing.release()
    if r.announcer.backlog.waiting or r.announcer.batch or not r.traits.answers_speech or r.closing:
        r.fire(r.floor, floor.OFFER)
    r.fire(r.floor, floor.MAY_REQUEST)


def press_for_the_floor(r: Router) -> None:
    """A high-priority notification is first in line, so it may stop a reply and take the floor."""
    r.fire(r.interruption, interruption.URGENT_WAITS)
    holding.decide(r)
    poll(r)
