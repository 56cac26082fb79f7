"""Puts text in the right message for a provider that names none, as the exchange chart directs."""

from typing import TYPE_CHECKING

from ._history import History
from ._slots import PROVIDER, ReplySlot, UserSlot
from .machines.exchange import ExchangeChart
from .machines.table import Machine

if TYPE_CHECKING:
    from ._floor import Floor


class Exchange(Machine, chart=ExchangeChart):
    __slots__ = ("_floor", "_history", "answer", "question")

    def __init__(self, history: History, floor: "Floor") -> None:
        super().__init__()
        self._history, self._floor = history, floor
        self.question: UserSlot | None = None
        self.answer: ReplySlot | None = None
        history.on_timeout = self._timed_out

    def speech_started(self) -> None:
        self._history.check_room()
        self.fire("speech_started")

    def speech_suspected(self) -> None:
        self._history.check_room()
        self.fire("speech_suspected")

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

    def reply_audio(self) -> None:
        if self.answer is None:
            self._history.check_room()
        self.row, act = self.row["output"]
        act(self, None)

    def reply_text(self, item: str | None, delta: str) -> bool:
        """Returns whether this was output. A lone space is not, and opens nothing."""
        if words := bool(delta.strip()):
            self.reply_audio()
        if self.answer is not None and (line := self.answer.reply.add(delta)):
            self._history.events.show("assistant", line)
        return words

    def tool_called(self) -> None:
        if self.answer is not None:
            self.answer.reply.fire("tool_call")

    def turn_complete(self) -> None:
        self.fire("turn_complete")

    def abandon_reply(self) -> None:
        self.flag_answer(None)
        self.fire("turn_complete")

    def drop_turn(self) -> None:
        # A slot sealed by the external STT has no deadline left that would release it.
        if self.question is not None and self.question.sealed_at is not None and self.question.heard:
            self.fire("release")

    def disconnected(self) -> None:
        self.fire("turn_complete")
        self.fire("release")

    def _timed_out(self, slot: UserSlot) -> None:
        if slot is self.question:
            self.fire("release")

    def open_question(self, _: object) -> None:
        self.question = self._history.open_utterance()

    def open_unsignalled(self, _: str) -> None:
        self.open_question(None)
        self.await_answer(None)
        self._floor.user_prompted()

    def open_before_answer(self, _: str) -> None:
        self.question = self._history.open_utterance(before=self.answer)
        self.await_answer(None)
        self._history.reply_began()

    def await_answer(self, _: object) -> None:
        assert self.question is not None
        self._history.await_answer(self.question)

    def keep_waiting(self, _: str) -> None:
        self.await_answer(None)
        self._floor.fire("prolong")

    def take_text(self, delta: str) -> None:
        assert self.question is not None
        self.question.heard = True
        self.question.add(delta)

    def release_if_transcribed(self, _: None) -> None:
        assert self.question is not None
        if self.question.heard:
            self.fire("release")

    def finish_question(self, _: None) -> None:
        question, self.question = self.question, None
        assert question is not None
        if question.ended is None:
            self._history.await_answer(question)
        question.report(PROVIDER)

    def open_answer(self, _: None) -> None:
        self.answer = ReplySlot(self._history)
        self._history.add(self.answer)
        self._history.reply_began()

    def flag_answer(self, _: None) -> None:
        if self.answer is not None:
            self.answer.interrupted = True

    def close_answer(self, _: None) -> None:
        answer, self.answer = self.answer, None
        assert answer is not None
        answer.fire("fallback")
