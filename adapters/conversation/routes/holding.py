"""A held reply: what holds it, what is kept back meanwhile, and how it is released or cancelled."""

import logging

from ...errors import LimitError
from ...machines.call import hold, interruption, reply_progress, speakers, user_turn
from ...provider import MessageEnded, OtherOutput, ReplyAudio, ReplyEnded, ReplyText, Signal, ToolCalled
from ..history.slots import AgentMessage
from ..router import Router
from .replies import note_own_text
from .table import name_of, on_report

logger = logging.getLogger("turnkeeper")

_OUTPUT = (ReplyText, ReplyAudio, ToolCalled, OtherOutput, MessageEnded, ReplyEnded)


def place_in_reply(r: Router) -> tuple[AgentMessage, int] | None:
    """The message that is playing, and how many of its characters have been heard."""
    for slot in r.history.unsealed_replies()[:1]:
        if (played := r.hearing.played_of(slot)) and r.audio_unheard:
            return slot, len(slot.heard_text(played))
    return None


def speech_meets_reply(r: Router) -> None:
    """Speech has begun. How many words it needs depends on how far the reply has got."""
    if not r.hold:
        return
    # Over audio, a sound counts only if it pauses the reply.
    if not (r.audio_unheard or r.user_speaking):
        r.hold.count_sound()
    if not r.speech_is_weighed:
        r.fire(r.hold, hold.DECIDED)
        return
    if not r.hold.is_deciding():
        r.stopwatch.set_aside()
    r.hold.speech_began(place_in_reply(r))


def set_wait(r: Router, seconds: float | None) -> None:
    """The user has stopped. That sets the wait if it has `seconds`, or if they had stopped already."""
    if seconds is not None:
        r.need_hold()
    if not r.hold:
        return
    r.history.speech_signalled()
    is_again = not r.user_speaking
    is_playing = r.reply_to_stop and not r.reply_unvoiced and not r.reply_paused
    if is_again and is_playing:
        return
    if seconds is not None:
        r.fire(r.hold, hold.WAIT_SET, seconds)
    elif is_again:
        r.hold.wait_from_now(at_least_as_long=False)


def end_wait(r: Router) -> None:
    """Typed text, something urgent or a drop has come, so we wait no longer for more speech."""
    if r.hold:
        r.fire(r.hold, hold.WAIT_OVER)


@on_report("WaitOver")
def wait_over(r: Router) -> None:
    """The question can no longer change, so it is committed."""
    r.history.seal_revisable()


def keep_back(r: Router, signal: Signal) -> bool:
    """Returns whether the signal is output of a held reply, which is kept until that is released.

    The charts that time a reply still see its output come, so that none gives up on a reply for being held.
    """
    if not (r.hold and r.reply_held) or not isinstance(signal, _OUTPUT):
        return False
    if signal.reply != r.requested_reply.id or (isinstance(signal, ReplyText) and signal.mode == "timing"):
        return False
    if r.hold.has_its_end():
        return True
    if isinstance(signal, ReplyEnded):
        lacks = r.stateless and r.reply_progress.lacks_output()
        has_failed = signal.outcome == "failed" or (signal.outcome == "completed" and lacks)
        if not r.hold.kept or (has_failed and r.reply_unvoiced):
            return False
    if not isinstance(signal, ReplyEnded):
        r.hold.check_room(signal, r.hearing.kept_bytes())
    r.fire(r.hold, hold.OUTPUT, signal)
    r.fire(r.speakers, speakers.END_KEPT if r.hold.has_its_end() else speakers.OUTPUT_KEPT)
    r.requested_reply.takes_output(signal.reply)
    if isinstance(signal, ReplyText):
        note_own_text(r, signal)
    elif isinstance(signal, ToolCalled) and r.stateless:
        r.fire(r.reply_progress, reply_progress.TOOL_CALL)
    elif isinstance(signal, ReplyAudio) and signal.data and r.stateless:
        r.fire(r.reply_progress, reply_progress.AUDIO)
        r.hearing.promise_audio()
    return True


def decide(r: Router) -> None:
    """After each input: cancel the reply for the user's words, hold it, or release it.

    This waits for the whole input, since one final text can both begin a sound and show that it is only that.
    """
    if not r.hold:
        return
    r.hold.follow(quiet=not r.user_speaking)
    r.drain()
    r.fire(r.interruption, interruption.WORDS_WEIGHED)
    r.hold.weigh(reply_is_playing=r.audio_unheard)
    r.drain()
    r.fire(r.hold, hold.INPUT_OVER)
    if r.hold.is_over():
        speech_over(r)
    r.fire(r.hold, hold.REVIEW)
    if not r.reply_to_stop:
        r.hold.reply_gone()
        if not r.unanswered:
            r.hold.forget_sounds()


def speech_over(r: Router) -> None:
    """No more can come of the speech. If it was only a sound, the call goes on as if it had not been."""
    if not r.hold:
        return
    if r.hold.is_deciding() and r.turn_is_blank and r.reply_to_stop:
        r.fire(r.user_turn, user_turn.ALL_IN)
        r.stopwatch.take_back()
    r.fire(r.hold, hold.DECIDED)
    r.hold.forget_speech()


@on_report("PauseDue")
def pause_due(r: Router) -> None:
    """The speech is undecided, so the audio stops, and its rest is kept."""
    r.hearing.pause()


@on_report("Released")
def released(r: Router) -> None:
    """Nothing holds the reply any more. Its unplayed audio is given again, then all that was kept back."""
    r.hearing.resume()
    r.drain()
    for signal in r.hold.take_kept() if r.hold else ():
        try:
            r.routes[name_of(signal)](r, signal)
        except LimitError as error:
            # Any input can release a reply, even `tick`, and the reply must still end.
            logger.warning("dropped part of a held reply: %s", error)
        r.drain()


def decide_at_drop(r: Router) -> None:
    """No more words will come. A reply that the caller has begun to hear plays out, unless they cut it."""
    if not r.hold:
        return
    end_wait(r)
    r.history.no_more_text()
    r.drain()
    if r.reply_to_stop and not r.protected and r.enough_words:
        r.fire(r.interruption, interruption.WORDS_WEIGHED)
    elif not r.reply_unvoiced:
        r.fire(r.hold, hold.RELEASE)
