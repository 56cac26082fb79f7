"""A message that has its place in a conversation's history, but is not yet committed."""

from collections.abc import Callable
from typing import ClassVar

from ...events import Message
from ...machines import reply, utterance
from ...machines.runtime.machine import Machine
from ...shapes import Role, transcript_frame
from ...text.reply import ReplyText
from ...text.utterance import UtteranceText
from ..context import Context
from ..signals import SlotTimedOut
from ..timers import Timer


class Slot(Machine):
    role: ClassVar[Role]
    item: str | None = None
    interrupted = False
    sealed_at: float | None = None
    committed_at: float | None = None
    number: int | None = None  # among the committed messages

    def __init__(self, context: Context, on_sealed: Callable[[], None]) -> None:
        Machine.__init__(self)
        self._context, self._on_sealed = context, on_sealed
        self.began = context.timers.now
        self.ended: float | None = None

    @property
    def text(self) -> str:
        raise NotImplementedError

    def give_up(self) -> None:
        """Seal it with the text that it has."""
        raise NotImplementedError

    def fix_place(self) -> bool:
        """Returns whether it could still be moved."""
        raise NotImplementedError

    def message(self) -> Message:
        return Message(self.role, self.text, self.interrupted, not self.is_in("sealed"))

    def seal(self, _: None, *, corrected: bool = False) -> None:
        self.sealed_at = self._context.timers.now
        if text := self.text:
            frame = transcript_frame(self.role, text, partial=False)
            self._context.events.items.append(frame | {"corrected": True} if corrected else frame)
        self._on_sealed()

    def allow_move(self, _: None) -> bool:
        return True


class UserSlot(Slot, UtteranceText, chart=utterance.UtteranceChart):
    role = "user"
    turn_id: int | None = None

    def __init__(self, context: Context, on_sealed: Callable[[], None]) -> None:
        Slot.__init__(self, context, on_sealed)
        self.speech = ""
        self._timer = Timer(self, utterance.SEAL_TIMEOUT)

    @property
    def text(self) -> str:
        return self.speech.strip()

    def give_up(self) -> None:
        self.fire(utterance.GIVE_UP)

    def fix_place(self) -> bool:
        return bool(self.fire(utterance.PLACED))

    def add_delta(self, delta: str) -> None:
        line = self.add_speech(delta)
        if delta.strip():
            self._context.events.show("user", line)

    def restate(self, text: str) -> None:
        self._context.events.show("user", self.replace_speech(text))

    def seal_with(self, text: str) -> bool:
        corrected = self.text not in ("", text.strip())
        self.replace_speech(text)
        self.seal(None, corrected=corrected)
        return True

    def seal(self, _: None, *, corrected: bool = False) -> None:
        self._timer.stop()
        Slot.seal(self, None, corrected=corrected)

    def start_timer(self, _: object) -> None:
        context = self._context
        context.timers.start(self._timer, context.options.seal_timeout)

    def stop_timer(self, _: None) -> None:
        self._timer.stop()

    def time_out(self, _: None) -> None:
        self._context.signals.append(SlotTimedOut(self))


class ReplySlot(Slot, ReplyText, chart=reply.ReplyChart):
    role = "assistant"

    def __init__(self, context: Context, on_sealed: Callable[[], None]) -> None:
        Slot.__init__(self, context, on_sealed)
        self.reply = ""
        self.audio_since_call = 0  # bytes

    @property
    def text(self) -> str:
        return self.reply.strip()

    def give_up(self) -> None:
        self.fire(reply.END)

    def fix_place(self) -> bool:
        return bool(self.fire(reply.PLACED))

    def discard_text(self, _: None) -> None:
        self.reply = ""

    def restate(self, text: str) -> str | None:
        shown, self.reply = self.text, text.lstrip()
        return None if self.text == shown else self.text
