"""Puts text in the right message for a provider that names none, as the exchange chart directs."""

from typing import TYPE_CHECKING

from ._slots import PROVIDER, UserSlot
from .machines.exchange import ExchangeChart
from .machines.table import Machine

if TYPE_CHECKING:
    from ._switchboard import Switchboard


class Exchange(Machine, chart=ExchangeChart):
    __slots__ = ("_board", "_history", "question")

    def __init__(self, board: "Switchboard") -> None:
        super().__init__()
        self._board, self._history = board, board.history
        self.question: UserSlot | None = None
        board.history.on_timeout = self._timed_out

    def speech_started(self) -> None:
        self._history.check_room()
        self.fire("speech_started")

    def speech_suspected(self) -> None:
        self._history.check_room()
        self.fire("speech_suspected")

    def confirm_early_speech(self) -> None:
        if self.question is not None and self.question.just_ended and not self.question.heard:
            self.fire("speech_confirmed")

    def speech_stopped(self) -> None:
        self.fire("speech_stopped")

    def user_text(self, item: str | None, delta: str) -> None:
        if delta.strip():
            if self.question is None:
                self._history.check_room()
            self.row, act = self.row["user_text"]
            act(self, delta)
        elif self.question is not None:
            self.question.add(delta)

    def open_reply(self, item: str | None) -> None:
        """Output has come, and no message is open for it."""
        self._history.check_room()
        self.fire("first_output")

    def turn_complete(self) -> None:
        self.fire("turn_complete")

    def drop_turn(self) -> None:
        # A slot sealed by the external STT has no deadline left that would release it.
        if self.question is not None and not self.question.pending and self.question.heard:
            self.fire("release")

    def disconnected(self) -> None:
        self.fire("turn_complete")
        self.fire("release")

    def _timed_out(self, slot: UserSlot) -> None:
        if slot is self.question:
            self.fire("release")

    def open_question(self, _: object) -> None:
        self.question = self._history.open_utterance()
        self._board.announcer.overtaken()

    def reopen_question(self, _: None) -> None:
        assert self.question is not None
        self._history.reopen(self.question)

    def open_unsignalled(self, _: str) -> None:
        self.open_question(None)
        self.await_answer(None)
        self._board.floor.fire("prompted")

    def open_before_answer(self, _: str) -> None:
        self.question = self._history.open_utterance(before=self._history.replies[None])
        self.await_answer(None)
        self._history.reply_began()

    def await_answer(self, _: object) -> None:
        assert self.question is not None
        self._history.await_answer(self.question)

    def take_more_text(self, delta: str) -> None:
        question = self.question
        assert question is not None
        question.heard, question.ended = True, self._history.timers.now
        question.add(delta)
        floor = self._board.floor
        floor.row, act = floor.row["prolong"]
        act(floor, None)

    def take_text(self, delta: str) -> None:
        assert self.question is not None
        self.question.heard = True
        self.question.add(delta)

    def release_if_transcribed(self, _: None) -> None:
        assert self.question is not None
        if self.question.heard:
            self.fire("release")

    def release_unless_early(self, _: None) -> None:
        """With an external STT the application marks utterances, and hears them before the provider does.

        So this interruption may be the question's own, and the text after it must not make a double.
        """
        assert self.question is not None
        if self.question.heard or not self._board.application_marks_speech:
            self.fire("release")

    def finish_question(self, _: None) -> None:
        question, self.question = self.question, None
        assert question is not None
        if question.ended is None:
            self._history.await_answer(question)
        question.report(PROVIDER)

    def open_answer(self, _: None) -> None:
        self._history.open_reply(None)
        self._history.reply_began()

    def flag_answer(self, _: None) -> None:
        self._history.flag_replies()

    def close_answer(self, _: None) -> None:
        self._history.close_replies()
