"""A held reply: what holds it, what is kept back meanwhile, and how it is released or cancelled."""

import logging

from ...errors import LimitError
from ...machines import announcer, floor, hold, speakers
from ...provider import MessageEnded, OtherOutput, ReplyAudio, ReplyEnded, ReplyText, Signal, ToolCalled
from ..history.slots import Reply
from ..router import Router
from .replies import cancel_due, cut_for_speech, note_own_text
from .table import name_of, on_report

logger = logging.getLogger("turnkeeper")

_OUTPUT = (ReplyText, ReplyAudio, ToolCalled, OtherOutput, MessageEnded, ReplyEnded)
_NEAR_THE_END = 1  # seconds left to play


def has_reply(r: Router) -> bool:
    """Whether a reply is under way, or any audio is yet to be heard."""
    return r.response.is_open() or not r.hearing.all_heard()


def is_unvoiced(r: Router) -> bool:
    """Whether a reply is under way, and none of its audio has been given."""
    return r.response.is_open() and not r.hearing.reply_has_audio()


def holds_for_speech(r: Router) -> bool:
    """Whether speech now holds the reply, where it would otherwise cut it or keep it from beginning."""
    if not r.hold or r.protected or not has_reply(r):
        return False
    waits = r.hold.endpointing.waits or r.hold.is_waiting() or not r.hold.is_in("free")
    return bool(r.hold.words_to_cut or (waits and is_unvoiced(r) and r.hearing.all_heard()))


def place_in_reply(r: Router) -> tuple[Reply, int] | None:
    """The message that is playing, and how many of its characters have been heard."""
    for slot in r.history.unsealed_replies()[:1]:
        if (played := r.hearing.played_of(slot)) and not r.hearing.all_heard():
            return slot, len(slot.heard_text(played))
    return None


def speech_meets_reply(r: Router) -> None:
    """Speech has begun. How many words it needs depends on how far the reply has got."""
    if not r.hold:
        return
    if r.hearing.all_heard() and r.speakers.is_in("quiet"):  # over audio, only a sound that pauses it counts
        r.hold.sounds += 1
    if not holds_for_speech(r):
        r.fire(r.hold, hold.DECIDED)
        return
    if not r.hold.is_deciding():
        r.stopwatch.set_aside()
    no_more = not (r.response.is_open() or r.floor.is_in("wanted") or r.tools.blocking)
    if is_unvoiced(r) and r.hearing.all_heard():
        r.hold.speech_began(hold.SPEECH_BEFORE_AUDIO, None)
    elif no_more and r.hearing.seconds_left() < _NEAR_THE_END:
        r.hold.speech_began(hold.SPEECH_AT_END, place_in_reply(r))
    else:
        r.hold.speech_began(hold.SPEECH_OVER_REPLY, place_in_reply(r))


def pause_for_speech(r: Router) -> None:
    """Speech would have cut the reply. `decide` pauses it, unless the rest of this input settles it."""
    if r.hold and r.hold.is_deciding() and not r.hold.is_in("before_audio"):
        r.hold.sounds += not r.hearing.all_heard()
        if not r.hold.is_noisy():
            r.fire(r.hold, hold.PAUSE_DUE)


