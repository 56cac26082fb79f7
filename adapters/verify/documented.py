"""Models of the two documented classes, driven through their public methods."""

from collections.abc import Callable, Hashable

from ..documented.queue import BackgroundNotificationQueue, waiting_of
from ..documented.transcript import TranscriptManager, turn_of
from ..shapes import TranscriptFrame, Turn
from .model import BaseModel
from .properties import BUSY, HELD, KEPT, LOCK, NOTIFICATIONS_END, RANK, SEALED_ONCE, SLOTS_SEAL

TURNS = NOTIFICATIONS = 3


class RefusedError(Exception):
    pass


class ManagerModel(BaseModel):
    """Its own sink. User text is one letter a source: authoritative, provisional or displayed."""

    checks = (RANK, LOCK, KEPT, SEALED_ONCE, SLOTS_SEAL)
    quiet = ("seal_pending",)

    def __init__(self) -> None:
        self.turn = 0
        self.manager = TranscriptManager(
            self, expects_authoritative_input=True, current_turn_id=lambda: self.turn
        )
        # This is the highest source that the open utterance has had.
        self.best = ""
        # The text is numbered, so that it must come out exactly.
        self.said: list[str] = []
        self.on_seal: Callable[[], None] | None = None
        self.utterance: int | None = None
        self.locked = False
        self.locked_ids: frozenset[int | None] = frozenset()
        self.unsealed: dict[object, int] = {}
        self.written: list[str] = []
        self.refusing = self.sealed_again = False

    def send_to_client(self, frame: TranscriptFrame) -> None:
        corrected_live = frame["partial"] and frame.get("corrected")
        RANK.require(not (corrected_live and self.best == "a"), "a correction was shown over the transcript")

    def add_user_message(self, text: str) -> None:
        LOCK.require(not self.locked, "a second user message came from a locked utterance")
        RANK.require(self.best != "a" or set(text) <= {"a", " "}, f"stored {text!r}")
        self.written.append(text[0])

    def add_assistant_message(self, text: str) -> None:
        self.written += text.split()

    def reserve_user_message(self, text: str) -> object:
        self.add_user_message(text)
        self.unsealed[slot := object()] = self.turn
        return slot

    def seal_user_message(self, slot: object, text: str | None = None) -> bool:
        if self.refusing:
            raise RefusedError
        if (call_back := self.on_seal) is not None:
            self.on_seal = None
            call_back()
        self.sealed_again |= self.unsealed.pop(slot, None) is None
        return True

    def apply(self, move: str) -> None:
        try:
            super().apply(move)
        finally:
            # This check is not in the sink, where the manager would take a failure for a store that is down.
            SEALED_ONCE.require(not self.sealed_again, "the sink was asked to seal a slot again")

    def key(self) -> Hashable:
        turn = turn_of(self.manager)
        ids = (turn.utterance_id, frozenset(turn.locked_ids or ()), self.utterance, self.locked_ids)
        # Turn ids go round, so only their distance from the current one matters.
        unsealed = tuple(sorted((turn - self.turn) % TURNS for turn in self.unsealed.values()))
        return turn.configuration, ids, unsealed, self.best, min(len(self.said), 2), self.locked

    def moves(self) -> list[str]:
        return [
            *("provisional", "authoritative", "authoritative 1", "authoritative 2", "displayed", "output"),
            *("spaces", "tool_call", "flush_input", "recover", "flush", "flush_twice"),
            *(f"{move} {age}" for move in ("seal", "seal_refused", "seal_twice") for age in range(TURNS)),
            *["seal_pending"] * bool(self.unsealed),
        ]

    def unfinished(self) -> str | None:
        return SLOTS_SEAL.name if self.unsealed else None

    def _expect(self, letters: str) -> None:
        written, self.written = "".join(self.written), []
        KEPT.require(written == letters, f"stored {written!r} where {letters!r} was due")

    def _hear(self, source: str) -> None:
        if not self.locked:
            self.best = max(self.best, source, key=["", "d", "p", "a"].index)

    def provisional(self) -> None:
        self._hear("p")
        self.manager.correct_input("p")

    def displayed(self) -> None:
        self._hear("d")
        self.manager.show_interrupted_input_partial("d")

    def authoritative(self, given: str | None = None) -> None:
        turn_id = None if given is None else int(given)
        another = None not in (turn_id, self.utterance) and turn_id != self.utterance
        if (turn_id is not None and turn_id in self.locked_ids) or (self.locked and not another):
            self.manager.handle_input("a", turn_id)
            return
        due = "a" if another and not self.locked else ""
        self.locked, self.best, self.utterance = False, "a", turn_id or self.utterance
        self.manager.handle_input("a", turn_id)
        self._expect(due)

    def output(self) -> None:
        self.said.append(f"o{len(self.said)}")
        self.manager.handle_output(f" {self.said[-1]}")

    def spaces(self) -> None:
        manager = self.manager
        for add in (manager.handle_input, manager.correct_input, manager.show_interrupted_input_partial):
            add(" ")
        manager.handle_output(" ")

    def tool_call(self) -> None:
        self.manager.save_output_prefix()

    def _finalized(self, due: str) -> None:
        self._expect(due)
        self.best = ""
        if due:
            self.locked, self.locked_ids = True, self.locked_ids | {self.utterance}

    def flush_input(self) -> None:
        self.manager.flush_input()
        self._finalized(self.best.strip("d"))

    def recover(self) -> None:
        self.manager.finalize_interrupted_input_partial()
        self._finalized(self.best)

    def flush(self) -> None:
        self.manager.flush()
        self._expect(self.best.strip("d") + "".join(self.said))
        self.best, self.said, self.utterance = "", [], None
        self.locked, self.locked_ids, self.turn = False, frozenset(), (self.turn + 1) % TURNS

    def flush_twice(self) -> None:
        self.manager.on_before_flush = self.manager.flush
        self.flush()
        self.manager.on_before_flush = None

    def seal(self, age: str) -> None:
        self.manager.seal_reserved_input((self.turn - int(age)) % TURNS, "a")

    def seal_refused(self, age: str) -> None:
        self.refusing = True
        try:
            self.seal(age)
        except RefusedError:
            pass
        finally:
            self.refusing = False

    def seal_twice(self, age: str) -> None:
        """Three callers race for a slot while the sink is busy sealing it."""

        def race() -> None:
            self.seal(age)
            self.seal(age)
            self.manager.seal_pending_input((self.turn - int(age)) % TURNS)

        self.on_seal = race
        self.seal(age)
        self.on_seal = None

    def seal_pending(self) -> None:
        self.manager.seal_pending_input()


