"""The ways to stop a reply. The interruption chart chooses among them, whatever the cause."""

from ...machines.call import announcer, floor, owed_answer, reply_progress, speakers, user_turn
from ..router import Router
from .holding import end_wait
from .playback import cut_audio
from .replies import cancel_due, next_message_after_cut
from .table import on_report

# The caller has heard none of a recording that has played for less than this.
_UNBEGUN_SECONDS = 0.1


@on_report("StopReply")
def stop_reply(r: Router) -> None:
    """The reply under way and all unheard audio are stopped, as far as the provider lets us."""
    # The caller has heard this reply's last sentence, so the reply ends and nothing is cut.
    if not r.traits.marks_turns and r.reply_progress.is_whole() and not r.audio_unheard:
        r.placement.end_open_reply()
        r.drain()
    if r.traits.cancels:
        r.fire(r.speakers, speakers.STOP)
    cut_audio(r)
    r.history.flag_replies()
    r.fire(r.announcer, announcer.CUT)


@on_report("Interrupt")
def interrupt(r: Router) -> None:
    """The application or the user's speech stops the reply, and that calls off a goodbye."""
    stop_reply(r)
    r.fire(r.floor, floor.STAY_ON)


@on_report("StopPlayer")
def stop_player(r: Router) -> None:
    """The provider cannot be told to stop, so only the audio does."""
    r.hearing.interrupt(r.history.under_way())


@on_report("CutForSpeech")
def cut_for_speech(r: Router) -> None:
    """The user's speech stops the audio. Where the provider leaves it to us, it stops the reply too."""
    if not r.traits.answers_speech:
        r.fire(r.announcer, announcer.SPEECH_CUTS)
    # A provider that decides for itself knows nothing of a filler.
    r.hearing.speech(r.history.under_way(), r.traits.reports_cuts and not r.fillers.is_playing())
    r.drain()
    if not r.traits.answers_speech and r.traits.cancels:
        r.fire(r.speakers, speakers.STOP)


@on_report("PauseForSpeech")
def pause_for_speech(r: Router) -> None:
    """The speech would have cut the reply. The reply is paused, unless the rest of this input decides."""
    if r.hold:
        r.hold.pause_for_speech(over_audio=r.audio_unheard)


@on_report("BargeIn")
def barge_in(r: Router) -> None:
    """The speech has enough words, or has gone on too long, so it is no longer weighed."""
    if r.hold:
        r.hold.forget_speech()
        r.hold.forget_sounds()
    r.fire(r.user_turn, user_turn.SPEECH)
    r.fire(r.floor, floor.STAY_ON)


@on_report("CancelForSpeech")
def cancel_for_speech(r: Router) -> None:
    """The user's speech keeps a reply from beginning. Any earlier audio plays on."""
    r.fire(r.announcer, announcer.SPEECH_CUTS)
    cancel_unvoiced(r)


@on_report("CancelUnvoiced")
def cancel_unvoiced(r: Router) -> None:
    """The caller has had none of this reply, so there is no audio to stop."""
    cancel_due(r, "withdrawn")
    r.drain()


@on_report("CutRecording")
def cut_recording(r: Router) -> None:
    """The model stops for the user by itself, but it knows nothing of a recording, so we cut that."""
    r.hearing.speech((), suspected=False)
    r.drain()


@on_report("CutForKey")
def cut_for_key(r: Router) -> None:
    """A key stops the agent as typed text does, but the server hears nothing of it, so its turn goes on."""
    cut_for_text(r, server_gets_text=False)


@on_report("CutForText")
def cut_for_text(r: Router, server_gets_text: bool = True) -> None:
    """Typed text stops the agent as a barge-in does. Text for the next session leaves this one to finish."""
    # A reply that has yet to say anything would follow this text in the history without having seen it.
    if (r.reply_held and r.reply_unvoiced) or (not r.traits.remembers and r.requested_reply.is_awaited()):
        cancel_unvoiced(r)
    if not r.hearing.is_following() or r.renewing:
        return
    r.fire(r.announcer, announcer.USER_SPOKE)
    plays_recording = r.recording_playing
    if not (r.audio_unheard or r.agent_speaking or (r.traits.cancels and r.agent_busy)):
        return
    if r.announcer.plays_recording() and r.hearing.seconds_played() < _UNBEGUN_SECONDS:
        r.fire(r.announcer, announcer.AUDIO_LOST)
    if r.traits.marks_turns:
        stop_reply(r)
        if server_gets_text:
            r.fire(r.reply_progress, reply_progress.TYPED_OVER)
        # The server ends no turn while its call is open, so what follows in this turn answers the text.
        if r.agent_awaits_tool and r.tool_blocking:
            next_message_after_cut(r)
    elif plays_recording:
        cut_recording(r)


@on_report("Overruled")
def overruled(r: Router) -> None:
    """Only the model is in the way of something urgent, so its reply and audio are stopped."""
    end_wait(r)
    r.fire(r.speakers, speakers.STOP)
    cut_audio(r)


@on_report("CutAudio")
def give_up_on_reader(r: Router) -> None:
    """The application has not read the audio for `stall_timeout`, so the reply is given up."""
    cut_audio(r)
    r.fire(r.owed_answer, owed_answer.STALLED)