def set_wait(r: Router, seconds: float | None) -> None:
    """The user has stopped. That sets the wait if it has `seconds`, or if they had stopped already."""
    if seconds is not None:
        r.need_hold()
    if not r.hold:
        return
    for slot in r.history.by_turn.values():
        slot.is_unsignalled = False
    is_again = r.speakers.is_in("quiet")
    is_playing = has_reply(r) and not is_unvoiced(r) and not r.hold.is_in("paused")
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

    The response and voice charts still see it come, so that neither gives up on a reply for being held.
    """
    if not r.hold or r.hold.is_in("free") or not isinstance(signal, _OUTPUT):
        return False
    if signal.reply != r.response.id or (isinstance(signal, ReplyText) and signal.mode == "timing"):
        return False
    if r.hold.has_its_end():
        return True
    if isinstance(signal, ReplyEnded):
        lacks = bool(r.voice and r.voice.is_lacking())
        has_failed = signal.outcome == "failed" or (signal.outcome == "completed" and lacks)
        if not r.hold.kept or (has_failed and is_unvoiced(r)):
            return False
    if not isinstance(signal, ReplyEnded):
        r.hold.check_room(signal, r.hearing.kept_bytes())
    r.fire(r.hold, hold.OUTPUT, signal)
    r.fire(r.speakers, speakers.END_KEPT if r.hold.has_its_end() else speakers.OUTPUT_KEPT)
    r.response.takes_output(signal.reply)
    if isinstance(signal, ReplyText):
        note_own_text(r, signal)
    elif isinstance(signal, ToolCalled):
        r.voice.tool_called()
    elif isinstance(signal, ReplyAudio) and signal.data and r.voice:
        r.voice.audio_came()
        r.hearing.promise_audio()
    return True


def decide(r: Router) -> None:
    """After each input: cancel the reply for the user's words, hold it, or release it.

    This waits for the whole input, since one final text can both begin a sound and show that it is only that.
    """
    if not r.hold:
        return
    r.hold.follow(quiet=r.speakers.is_in("quiet"))
    r.drain()
    if has_reply(r) and not r.protected and r.hold.is_barge_in():
        barge_in(r)
    r.hold.weigh(reply_is_playing=not r.hearing.all_heard())
    r.drain()
    is_undecided = r.hold.is_undecided()
    if r.hold.is_in("pausing"):
        r.fire(r.hold, hold.PAUSE if is_undecided and has_reply(r) else hold.NO_PAUSE)
    if r.hold.is_over():
        speech_over(r)
    can_be_held = has_reply(r) if r.hold.is_in("paused") else is_unvoiced(r) and not r.protected
    r.fire(r.hold, hold.HOLD if can_be_held and (is_undecided or r.hold.wait_holds_reply()) else hold.RELEASE)
    if not has_reply(r):
        r.hold.reply_gone()
        if not r.is_unanswered():
            r.hold.sounds = 0


def speech_over(r: Router) -> None:
    """No more can come of the speech. If it was only a sound, the call goes on as if it had not been."""
    if not r.hold:
        return
    if r.hold.is_deciding() and r.prompter and r.prompter.is_in("blank") and has_reply(r):
        r.prompter.follow(all_in=True)
        r.drain()
        r.stopwatch.take_back()
    r.fire(r.hold, hold.DECIDED)
    r.hold.forget_speech()


def barge_in(r: Router) -> None:
    """The speech has enough words, or has gone on too long, so the reply is over where it stands."""
    if r.hold:
        r.hold.forget_speech()
        r.hold.sounds = 0
    r.prompter.speech()
    r.fire(r.floor, floor.STAY_ON)
    if is_unvoiced(r) and r.hearing.all_heard():
        r.fire(r.announcer, announcer.SPEECH_CUTS)
        cancel_unvoiced(r)
    else:
        cut_for_speech(r)


def cancel_unvoiced(r: Router) -> None:
    """The caller has had none of this reply, so there is no audio to stop."""
    cancel_due(r, "withdrawn")
    r.drain()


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
        except LimitError as error:  # this may be any input, even `tick`, and the reply must still end
            logger.warning("dropped part of a held reply: %s", error)
        r.drain()


def decide_at_drop(r: Router) -> None:
    """No more words will come. A reply that the caller has begun to hear plays out, unless they cut it."""
    if not r.hold:
        return
    end_wait(r)
    r.history.no_more_text()
    r.drain()
    if has_reply(r) and not r.protected and r.hold.is_barge_in():
        barge_in(r)
    elif not is_unvoiced(r):
        r.fire(r.hold, hold.RELEASE)
