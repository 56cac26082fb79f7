"""What a sink must be asked to do, worked out without the charts: the oracle of `sink_machine`."""

from dataclasses import dataclass, field

from ..shapes import Role, TranscriptFrame, transcript_frame


@dataclass(eq=False)
class Entry:
    role: Role
    text: str
    reserved_as: int | None = None
    # The sink is due to be given this text.
    sealing: tuple[str | None] | None = None
    sealed: bool = False
    shown: str = ""

    @property
    def outstanding(self) -> bool:
        return self.reserved_as is not None and not self.sealed


@dataclass
class Contract:
    """Methods are named after the manager's, and return what it must return."""

    # None also stands for a manager that does not reserve.
    turn_id: int | None = None
    entries: list[Entry] = field(default_factory=list)
    frames: list[TranscriptFrame] = field(default_factory=list)
    authoritative: str = ""
    provisional: str = ""
    displayed: str = ""
    output: str = ""
    at_seam: bool = False
    utterance_id: int | None = None
    locked: bool = False
    locked_ids: set[int] = field(default_factory=set)

    def _grown(self, role: Role, text: str, delta: str, *, corrected: bool = False) -> str:
        if delta.strip():
            frame = transcript_frame(role, (text + delta).strip(), partial=True)
            self.frames.append(frame | {"corrected": True} if corrected else frame)
        return text + delta if (text + delta).strip() else ""

    def handle_input(self, text: str, turn_id: int | None) -> None:
        another = None not in (turn_id, self.utterance_id) and turn_id != self.utterance_id
        if turn_id in self.locked_ids or (another and not text.strip()) or (self.locked and not another):
            return
        if another:
            self._finalize_user()
            self.locked, self.displayed = False, ""
        if text.strip() and turn_id is not None:
            self.utterance_id = turn_id
        self.authoritative = self._grown("user", self.authoritative, text)

    def correct_input(self, delta: str) -> None:
        if not (self.locked or self.authoritative):
            self.provisional = self._grown("user", self.provisional, delta, corrected=True)

    def handle_input_partial(self, text: str) -> None:
        self._grown("user", "", text)

    def show_interrupted_input_partial(self, delta: str) -> None:
        if not self.locked:
            self.displayed = self._grown("user", self.displayed, delta)

    def handle_output(self, delta: str) -> None:
        """The caller sends no repeats, so a seam is one space."""
        if self.at_seam and delta.strip():
            self.output, delta, self.at_seam = self.output.rstrip(), " " + delta.lstrip(), False
        self.output = self._grown("assistant", self.output, delta)

    def save_output_prefix(self) -> None:
        self.at_seam = bool(self.output)

    def _finalize_user(self, *, recovered: bool = False) -> bool:
        text = (self.authoritative or self.provisional or self.displayed * recovered).strip()
        reserved_as = None if self.authoritative else self.turn_id
        self.authoritative = self.provisional = ""
        if text:
            if reserved_as is not None:
                self.seal_pending_input(reserved_as)
            self.entries.append(Entry("user", text, reserved_as))
            frame = transcript_frame("user", text, partial=False)
            self.frames.append(frame | {"recovered": True} if recovered else frame)
        return bool(text)

    def _lock(self, *, recovered: bool) -> bool:
        finalized, self.displayed = self._finalize_user(recovered=recovered), ""
        self.locked |= finalized
        if finalized and self.utterance_id is not None:
            self.locked_ids.add(self.utterance_id)
        return finalized

    def flush_input(self) -> None:
        self._lock(recovered=False)

    def finalize_interrupted_input_partial(self) -> bool:
        return self._lock(recovered=True)

    def flush(self) -> None:
        self._finalize_user()
        if text := self.output.strip():
            self.entries.append(Entry("assistant", text))
            self.frames.append(transcript_frame("assistant", text, partial=False))
        self.displayed = self.output = ""
        self.at_seam = self.locked = False
        self.utterance_id, self.locked_ids = None, set()

    def seal_reserved_input(self, turn_id: int, text: str) -> bool:
        waiting = [entry for entry in self.entries if entry.outstanding and entry.reserved_as == turn_id]
        taken = bool(waiting) and waiting[-1].sealing is None
        if taken:
            waiting[-1].sealing = (text,)
            if text.strip() not in ("", waiting[-1].shown):
                waiting[-1].shown = text.strip()
                self.frames.append(
                    transcript_frame("user", text.strip(), partial=False) | {"corrected": True}
                )
        self.seal_pending_input(turn_id)
        return taken

    def seal_pending_input(self, turn_id: int | None) -> None:
        for entry in self.entries:
            if entry.outstanding and turn_id in (None, entry.reserved_as):
                entry.sealing = entry.sealing or (None,)
