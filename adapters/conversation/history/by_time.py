"""Places text by the times of its words, for a provider that marks no turns."""

import re
from collections import deque
from typing import Any, NamedTuple

from ...machines.items import user_message
from ...machines.placing import by_time
from ...machines.runtime.declaring import Event
from ...shapes import Role
from ..context import Part
from ..timers import Timer
from .history import History
from .placement import Placement
from .slots import AgentMessage

# Seconds. docs/limits.md has the recordings that they fit.
_SILENCE = 2.5
_TAKES_OVER = _PAUSE = 1
_CUT_WITHIN = 1.5
# A word's sound comes this many seconds after the word.
_AUDIO_LAG = 0.3
# Sound runs at most this many seconds past the last word.
_AUDIO_TAIL = 1.25
_ROUNDING = 1e-6

_LEADING = re.compile(r"(?:\s*[.,!?;:…。，、！？；：)”])*(?!\d)")
_CLOSES = re.compile(r"[.!?…。！？؟।][\"'”’)\s]*$")


class Word(NamedTuple):
    """One delta, which may be several words."""

    side: "Side"
    text: str
    start: float
    end: float


class Side:
    """One speaker's latest message."""

    slot: Any = None
    first = arrived = 0.0
    # A word closes if it ends a sentence.
    closes = False

    def __init__(self, timer: Timer) -> None:
        self.timer, self.words = timer, deque[Word](maxlen=200)

    def since(self, start: float) -> list[Word]:
        return [word for word in self.words if word.start >= start]


class ByTime(Part, Placement, chart=by_time.ByTimeChart):
    silence = _SILENCE
    """The seconds by the clock that end a message. A replay of bare events has no clock, and sets `inf`."""

    def __init__(self, history: History) -> None:
        super().__init__(history.context)
        self._history, self._timers = history, history.context.timers
        self._user = Side(Timer(self, by_time.USER_TIMEOUT))
        self._reply = Side(Timer(self, by_time.REPLY_TIMEOUT))

    def _is_open(self, side: Side) -> bool:
        return self.is_in("talking" if side is self._user else "speaking")

    def _append(self, side: Side, text: str) -> None:
        side.closes = bool(_CLOSES.search(text)) or (side.closes and not text.strip(" \"'”’)"))
        side.slot.take(text) if side is self._reply else side.slot.fire(user_message.DELTA, text)

    def look_at(self, role: Role, text: str, start: float | None, end: float | None) -> Word | None:
        side = self._user if role == "user" else self._reply
        text = text if text.isascii() else self._history.halves.mend(role, text)
        leading = _LEADING.match(text)
        cut = len(text) if text.isspace() else leading.end() if leading else 0
        # Punctuation belongs to what came before, and begins nothing.
        if cut and self._is_open(side):
            self._append(side, text[:cut])
        if not text[cut:].strip():
            if text[cut:] and self._is_open(side):
                self._append(side, text[cut:])
            return None
        start = self._timers.now if start is None else start
        word = Word(side, text[cut:], start, max(start, end or 0))
        lasts = {each: each.words[-1] for each in (self._user, self._reply) if self._is_open(each)}
        side.words.append(word)
        for each, last in lasts.items():
            if event := self._ending(each, last, start):
                self.fire(event, last)
        return word

    def _ending(self, side: Side, last: Word, now: float) -> Event | None:
        is_user, pause = side is self._user, now - last.end + _ROUNDING
        others = (self._reply if is_user else self._user).since(last.start)
        took_over = others and others[-1].end - others[0].start + _ROUNDING >= _TAKES_OVER
        spoke_in_pause = pause >= _PAUSE and any(word.end > last.end for word in others)
        if took_over or (spoke_in_pause and (is_user or side.closes)):
            return by_time.USER_OVER if is_user else by_time.REPLY_OVER
        return None if pause < _SILENCE else by_time.USER_OVER if is_user else by_time.REPLY_PAUSED

    def place(self, word: Word) -> None:
        self.fire(by_time.USER_WORD if word.side is self._user else by_time.REPLY_WORD, word)

    def ends_sentence(self) -> bool:
        return self.is_in("speaking") and self._reply.closes

    def voiced(self, item: str | None) -> AgentMessage | None:
        """The model sends audio all the time, so audio belongs to a reply only while that has words."""
        speaks = self.is_in("speaking") and self._timers.now - self._reply.arrived <= _AUDIO_TAIL
        return self._reply.slot if speaks else None

    def turn_complete(self) -> None:
        self.fire(by_time.REPLY_LOST)
        self._history.close_replies()

    def disconnected(self) -> None:
        self.fire(by_time.USER_OVER)
        # The next session's times start again.
        for side in (self._user, self._reply):
            side.slot = None
            side.words.clear()

    def follow_tools(self, *, blocking: bool) -> None:
        self.fire(by_time.TOOLS_BLOCK if blocking else by_time.TOOLS_DONE)

    def end_open_reply(self) -> None:
        self.fire(by_time.REPLY_OVER)

    # Actions.

    def open_question(self, word: Word) -> None:
        before = self._reply.slot if self._reply.first >= word.start else None
        self._user.slot, self._user.first = self._history.open_utterance(before), word.start
        self.tell("WordsBegan")

    def open_reply(self, word: Word) -> None:
        before = self._user.slot if self._user.first > word.start else None
        self._reply.slot, self._reply.first = self._history.open_reply(None, before), word.start

    def add_word(self, word: Word) -> None:
        side = word.side
        side.arrived = self._timers.now
        self._timers.start(side.timer, self.silence)
        self._append(side, word.text)
        if side is self._reply:
            side.slot.add_stamp(
                word.text, *(each - side.first + _AUDIO_LAG for each in (word.start, word.end))
            )

    def end_question(self, last: Word | None) -> None:
        user = self._user
        user.timer.stop()
        self._history.end_speech(user.slot)
        user.slot.ended = user.arrived
        user.slot.fire(user_message.NO_TRANSCRIPT)
        self.tell("WordsEnded", bool(self._reply.since((last or user.words[-1]).start)))

    def end_reply(self, last: Word | None) -> None:
        reply = self._reply
        reply.timer.stop()
        ended = (last or reply.words[-1]).start
        over_it = (
            word.start > reply.first and abs(word.start - ended) <= _CUT_WITHIN for word in self._user.words
        )
        reply.slot.last_word_at = reply.arrived
        if not self._context.options.playback:
            reply.slot.end_at_last_word()
        self.tell("ReplyInferredOver", not reply.closes and any(over_it))

    def start_timer(self, _: None) -> None:
        self._timers.start(self._reply.timer, self.silence)

    def stop_timer(self, _: None) -> None:
        self._reply.timer.stop()
