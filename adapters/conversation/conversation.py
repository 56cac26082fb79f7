"""`Conversation`: server events in; an ordered history and well-timed client frames out. No I/O."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from .. import checks, limits, options, providers
from ..audio import AudioFormat
from ..errors import ArgumentValueError, EventError, TurnkeeperError, UnknownToCallError
from ..events import (
    Audio,
    CloseCalledOff,
    Idle,
    KeysEntered,
    Message,
    MessageCommitted,
    ReplyFailed,
    Status,
    StopAudio,
    ToolCall,
    ToolCallCancelled,
    Usage,
)
from ..machines.call import floor
from ..machines.call.playback import APPLICATION_STARTED, APPLICATION_STOPPED
from ..machines.runtime.machine import Machine, states_of
from ..provider import Provider
from ..providers.fields import name_of
from ..shapes import Captions, PlaybackSource, Priority, TranscriptFrame
from .context import STAGE
from .core import Core
from .delivery.notification import Notice, Notification, NotificationChanged
from .history import chat
from .recorder import TextFile
from .routes import announcements, phone, requests, sessions, speech
from .status import status_of

Event = (
    TranscriptFrame
    | MessageCommitted
    | ToolCall
    | ToolCallCancelled
    | NotificationChanged
    | Audio
    | StopAudio
    | Idle
    | Status
    | ReplyFailed
    | KeysEntered
    | CloseCalledOff
)

NO_RECORDINGS = "audio= cannot be used beside a host: its player plays only what the model says"
# This value stands for "not given", and is recognised with `is`.
_BY_PROVIDER = float("nan")


def core_of(conversation: "Conversation") -> Core:
    """For turnkeeper's own shells. It is not public."""
    return conversation._core


