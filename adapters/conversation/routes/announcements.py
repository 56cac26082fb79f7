"""A notification takes the floor, is told, and gives the floor back."""

from ...machines import announcer, floor, session, speakers
from ...text.heard import Played
from ..router import Router
from .playback import cut_audio, message_unheard
from .table import on_report


@on_report("FloorFree")
def floor_free(r: Router) -> None:
    """Nothing keeps a notification back, so the first in line is told, if there is one."""
    r.announcer.take_floor()
    r.drain()
    if not r.announcer.batch:
        r.prompter.moved_on()


@on_report("Announced")
def announced(r: Router) -> None:
    """A notification's frames have been made. It holds the floor until its reply ends, or fails to come."""
    r.fire(r.floor, floor.ANNOUNCED)
    r.history.notes.announced()
    r.stopwatch.start()
    r.protection.announced(r.announcer.is_protected())


@on_report("RecordingDue")
def recording_due(r: Router, text: str, data: bytes) -> None:
    """A notification has its own audio, which we play. The model is told its words once they are heard."""
    slot = r.history.add_recording(text)
    r.announcer.await_hearing(slot)
    r.handover.withhold(slot)
    r.protection.announced(r.announcer.is_protected())
    r.prompter.moved_on()
    if r.context.options.realtime_text:
        r.fire(r.session, session.TALK_BEGAN)
    if r.context.events.has_room_for(data):
        r.hearing.play_recording(slot, data)
    else:  # the application has left too much audio unread, so this attempt is a miss
        message_unheard(r, slot, Played(0, None))
        r.drain()
        r.fire(r.speakers, speakers.BACK_OFF, r.context.options.reply_timeout)
        r.protection.announced(False)


@on_report("Told")
def told(r: Router, texts: list[str]) -> None:
    """Notifications have been delivered, so later sessions and prompts have them before their reply."""
    r.history.notes.told(texts)


@on_report("AnnouncementOver")
def announcement_over(r: Router) -> None:
    """The announcement's reply has ended, or will not come, so the floor is no longer kept for it."""
    r.fire(r.floor, floor.ANNOUNCEMENT_OVER)


@on_report("FlightTimedOut")
def flight_timed_out(r: Router) -> None:
    """No reply to the announcement has begun in time. That is a miss, unless something is in its way."""
    if r.speakers.is_in("idle") and r.speakers.is_in("no_tool") and r.session.is_in("not_sending"):
        r.fire(r.announcer, announcer.UNANSWERED)


@on_report("Pressed")
def pressed(r: Router) -> None:
    """Something urgent waits, and no hold or goodbye is in its way. The user or a tool still may be."""
    r.fire(r.speakers, speakers.URGENT)


@on_report("Overruled")
def overruled(r: Router) -> None:
    """Only the model is in the way of something urgent, so its reply and audio are stopped."""
    r.fire(r.speakers, speakers.STOP)
    cut_audio(r)
