"""A message that has its place in a conversation's history, but is not yet committed."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from ... import limits
from ...chunks import Chunk, size_of
from ...events import Message
from ...machines.items import agent_message, user_message
from ...machines.runtime.machine import Machine
from ...shapes import Role
from ...text.heard import Played, Stamp, Timeline
from ...text.reply import ReplyText
from ...text.resumed import after_repeat
from ...text.utterance import UtteranceText
from ...text.words import has_words
from ..context import Context
from ..timers import Timer
from .notes import Placed

# Audio of the words before a tool call can trail it (livekit/agents#7195). So where those words had a
# transcript, up to half a second of audio without one is not yet the answer to the result.
_TRAILING_BYTES = 24_000


class Slot(Machine):
    role: ClassVar[Role]
    id = 0
    # The id of the message before this one is kept only with `frame_ids`.
    after: int | None = None
    item: str | None = None
    notes: Placed = ()
    unheard = ""
    interrupted = False
    # The speech was signalled to have ended at this time.
    stopped_at: float | None = None
    sealed_at: float | None = None
    committed_at: float | None = None
    latency: float | None = None
    # The number counts among the committed messages.
    number: int | None = None

    def __init__(self, context: Context, on_sealed: Callable[["Slot"], None]) -> None:
        Machine.__init__(self)
        self._context, self._events, self._on_sealed = context, context.events, on_sealed
        self.began = context.timers.now
        self.ended: float | None = None

    @property
    def text(self) -> str:
        raise NotImplementedError

    def give_up(self) -> None:
        """Seal it with the text that it has."""
        raise NotImplementedError

    def seal_as(self, text: str) -> None:
        raise NotImplementedError

    def fix_place(self) -> bool:
        """Keep the message where it is from now on. Returns whether it could still be moved until now."""
        raise NotImplementedError

    def message(self) -> Message:
        origin, ended = self._context.began, self.ended if self.stopped_at is None else self.stopped_at
        ended = self.sealed_at if ended is None else ended
        end = None if ended is None else ended - origin
        pending = self.sealed_at is None
        return Message(
            self.role,
            self.text,
            self.interrupted,
            pending,
            self.id,
            self.began - origin,
            end,
            self.unheard,
            self.latency,
        )

    def seal(self, _: object, *, corrected: bool = False) -> None:
        self.sealed_at = self._context.timers.now
        self._events.show_last(self.role, self.text, self, corrected=corrected or bool(self.unheard))
        self._on_sealed(self)


class UserMessage(Slot, UtteranceText, chart=user_message.UserMessageChart):
    role = "user"
    turn_id: int | None = None
    follows = ""
    """What had been said under the same item id, if this speech resumed it."""
    is_unsignalled = False
    is_draft = is_erased = False
    reported = ""
    """The final text that the routes were last told of."""
    # This was the revisable text when the speech resumed.
    _so_far = ""

    def __init__(self, context: Context, on_sealed: Callable[[Slot], None]) -> None:
        Slot.__init__(self, context, on_sealed)
        self.speech = ""
        self._timer = Timer(self, user_message.SEAL_TIMEOUT)

    @property
    def text(self) -> str:
        return self.speech.strip()

    def give_up(self) -> None:
        self.fire(user_message.GIVE_UP)

    def seal_as(self, text: str) -> None:
        self.fire(user_message.TRANSCRIPT, text)

    def fix_place(self) -> bool:
        return bool(self.fire(user_message.PLACED))

    def new_in(self, text: str) -> str:
        text = after_repeat(self.follows, text) if self.follows else text
        is_only_the_rest = self._so_far and text.strip() and after_repeat(self._so_far, text) == text
        return f"{self._so_far} {text.strip()}" if is_only_the_rest else text

    def has_final_text(self) -> bool:
        """Whether no more text is waited for, though some may still come."""
        return self.is_transcribed() or self.is_in("revisable")

    def is_transcribed(self) -> bool:
        return self.sealed_at is not None or self.is_in("late") or self.is_in("discarded")

    def is_speaking(self) -> bool:
        return self.ended is None and self.sealed_at is None

    def whole_text(self) -> str:
        """All that has been said under its item id."""
        return f"{self.follows} {self.text}".strip()

    def without_draft(self) -> str:
        return self._so_far if self.is_draft else self.text

    def take_final(self, text: str) -> None:
        self._so_far, self.is_draft = "", False
        self.restate(text)

    def take_draft(self, text: str) -> None:
        self.is_draft = True
        self.restate(text)

    def await_late_text(self, _: None) -> None:
        # With neither an id nor a draft, no later text can be recognised as this utterance's.
        if not (self.item or self.text):
            self.fire(user_message.GIVE_UP)
            return
        self._context.timers.start(self._timer, self._context.options.reply_timeout)
        self._context.tell("SlotOverdue", self)

    def erase(self, _: None) -> None:
        self.is_erased = True
        if self.text:
            self.speech = ""
            self._events.show_last("user", "", self, corrected=True)

    def keep_text(self, _: None) -> None:
        self._so_far = self.text

    def add_delta(self, delta: str) -> None:
        line, self.is_draft = self.add_speech(delta), False
        if delta and not delta.isspace():
            self._events.show("user", line, self)

    def restate(self, text: str) -> None:
        self._events.show("user", self.replace_speech(text), self)

    def seal_with(self, text: str) -> bool:
        corrected = self.text not in ("", text.strip())
        self.replace_speech(text)
        self.seal(None, corrected=corrected)
        return True

    def seal(self, _: object, *, corrected: bool = False) -> None:
        self._timer.stop()
        Slot.seal(self, None, corrected=corrected)

    def start_timer(self, _: object) -> None:
        context = self._context
        context.timers.start(self._timer, context.options.seal_timeout)

    def stop_timer(self, _: None) -> None:
        self._timer.stop()

    def time_out(self, _: None) -> None:
        self._context.tell("SlotTimedOut", self)


class AgentMessage(Slot, ReplyText, chart=agent_message.AgentMessageChart):
    role = "assistant"
    called_at: float | None = None
    last_word_at: float | None = None
    """Where the end of a reply is seen late, when it really ended. Played audio outranks this."""
    is_recording = is_written = False
    _timeline: Timeline | None = None
    # The deltas' text is kept here once a whole text has replaced it.
    _deltas = ""
    # The rest is the same as `unheard`, but with any space before it.
    _rest = ""

    def __init__(self, context: Context, on_sealed: Callable[[Slot], None]) -> None:
        Slot.__init__(self, context, on_sealed)
        self.reply = ""
        # This count is in bytes.
        self.audio_since_call = 0
        self._stamps: list[Stamp] = []

    @property
    def text(self) -> str:
        return self.reply.strip()

    def give_up(self) -> None:
        self.fire(agent_message.END)

    def seal_as(self, text: str) -> None:
        self.fire(agent_message.WHOLE_TEXT, text)
        self.fire(agent_message.END)

    def fix_place(self) -> bool:
        return bool(self.fire(agent_message.PLACED))

    def take(self, delta: str) -> None:
        if line := self.fire(agent_message.DELTA if delta.strip() else agent_message.SPACE, delta):
            self._events.show("assistant", line, self)

    def mark_written(self) -> None:
        self.is_written = True

    def awaits_tool(self) -> bool:
        return self.is_in("awaiting_tool")

    def trails_call(self, chunk: Chunk) -> bool:
        if not self.is_in("awaiting_tool"):
            return False
        self.audio_since_call += size_of(chunk)
        return self.audio_since_call <= _TRAILING_BYTES

    def add_stamp(self, text: str, start: float, end: float | None) -> None:
        if len(self._stamps) < limits.TIMESTAMPS:
            self._stamps.append(Stamp(text, start, end))

    def word_start(self, seconds: float) -> float | None:
        """When the word that is playing at this time began, if that is known."""
        stamp = next(
            (each for each in reversed(self._stamps) if each.start <= seconds and each.text.strip()), None
        )
        is_playing = stamp and (stamp.end is None or seconds < stamp.end) and len(stamp.text.split()) == 1
        return stamp.start if stamp and is_playing else None

    def last_word_start(self) -> float:
        return next((each.start for each in reversed(self._stamps) if has_words(each.text)), 0)

    def _timed(self) -> Timeline:
        self._timeline = self._timeline or Timeline(self._context.options.speech_rate)
        return self._timeline

    def is_ahead_of_text(self, played: Played) -> bool:
        return self._timed().is_past_the_end(self.text, played, self._stamps)

    def heard_text(self, played: Played) -> str:
        text = self.text
        return text[: self._timed().heard_length(text, played, self._stamps)].rstrip()

    def end_at_last_word(self) -> None:
        self.ended = self.last_word_at

    def break_off(self) -> None:
        """Flag it as interrupted. A server's closing text for a cut reply may be only its last piece."""
        shown, self.interrupted = self.text, True
        self._keep_deltas()
        if self.text != shown:
            self._events.show("assistant", self.text, self)

    def _keep_deltas(self) -> None:
        if self.is_in("restated") and self.interrupted and len(self._deltas) > len(self.text):
            self.reply = self._deltas

    def as_if_cut(self, played: Played | None) -> Message:
        """The message as it would stand if nothing more of it came or was heard."""
        text = max(self.text, self._deltas, key=len) if self.is_in("restated") else self.text
        heard = text if played is None else self.heard_text(played)
        rest = (text[len(heard) :] + self._rest).strip()
        return replace(self.message(), text=heard, unheard=rest, interrupted=True)

    def trim(self, played: Played) -> None:
        heard = self.heard_text(played)
        self._rest = self.text[len(heard) :] + self._rest
        self.reply, self.unheard, self.interrupted = heard, self._rest.strip(), True

    def start_reply(self, delta: str) -> str:
        self._note_text()
        return self.add_reply(delta.lstrip())

    def _note_text(self) -> None:
        # The first audio, if any comes, replaces this latency.
        if self.latency is None and self.called_at is not None:
            self.latency = self._context.timers.now - self.called_at

    def discard_text(self, _: None) -> None:
        self.reply = ""
        self._events.erase("assistant", self)

    def restate(self, text: str) -> str | None:
        self._note_text()
        shown, self.reply, self._deltas = self.text, text.lstrip(), self._deltas or self.text
        self._keep_deltas()
        return None if self.text == shown else self.text
