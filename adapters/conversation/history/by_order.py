"""Places text by order, for a provider that names no messages."""

from ...machines.items import agent_message, user_message
from ...machines.placing import by_order
from ...machines.runtime.declaring import Event
from ...machines.runtime.machine import Machine
from .history import History
from .placement import Placement
from .slots import AgentMessage, UserMessage


class ByOrder(Machine, Placement, chart=by_order.ByOrderChart):
    def __init__(self, history: History) -> None:
        super().__init__()
        self._history, self._context, self._events = history, history.context, history.context.events
        # This is the user's question, while there is one.
        self.latest: UserMessage | None = None
        self.spoken: AgentMessage | None = None

    def speech_started(self, item: str | None) -> None:
        self._history.check_room()
        self.fire(by_order.SPEECH_STARTED)

    def speech_suspected(self) -> None:
        self._history.check_room()
        self.fire(by_order.SPEECH_SUSPECTED)

    def speech_confirmed(self) -> None:
        self.fire(by_order.SPEECH_CONFIRMED)

    def speech_stopped(self) -> None:
        self.fire(by_order.SPEECH_STOPPED)

    def question_over(self) -> None:
        self.fire(by_order.QUESTION_OVER)

    def interrupted(self) -> None:
        self.fire(by_order.INTERRUPTED)

    def _open_question(self) -> None:
        """Open a question, unless one is open that can take more text."""
        if self.latest is not None and self.latest.is_in("sealed") and not self._context.options.external_stt:
            self.fire(by_order.LET_GO)
        if self.latest is None:
            self.fire(by_order.UNSIGNALLED_SPEECH)

    def user_text(self, item: str | None, delta: str) -> bool:
        if not delta.isascii():
            delta = self._history.halves.mend("user", delta)
        if not delta or delta.isspace():
            return self.latest is not None and bool(self.latest.fire(user_message.DELTA, delta))
        if self.latest is None or self.latest.sealed_at is not None:
            is_new = self.latest is None
            self._open_question()
            return bool(self.fire(by_order.USER_TEXT, delta)) and not is_new
        return bool(self.fire(by_order.USER_TEXT, delta))

    def _restate(self, event: Event, text: str) -> None:
        if text.strip():
            self._open_question()
            self.fire(by_order.USER_TEXT, "")
            self._question.fire(event, text)

    def user_draft(self, item: str | None, text: str) -> None:
        self._restate(user_message.DRAFT, text)

    def user_transcript(self, slot: UserMessage | None, text: str) -> None:
        self._restate(user_message.TRANSCRIPT, text)
        if self.latest is not None:
            self.latest.fire(user_message.NO_TRANSCRIPT)

    def _answer(self) -> AgentMessage:
        if not self._history.replies:
            self.fire(by_order.FIRST_OUTPUT)
        return self._history.replies[None]

    def voiced(self, item: str | None) -> AgentMessage:
        if self.spoken is None:
            self.fire(by_order.SPOKEN)
            self.spoken = self._answer()
        return self.spoken

    def reply_text(self, item: str | None, delta: str) -> bool:
        if (slot := self.spoken) is None:
            if delta.isspace():
                return False
            slot = self.voiced(None)
        delta = delta if delta.isascii() else self._history.halves.mend("assistant", delta)
        # This is `slot.take`, written out: one more call would add a twentieth to each delta.
        if line := slot.fire(
            agent_message.SPACE if not delta or delta.isspace() else agent_message.DELTA, delta
        ):
            self._events.show("assistant", line, slot)
        return True

    def written_text(self, delta: str) -> str | None:
        if not delta.isascii():
            delta = self._history.halves.mend("written", delta)
        if delta.isspace() and not self._history.replies:
            return None
        if not self.fire(by_order.WRITTEN):
            return "unspoken"
        self._answer().take(delta)
        return "shown"

    def timed(self, item: str | None, text: str, start: float, end: float | None) -> None:
        if self.spoken:
            self.spoken.add_stamp(text, start, end)

    def tool_called(self) -> None:
        if slot := self._history.replies.get(None):
            slot.fire(agent_message.TOOL_CALL)
            slot.audio_since_call = 0

    def turn_complete(self) -> None:
        self.fire(by_order.TURN_COMPLETE)

    def turn_dropped(self) -> None:
        # A question that the external STT has sealed has no deadline left that would let it go.
        if self.latest is not None and self.latest.is_in("sealed") and self.is_in("has_text"):
            self.fire(by_order.LET_GO)

    def timed_out(self, slot: object) -> None:
        if slot is self.latest:
            self.fire(by_order.LET_GO)

    def disconnected(self) -> None:
        self.fire(by_order.TURN_COMPLETE)
        self.fire(by_order.LET_GO)

    @property
    def _question(self) -> UserMessage:
        assert self.latest is not None
        return self.latest

    # Actions.

    def open_question(self, _: object) -> None:
        self.latest = self._history.open_utterance()
        self._context.tell("QuestionOpened")

    def open_finished_question(self, _: None) -> None:
        self.latest = self._history.open_utterance(late=True)
        self._history.end_speech(self.latest)
        self._context.tell("QuestionOpened")
        self._context.tell("SpeechUnsignalled")

    def open_before_answer(self, _: None) -> None:
        self.latest = self._history.open_utterance(before=self._history.replies[None])
        self._history.end_speech(self.latest)
        self._history.reply_began()

    def resume_speech(self, _: None) -> None:
        self._history.resume_speech(self._question)

    def end_speech(self, _: object) -> None:
        self._history.end_speech(self._question)
        self._question.stopped_at = self._context.timers.now

    def add_text(self, delta: str) -> None:
        self._question.fire(user_message.DELTA, delta)

    def prolong_question(self, delta: str) -> bool:
        question = self.latest
        assert question is not None
        question.ended = self._context.timers.now
        question.fire(user_message.LATE_DELTA, delta)
        return True

    def finish_question(self, _: object) -> None:
        question, self.latest = self._question, None
        question.fire(user_message.NO_TRANSCRIPT)

    def open_answer(self, _: None) -> None:
        self._history.open_reply(None)
        self._history.reply_began()

    def flag_answer(self, _: None) -> None:
        self._history.flag_replies()

    def close_answer(self, _: None) -> None:
        self.spoken = None
        self._history.close_replies()

    def discard_answer(self, _: None) -> None:
        for slot in self._history.replies.values():
            slot.fire(agent_message.DISCARD)
