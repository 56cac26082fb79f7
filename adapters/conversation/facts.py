"""What is true of the call now. Each fact is read from the one part that owns it, and none is stored.

Guards, routes, `status` and `waiting_for` all read these. A fact's docstring is its text in the diagrams.
"""

from ..machines import facts
from ..machines.runtime.declaring import Fact
from .parts import Parts

# A reply is near its end with fewer than this many seconds left to play.
_NEAR_THE_END = 1


class Facts(Parts):
    __slots__ = ()

    # The user.

    @property
    def user_speaking(self) -> bool:
        """The provider's or the application's voice detection hears the user."""
        return not self.speakers.is_in("quiet")

    @property
    def only_application_hears_user(self) -> bool:
        """The application's voice detection hears the user, and the provider's does not."""
        return self.speakers.is_in("application_hears")

    @property
    def turn_open(self) -> bool:
        """With a stateless model, the user has spoken, and it is not yet known whether that gets a reply."""
        return not self.user_turn.is_in("no_turn")

    @property
    def turn_has_words(self) -> bool:
        """With a stateless model, the user's open turn has a final text with words."""
        return self.user_turn.is_in("worded")

    @property
    def turn_is_blank(self) -> bool:
        """With a stateless model, the user's open turn has no words so far."""
        return self.user_turn.is_in("blank")

    @property
    def words_are_in(self) -> bool:
        """All of the user's speech has its final text, or has waited long enough for it."""
        return self.history.all_said(or_blank=bool(self.hold and self.hold.is_noisy()))

    @property
    def transcripts_missing(self) -> bool:
        """Some of the user's speech has yet to get its transcript."""
        return not self.history.has_transcripts()

    @property
    def user_may_go_on(self) -> bool:
        """The wait at the end of the user's turn is running, or will be once the user stops."""
        return bool(self.hold and self.hold.is_waiting())

    @property
    def thinking_ahead(self) -> bool:
        """The user is still speaking, but a reply may be requested, since it will be held."""
        return bool(self.hold and self.hold.endpointing.waits and self.hold.is_in("wait_ahead"))

    @property
    def keys_pending(self) -> bool:
        """The user has pressed a key, and may press more."""
        return not self.user_turn.is_in("no_entry")

    # The agent.

    @property
    def agent_busy(self) -> bool:
        """The model is speaking, thinking, or in a reply that waits for a tool's result."""
        return not self.speakers.is_in("idle")

    @property
    def agent_speaking(self) -> bool:
        """The model's reply has begun to give text or audio."""
        return self.speakers.is_in("speaking")

    @property
    def agent_awaits_tool(self) -> bool:
        """The model's reply will go on once its tool call is answered."""
        return self.speakers.is_in("awaiting_tool")

    @property
    def reply_due(self) -> bool:
        """The model is expected to reply, or is giving the reply that was expected."""
        return not self.speakers.is_in("settled")

    @property
    def reply_awaited(self) -> bool:
        """The model is expected to reply, and `reply_timeout` has not passed."""
        return self.speakers.is_in("due")

    @property
    def due_reply_begun(self) -> bool:
        """The reply that was expected has begun."""
        return self.speakers.is_in("answering")

    @property
    def reply_cancelling(self) -> bool:
        """We have cancelled the reply, and the server has yet to end it."""
        return self.speakers.is_in("cancelling")

    @property
    def reply_generated(self) -> bool:
        """All of the reply has come, though the server has not ended its turn."""
        return self.reply_progress.is_in("generated")

    @property
    def reply_to_stop(self) -> bool:
        """A requested reply is under way, or some audio has yet to be heard."""
        return self.requested_reply.is_open() or not self.hearing.all_heard()

    @property
    def reply_unvoiced(self) -> bool:
        """A requested reply is under way, and none of its audio has been given."""
        return self.requested_reply.is_open() and not self.hearing.reply_has_audio()

    @property
    def reply_unbegun(self) -> bool:
        """With a stateless model, a reply is under way, and the caller can have had none of it."""
        return (
            self.stateless
            and self.requested_reply.is_open()
            and not self.reply_progress.has_begun(text_counts=not self.gives_audio)
        )

    @property
    def reply_held(self) -> bool:
        """The reply's output is being kept back."""
        return bool(self.hold and not self.hold.is_in("free"))

    @property
    def reply_paused(self) -> bool:
        """The reply's audio was stopped for a sound, and may go on."""
        return bool(self.hold and self.hold.is_in("paused"))

    @property
    def tool_blocking(self) -> bool:
        """The model is waiting for the result of a tool call."""
        return bool(self.tools.blocking)

    # What the caller hears.

    @property
    def audio_unheard(self) -> bool:
        """Some audio that turnkeeper follows has yet to be heard."""
        return not self.hearing.all_heard()

    @property
    def audio_playing(self) -> bool:
        """Audio is playing, by our own count or as the application or the server says."""
        return not (self.hearing.all_heard() and self.playback.is_silent())

    @property
    def server_playing(self) -> bool:
        """The server is playing audio, and has not been told to stop."""
        return self.playback.is_in("server_playing")

    @property
    def in_last_second(self) -> bool:
        """Less than a second of audio is left, and no more will follow."""
        return (
            not (self.requested_reply.is_open() or self.reply_wanted or self.tool_blocking)
            and self.hearing.seconds_left() < _NEAR_THE_END
        )

    @property
    def recording_playing(self) -> bool:
        """A recording of the application's is playing."""
        return self.announcer.plays_recording() or self.fillers.is_playing()

    @property
    def truncation_awaited(self) -> bool:
        """The server has cut its audio, and has yet to say how much of it was played."""
        return self.hearing.awaits_truncation()

    # Interruptions.

    @property
    def protected(self) -> bool:
        """The user cuts nothing: speech with `interruptible=False` is under way, or we are hanging up."""
        return self.interruption.is_muted() or self.floor.is_in("leaving")

    @property
    def speech_must_last(self) -> bool:
        """`barge_in_after` is set, so speech cuts nothing until it has lasted that long."""
        return self.context.options.barge_in_after > 0

    @property
    def speech_has_lasted(self) -> bool:
        """The user's speech has lasted `barge_in_after`, or that is not set."""
        return self.interruption.has_lasted()

    @property
    def speech_is_weighed(self) -> bool:
        """Speech only holds the reply, until its words show whether it is a barge-in."""
        return bool(
            self.hold
            and not self.protected
            and self.reply_to_stop
            and self.hold.weighs_speech(is_unheard=self.reply_unvoiced and not self.audio_unheard)
        )

    @property
    def speech_undecided(self) -> bool:
        """The user's speech may yet turn out to be a barge-in."""
        return bool(self.hold and self.hold.is_undecided())

    @property
    def enough_words(self) -> bool:
        """The user has said enough words, besides backchannels, to stop the reply."""
        return bool(self.hold and self.hold.is_barge_in())

    @property
    def reason_to_hold(self) -> bool:
        """The user's speech is undecided, or the wait at the end of their turn is not over."""
        return bool(self.hold and (self.hold.is_undecided() or self.hold.wait_holds_reply()))

    # What is owed.

    @property
    def answer_open(self) -> bool:
        """Something that the user said or that a tool returned is, or may be, owed an answer."""
        return not self.owed_answer.is_in("settled")

    @property
    def answer_owed(self) -> bool:
        """An answer is owed, and its reply has been requested or is about to be."""
        return self.owed_answer.is_in("owed")

    @property
    def answer_postponed(self) -> bool:
        """An answer is owed, but a cut or a drop has put it off."""
        return self.owed_answer.is_in("postponed")

    @property
    def unanswered(self) -> bool:
        """No word of an answer to some question or result has been heard, or is playing."""
        return not self.owed_answer.is_in("called_off") and bool(self.debts.unpaid())

    @property
    def answer_to_come(self) -> bool:
        """Something is unanswered, and its reply has been requested or will be."""
        return self.answer_open and self.unanswered and not self.answering_off

    @property
    def answering_off(self) -> bool:
        """The application has called `set_answering(False)`."""
        return self.floor.is_in("listening")

    @property
    def only_listening(self) -> bool:
        """What the user says is stored, and draws no reply."""
        return self.answering_off or self.leaving

    @property
    def answer_on_its_way(self) -> bool:
        """What asks for the answer has yet to leave, or its result will be told as a notification."""
        return self.outbox.asks() or bool(self.debts.results() and self.tools.awaits_reply_on_later_socket())

    @property
    def attempts_left(self) -> bool:
        """The answer has had fewer than `max_attempts` attempts, and no host does the retrying."""
        return not self.has_host and self.owed_answer.attempts < self.context.options.max_attempts

    @property
    def tool_loop(self) -> bool:
        """The model has called tools in 20 replies in a row, without a word."""
        return self.owed_answer.is_looping()

    @property
    def reply_wanted(self) -> bool:
        """A reply is to be requested, once nobody is speaking or due to."""
        return self.floor.is_in("wanted")

    @property
    def text_parked(self) -> bool:
        """Typed text is waiting for protected speech to end, or for the next session."""
        return bool(self.outbox.parked)

    # Notifications.

    @property
    def announcing(self) -> bool:
        """A notification has been sent, and its reply has yet to end."""
        return self.announcer.is_in_flight()

    @property
    def telling(self) -> bool:
        """The reply that tells a notification has begun."""
        return self.announcer.is_in("telling")

    @property
    def announcement_playing(self) -> bool:
        """The reply that tells a notification has ended, and is still being heard."""
        return self.announcer.is_in("playing")

    @property
    def notification_taken(self) -> bool:
        """A notification has left the queue, and is not yet delivered or missed."""
        return bool(self.announcer.batch)

    @property
    def announcement_audible(self) -> bool:
        """Some of the notification that is being told has reached the caller."""
        has_text = not self.hearing.is_following() and self.history.has_reply_text()
        return self.announcement_playing or self.hearing.reply_has_audio() or self.server_playing or has_text

    @property
    def on_air(self) -> bool:
        """An attempt to tell a notification is under way, or a filler is playing."""
        return self.announcer.is_on_air() or self.fillers.is_playing()

    @property
    def say_is_next(self) -> bool:
        """Words given to `say` are first in line, or a notification has already left the queue."""
        front = self.announcer.backlog.front
        return self.notification_taken or bool(front and front.notice.verb == "say")

    @property
    def notifications_paused(self) -> bool:
        """The application has called `set_held(True)`."""
        return self.floor.is_in("paused")

    @property
    def urgent_goes_first(self) -> bool:
        """A high-priority notification is about to take the floor."""
        return (
            self.traits.cancels
            and not (self.notifications_paused or self.closing)
            and self.announcer.is_pressed()
        )

    # The session.

    @property
    def connected(self) -> bool:
        """A socket is open, and the call has not been closed."""
        return self.session.is_in("connected")

    @property
    def sending(self) -> bool:
        """A frame is being written to the socket."""
        return self.session.is_in("sending")

    @property
    def renewing(self) -> bool:
        """The call is moving to a fresh session, so this session is given nothing new."""
        return not self.session.is_in("same_session")

    @property
    def ready_to_move(self) -> bool:
        """The session that is being renewed has nothing left to finish."""
        return self.session.is_in("moving")

    @property
    def closing(self) -> bool:
        """The call will close once all has been heard."""
        return not self.floor.is_in("staying")

    @property
    def leaving(self) -> bool:
        """The application has called `hang_up`, and nothing calls that off."""
        return self.floor.is_in("leaving")

    @property
    def closed(self) -> bool:
        """The call has ended."""
        return self.session.is_in("closed")

    @property
    def session_speaks(self) -> bool:
        """The session is set to reply with audio."""
        return self.session.is_in("speaks")

    @property
    def session_writes(self) -> bool:
        """The session is set to reply with text alone."""
        return self.session.is_in("writes")

    @property
    def transcription_off(self) -> bool:
        """The session is set to give no transcript of the user."""
        return self.session.is_in("no_transcripts")

    @property
    def takes_context(self) -> bool:
        """The session may be given context by itself. Otherwise that waits for text to go with."""
        return not self.renewing and self.session.is_in("opening")

    # The provider.

    @property
    def server_answers_speech(self) -> bool:
        """The server replies to the user's speech by itself."""
        return self.traits.answers_speech

    @property
    def stateless(self) -> bool:
        """The provider remembers nothing, so each request carries the whole prompt."""
        return not self.traits.remembers

    @property
    def server_cancels(self) -> bool:
        """The provider can be told to stop a reply."""
        return self.traits.cancels

    @property
    def beside_host(self) -> bool:
        """A framework keeps the socket, the tools and the player."""
        return self.has_host

    # What follows from those.

    @property
    def nobody_is_due(self) -> bool:
        """Nobody is speaking or expected to, and we are connected."""
        is_taken = (
            self.user_speaking or self.keys_pending or self.turn_open or self.agent_busy or self.reply_due
        )
        return not (is_taken or self.tool_blocking) and self.connected

    @property
    def reply_to_come(self) -> bool:
        """A reply is expected or will be requested, and has not begun."""
        return (self.reply_due and not self.due_reply_begun) or self.turn_open or self.reply_wanted

    @property
    def anything_to_cut(self) -> bool:
        """Some audio is playing, or a reply that has not been stopped is under way or on its way."""
        if self.audio_unheard or self.server_playing:
            return True
        if self.agent_busy:
            return not (self.hearing.is_stopped() or self.reply_cancelling)
        return self.answer_to_come or self.announcer.is_awaited()

    @property
    def leaves_speech_to_us(self) -> bool:
        """The user has finished, and the session is set to give no reply until one is requested."""
        is_due = not (self.user_speaking or self.agent_busy) and self.owed_answer.is_in("expected")
        return self.session.is_in("awaits_request") and is_due and not self.debts.results()

    @property
    def reasons_to_wait(self) -> tuple[str, ...]:
        """Why a notification cannot be sent now, in the words of `waiting_for`."""
        # While an open turn awaits its words, the reason is the reply that it may be owed.
        may_go_on = self.hold.is_timing_wait() if self.hold and self.turn_open else self.user_may_go_on
        reasons = (
            ("hold", self.notifications_paused or self.only_listening or self.floor.is_in("hanging_up")),
            ("connection", self.sending or self.session.is_in("disconnected") or self.renewing),
            ("user", self.user_speaking or self.keys_pending or may_go_on),
            ("reply", self.agent_busy),
            ("owed reply", (self.reply_due and not self.due_reply_begun) or self.turn_open),
            ("tool call", self.tool_blocking),
            ("playback", self.audio_playing),
            ("owed reply", self.reply_wanted),
        )
        return tuple(dict.fromkeys(reason for reason, holds in reasons if holds))

    @property
    def nothing_is_open(self) -> bool:
        """The floor is free, and no notification or tool call is unfinished."""
        return self._has_no_work() and not self.reasons_to_wait

    @property
    def only_sound_is_open(self) -> bool:
        """Where we answer speech, nothing is open but a sound, which may turn out to have no words."""
        has_question = self.turn_has_words or self.reply_wanted or self.keys_pending
        return (
            self._has_no_work()
            and not (has_question or self.server_answers_speech)
            and {"user", "owed reply"}.issuperset(self.reasons_to_wait)
        )

    def _has_no_work(self) -> bool:
        return not (self.delivery.unfinished or self.tools.open or self.announcing) and self.connected

    @property
    def at_rest(self) -> bool:
        """The session has nothing more to say or to be sent, so it can be left.

        A reply that only awaits a tool does not count, and nor does audio that is still playing.
        """
        is_replying = not self.agent_awaits_tool and (
            self.agent_busy or self.due_reply_begun or self.announcing
        )
        is_waiting = bool(self.hold and self.hold.is_timing_wait() and not self.hold.is_in("wait_ahead"))
        has_frames = self.sending or bool(self.outbox.waiting)
        return not (self.user_speaking or is_waiting or is_replying or self.reply_to_come or has_frames)


# A guard reads a fact by its name, so a name that is missing here must fail at import, and not in a call.
for _fact in vars(facts).values():
    if isinstance(_fact, Fact):
        getattr(Facts, _fact.name)