class QueueModel(BaseModel):
    checks = (HELD, BUSY, NOTIFICATIONS_END)
    quiet = ("release", "turn_complete")

    def __init__(self, message_truncation: bool) -> None:
        self.queue = BackgroundNotificationQueue(self._send, len, message_truncation)
        self.may_cut_in = message_truncation
        self.held = self.audible = self.hold_on_send = False
        self.unsent = 0

    def _send(self, turns: list[Turn], high: bool) -> None:
        HELD.require(not self.held, "sent while held")
        BUSY.require(not self.audible or (high and self.may_cut_in), "sent over the model's audio")
        self.unsent -= 1
        if self.hold_on_send:
            self.queue.on_turn_complete()
            self.hold()

    def key(self) -> Hashable:
        return waiting_of(self.queue), self.held, self.audible, self.unsent

    def moves(self) -> list[str]:
        offers = ["offer normal", "offer high"] * (self.unsent < NOTIFICATIONS)
        ends = ["held_turn_complete", "release"] if self.held else ["turn_complete", "hold_during_send"]
        return [*offers, "hold", "keep_released", "audio", "reset_audio", "interrupt", *ends]

    def unfinished(self) -> str | None:
        return NOTIFICATIONS_END.name if self.unsent else None

    def offer(self, priority: str) -> None:
        self.unsent += 1
        # The priority is carried to `_send` as `turn_complete`.
        high = priority == "high"
        self.queue.send_or_queue([], high, priority="high" if high else "normal")

    def hold(self) -> None:
        self.held = True
        self.queue.set_held(True)

    def release(self) -> None:
        self.held = False
        self.queue.set_held(False)

    def audio(self) -> None:
        self.audible = True
        self.queue.mark_audio_received()

    def reset_audio(self) -> None:
        self.audible = False
        self.queue.reset_audio()

    def interrupt(self) -> None:
        self.queue.mark_interrupted()

    def turn_complete(self) -> None:
        self.audible = False
        self.queue.on_turn_complete()

    def hold_during_send(self) -> None:
        self.hold_on_send = True
        self.turn_complete()
        self.hold_on_send = False

    keep_released, held_turn_complete = release, turn_complete
