"""`TranscriptManager`: transcript deltas in; frames and finished messages out."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, cast

from .. import checks, limits
from ..errors import ArgumentTypeError
from ..machines.documented import turn
from ..machines.runtime.declaring import Event
from ..machines.runtime.machine import Machine, states_of
from ..shapes import ReservingSink, TranscriptFrame, TranscriptSink, transcript_frame
from ..text.halves import Halves
from .effects import Effects
from .reservations import Reservations
from .turn import Ending, Turn


class TranscriptManager:
    """Buffers both sides of a turn, and finalizes them into a sink.

    Feed it deltas as they arrive. Call `flush_input` and `save_output_prefix` before running a tool,
    and `flush` when the turn ends. Any callback may call any method. If one raises, the call's other
    effects still happen, and then the first exception propagates.
    """

    __slots__ = (
        "__weakref__",
        "_current_turn_id",
        "_effects",
        "_halves",
        "_reservations",
        "_sink",
        "_turn",
        "on_before_flush",
        "on_input_finalized",
        "on_input_reserved",
    )

    def __init__(
        self,
        sink: TranscriptSink,
        *,
        expects_authoritative_input: bool = False,
        current_turn_id: Callable[[], int | None] | None = None,
    ) -> None:
        for method in ("send_to_client", "add_user_message", "add_assistant_message"):
            if not callable(getattr(sink, method, None)):
                raise ArgumentTypeError(f"sink must have a {method} method")
            checks.function(f"the sink's {method}", getattr(sink, method))
        checks.flag("expects_authoritative_input", expects_authoritative_input)
        checks.function("current_turn_id", current_turn_id, optional=True)
        self.on_before_flush: Callable[[], object] | None = None
        """Called at the top of `flush`. Output that it hands in is part of the message."""
        self.on_input_finalized: Callable[[str], object] | None = None
        """Called with the user's text after its final frame."""
        self.on_input_reserved: Callable[[int], object] | None = None
        """Called with the turn id of a reserved slot: the moment to start a fallback timer."""
        self._sink = sink
        # These may never be called, so an async one is refused only when it is.
        pair = ("reserve_user_message", "seal_user_message")
        can_reserve = all(callable(getattr(sink, method, None)) for method in pair)
        self._current_turn_id = current_turn_id if expects_authoritative_input and can_reserve else None
        self._effects, self._halves = Effects(), Halves()
        self._reservations = Reservations(cast(ReservingSink, sink), self._effects, self._input_reserved)
        self._turn = Turn(self._write_user, self._write_reply)

    # A visible `__setattr__` would stop type checkers from flagging a misspelling.
    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            if name in ("on_before_flush", "on_input_finalized"):
                checks.function(name, value, optional=True)
            super().__setattr__(name, value)

    @property
    def states(self) -> Mapping[str, tuple[str, ...]]:
        """The turn chart's active states. They are for people to read, and change when the chart does."""
        return states_of(self._machines())

    def _machines(self) -> list[Machine]:
        return [self._turn]

    def __repr__(self) -> str:
        return f"<TranscriptManager {', '.join(self._turn.configuration)}>"

    def handle_input(self, text: str, turn_id: int | None = None) -> None:
        """Add a delta of the authoritative transcript. Another `turn_id` finalizes the utterance before."""
        if type(text) is not str or len(text) > limits.MESSAGE_CHARACTERS:
            checks.text("text", text)
        if not text.isascii():
            text = self._halves.mend("input", text)
        if turn_id is None:
            line = self._turn.fire(turn.SAME_UTTERANCE if text.strip() else turn.UTTERANCE_SPACE, text)
        else:
            checks.integer("turn_id", turn_id)
            self._make_room_for_writes()
            line = self._turn.add_identified(text, turn_id)
        if line:
            self._show({"type": "transcript", "role": "user", "text": line, "partial": True})

    def correct_input(self, text_delta: str) -> None:
        """Add a delta of the provider's own transcript, which counts until `handle_input` has text."""
        text_delta = self._checked("provider", text_delta)
        if line := self._turn.fire(
            turn.PROVIDER_TEXT if text_delta.strip() else turn.PROVIDER_SPACE, text_delta
        ):
            self._show(transcript_frame("user", line, partial=True) | {"corrected": True})

    def handle_input_partial(self, text: str) -> None:
        """Show a streaming STT's whole interim line. It is never stored."""
        checks.text("text", text)
        if line := text.strip():
            self._show(transcript_frame("user", line, partial=True))

    def show_interrupted_input_partial(self, text_delta: str) -> None:
        """Show a delta of speech that interrupted. Only `finalize_interrupted_input_partial` stores it."""
        text_delta = self._checked("display", text_delta)
        if line := self._turn.fire(
            turn.DISPLAY_TEXT if text_delta.strip() else turn.DISPLAY_SPACE, text_delta
        ):
            self._show(transcript_frame("user", line, partial=True))

    def handle_output(self, text: str) -> None:
        """Add a delta of the model's transcript."""
        if type(text) is not str:
            checks.text("text", text)
        if not text.isascii():
            text = self._halves.mend("output", text)
        if line := self._turn.fire(turn.OUTPUT if text.strip() else turn.OUTPUT_SPACE, text):
            frame: TranscriptFrame = {
                "type": "transcript",
                "role": "assistant",
                "text": line,
                "partial": True,
            }
            if self._effects.pending:
                self._show(frame)
            elif (result := self._sink.send_to_client(frame)) is not None:
                # This is `_show` written out, to save a call for each delta.
                checks.ran(result)

    def save_output_prefix(self) -> None:
        """Mark a tool call, so that words the model repeats after it are kept once."""
        self._turn.fire(turn.TOOL_CALL)

    def flush_input(self) -> None:
        """Finalize the user's text before a tool call, and lock that utterance until `flush`."""
        self._end_input(turn.FLUSH_INPUT)

    def finalize_interrupted_input_partial(self) -> bool:
        """Like `flush_input`, but falls back on text that was only shown. False if there is no text."""
        return self._end_input(turn.RECOVER)

    def flush(self) -> None:
        """End the turn: finalize the user's text, then the assistant's."""
        self._make_room_for_writes()
        if self._reservations.count >= limits.OPEN_RESERVATIONS:
            # A flush that is not allowed is refused before `on_before_flush` has run.
            self._ending(turn.FLUSH)
        effects, outermost = self._effects, self._turn.fire(turn.BEGIN_FLUSH)
        if outermost and self.on_before_flush is not None:
            effects.attempt(self.on_before_flush)
        effects.attempt(self._commit_turn)
        if outermost:
            effects.pending.append(self._end_flush)
        effects.run()

    def seal_reserved_input(self, turn_id: int, text: str) -> bool:
        """Seal a reserved slot with its authoritative transcript. False if none is outstanding."""
        checks.integer("turn_id", turn_id)
        checks.text("text", text)
        reservation = self._reservations.seal(turn_id, text)
        line = text.strip()
        if reservation and line and line != reservation.shown:
            reservation.shown = line
            self._queue_frame(transcript_frame("user", line, partial=False) | {"corrected": True})
        self._effects.run()
        return reservation is not None

    def seal_pending_input(self, turn_id: int | None = None) -> None:
        """Seal one reserved slot, or all of them, with the provisional text."""
        if turn_id is not None:
            checks.integer("turn_id", turn_id)
        self._effects.retry_writes()
        self._reservations.fall_back(turn_id)
        self._effects.run()

    def _checked(self, stream: str, delta: str) -> str:
        checks.text("text_delta", delta)
        return delta if delta.isascii() else self._halves.mend(stream, delta)

    def _show(self, frame: TranscriptFrame) -> None:
        if self._effects.pending:
            self._queue_frame(frame)
            self._effects.run()
        elif (result := self._sink.send_to_client(frame)) is not None:
            checks.ran(result)

    def _queue_frame(self, frame: TranscriptFrame) -> None:
        self._effects.pending.append(partial(self._sink.send_to_client, frame))

    def _make_room_for_writes(self) -> None:
        effects = self._effects
        if len(effects.writes) >= limits.PENDING_WRITES and not effects.pending:
            effects.retry_writes()
            try:
                effects.run()
            except Exception as error:
                raise limits.exceeded(limits.PENDING_WRITES, "writes that the sink has refused") from error

    def _ending(self, event: Event) -> Ending:
        turn_id, ask = None, self._current_turn_id
        if ask is not None and self._turn.would(event, "finalize_provisional", "finalize_display"):
            # A call made from inside the callback must not ask again.
            self._current_turn_id = None
            try:
                turn_id = ask()
            finally:
                self._current_turn_id = ask
        if turn_id is not None:
            checks.integer("the result of current_turn_id", turn_id)
            self._reservations.check_room(turn_id)
        return Ending(turn_id, recovered=event == turn.RECOVER)

    def _end_input(self, event: Event) -> bool:
        self._make_room_for_writes()
        finalized = bool(self._turn.fire(event, self._ending(event)))
        self._effects.run()
        return finalized

    def _end_flush(self) -> None:
        """It goes last, so that a `flush` from any callback of this one is still inside it."""
        if len(self._effects.pending) > 1:
            self._effects.pending.append(self._end_flush)
        else:
            self._turn.fire(turn.FLUSH_DONE)

    def _commit_turn(self) -> None:
        self._effects.retry_writes()
        self._turn.fire(turn.FLUSH, self._ending(turn.FLUSH))

    def _write_reply(self, text: str) -> None:
        self._effects.add_write(lambda: self._sink.add_assistant_message(text))
        self._queue_frame(transcript_frame("assistant", text, partial=False))

    def _write_user(self, text: str, ending: Ending) -> None:
        if ending.reserve_as is not None:
            self._reservations.reserve(ending.reserve_as, text)
        else:
            self._effects.add_write(lambda: self._sink.add_user_message(text))
        frame = transcript_frame("user", text, partial=False)
        self._queue_frame(frame | {"recovered": True} if ending.recovered else frame)
        self._effects.pending.append(partial(self._input_finalized, text))

    def _input_finalized(self, text: str) -> None:
        if self.on_input_finalized is not None:
            checks.ran(self.on_input_finalized(text))

    def _input_reserved(self, turn_id: int) -> None:
        if self.on_input_reserved is not None:
            checks.ran(self.on_input_reserved(turn_id))


def turn_of(manager: TranscriptManager) -> Turn:
    """For `turnkeeper verify`. It is not public."""
    return manager._turn