class Conversation:
    """The turn bookkeeping of one call, on a provider given by name, or on a `Provider` class of your own.

    After any input, send what `data_to_send` returns, handle `events`, and arrange for `tick` at
    `next_deadline`; `turnkeeper.attach` does all three.

    While it is attached, any thread may call its methods. Otherwise, do not let `receive` overlap with
    another call: it takes no lock, which would add a tenth to every chunk.
    """

    __slots__ = ("__weakref__", "_core")

    def __init__(
        self,
        provider: str | type[Provider] | Provider,
        *,
        clock: Callable[[], float] = time.monotonic,
        external_stt: bool = False,
        background_tools: Iterable[str] = (),
        seal_timeout: float = _BY_PROVIDER,
        reply_timeout: float = 10,
        stall_timeout: float = 120,
        max_attempts: int = 2,
        max_history: int | None = None,
        realtime_text: bool = False,
        record: TextFile | None = None,
        playback: PlaybackSource | None = "auto",
        audio_format: AudioFormat | str | None = None,
        speech_rate: float | None = None,
        frame_ids: bool = False,
        max_batch: int = 1,
        idle_after: float | None = None,
        barge_in_after: float = 0,
        status_events: bool = False,
        captions: Captions = "generated",
        barge_in_words: int | None = None,
        backchannels: Iterable[str] = options.BACKCHANNELS,
        resume_after: float = 1,
        answer_after: float | options.WaitFunction | None = None,
        failure_events: bool = True,
        portable_prompts: bool | None = None,
    ) -> None:
        checks.function("clock", clock)
        if record is not None and not (hasattr(record, "write") and hasattr(record, "flush")):
            raise checks.wrong_type("record", "a text file open for writing", record)
        checks.function("record.write", None if record is None else record.write, optional=True)
        chosen = providers.load(provider)
        checked = options.Options(
            external_stt,
            checks.names("background_tools", background_tools),
            chosen.traits.seal_timeout if seal_timeout is _BY_PROVIDER else seal_timeout,
            reply_timeout,
            stall_timeout,
            max_attempts,
            max_history,
            realtime_text,
            playback,
            options.audio_format(audio_format),
            speech_rate,
            frame_ids,
            max_batch,
            idle_after,
            barge_in_after,
            status_events,
            captions,
            barge_in_words,
            checks.names("backchannels", backchannels),
            resume_after,
            answer_after,
            failure_events,
            portable_prompts,
        )
        stage = STAGE.get()
        clock = stage.clock if stage and clock is time.monotonic else clock
        self._core = Core(providers.instance_for(provider, checked), checked, clock, record)
        if stage:
            stage.watch(self._core)

    def receive(self, event: object) -> None:
        """Take one server event, as a wire dict or the SDK's object. A malformed one raises `EventError`."""
        core = self._core
        router, clock, pass_delta = core.router, core.clock, core.translator.pass_delta
        if len(core.events.items) >= limits.UNDRAINED_EVENTS:
            core.check_room()
        core.timers.now = clock()
        try:
            if core.recorder:
                core.take_and_record(event)
            elif pass_delta(event, router):
                if router.reports or router.unsettled:
                    core.take(())
            elif (signals := core.translator.read(event)) or router.unsettled:
                core.take(signals)
        except EventError as error:
            error.args = (f"{error} (in {name_of(event)})",)
            raise

    def notify(
        self,
        text: str,
        *,
        priority: Priority = "normal",
        tool_call_id: str | None = None,
        expires_in: float | None = None,
        key: str | None = None,
        max_attempts: int | None = None,
        interruptible: bool = True,
        audio: bytes | None = None,
        during: str | None = None,
        delay: float = 0,
    ) -> Notification:
        """Tell the model of a background result once the floor is free.

        Args:
            text: What the model is given. It chooses its own words for the caller.
            priority: `"high"` goes to the front, and cuts a reply where the provider can cancel one.
            tool_call_id: A known id returns the same notification again.
            expires_in: Seconds after which it is dropped, if it is still queued.
            key: Any unfinished notification with this key is cancelled.
            max_attempts: For this one alone.
            interruptible: If false, the conversation is `muted` from its sending until it is heard.
            audio: Your own recording of `text`, in the output format, to play in place of asking the model.
            during: The id of a tool call. The recording is then a filler, played only while that is open.
            delay: The seconds before a filler may begin.

        Returns:
            Its handle. After `close` it has failed at once.

        Raises:
            LimitError: The queue is full, or the text too long.
        """
        checks.words("text", text)
        checks.notification(priority, tool_call_id, expires_in, key, max_attempts)
        expires_in = None if expires_in == math.inf else expires_in
        checks.flag("interruptible", interruptible)
        audio = None if audio is None else self._recording(audio)
        checks.filler(during, delay, has_audio=audio is not None)
        notice = Notice(
            text, priority, tool_call_id, expires_in, key, max_attempts, interruptible, audio, during, delay
        )
        with self._core.input("notify", **notice.as_json()):
            return self._enqueue(notice)

    def generate_reply(self, instructions: str, *, interruptible: bool = True) -> Notification:
        """Have the model speak once, when the floor is free: a greeting, or "Are you still there?".

        It is cancelled by a cut, or if the user speaks words or types first. With `interruptible=False`
        the user's words never cancel it.
        """
        checks.words("instructions", instructions)
        checks.flag("interruptible", interruptible)
        with self._core.input("generate_reply", instructions=instructions, interruptible=interruptible):
            return self._enqueue(Notice(instructions, interruptible=interruptible, verb="generate_reply"))

    def say(
        self,
        text: str,
        *,
        audio: bytes | None = None,
        interruptible: bool = True,
        during: str | None = None,
        delay: float = 0,
    ) -> Notification:
        """Speak exactly these words, once, ahead of waiting notifications. The arguments are `notify`'s.

        Without `audio`, your own voice speaks them, and a server is asked to say them word for word.
        """
        checks.words("text", text)
        checks.flag("interruptible", interruptible)
        audio = None if audio is None else self._recording(audio)
        checks.filler(during, delay, has_audio=audio is not None or not self._core.context.traits.remembers)
        notice = Notice(
            text, interruptible=interruptible, audio=audio, during=during, delay=delay, verb="say"
        )
        logged = {"interruptible": interruptible, "during": during, "delay": delay}
        with self._core.input("say", text=text, audio=audio and len(audio), **logged):
            return self._enqueue(notice)

    def _expect(self, notice: Notice) -> None:
        router = self._core.router
        self._core.check_room()
        if notice.audio is not None or (notice.verb == "say" and not router.traits.remembers):
            router.hearing.promise_audio()

    def _enqueue(self, notice: Notice) -> Notification:
        self._expect(notice)
        add = announcements.add_notification if notice.during is None else announcements.add_filler
        return add(self._core.router, notice).public

    def hang_up(self, goodbye: str | None = None, *, audio: bytes | None = None) -> None:
        """Let the reply finish, speak what was given to `say` and then any goodbye, and close.

        From now on the conversation is `muted`, and nothing calls this off. It closes within `stall_timeout`.
        """
        if self._core.router.has_host:
            raise ArgumentValueError("hang_up cannot be used beside a host, which keeps the line open")
        if goodbye is not None:
            checks.words("goodbye", goodbye)
        elif audio is not None:
            raise ArgumentValueError("audio needs goodbye, the words that it speaks")
        audio = None if audio is None else self._recording(audio)
        notice = None if goodbye is None else Notice(goodbye, max_attempts=1, audio=audio, verb="say")
        with self._core.input("hang_up", goodbye=goodbye, audio=audio and len(audio)):
            if notice:
                self._expect(notice)
            self._core.router.follow(phone.hang_up, notice, self._core.options.stall_timeout)

    def set_answering(self, answering: bool) -> None:
        """On your own models, cut the reply and only listen, as to a voicemail greeting; or answer again."""
        checks.flag("answering", answering)
        if self._core.context.traits.answers_speech:
            raise ArgumentValueError(
                "set_answering needs your own models: this server answers speech by itself"
            )
        with self._core.input("set_answering", answering=answering):
            if not self.closed:
                self._core.router.follow(phone.set_answering, answering)

    def press_key(self, key: str, *, private: bool = False) -> None:
        """Report a DTMF key. Keys are collected until `#`, or 2.5 s without one, and become one message.

        Args:
            private: The whole entry is then only in its `KeysEntered` event, and draws no reply.
        """
        checks.flag("private", private)
        checks.keys("key", key or None, most=1)
        core = self._core
        with core.lock:
            private = private or core.router.user_turn.is_in("private_entry")
            with core.input("press_key", key=None if private and key != "#" else key, private=private):
                if not self.closed:
                    core.check_room()
                    core.router.follow(phone.press_key, key, private)

    def _recording(self, given: object) -> bytes:
        audio = checks.audio("audio", given)
        if self._core.router.has_host:
            raise ArgumentValueError(NO_RECORDINGS)
        if not self._core.router.gives_audio:
            raise ArgumentValueError("audio needs a Conversation with playback, and a player of your own")
        if not audio or (audio[:4], audio[8:12]) == (b"RIFF", b"WAVE"):
            raise ArgumentValueError(
                "audio must be raw samples, not empty or a WAV file; the wave module reads those"
            )
        return audio

    def add_context(self, content: str | list[dict[str, Any]], *, key: str | None = None) -> None:
        """Tell this session and every later one something. It draws no reply, and is no part of `history`.

        Args:
            content: Text, or messages as `chat_messages` gives them.
            key: It replaces an earlier context with this key for new sessions. Blank text removes that.
        """
        entries = chat.from_chat(content)
        if key is not None:
            checks.identifier("key", key)
        logged = content if isinstance(content, str) else chat.as_chat(entries)
        with self._core.input("add_context", content=logged, key=key):
            self._core.check_room()
            if not self.closed:
                self._core.delivery.briefing.add(entries, key)

    def condense(self, summary: str, *, through: int) -> None:
        """Give new sessions `summary` in place of the committed message with this id, and all before it."""
        checks.words("summary", summary)
        checks.integer("through", through)
        if len(summary) > limits.CONTEXT_CHARACTERS:
            raise limits.exceeded(limits.CONTEXT_CHARACTERS, "characters in a summary")
        with self._core.input("condense", summary=summary, through=through):
            self._core.history.condense(summary, through)

    def set_idle_after(self, seconds: float | None) -> None:
        """Change `idle_after`, and start the wait again. None turns it off."""
        self._core.set_idle_after(seconds)

    def answer_tool(self, call_id: str, result: object, *, reply: bool = True) -> bool:
        """Send a tool's result. Do not request a reply yourself.

        Args:
            call_id: From a `ToolCall`.
            result: Any JSON data.
            reply: If false, no reply is asked for or awaited.

        Returns:
            False if the call needs no answer any more; then nothing is sent.
        """
        if self._core.router.has_host:
            raise ArgumentValueError("answer_tool cannot be used beside a host, which answers its own tools")
        return self._core.answer_tool(call_id, result, reply)

    def played(self, mark: int) -> None:
        """Report how much audio the caller has heard. From the first report on, the clock is not used.

        Args:
            mark: An `Audio.mark`, or any count of bytes between two. Reports of cut audio are ignored.

        Raises:
            ValueError: The mark is past the audio so far.
        """
        if type(mark) is not int or mark < 0:
            checks.integer("mark", mark, minimum=0)
        self._core.played(mark)

    def interrupt(self, message_id: int | None = None) -> bool:
        """Cut the reply that is under way or playing, and cancel it where the provider can.

        For your own voice detection, call `set_user_speaking(True)` first, so that nothing takes the floor.

        Args:
            message_id: Cut only if this message is still playing, or yet to be played.

        Returns:
            Whether anything was cut.
        """
        router, logged = self._core.router, {} if message_id is None else {"message_id": message_id}
        if message_id is not None:
            checks.integer("message_id", message_id)
        with self._core.input("interrupt", **logged):
            uncut = (slot.id for slot in router.history.unsealed_replies() if not slot.interrupted)
            if message_id is not None and message_id not in uncut:
                return False
            cuts = router.anything_to_cut
            router.follow(requests.application_interrupts)
            return cuts

    def send_text(self, text: str) -> None:
        """Send text that the user typed. It joins the history, and cuts a reply as speech would."""
        checks.words("text", text)
        with self._core.input("send_text", text=text):
            if self.closed:
                raise TurnkeeperError("the conversation is closed")
            self._core.check_room()
            self._core.router.follow(requests.typed, text)

    def transcribed(self, turn_id: int, text: str) -> bool:
        """Give the external STT's transcript; blank text says that it failed. True if the text was used."""
        checks.integer("turn_id", turn_id)
        checks.text("text", text)
        if not self._core.options.external_stt:
            raise ArgumentValueError("transcribed needs a Conversation made with external_stt=True")
        with self._core.input("transcribed", turn_id=turn_id, text=text):
            if not 1 <= turn_id <= (self.turn_id or 0):
                raise UnknownToCallError(f"turn_id {turn_id} is not the id of any utterance so far")
            return self._core.history.transcribed(turn_id, text)

    def set_held(self, held: bool) -> None:
        """Keep every notification back, or stop doing so."""
        checks.flag("held", held)
        with self._core.input("set_held", held=held):
            self._core.router.floor.fire(floor.PAUSE if held else floor.RESUME)

    def set_playing(self, playing: bool) -> None:
        """Say whether the caller is still hearing audio."""
        checks.flag("playing", playing)
        with self._core.input("set_playing", playing=playing):
            self._core.router.playback.fire(APPLICATION_STARTED if playing else APPLICATION_STOPPED)

    def set_user_speaking(self, speaking: bool) -> None:
        """Report the application's own voice detection."""
        checks.flag("speaking", speaking)
        with self._core.input("set_user_speaking", speaking=speaking):
            if not self.closed:
                self._core.router.follow(speech.application_speech if speaking else speech.application_quiet)

    def set_connected(self, connected: bool, *, unsent: int = 0, restore: bool = False) -> None:
        """Report a lost or a new connection.

        Args:
            unsent: How many frames at the end of the last batch from `data_to_send` did not go out.
            restore: The new session knows nothing, so it is first given the call so far.
        """
        checks.flag("connected", connected)
        checks.integer("unsent", unsent, minimum=0)
        checks.flag("restore", restore)
        with self._core.input("set_connected", connected=connected, unsent=unsent, restore=restore):
            if unsent > (0 if connected else len(self._core.outbox.last_batch)):
                raise UnknownToCallError("unsent needs connected=False, and at most the last batch of frames")
            if restore and not connected:
                raise ArgumentValueError("restore needs connected=True")
            if restore and not self.closed:
                self._core.router.follow(sessions.restore)
            if connected:
                self._core.router.follow(sessions.connect)
            else:
                self._core.router.follow(sessions.disconnect, unsent)

    def snapshot(self) -> dict[str, Any]:
        """The conversation as it would stand if its socket dropped now, as JSON data. It changes nothing.

        Running jobs do not move with it, and nor do events that you have yet to handle.
        """
        # The import waits until now, to keep `import turnkeeper` quick.
        from .snapshots.take import take

        with self._core.lock:
            self._core.timers.now = self._core.clock()
            return take(self._core.router)

    @classmethod
    def from_snapshot(
        cls, data: object, *, provider: str | type[Provider] | Provider | None = None, **options: Any
    ) -> Self:
        """Carry on from `snapshot()`, in any process. It is disconnected: attach it with `restore=True`.

        Args:
            provider: Another than the snapshot's, whose own options are then dropped; or your own class.
            options: Those of `Conversation`. They override the snapshot's.

        Raises:
            TurnkeeperError: The snapshot is damaged, or from a newer release.
        """
        from .snapshots.format import options_for, provider_of, read

        snapshot = read(data)
        provider = provider_of(snapshot) if provider is None else provider
        conversation = cls(provider, **options_for(snapshot, provider) | options)
        conversation._core.from_snapshot(data)
        return conversation

    def tick(self) -> None:
        """Act on every deadline that has passed. Calling it early does nothing."""
        with self._core.input("tick"):
            self._core.router.tick()

    def close(self, *, when_heard: bool = False) -> None:
        """End the call: cut unheard audio, commit every message as it stands, and fail what was never told.

        Args:
            when_heard: Start no further notification, and close once no reply is due, under way or
                playing. A cut, or the user's speech, calls that off.
        """
        checks.flag("when_heard", when_heard)
        with self._core.input("close", when_heard=when_heard):
            if when_heard:
                self._core.router.follow(sessions.close_when_heard)
            else:
                self._core.router.follow(sessions.close)

    def chat_messages(self) -> list[dict[str, Any]]:
        """The call so far in the format of Chat Completions, for a summariser, an eval or another model.

        It has any context; then what was said and heard, answered tool calls, and delivered notifications
        as `system` messages, over the last 500 messages, or `max_history` if that is more.
        """
        core = self._core
        with core.lock:
            core.timers.now = core.clock()
            said = chat.entries(core.history.with_notes(core.router.hearing.played_of))
            return chat.as_chat([*core.delivery.briefing.entries(), *said])

    def history_for_setup(self) -> list[dict[str, Any]]:
        """For `connect`, where a session takes history only in its first frame: the items to put there."""
        core = self._core
        with core.lock:
            core.timers.now = core.clock()
            return core.provider.history_in_setup(core.router.handover.opening())

    def data_to_send(self) -> list[dict[str, Any]]:
        """Drain the client frames: JSON-ready dicts, or any bytes that a provider of your own writes.

        They wait while the connection is lost.
        """
        return self._core.data_to_send()  # type: ignore[return-value]

    def events(self) -> list[Event]:
        """Drain the events: transcript frames, commits, tool calls and notification changes."""
        core = self._core
        with core.lock:
            if core.events.played_at:
                core.events.drop_played_audio(core.clock())
            # An attachment has left some audio unread.
            if core.router.hearing.given < math.inf:
                core.given(None)
            return core.events.drain()

    @property
    def history(self) -> list[Message]:
        """The messages so far, in spoken order."""
        with self._core.lock:
            return self._core.history.messages()

    @property
    def notifications(self) -> list[Notification]:
        """The unfinished ones, in the order in which they will be told."""
        with self._core.lock:
            return [result.public for result in self._core.delivery.in_line()]

    @property
    def status(self) -> Status:
        """Who is speaking or thinking, for an indicator."""
        with self._core.lock:
            return status_of(self._core.router)

    @property
    def states(self) -> Mapping[str, tuple[str, ...]]:
        """Each call-wide chart's active states. They are for people to read, and change with the charts."""
        with self._core.lock:
            return states_of(self._machines())

    def _machines(self) -> list[Machine]:
        return self._core.router.machines()

    def __repr__(self) -> str:
        states, status = self.states, self.status
        main = "; ".join(
            f"{name}: {', '.join(states[name])}" for name in ("speakers", "floor", "owed_answer")
        )
        line = "closed" if self.closed else "connected" if status.connected else "disconnected"
        return f"<Conversation on {self._core.provider.name}, {line}, {status.agent}; {main}>"

    @property
    def usage(self) -> Usage:
        """What the provider has reported, over all replies, sessions and snapshots."""
        return self._core.translator.usage

    @property
    def muted(self) -> bool:
        """True during protected speech and after `hang_up`. Send silence then, as `send_audio` does."""
        return self._core.muted

    @property
    def turn_id(self) -> int | None:
        """The id of the user's latest spoken utterance, for `transcribed`."""
        return self._core.history.turn_id

    @property
    def next_deadline(self) -> float | None:
        """The `clock` time at which `tick` is due, if any."""
        with self._core.lock:
            return self._core.timers.next_deadline

    @property
    def closed(self) -> bool:
        """Whether the call has ended."""
        return self._core.session.is_in("closed")
