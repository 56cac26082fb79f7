"""A cascade with no options, whose recogniser is late, changes its mind, and hears two people at once.

Each word that the caller says is a new one, so the history shows whether any was lost or stored twice.
"""

import random
from collections import Counter
from typing import Any, ClassVar

from ..audio import AudioFormat
from ..events import ReplyFailed, ToolCall
from .model import STEP, ConversationModel
from .properties import ANSWERED, KEPT, SLOTS_SEAL

# The audio has this many bytes a second.
_RATE = 4
# This many rounds are more than a tool loop is allowed.
_LONGER_THAN_A_LOOP = 25


class LateTextModel(ConversationModel):
    checks = (KEPT, ANSWERED, SLOTS_SEAL)
    quiet = ("wait",)
    options_off: ClassVar[dict[str, Any]] = {}

    def __init__(self, chance: random.Random) -> None:
        options: dict[str, Any] = {"reply_timeout": 3 * STEP, "stall_timeout": 4 * STEP, "max_history": None}
        options |= {"external_stt": chance.random() < 0.1}
        super().__init__("cascade", frozenset(), audio_format=AudioFormat("pcmu", _RATE), **options)
        self.texts: dict[str, list[str]] = {}
        """By speaker, the words of their latest utterance."""
        self.items: dict[str, str] = {}
        self.request: str | None = None
        self.calls: list[str] = []
        self.must_stay: dict[str, set[str]] = {}
        """By item, the final words that came before any reply's audio, and so must be in the history."""
        self.is_answered: set[str] = set()
        self.failures: list[str] = []

    def unfinished(self) -> str | None:
        return SLOTS_SEAL.name if self.core.history.slots else None

    def moves(self) -> list[str]:
        moves = ["wait", "wait", "starts a", "starts b", "stops", "drop"]
        for who in self.items:
            moves += [f"{move} {who}" for move in ("stops", "discards", "draft", "final", "blank", "resumes")]
        moves += ["say", "end", "call", "loop"] * bool(self.request)
        return moves + ["answer"] * bool(self.calls)

    def observe(self) -> None:
        for frame in self.conversation.data_to_send():
            self.request = frame.get("id")
            self.wire.reply_starts(frame if self.request else None)
        for event in self.conversation.events():
            self.calls += [event.call_id] if isinstance(event, ToolCall) else []
            self.failures += [event.cause] if isinstance(event, ReplyFailed) else []
        said = (each.text for each in self.conversation.history if each.role == "user" and not each.pending)
        for word, count in Counter(" ".join(said).split()).items():
            KEPT.require(count == 1, f"{word} is stored twice")
        if not self.core.options.external_stt:
            stored = " ".join(each.text for each in self.conversation.history).split()
            for word in set().union(*self.must_stay.values()).difference(stored):
                KEPT.require(False, f"{word} is lost")

    def drop(self) -> None:
        self.request, self.items = None, {}
        self.conversation.set_connected(False)
        self.conversation.set_connected(True)

    # The user.

    def starts(self, who: str) -> None:
        self.items[who], self.texts[who] = f"{who}{self.new_number()}", []
        self.resumes(who)

    def resumes(self, who: str) -> None:
        self.feed([{"type": "user_started", "item": self.items[who]}])

    def stops(self, who: str = "") -> None:
        self.feed([{"type": "user_stopped", "item": self.items.get(who)}])

    def discards(self, who: str) -> None:
        self.must_stay.pop(item := self.items.pop(who), None)
        self.feed([{"type": "user_stopped", "item": item, "how": "discarded"}])
        if self.new_number() % 2:
            self.feed(self.wire.transcribes(f"discarded{self.new_number()}", "final", item))

    def _hear(self, who: str, mode: str) -> None:
        self.texts[who].append(f"w{self.new_number()}")
        self.feed(self.wire.transcribes(" ".join(self.texts[who]), mode, self.items[who]))

    def draft(self, who: str) -> None:
        self._hear(who, "draft")

    def final(self, who: str) -> None:
        was_revisable = self.items[who] in self.must_stay
        self._hear(who, "final")
        if not (self.items[who] in self.is_answered or was_revisable):
            self.must_stay[self.items[who]] = set(self.texts[who])

    def blank(self, who: str) -> None:
        self.feed(self.wire.transcribes("", "final", self.items[who]))

    # The models.

    def say(self) -> None:
        self.is_answered.update(self.items.values())
        self.feed(self.wire.says(" Yes.") + self.wire.audio(bytes(_RATE * STEP)))

    def call(self) -> None:
        self.is_answered.update(self.items.values())
        self.feed(self.wire.calls(f"call_{self.new_number()}"))

    def end(self) -> None:
        self.request = None
        self.feed(self.wire.reply_ends())

    def answer(self) -> None:
        self.conversation.answer_tool(self.calls.pop(0), "result")

    def loop(self) -> None:
        """The model answers every request with a tool call."""
        for _ in range(_LONGER_THAN_A_LOOP):
            if not self.request:
                return
            self.call()
            self.end()
            self.observe()
            while self.calls:
                self.answer()
            self.observe()
        ANSWERED.require("tool loop" in self.failures, "a tool loop is never given up")
