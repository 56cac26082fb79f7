"""A reply, from its start to its end or its interruption."""

import logging

from ...audio import AudioFormat
from ...chunks import Chunk, decoded
from ...events import Message
from ...machines.call import (
    announcer,
    floor,
    interruption,
    owed_answer,
    reply_progress,
    session,
    speakers,
    user_turn,
)
from ...machines.items import tool_call
from ...machines.runtime.declaring import Event
from ...provider import (
    Interrupted,
    ItemPlaced,
    MessageAdded,
    MessageEnded,
    OtherOutput,
    ReplyAudio,
    ReplyEnded,
    ReplyStarted,
    ReplyText,
    Thinking,
)
from ...shapes import FailureCause, Role
from ...text.words import has_words
from ..history.notes import ToolNote
from ..history.slots import Slot
from ..router import Router
from .playback import unspoken_messages
from .table import on_report, on_signal

logger = logging.getLogger("turnkeeper")

_NO_TRANSCRIPTS = "a reply had audio but no transcript, so the history lacks it: turn output transcription on"

# Its start.


@on_signal(ReplyStarted, marks_turns=True, remembers=True)
def reply_started(r: Router, signal: ReplyStarted) -> None:
    """The server has created a reply. Where we request replies, `requested_reply` says whose it is."""
    if r.traits.requests:
        r.requested_reply.created(signal.reply, signal.request)
    else:
        r.fire(r.speakers, speakers.REPLY_CREATED)


@on_report("ResponseBegan")
def response_began(r: Router, request: str | None) -> None:
    """A response has begun, to our `request` or by the server's choice. Each part asks if it is theirs."""
    if r.requested_reply.is_speech:
        r.announcer.response_began(request, presumed=False)
        r.fire(r.speakers, speakers.REPLY_CREATED)
        return
    presumed = r.requester.presumed_request(request)
    request = request or presumed
    r.replays.reply_began(ours=bool(request))
    r.drain()
    announces = r.announcer.response_began(request, presumed=bool(presumed))
    r.requester.response_began(request)
    if not (r.traits.remembers and r.requester.has_unseen()):
        r.debts.asked(r.history.last_id)
    if not request and not r.answer_open and r.unanswered:
        r.fire(r.owed_answer, owed_answer.OTHERS_ASKED)
    # The reply counts even if we had given up on its request.
    if r.requester.is_answering() or (request and request == r.requester.id):
        r.tools.tell_answered(tool_call.REPLY_BEGAN)
    # A reply that is only requested, or that may come before the user has finished, answers nothing yet.
    answers = r.traits.remembers and not r.traits.answers_early
    r.fire(r.speakers, speakers.OUTPUT if answers else speakers.REPLY_CREATED)
    if r.requested_reply.is_called_off(request):
        unwanted_reply(r)
    elif announces and r.user_speaking:
        crossed_speech(r)
    elif not request:
        r.fire(r.interruption, interruption.UNASKED_REPLY)


@on_report("UnwantedReply")
def unwanted_reply(r: Router) -> None:
    """The application interrupted this reply while it was on its way, so it is stopped as it begins."""
    r.fire(r.interruption, interruption.UNWANTED_REPLY)


@on_report("CrossedSpeech")
def crossed_speech(r: Router) -> None:
    """An announcement has begun while the user speaks, so we cut it.

    For example, we send a result at 0 ms, and the user starts at 20 ms. The server hears the speech
    first, has no reply to cancel, and then reads our frames and begins one.
    """
    r.fire(r.interruption, interruption.ANNOUNCEMENT_CROSSED)


@on_report("ReplyBegan")
def reply_began(r: Router) -> None:
    """The model has become busy, on any provider. Questions stop waiting for their deadline meanwhile."""
    r.placement.reply_began()
    if not r.requested_reply.is_speech:
        r.requester.reply_began()
    r.fire(r.announcer, announcer.FRAMES_LEFT)
    r.history.reply_began()
    r.hearing.reply_began()
    r.fire(r.floor, floor.BUSY)
    if r.context.options.realtime_text:
        r.fire(r.session, session.TALK_BEGAN)
    r.fire(r.owed_answer, owed_answer.REPLY_BEGAN)


