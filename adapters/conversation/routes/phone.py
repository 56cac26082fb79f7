"""What a phone line needs: keys, only listening, and hanging up."""

from ...machines.call import floor, hold, interruption, user_turn
from ...machines.items import tool_call
from ...shapes import Entry
from ..delivery.briefing import Brief
from ..delivery.notification import Notice
from ..router import Router
from . import holding
from .announcements import add_notification
from .replies import owe_answer, response_ended
from .requests import KEYPAD, application_interrupts, typed
from .speech import note_user_activity
from .table import on_report

# Keys.


def press_key(r: Router, key: str, private: bool) -> None:
    """`press_key`. The key joins the entry, and may complete it."""
    r.user_turn.press(key, private=private)
    r.drain()
    if r.user_turn.has_whole_entry():
        r.fire(r.user_turn, user_turn.ENTRY_OVER)


@on_report("KeysBegan")
def keys_began(r: Router) -> None:
    """The first key of an entry stops the agent, as typed text does."""
    r.reply_progress.end_if_played()
    r.drain()
    holding.end_wait(r)
    r.fire(r.interruption, interruption.KEY_PRESSED)
    r.fire(r.floor, floor.USER_SPOKE)
    note_user_activity(r)


@on_report("KeysTyped")
def keys_typed(r: Router, keys: str) -> None:
    """A public entry is a message of the user's, which the model answers."""
    typed(r, KEYPAD + keys)


@on_report("KeysWithheld")
def keys_withheld(r: Router, count: int) -> None:
    """A private entry is for the application to answer. The model only learns that there was one."""
    slot = r.history.add_typed(f"{KEYPAD}{count} key{'s' * (count != 1)}, withheld")
    r.briefing.tell_later(Brief([Entry("user", slot.text)], message_id=slot.id))


# Only listening, and hanging up.


def drop_open_turn(r: Router) -> None:
    """What the user is saying just now will be stored, and draws no reply."""
    holding.end_wait(r)
    if r.hold:
        r.fire(r.hold, hold.DECIDED)
    if r.turn_open:
        r.fire(r.user_turn, user_turn.WORDS_ERASED)


def set_answering(r: Router, answering: bool) -> None:
    """`set_answering`. A result that is owed stays owed, and is answered once answering is back on."""
    if answering and r.answering_off:
        r.history.leave_unanswered()
        r.fire(r.floor, floor.START_ANSWERING)
    elif not (answering or r.answering_off):
        results = r.debts.results()
        r.fire(r.floor, floor.STOP_ANSWERING)
        drop_open_turn(r)
        application_interrupts(r)
        for note in results:
            owe_answer(r, note)
            r.requester.want_reply()
            r.drain()


def hang_up(r: Router, goodbye: Notice | None, seconds: float) -> None:
    """`hang_up`. The call closes once the goodbye is heard, and in any case after these seconds."""
    if r.leaving or r.closed:
        return
    if goodbye:
        add_notification(r, goodbye)
    r.fire(r.floor, floor.LEAVE, seconds)
    if r.user_speaking or r.turn_open:
        drop_open_turn(r)
        r.debts.drop_questions()


def stop_waiting_for_tools(r: Router) -> None:
    """A call that is hanging up waits for no tool, so a reply that awaits one has said all that it will."""
    if r.agent_awaits_tool:
        response_ended(r, "completed", False)
    for call in list(r.tools.blocking):
        r.fire(call, tool_call.UNBLOCK)
