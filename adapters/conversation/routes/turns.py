"""Whose turn it is. That is decided once after each input, when all of the input has been applied."""

from ...machines import floor, speakers
from ..router import Router
from .sessions import end_call
from .table import on_report


@on_report("Settle")
def settle(r: Router) -> None:
    """An input has done more than add text, so whatever was waiting may now be free to go."""
    if r.protection:
        r.protection.follow(r.announcer.is_on_air(), r.hearing.all_heard())
    if r.briefing.waiting and not r.traits.seeds_interrupt and not r.renewing:
        r.briefing.release()
    poll(r)
    if r.traits.cancels and r.announcer.backlog.waiting and r.announcer.is_pressed():
        press_for_the_floor(r)
    if r.renewal:
        r.renewal.follow(r.delivery.is_at_rest() and r.floor.is_in("silent"), r.history.has_transcripts())
    if r.silence:
        r.silence.follow(r.delivery.nothing_is_open())
    if r.reporter:
        r.reporter.report()


@on_report("Poll")
def poll(r: Router) -> None:
    """Asks the speakers chart whether anybody is speaking, or due to. It reports if nobody is."""
    if r.session.is_in("closed"):
        end_call(r)
    if r.prompter:
        if r.speakers.is_in("quiet") and r.speakers.is_in("idle"):
            r.prompter.follow(all_in=r.history.all_said() and r.hearing.all_heard())
            r.drain()
        if r.prompter.has_turn():  # nothing takes the floor until the user's words are in
            return
    r.fire(r.speakers, speakers.POLL)


def press_for_the_floor(r: Router) -> None:
    """A high-priority notification is first in line, so it may stop a reply and take the floor."""
    if r.session.is_in("connected") and not r.protected and not r.renewing:
        r.fire(r.floor, floor.URGENT)
        poll(r)


@on_report("RepliesOver")
def replies_over(r: Router) -> None:
    """No reply is due or under way, so a call that is hanging up may close."""
    r.fire(r.floor, floor.REPLIES_OVER)


@on_report("NobodyIsDue")
def nobody_is_due(r: Router) -> None:
    """The user is quiet too. Context goes first, then a notification or else a reply that is wanted."""
    if not r.session.is_in("connected"):
        return
    if r.traits.seeds_interrupt and r.briefing.waiting and r.floor.is_in("clear") and not r.renewing:
        r.briefing.release()
    if r.session.is_in("not_sending") and not r.renewing:
        r.fire(r.floor, floor.LINE_FREE)
    r.fire(r.floor, floor.NOBODY_DUE)