@on_report("ReplySpoke")
def reply_spoke(r: Router) -> None:
    """The reply has begun to speak. Where replies name no request, it is taken to answer all that waits."""
    if r.traits.loses_ends:
        r.reply_progress.speaks()
    if r.traits.requests:
        return
    r.replays.reply_began(ours=False)
    r.drain()
    r.fire(r.floor, floor.UNWANT_REPLY)
    r.fire(r.announcer, announcer.REPLY_BEGAN)
    # Only the provider's voice detection counts, since ours may lag. Without playback we could not cut.
    if r.traits.marks_turns and r.gives_audio and r.speakers.provider_hears():
        r.fire(r.announcer, announcer.REPLY_OVER_USER)
    r.fire(r.announcer, announcer.REPLY_IN_TURN)
    # The reply was cut before its first word, so none of it will be heard.
    if r.hearing.is_cut():
        r.fire(r.announcer, announcer.CUT)
    r.tools.tell_answered(tool_call.REPLY_BEGAN)


# Its output.


def reply_delta(r: Router, text: str, item: str | None, reply: str | None) -> None:
    """More of the reply's text has come, unless it trails a reply that is over."""
    if (not r.traits.requests or r.requested_reply.takes_output(reply)) and r.placement.reply_text(
        item, text
    ):
        r.speakers.fire(speakers.OUTPUT)


@on_signal(ReplyText, ("mode", "delta"))
def reply_delta_signal(r: Router, signal: ReplyText) -> None:
    """The same, for a delta that has been made into a signal, which may have times."""
    if not r.traits.marks_turns:
        place_words(r, "assistant", signal.text, signal.start, signal.end)
    elif r.requested_reply.is_speech:
        text_timed(r, signal)
    elif r.requested_reply.takes_output(signal.reply):
        reply_delta(r, signal.text, signal.item, signal.reply)
        r.drain()
        if signal.start is not None:
            r.placement.timed(signal.item, signal.text, signal.start, signal.end)
    r.drain()
    note_own_text(r, signal)


def note_own_text(r: Router, signal: ReplyText) -> None:
    """The application's own model has written text, so its voice must follow, unless the user is typing."""
    if r.stateless and signal.reply == r.requested_reply.id:
        is_spoken = r.telling or r.requested_reply.is_speech or not r.debts.was_typed
        r.reply_progress.text_came(signal.text, needs_audio=r.hearing.is_following() and is_spoken)


def reply_audio(
    r: Router, data: Chunk, item: str | None, reply: str | None, format: AudioFormat | None
) -> None:
    """A chunk of audio has come. It goes to the player, if we feed one, and shows that the reply goes on."""
    traits, slot = r.traits, None
    data = decoded(data) if r.gives_audio else data
    if traits.requests and not r.requested_reply.takes_output(reply):
        return
    if r.gives_audio and type(data) is bytes and data:
        if slot := r.placement.spoken or r.placement.voiced(item):
            r.hearing.audio(slot, data, format)
        elif not traits.marks_turns:
            r.hearing.fill(data, format)
        if r.reports:
            r.drain()
    elif not traits.ids:
        slot = r.placement.spoken or r.placement.voiced(item)
    if r.stopwatch.unvoiced and data:
        r.stopwatch.first_audio()
    if traits.marks_turns:
        trails = slot and slot.trails_call(data)
        r.speakers.fire(speakers.BUSY if trails else speakers.OUTPUT)
        if traits.loses_ends:
            if r.reports:
                r.drain()
            r.reply_progress.count_audio(data)


@on_signal(ReplyAudio)
def reply_audio_signal(r: Router, signal: ReplyAudio) -> None:
    """The same, for a chunk that has been made into a signal."""
    reply_audio(r, signal.data, signal.item, signal.reply, signal.format)
    r.drain()
    if r.stateless and signal.data and signal.reply == r.requested_reply.id:
        r.fire(r.reply_progress, reply_progress.AUDIO)
        r.history.answer_began()


