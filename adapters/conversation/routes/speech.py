"""The user's speech: who notices it, what gives way to it, and where its text goes."""

from ...machines.call import announcer, floor, interruption, owed_answer, speakers, user_turn
from ...machines.items import tool_call
from ...provider import UserStarted, UserStopped, UserText
from ..history.slots import UserMessage
from ..router import Router
from . import holding
from .replies import place_words
from .table import on_report, on_signal

# What the signs of speech share.


def note_user_activity(r: Router) -> None:
    """The user has spoken or typed, so the call is not ending."""
    if not r.protected:
        r.fire(r.floor, floor.STAY_ON)
    r.tools.tell_answered(tool_call.USER_SPOKE)


def give_way_to_speech(r: Router) -> None:
    """At any sign of speech, an announcement whose frames have not left goes back into the queue."""
    r.replays.user_spoke()
    if not r.protected:
        r.fire(r.announcer, announcer.USER_SPOKE)
    r.requester.other_cause()
    # Where speech is weighed, only its words call a goodbye off.
    if not (r.hold and (r.hold.words_to_cut or r.speech_is_weighed)):
        note_user_activity(r)
    # Where we answer speech only its words count, and `utterance_worded` sees those.
    if r.traits.answers_speech and not r.leaving:
        r.fire(r.owed_answer, owed_answer.SPEECH)
        r.fire(r.floor, floor.USER_SPOKE)


@on_report("QuestionOpened")
def question_opened(r: Router) -> None:
    """The user has a new message. Where replies name no request, the next one may be to that message.

    For example, we send a result, and the user asks something before the model has begun. Nothing shows
    which of the two the model then answers, so the result counts as missed.
    """
    give_way_to_speech(r)
    if not r.traits.requests and not r.protected:
        r.fire(r.announcer, announcer.UNANSWERED)


def await_words(r: Router) -> None:
    """Where we answer speech, it has begun. No reply is requested, or begins, until its words are in."""
    r.fire(r.user_turn, user_turn.SPEECH)
    if not r.leaving and r.outbox.withdraw(r.requester):
        r.fire(r.user_turn, user_turn.CUT)
        r.fire(r.owed_answer, owed_answer.PUT_OFF)
    holding.speech_meets_reply(r)


@on_report("ProviderSpeechStalled")
def end_speech(r: Router) -> None:
    """The provider's voice detection says that the speech is over, or has said nothing for too long."""
    r.fire(r.interruption, interruption.SPEECH_ENDED)
    r.placement.speech_stopped()


# The provider's voice detection.


@on_signal(UserStarted, marks_turns=True)
def user_started(r: Router, signal: UserStarted) -> None:
    """The user has begun: their message takes its place, and whatever is playing or unsent gives way."""
    give_way_to_speech(r)
    r.user_turn.provider_started(signal.item)
    r.drain()
    # Without ids, `question_opened` does this.
    if r.traits.ids and not r.traits.requests and not r.protected:
        r.fire(r.announcer, announcer.UNANSWERED)
    if not r.traits.answers_speech:
        await_words(r)
    r.stopwatch.reset()
    r.fire(r.interruption, interruption.SPEECH_BEGAN)
    r.fire(r.interruption, interruption.SPEECH_DETECTED)
    r.fire(r.speakers, speakers.PROVIDER_SPEECH)


@on_signal(UserStopped, ("how", "stopped"), marks_turns=True)
def user_stopped(r: Router, signal: UserStopped) -> None:
    """The user has finished, so a reply is due, unless another person is still speaking."""
    if r.placement.one_stopped(signal.item):
        return
    if r.traits.loses_ends:
        r.reply_progress.user_finished()
        r.drain()
    # A second stop during a requested reply only sets the wait.
    if not (r.hold and not r.user_speaking and r.requested_reply.is_open()):
        r.stopwatch.start()
    holding.set_wait(r, signal.wait)
    end_speech(r)
    r.fire(r.speakers, speakers.PROVIDER_QUIET)
    # Any reply to this speech has been requested already.
    if r.stateless and not r.turn_open:
        r.fire(r.speakers, speakers.EXCUSED)


