"""A notification takes the floor, is told, and gives the floor back."""

from typing import TYPE_CHECKING

from ...errors import UnknownToCallError
from ...machines.call import announcer, session, speakers, user_turn
from ...provider import ReplyText
from ...text.heard import Played
from ..delivery.notification import Notice, NotificationMachine
from ..history.slots import AgentMessage
from ..router import Router
from .playback import message_unheard
from .replies import end_messages, note_own_text, reply_delta
from .table import on_report

if TYPE_CHECKING:
    from ..delivery.fillers import Filler


@on_report("FloorFree")
def floor_free(r: Router) -> None:
    """Nothing keeps a notification back, so the first in line is told, if there is one."""
    r.announcer.take_floor()
    r.drain()
    if not r.announcer.batch:
        r.fire(r.user_turn, user_turn.MOVED_ON)


@on_report("Announced")
def announced(r: Router) -> None:
    """A notification's frames have been made. It holds the floor until its reply ends, or fails to come."""
    r.history.notes.announced()
    r.stopwatch.start()
    r.interruption.announced(r.announcer.is_protected())
    if r.announcer.request and r.announcer.needs_only_voice():
        begin_speech(r, r.announcer.request, r.announcer.text)
    else:
        r.requester.request_made(r.announcer.request)


def begin_speech(r: Router, request: str, text: str) -> AgentMessage:
    """The voice alone is to say these words. They are a reply that knows of no question, and answers none."""
    r.fire(r.user_turn, user_turn.MOVED_ON)
    if r.hold:
        r.hold.requested()
    r.requested_reply.speech_requested(request)
    r.drain()
    reply_delta(r, text, None, request)
    r.drain()
    note_own_text(r, ReplyText(text, reply=request))
    return r.history.take_as_recording()


def can_play(r: Router, data: bytes) -> bool:
    """A recording is missed if too much audio is unread, or if the server has turned out to be the player."""
    return r.gives_audio and r.context.events.has_room_for(data)


@on_report("RecordingDue")
def recording_due(r: Router, text: str, data: bytes) -> None:
    """A notification has its own audio, which we play. The model is told its words once they are heard."""
    slot = r.history.add_recording(text)
    r.announcer.await_hearing(slot)
    r.handover.withhold(slot)
    r.interruption.announced(r.announcer.is_protected())
    r.fire(r.user_turn, user_turn.MOVED_ON)
    if r.context.options.realtime_text:
        r.fire(r.session, session.TALK_BEGAN)
    if can_play(r, data):
        r.hearing.play_recording(slot, data)
        r.drain()
        r.fire(r.announcer, announcer.POLL)
    else:
        message_unheard(r, slot, Played(0, None))
        r.drain()
        r.fire(r.speakers, speakers.BACK_OFF, r.context.options.reply_timeout)
        r.interruption.announced(False)


@on_report("PresumedReplyMissed")
def presumed_reply_missed(r: Router, request: str) -> None:
    """The reply that missed may not have been ours. If ours still comes it is stopped, since we ask again."""
    r.requested_reply.call_off(request)


@on_report("Told")
def told(r: Router, texts: list[str]) -> None:
    """Notifications have been delivered, so later sessions and prompts have them before their reply."""
    r.history.notes.told(texts)


def add_notification(r: Router, notice: Notice) -> NotificationMachine:
    """`notify`. Where speech draws no reply by itself, what is given after the speech is its answer."""
    count, result = r.delivery.notified, r.delivery.notify(notice)
    if notice.verb != "notify" and not r.closed:
        r.delivery.speak_once(result, last_finished_message(r))
    if r.delivery.notified > count and r.leaves_speech_to_us:
        r.announcer.backlog.put(result, front=True)
        r.fire(r.speakers, speakers.EXCUSED)
    return result


def last_finished_message(r: Router) -> int:
    """The id after which the user's words are news. Speech that is under way comes after it."""
    speech = r.placement.latest if r.user_speaking or r.turn_open else None
    return speech.id - 1 if speech else r.history.last_id


def follow_spoken_once(r: Router) -> None:
    """After each input: the user's words cancel a `generate_reply`, and what has begun is never repeated."""
    for result, after_message in list(r.delivery.spoken_once.items()):
        if result.gives_way_to_words() and r.history.has_words_after(after_message):
            r.announcer.cancel(result)
            r.drain()
    r.fire(r.announcer, announcer.POLL)


def add_filler(r: Router, notice: Notice) -> NotificationMachine:
    """`notify(during=...)`. Words that the user is speaking just now make it needless too."""
    if not r.tools.find(notice.during or ""):
        raise UnknownToCallError(f"during {notice.during!r} is not a call that the model made")
    fillers = r.need_fillers()
    fillers.check_room()
    speech = None if not r.user_speaking else r.placement.latest
    # A notice that repeats a known id gives back the earlier notification, which may be no filler.
    if (result := r.delivery.notify(notice)).notice.during is not None:
        fillers.add(result, speech.id - 1 if speech else r.history.last_id)
    return result


def follow_fillers(r: Router) -> None:
    """After each input: a filler that is no longer needed is cancelled, and one that is due may begin."""
    if not r.fillers:
        return
    last = r.history.last_said()
    r.fillers.cancel_needless(r.tools.open, last.id if last and last.role == "user" else 0)
    is_model_quiet = not r.traits.marks_turns or not r.agent_busy or r.agent_awaits_tool
    is_user_quiet = not r.user_speaking and r.history.has_transcripts(after=r.fillers.earliest())
    is_floor_open = not (r.notifications_paused or r.audio_playing or r.closing or r.protected)
    if is_model_quiet and is_user_quiet and is_floor_open and not (r.user_may_go_on or r.keys_pending):
        r.fillers.play_next(has_voice=r.connected and not (r.outbox.has_request() or r.announcing))
        r.drain()


@on_report("FillerDue")
def filler_due(r: Router, filler: "Filler", data: bytes | None) -> None:
    """A filler begins. A message that is open around the call ends first, so the history keeps its order."""
    if data is None:
        r.interruption.announced(not filler.result.notice.interruptible)
        filler.plays_as(begin_speech(r, r.outbox.request_speech(filler.result.text), filler.result.text))
        return
    if not r.traits.marks_turns:
        r.placement.end_open_reply()
        r.drain()
    elif r.history.replies:
        end_messages(r)
    r.hearing.next_message()
    filler.plays_as(slot := r.history.add_recording(filler.result.text))
    r.interruption.announced(not filler.result.notice.interruptible)
    if can_play(r, data):
        r.hearing.play_recording(slot, data)
    else:
        message_unheard(r, slot, Played(0, None))