@on_signal(ReplyText, ("mode", "final"), ids=True)
def reply_transcript(r: Router, signal: ReplyText) -> None:
    """A message's whole text has come, and replaces its deltas."""
    if r.requested_reply.takes_output(signal.reply) and not r.requested_reply.is_speech:
        r.placement.reply_transcript(signal.item, signal.text)
        r.fire(r.speakers, speakers.OUTPUT)
        note_own_text(r, signal)


@on_signal(ReplyText, ("mode", "written"), marks_turns=True)
def written_text(r: Router, signal: ReplyText) -> None:
    """The model has written text. Without ids, once it has spoken, such text only shows that it is busy."""
    if r.traits.ids:
        reply_delta_signal(r, signal)
        r.drain()
        if slot := r.history.replies.get(signal.item):
            slot.mark_written()
    elif outcome := r.placement.written_text(signal.text):
        r.fire(r.speakers, speakers.OUTPUT if outcome == "shown" else speakers.BUSY)


@on_signal(ReplyText, ("mode", "timing"), marks_turns=True)
def text_timed(r: Router, signal: ReplyText) -> None:
    """The provider says when some words are spoken, which makes a cut exact."""
    if signal.start is not None and (r.traits.remembers or signal.reply == r.requested_reply.id):
        r.placement.timed(signal.item, signal.text, signal.start, signal.end)


@on_signal(Thinking, marks_turns=True)
def thinking(r: Router, _: Thinking) -> None:
    """The model is thinking, so its reply has not all come, whatever it said before."""
    r.reply_progress.goes_on()
    r.fire(r.speakers, speakers.THOUGHT)


@on_signal(OtherOutput, marks_turns=True)
def other_output(r: Router, signal: OtherOutput) -> None:
    """Something such as part of a tool call has come, so the reply is not empty."""
    if r.requested_reply.takes_output(signal.reply):
        r.reply_progress.goes_on()
        r.fire(r.speakers, speakers.OUTPUT)


@on_signal(MessageAdded, ids=True)
def message_added(r: Router, signal: MessageAdded) -> None:
    """A whole text has joined the session. If we sent it this is its echo; otherwise it may be news."""
    r.requester.echoed(signal.item)
    if not r.outbox.made(signal.item):
        r.replays.message_added(signal.item, signal.role, signal.text)


@on_report("TypedElsewhere")
def typed_elsewhere(r: Router, slot: Slot) -> None:
    """Other code has sent the user's text. It is owed an answer once that code has requested one."""
    r.debts.add(slot, slot.id)
    r.debts.note_question(typed=True)
    r.requester.other_cause()


@on_signal(ItemPlaced, ids=True)
def item_placed(r: Router, signal: ItemPlaced) -> None:
    """The server says where an item stands, which may move a message that is not yet committed."""
    r.placement.item_placed(signal.item, signal.after)


# Where the provider marks no turns.


def place_words(r: Router, role: Role, text: str, start: float | None, end: float | None) -> None:
    """Either side has said some words. By their times, they may first end a message of either side."""
    word = r.placement.look_at(role, text, start, end)
    r.drain()
    if word:
        r.placement.place(word)
        r.drain()
    # A finished sentence makes the reply whole, in case the call ends here.
    if r.placement.ends_sentence():
        r.reply_progress.all_come(())
    else:
        r.reply_progress.goes_on()


@on_report("ReplyWord")
def reply_word(r: Router) -> None:
    """The model has said a word, which is taken to answer all that waits."""
    r.fire(r.speakers, speakers.OUTPUT)
    r.fire(r.speakers, speakers.EXCUSED)
    r.tools.tell_answered(tool_call.REPLY_BEGAN)


@on_report("ReplyInferredOver")
def reply_inferred_over(r: Router, interrupted: bool) -> None:
    """The words show that the reply is over. It was `interrupted` if it gave way in mid-sentence."""
    if interrupted:
        r.history.flag_replies()
        r.fire(r.announcer, announcer.CUT)
    # The reply's audio was dropped, so it has answered nothing that was asked meanwhile.
    if r.hearing.is_cut():
        r.fire(r.owed_answer, owed_answer.PUT_OFF)
    response_ended(r, "completed", False)