@on_signal(UserStopped, ("how", "committed"), ids=True)
def speech_committed(r: Router, signal: UserStopped) -> None:
    """The speech has become an item. With push-to-talk this is the only sign that it began or ended."""
    give_way_to_speech(r)
    # The reply to this speech began early, and we have stopped that reply.
    if r.traits.answers_early and r.reply_cancelling:
        r.fire(r.owed_answer, owed_answer.PUT_OFF)
    if not r.reply_awaited or r.speakers.provider_hears():
        r.stopwatch.start()
    if signal.wait is not None:
        holding.set_wait(r, signal.wait)
    r.fire(r.interruption, interruption.SPEECH_ENDED)
    r.placement.speech_committed(signal.item)
    r.drain()
    if r.transcription_off and not r.context.options.external_stt:
        r.placement.user_transcript(r.placement.slot_for_final(signal.item, ""), "")
    r.fire(r.speakers, speakers.PROMPTED if r.placement.has_uncommitted_speech() else speakers.PROVIDER_QUIET)


@on_signal(UserStopped, ("how", "discarded"), marks_turns=True)
def speech_discarded(r: Router, signal: UserStopped) -> None:
    """The speech has been thrown away, so it draws no reply. For a stateless model its text goes too."""
    if not r.traits.remembers:
        r.placement.discard(signal.item)
        r.drain()
    if r.placement.one_stopped(signal.item):
        return
    end_speech(r)
    r.fire(r.speakers, speakers.SPEECH_DISCARDED)


# The application's voice detection.


def application_speech(r: Router) -> None:
    """`set_user_speaking(True)`. It keeps notifications back, but cuts nothing: `interrupt` does that."""
    give_way_to_speech(r)
    if not r.traits.answers_speech:
        await_words(r)
        r.fire(r.interruption, interruption.SOUND_BEGAN)
    if not r.user_speaking:
        r.stopwatch.reset()
    r.fire(r.user_turn, user_turn.APPLICATION_STARTED)
    r.fire(r.speakers, speakers.APPLICATION_SPEECH)


def application_quiet(r: Router) -> None:
    """`set_user_speaking(False)`. It is the end of the user's turn, unless the provider still hears them."""
    if r.traits.loses_ends and r.only_application_hears_user:
        r.reply_progress.user_finished()
        r.drain()
    if r.only_application_hears_user and not r.due_reply_begun:
        r.stopwatch.start()
    r.fire(r.user_turn, user_turn.APPLICATION_STOPPED)
    r.fire(r.speakers, speakers.APPLICATION_QUIET)


@on_report("ApplicationSpeechStalled")
def application_speech_stalled(r: Router) -> None:
    """The application never said that the speech ended, so its message ends now."""
    r.fire(r.user_turn, user_turn.APPLICATION_STOPPED)


# Its text.


def user_delta(r: Router, text: str, item: str | None) -> None:
    """More of the user's words have come. They also show that a reply whose end was lost is over."""
    if r.traits.loses_ends and r.reply_generated:
        r.reply_progress.end_if_played(late_text=True)
        r.drain()
    prolongs = r.placement.user_text(item, text)
    if r.reports:
        r.drain()
    r.speakers.fire(speakers.MORE_QUESTION if prolongs else speakers.USER_TEXT)


@on_signal(UserText, ("mode", "delta"))
def user_delta_signal(r: Router, signal: UserText) -> None:
    """The same, for a delta that has been made into a signal."""
    if r.traits.marks_turns:
        user_delta(r, signal.text, signal.item)
    else:
        place_words(r, "user", signal.text, signal.start, signal.end)


