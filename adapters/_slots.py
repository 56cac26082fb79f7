"""A message that has its place in a conversation's history, but is not yet committed."""

from typing import TYPE_CHECKING, ClassVar

from ._events import Message
from ._reply import Reply
from ._types import Role, transcript_frame
from ._utterance import Utterance
from .machines.reservation import ReservationChart
from .machines.table import Machine

if TYPE_CHECKING:
    from ._history import History

PROVIDER, EXTERNAL = "provider", "external"

# Seconds by which the provider may signal speech that the application has already heard to its end.
# Longer would merge an utterance that the provider missed with the next one, and lose that one's text.
SIGNAL_LAG = 1


class Slot(Machine, chart=ReservationChart):
    __slots__ = ("began", "ended", "final", "history", "interrupted", "item", "placed", "sealed_at")
    role: ClassVar[Role]

    def __init__(self, history: "History") -> None:
        self.row = self.start
        self.history = history
        self.item: str | None = None
        self.placed = False  # true once the provider's ordering may no longer move it
        self.interrupted = False
        self.final = ""
        self.began = history.timers.now
        self.ended: float | None = None
        self.sealed_at: float | None = None

    def draft(self) -> str:
        raise NotImplementedError

    @property
    def pending(self) -> bool:
        return self.row.configuration[0] in ("open", "reserved")

    def message(self) -> Message:
        pending = self.pending
        return Message(self.role, self.draft().strip() if pending else self.final, self.interrupted, pending)

    def _sealed(self, *, corrected: bool = False) -> None:
        self.sealed_at = self.history.timers.now
        if self.final:
            frame = transcript_frame(self.role, self.final, partial=False)
            self.history.events.items.append(frame | {"corrected": True} if corrected else frame)
        self.history.commit_ready()

    def release(self, _: None) -> bool:
        self.history.commit(self)
        return True


class UserSlot(Slot):
    __slots__ = ("awaited", "heard", "turn_id", "utterance")
    role = "user"

    def __init__(self, history: "History") -> None:
        Slot.__init__(self, history)
        self.utterance = Utterance(self._keep)
        self.turn_id: int | None = None
        self.awaited = {PROVIDER, EXTERNAL} if history.options.external_stt else {PROVIDER}
        self.heard = False  # whether the provider has sent text for it, used or not

    def draft(self) -> str:
        return self.utterance.text

    @property
    def just_ended(self) -> bool:
        return self.ended is not None and self.history.timers.now - self.ended <= SIGNAL_LAG

    def add(self, delta: str) -> None:
        if PROVIDER in self.awaited and (line := self.utterance.add_provisional(delta)):
            self.history.events.show("user", line)

    def report(self, source: str, text: str = "") -> bool:
        """A transcriber has finished, perhaps with nothing. Returns whether its text is the final one."""
        if source not in self.awaited:
            return False
        self.awaited.remove(source)
        if text.strip():
            if EXTERNAL not in self.awaited:
                return bool(self.fire("transcript", text))
            if line := self.utterance.fire("provider_whole", text):
                self.history.events.show("user", line)
        if not self.awaited:
            self.fire("fallback")
        return False

    def time_out(self) -> None:
        history = self.history
        assert self.ended is not None
        deadline = self.ended + history.options.seal_timeout
        if deadline > history.timers.now:  # more of the utterance has come since
            history.timers.deadlines[self.time_out] = deadline
        else:
            history.on_timeout(self)
            self.fire("fallback")

    def start_waiting(self, _: None) -> None:
        self.history.timers.start(self.time_out, self.history.options.seal_timeout)

    def stop_waiting(self, _: None) -> None:
        self.history.timers.stop(self.time_out)

    def seal_with_transcript(self, text: str) -> bool:
        corrected = self.utterance.text.strip() not in ("", text.strip())
        self.utterance.add_authoritative(text, None)
        self._seal(corrected=corrected)
        return True

    def seal_with_fallback(self, _: None) -> None:
        self._seal(corrected=False)

    def _seal(self, *, corrected: bool) -> None:
        self.stop_waiting(None)
        self.utterance.fire("seal")
        self._sealed(corrected=corrected)

    def _keep(self, text: str, authoritative: bool, data: None) -> None:
        self.final = text


class ReplySlot(Slot):
    __slots__ = ("reply",)
    role = "assistant"

    def __init__(self, history: "History") -> None:
        Slot.__init__(self, history)
        self.reply = Reply()

    def draft(self) -> str:
        return self.reply.text

    def restate(self, text: str) -> None:
        shown = self.reply.text.rstrip()
        if text.strip() and (line := self.reply.fire("whole_text", text)) != shown:
            self.history.events.show("assistant", line)

    def seal_with_transcript(self, text: str) -> None:
        self.reply.fire("whole_text", text)
        self.seal_with_fallback(None)

    def seal_with_fallback(self, _: None) -> None:
        self.final = self.reply.fire("end") or ""
        self._sealed()