# Its end.


@on_signal(MessageEnded, ("how", "generated"), marks_turns=True)
def message_generated(r: Router, signal: MessageEnded) -> None:
    """All of a message's audio has come, so a cut can be placed by the share that was played."""
    if not r.requested_reply.takes_output(signal.reply):
        return
    if not signal.item:
        r.hearing.all_generated()
    elif signal.item in r.history.replies:
        r.hearing.generated(r.history.replies[signal.item])
    if r.agent_speaking and r.history.is_last_reply(signal.item):
        r.reply_progress.all_come(r.history.under_way())


@on_signal(MessageEnded, ("how", "ended"), marks_turns=True)
def message_ended(r: Router, _: MessageEnded) -> None:
    """One message is over, and the reply goes on with another."""
    end_messages(r)
    r.hearing.next_message()


@on_signal(MessageEnded, ("how", "cut"), ids=True)
def message_broke_off(r: Router, signal: MessageEnded) -> None:
    """The server did not finish this message, so it is stored as interrupted."""
    if r.requested_reply.takes_output(signal.reply):
        r.placement.message_cut(signal.item)


@on_signal(ReplyEnded, marks_turns=True)
def reply_ended(r: Router, signal: ReplyEnded) -> None:
    """The server has ended a reply. Where we request replies, the requested_reply chart checks which one."""
    if signal.outcome == "failed":
        logger.warning("a reply failed: %s", signal.cause or "no cause was given")
    if signal.outcome == "blocked":
        reply_blocked(r, signal)
    elif (
        r.stateless
        and signal.outcome == "completed"
        and signal.reply == r.requested_reply.id
        and r.reply_progress.lacks_output()
    ):
        fail_own_reply(r, "empty")
    elif r.traits.requests:
        r.requested_reply.ended(signal.reply, signal.outcome)
    else:
        response_ended(r, signal.outcome, False)


def reply_blocked(r: Router, signal: ReplyEnded) -> None:
    """A guardrail has ended the reply. It is not requested again, and a notification in it has failed."""
    if not r.traits.requests or signal.reply == r.requested_reply.id:
        r.fire(r.announcer, announcer.BLOCKED)
        is_silent = not r.stateless or r.reply_progress.lacks_output()
        reply_ended(r, ReplyEnded("stopped" if is_silent else "completed", signal.reply))


def fail_own_reply(r: Router, cause: FailureCause) -> None:
    """The application's models have given nothing, or words with no audio. We end that reply as failed."""
    logger.warning("a reply failed: %s", cause)
    r.requested_reply.ended(r.requested_reply.id, cause)


@on_report("EndMissing")
def end_missing(r: Router) -> None:
    """A reply has all come and been played, but the server never said so. It ends whole."""
    response_ended(r, "completed", False)


@on_report("ResponseEnded")
def response_ended(r: Router, outcome: str, empty: bool) -> None:
    """The reply under way is over. Its messages end first, since the announcer asks what is unheard.

    Besides the outcomes of `ReplyEnded`, there are our own: "empty", "timeout" and "withdrawn".
    """
    spoke, is_speech = r.agent_speaking and not empty, r.requested_reply.is_speech
    has_question = r.reply_awaited if r.traits.answers_speech else r.turn_has_words
    knew_all = not (r.requester.has_unseen() or (spoke and has_question))
    has_text = r.history.has_reply_text()
    if outcome == "completed":
        check_output(r, has_text)
        outcome = "empty" if ends_unspoken(r) else outcome
    if r.stateless and not is_speech:
        count_silent_round(r, outcome)
    if r.tools.blocking:
        r.tools.reply_ended(r.reply_progress.audio_so_far)
        r.drain()
    if outcome != "completed":
        r.history.flag_last_reply()
    is_stopped = r.answer_postponed or r.reply_cancelling
    is_attempt = not (is_stopped or is_speech or (r.traits.requests and r.telling))
    if outcome == "cancelled" and not empty and not r.fillers.is_playing():
        r.hearing.interrupt(r.history.under_way())
        r.drain()
    if outcome == "completed" and spoke:
        r.connection.reply_ended(r.history.replies)
    end_messages(r)
    r.announcer.reply_ended(outcome, empty, r.hearing.last_unheard(), r.server_playing)
    r.drain()
    if r.due_reply_begun and not r.reply_wanted and not empty:
        r.stopwatch.reset()
    if empty:
        r.fire(r.speakers, speakers.REPLY_EMPTY)
    r.fire(r.speakers, speakers.REPLY_ENDED)
    if not is_speech:
        r.requester.reply_ended(outcome, empty)
    r.drain()
    if knew_all and not (outcome == "completed" and has_text) and is_attempt:
        judge_attempt(r, outcome, spoke)
    if not r.traits.answers_speech:
        r.fire(r.speakers, speakers.EXCUSED)