@on_signal(UserText, ("mode", "draft"), marks_turns=True)
def user_draft(r: Router, signal: UserText) -> None:
    """The recogniser's best guess so far replaces the utterance's text."""
    r.placement.user_draft(signal.item, signal.text)
    r.drain()
    if signal.text:
        r.fire(r.speakers, speakers.USER_TEXT)


@on_signal(UserText, ("mode", "final"), marks_turns=True)
def user_transcript(r: Router, signal: UserText) -> None:
    """The utterance has its final text, so it seals, and the messages behind it may be committed."""
    # The speech must be known before its text is weighed, and this text may be its only sign.
    slot = r.placement.slot_for_final(signal.item, signal.text)
    r.drain()
    if r.hold:
        r.hold.show_preview("")
        if slot and slot.is_unsignalled and r.hold.endpointing.waits and not r.user_speaking:
            r.hold.wait_from_now(at_least_as_long=True)
    if r.stateless and signal.text.strip():
        r.fire(r.speakers, speakers.FINAL_TEXT)
    r.placement.user_transcript(slot, signal.text)


@on_signal(UserText, ("mode", "preview"))
def user_preview(r: Router, signal: UserText) -> None:
    """Words that are only shown, and never stored. They still prove that the user is speaking."""
    if signal.text.strip():
        text_before_commit(r)
        r.history.preview(signal.text)
        if r.hold and r.speech_is_weighed:
            holding.speech_meets_reply(r)
            r.hold.show_preview(signal.text)
        r.fire(r.speakers, speakers.USER_TEXT)


@on_report("TextBeforeCommit")
def text_before_commit(r: Router) -> None:
    """Text has come for speech that the server has yet to take as a turn, so a reply is still to come."""
    give_way_to_speech(r)
    r.fire(r.speakers, speakers.PROMPTED)


@on_report("SpeechUnsignalled")
def speech_unsignalled(r: Router) -> None:
    """Text has come for speech that no voice detection reported. It does now what its start would have."""
    if not r.traits.ids:
        r.fire(r.speakers, speakers.PROMPTED)
    if not r.traits.answers_speech:
        give_way_to_speech(r)
        await_words(r)
        if not r.user_speaking:
            r.fire(r.interruption, interruption.SPEECH_BEGAN)
        r.fire(r.interruption, interruption.SOUND_BEGAN)


@on_report("SlotTimedOut")
def slot_timed_out(r: Router, slot: UserMessage) -> None:
    """An utterance's transcript has not come in time, so later text is no longer taken for it."""
    r.placement.timed_out(slot)


@on_report("TurnDropped")
def turn_dropped(r: Router) -> None:
    """The reply that was due has not come in time, so the next one is not counted as its answer."""
    r.placement.turn_dropped()
    r.drain()
    r.stopwatch.reset()


# Where the provider marks no turns, the words themselves are the only signs.


@on_report("WordsBegan")
def words_began(r: Router) -> None:
    """The first word of a new message of the user's stands for the start of their speech."""
    question_opened(r)
    r.fire(r.interruption, interruption.UNMARKED_WORD)
    r.fire(r.speakers, speakers.PROVIDER_SPEECH)


@on_report("UserWord")
def user_word(r: Router) -> None:
    """Any word may be the user's last, so a reply's latency counts from each."""
    r.fire(r.speakers, speakers.USER_TEXT)
    r.stopwatch.start()
    last = r.history.last_said()
    # Speech that goes on after `interrupt()` is owed an answer again.
    if last and last.role == "user" and last.id <= r.owed_answer.interrupted_through:
        r.debts.add(last, asked_after=0)
        r.fire(r.owed_answer, owed_answer.SPEECH)


@on_report("WordsEnded")
def words_ended(r: Router, answered: bool) -> None:
    """The user's message is over. That is seen late, so the model may have `answered` it already."""
    r.fire(r.speakers, speakers.PROVIDER_QUIET)
    if answered:
        r.fire(r.speakers, speakers.EXCUSED)
        r.debts.drop_speech()
