"""What the caller has heard, and what a cut of the audio means to the other parts."""

from ...machines.call import announcer, floor, interruption, owed_answer, playback, user_turn
from ...machines.items import agent_message
from ...provider import MessageEnded, ServerPlayback
from ...text.heard import Played
from ...text.words import has_words
from ..history.slots import AgentMessage
from ..router import Router
from .table import on_report, on_signal


@on_report("AudioUnread")
def audio_unread(r: Router) -> None:
    """The application has not read the audio for `stall_timeout`, which stops the reply."""
    r.fire(r.interruption, interruption.AUDIO_UNREAD)


def cut_audio(r: Router) -> None:
    """The audio is to stop, whoever plays it. A host is asked to stop its own player, and its reply."""
    has_more = not (not r.audio_unheard and (not r.agent_busy or r.hearing.is_cut()))
    if r.has_host and r.gives_audio and has_more and r.traits.cancels:
        r.outbox.clear_audio()
    stop_audio(r)


def stop_audio(r: Router) -> None:
    """Our own account of the audio stops here."""
    r.hearing.interrupt(r.history.under_way())
    r.drain()
    r.fire(r.playback, playback.CUT)


def unspoken_messages(r: Router) -> list[AgentMessage]:
    """The open messages whose words should have had audio, and have had none."""
    if not (r.hearing.call_has_audio() or r.session_speaks):
        return []
    if r.session_writes or (r.debts.was_typed and not (r.telling or r.requested_reply.is_speech)):
        return []
    return [
        slot
        for slot in r.history.under_way()
        if r.hearing.call_has_audio() or slot.is_written
        if r.hearing.lacks_audio(slot) and has_words(slot.text)
    ]


@on_report("PlaybackChanged")
def playback_changed(r: Router) -> None:
    """Some player has started or stopped, so captions that follow the audio do too."""
    r.captions.follow(r.hearing.all_heard())


@on_report("CaptionsDue")
def captions_due(r: Router) -> None:
    """More audio has played, so captions that follow it may grow."""
    r.captions.update(r.history.unsealed_replies())


@on_report("AudioCut")
def audio_cut(r: Router, harmless: bool) -> None:
    """The audio has been stopped. That is `harmless` if the caller had all but heard a finished reply."""
    r.fire(r.announcer, announcer.FINISHED if harmless else announcer.CUT)
    r.fire(r.owed_answer, owed_answer.PUT_OFF)
    r.fire(r.floor, floor.STAY_ON)


@on_report("MessageHeard")
def message_heard(r: Router, slot: AgentMessage) -> None:
    """A message has played to its end, so it is final, and a notification that it told is delivered."""
    if not r.hearing.is_following():
        slot.end_at_last_word()
    r.fire(slot, agent_message.HEARD)
    r.fillers.playback_ended(slot, heard=True)
    r.announcer.playback_ended(slot, announcer.HEARD)
    r.drain()
    r.handover.give_heard(slot)


@on_report("MessageShortened")
def message_shortened(r: Router, slot: AgentMessage, played: Played) -> None:
    """A reply broke off with text ahead of its audio. Those words will never be heard."""
    r.fire(slot, agent_message.SHORTENED, played)


@on_report("MessageUnheard")
def message_unheard(r: Router, slot: AgentMessage, played: Played) -> None:
    """A message was cut, so it keeps only the words that were played, and what it told is missed."""
    r.fire(slot, agent_message.CUT, played)
    r.fillers.playback_ended(slot, heard=False)
    r.announcer.playback_ended(slot, announcer.UNHEARD)
    r.drain()
    r.fire(r.user_turn, user_turn.CUT)
    r.handover.give_heard(slot)


@on_report("TruncateDue")
def truncate_due(r: Router, item: str, milliseconds: int | None) -> None:
    """After a cut the model should know only what was heard, if the provider can be told."""
    if r.traits.truncates and r.gives_audio and not r.has_host:
        r.outbox.truncate(item, milliseconds)


# Audio that the server plays.


@on_signal(ServerPlayback, ("stage", "started"), plays_audio=True)
def server_started(r: Router, _: ServerPlayback) -> None:
    """The server has begun to play. No audio reaches us, so this is also the end of a reply's latency."""
    if r.context.options.playback == "auto" and r.gives_audio and not r.hearing.total:
        r.let_server_play()
    r.fire(r.playback, playback.SERVER_STARTED)
    r.hearing.server_started()
    r.drain()
    r.stopwatch.first_audio()


@on_signal(ServerPlayback, ("stage", "stopped"), plays_audio=True)
def server_stopped(r: Router, _: ServerPlayback) -> None:
    """The server has played all that it had."""
    r.fire(r.playback, playback.SERVER_STOPPED)


@on_signal(ServerPlayback, ("stage", "cleared"), plays_audio=True)
def server_cleared(r: Router, _: ServerPlayback) -> None:
    """The server has dropped the audio that it had yet to play."""
    r.fire(r.playback, playback.SERVER_CLEARED)


@on_signal(MessageEnded, ("how", "truncated"), ids=True)
def message_truncated(r: Router, signal: MessageEnded) -> None:
    """The server kept only the start of a message. If it was playing that, the caller missed the rest."""
    r.placement.message_cut(signal.item)
    r.hearing.truncated(r.history.under_way(), signal.item, signal.seconds)
    r.drain()
    if r.server_playing:
        if r.announcement_playing:
            caller_missed_it(r)
        if signal.item in r.history.replies:
            caller_missed_it(r)


@on_report("ClearDue")
def clear_due(r: Router) -> None:
    """We have cut a reply while the server plays it, so the server must drop the rest."""
    r.outbox.clear_audio()


@on_report("ServerFinished")
def server_finished(r: Router) -> None:
    """The server's audio has played out, so every message in it has been heard."""
    r.hearing.server_finished(r.history.under_way())
    r.drain()
    r.announcer.playback_ended(None, announcer.HEARD)


@on_report("ServerCleared")
def server_audio_cut(r: Router) -> None:
    """The server's audio has been cut, by the server or by us."""
    r.hearing.server_cleared(r.history.under_way())
    r.drain()
    caller_missed_it(r)


@on_report("ServerAudioLost")
def server_audio_lost(r: Router) -> None:
    """The socket went while the server played. A notification in that audio uses no attempt."""
    r.fire(r.announcer, announcer.AUDIO_LOST)


def caller_missed_it(r: Router) -> None:
    """The server's audio did not reach its end: any announcement is missed, and a goodbye called off."""
    r.fire(r.announcer, announcer.CUT)
    r.announcer.playback_ended(None, announcer.UNHEARD)
    r.drain()
    r.fire(r.floor, floor.STAY_ON)