def check_output(r: Router, has_text: bool) -> None:
    """A reply has ended whole. If it had audio, and no reply so far has had text, transcripts must be off."""
    if has_text:
        return
    had_audio = r.history.replies and not r.stopwatch.unvoiced
    is_whole = not any(slot.interrupted for slot in r.history.replies.values())
    if had_audio and is_whole and not (r.stateless or r.tools.open or r.history.has_replies()):
        r.context.warn_once(_NO_TRANSCRIPTS)


def ends_unspoken(r: Router) -> bool:
    """Whether the reply's last words got no audio. To the caller, such a reply is as good as an empty one."""
    unspoken = unspoken_messages(r)
    if not unspoken or r.hearing.is_cut():
        return False
    worded = [slot for slot in r.history.under_way() if has_words(slot.text)]
    if is_last := unspoken[-1] is worded[-1]:
        logger.warning("a reply's words got no audio, so they were not heard")
    return is_last


def count_silent_round(r: Router, outcome: str) -> None:
    """A stateless model's reply has ended. One that completed without a word has only called tools."""
    if any(has_words(slot.text) for slot in r.history.replies.values()):
        r.owed_answer.count_round(has_words=True)
    elif outcome == "completed" and r.history.last_said() is None:
        r.owed_answer.count_round(has_words=False)


def owe_answer(r: Router, subject: Slot | Message | ToolNote, *, typed: bool | None = None) -> None:
    """Text or a result is on its way to the model. Without requests, a reply that is open may go on to it."""
    if typed is not None:
        r.debts.note_question(typed=typed)
        r.owed_answer.count_round(has_words=True)
    if r.traits.requests:
        r.debts.add(subject)
    else:
        goes_on = isinstance(subject, ToolNote) or not r.traits.marks_turns
        said = {slot.id: len(slot.text) for slot in r.history.under_way()} if goes_on else {}
        r.debts.add(subject, r.history.last_id, said)
    r.fire(r.owed_answer, owed_answer.ASKED)


def judge_attempt(r: Router, outcome: str, spoke: bool) -> None:
    """A reply has ended without its whole text, and not by our doing. It may have been an owed answer."""
    match outcome:
        case "failed" | "empty" | "timeout" if r.traits.requests:
            r.owed_answer.blame(outcome)
            r.owed_answer.fire(owed_answer.FAILED)
        case "failed" | "empty":
            r.owed_answer.blame(outcome)
            r.owed_answer.fire(owed_answer.STALLED)
        case "completed" if not spoke:
            r.owed_answer.blame("empty")
        case "cancelled":
            # The server cancelled it for speech, or other code did. Either way we do not ask again.
            if not r.user_speaking:
                close_question(r, owed_answer.ANSWERED)
        case "completed" | "stopped":
            # The reply was audio with no transcript, or silence on purpose.
            close_question(r, owed_answer.ANSWERED)
    r.drain()


def close_question(r: Router, event: Event) -> None:
    """What the user has said so far needs no further answer. Speech that is under way still does."""
    # Where turns are not marked, the end of speech is seen too late to count.
    is_speaking = r.traits.marks_turns and r.user_speaking
    r.fire(r.owed_answer, event)
    if not r.traits.marks_turns:
        r.debts.drop_speech()
    if r.traits.answers_speech and is_speaking:
        r.fire(r.owed_answer, owed_answer.SPEECH)


def end_messages(r: Router) -> None:
    """The open messages get no more text. With playback, each is final only once it is heard or cut."""
    for slot in unspoken_messages(r):
        r.hearing.drop(slot)
        r.drain()
    ended = r.history.under_way()
    r.placement.turn_complete()
    r.drain()
    r.hearing.messages_ended(ended)
    r.drain()


def next_message_after_cut(r: Router) -> None:
    """The words before a call were cut. Those after it are a new message, and are played."""
    if r.history.replies:
        end_messages(r)
    r.hearing.next_message()


@on_report("ReplyLost")
def reply_lost(r: Router) -> None:
    """The reply has stalled, or its socket has gone. What came of it is kept, as interrupted."""
    if not r.requested_reply.is_speech:
        r.requester.reply_lost()
    # A reply that awaits a result which only the next session gets has said all that it will.
    if not (r.renewing and any(slot.awaits_tool() for slot in r.history.under_way())):
        r.history.flag_last_reply()
    end_messages(r)
    r.fire(r.announcer, announcer.CUT)
    if not r.traits.remembers and r.requested_reply.is_open():
        cancel_due(r)
        r.drain()
    # If the reply's socket has gone, `leave_socket` goes on to put the answer off.
    r.fire(r.owed_answer, owed_answer.STALLED)


@on_report("ReplyOver")
def reply_over(r: Router) -> None:
    """The model is no longer busy, however its reply ended. Each part's wait for that is over."""
    r.placement.reply_over()
    r.fire(r.announcer, announcer.WAY_CLEARED)
    r.history.reply_over()
    r.hearing.reply_over()
    r.reply_progress.reply_over()
    if r.hold:
        # The reply was cancelled, so its kept output leaves no trace.
        r.hold.take_kept()
    r.tools.tell_answered(tool_call.REPLY_OVER)


# Stopping it.


@on_report("CancelDue")
def cancel_due(r: Router, outcome: str = "cancelled") -> None:
    """The model is to stop. One that remembers nothing confirms nothing, so its reply ends here."""
    # A host that plays the audio cancels the reply itself, when `cut_audio` asks it to stop.
    is_hosts_to_stop = r.has_host and r.gives_audio
    if not (is_hosts_to_stop or (r.hold and r.hold.has_its_end())):
        r.outbox.cancel(r.requested_reply.id)
    r.fire(r.user_turn, user_turn.CUT)
    r.fire(r.owed_answer, owed_answer.PUT_OFF)
    if not r.traits.remembers:
        r.requested_reply.ended(r.requested_reply.id, outcome)


@on_signal(Interrupted, marks_turns=True)
def interrupted(r: Router, _: Interrupted) -> None:
    """The server has stopped its reply for the user, so the audio stops, and another reply is due."""
    r.reply_progress.goes_on()
    r.hearing.interrupt(r.history.under_way())
    r.drain()
    r.fire(r.floor, floor.STAY_ON)
    r.fire(r.user_turn, user_turn.INTERRUPTED)
    r.placement.interrupted()
    r.drain()
    r.fire(r.speakers, speakers.INTERRUPTED)
    r.fire(r.announcer, announcer.INTERRUPTED)
    r.fire(r.speakers, speakers.PROMPTED)
    # The speech may be only a cough, which draws no reply.
    if r.unanswered:
        r.fire(r.owed_answer, owed_answer.PUT_OFF)


@on_report("ReplyCut")
def reply_cut(r: Router) -> None:
    """The server interrupted a reply under way. If that was, or may have been, an announcement, it missed."""
    r.fire(r.announcer, announcer.CUT)
    if not r.traits.requests:
        r.fire(r.announcer, announcer.UNANSWERED)
