"""A cascade that holds its replies, among coughs, backchannels, late transcripts and waits.

Each sample of its audio is a new number, so the speaker can tell just what it is given.
"""

import json
import math
import random
import re
from array import array
from collections import deque
from functools import partial
from typing import Any

from ..audio import AudioFormat
from ..conversation.conversation import Conversation, core_of
from ..events import Audio, MessageCommitted, StopAudio, ToolCall
from .model import STEP, ConversationModel
from .properties import ANSWERED, IN_ORDER, NO_TRACE, NOTIFICATIONS_END, SLOTS_SEAL

# These are the samples in a second, the samples in a word, and the seconds in a moment.
_RATE, _WORD, _MOMENT = 8, 6, 0.25
_CHOICES: dict[str, list[Any]] = {
    "playback": ["auto", "reported", "realtime"],
    "barge_in_words": [None, None, 0, 1, 2],
    "barge_in_after": [0, 0, 2 * _MOMENT],
    "answer_after": [None, None, 0, 2 * _MOMENT, STEP],
    "resume_after": [_MOMENT, 1],
    "captions": ["generated", "heard"],
    "portable_prompts": [False, True],
}
# After this many sounds, only words hold a reply.
_MOST_SOUNDS = 3
_TEXTS = {"blank": "", "hum": "Mm-hm."}


class HoldingModel(ConversationModel):
    checks = (IN_ORDER, NO_TRACE, ANSWERED, SLOTS_SEAL, NOTIFICATIONS_END)
    quiet = ("wait",)

    def __init__(self, only: tuple[str, ...], chance: random.Random) -> None:
        options = {name: chance.choice(values) for name, values in _CHOICES.items()}
        format = AudioFormat("pcm16", _RATE)
        super().__init__(
            "cascade", frozenset(), audio_format=format, stall_timeout=20 * STEP, max_history=None, **options
        )
        self.options, self.item, self.text = self.core.options, "", ""
        self.speaking = self.is_stopped = False
        self._only = only
        self.waits_until = self.speech_began = 0.0
        self.speech_ends = math.inf
        """When speech with no end is taken to have stopped."""
        self.request: str | None = None
        # The reply under way has these words.
        self.words: list[str] = []
        self.samples = self.mark = self.reply_number = self.sounds = 0
        # The keys are words.
        self.first_sample: dict[str, int] = {}
        # The keys are samples.
        self.word_of: dict[int, str] = {}
        self.buffer = deque[int]()
        self.given: set[int] = set()
        # The keys are replies.
        self.next_to_play: dict[str, int] = {}
        # Each reply has the last sample that was given since the last stop.
        self.last_given: dict[str, int] = {}
        self.calls: list[str] = []
        self.shown_calls: set[str] = set()
        self.unanswered: set[str] = set()

    def unfinished(self) -> str | None:
        left = {
            SLOTS_SEAL: any(each.pending for each in self.conversation.history),
            NOTIFICATIONS_END: self.conversation.notifications,
            ANSWERED: self.unanswered,
        }
        return next((each.name for each, is_left in left.items() if is_left), None)

    def moves(self) -> list[str]:
        return [move for move in self._all_moves() if move.startswith(self._only)]

    def _all_moves(self) -> list[str]:
        moves = ["wait", *["moment"] * 4, "type", "interrupt", "drop", "move", "stops 0", "stops 3"]
        moves += ["stops"] * 3 if self.speaking else ["starts", "starts", "starts again", "stops_again"]
        moves += [f"hear {kind} {mode}" for kind in (*_TEXTS, "word") for mode in ("final", "draft")]
        moves += [
            "hear same final",
            "hear word delta",
            "hear word preview",
            "hear word unnamed",
            "hear hum unnamed",
        ]
        moves += ["notify normal", "notify high"] * (not self.conversation.notifications)
        moves += ["answer"] * bool(self.calls)
        return moves + [
            *["say"] * 6,
            "call",
            "tool_round",
            "end completed",
            "end completed",
            "end failed",
        ] * bool(self.request)

    # The checks.

    def observe(self) -> None:
        frames = self.conversation.data_to_send()
        for event in self.conversation.events():
            self._check_event(event)
        for frame in frames:
            self.request, self.words = frame.get("id"), []
            if self.request:
                self.is_stopped, self.sounds = False, 0
                self.wire.reply_starts(frame)
                self._check_prompt(frame["messages"])

    def _is_urgent(self) -> bool:
        return any(each.priority == "high" for each in self.conversation.notifications)

    def _check_output(self, what: str, reply: str) -> None:
        """A reply that has yet to begin, or has been stopped, must stay silent for the user."""
        is_silent = reply not in self.last_given and not self.buffer
        is_silent &= self.sounds <= _MOST_SOUNDS and self.now < self.speech_ends
        NO_TRACE.require(not (is_silent and self.speaking), f"{what} came while the user speaks")
        NO_TRACE.require(not (is_silent and self.now < self.waits_until), f"{what} came during the wait")

    def _check_event(self, event: object) -> None:
        match event:
            case Audio(data, mark):
                self.mark = mark
                for sample in array("H", data):
                    self._check_sample(sample)
            case StopAudio(mark):
                # Something urgent may cut a reply in the very step that releases it.
                IN_ORDER.require(
                    not self.is_stopped or self.request or self._is_urgent(), "the audio was stopped twice"
                )
                self.mark, self.last_given, self.is_stopped = mark, {}, True
                self.buffer.clear()
            case ToolCall(call_id):
                self._check_output(call_id, call_id.partition("c")[0])
                self.calls.append(call_id)
                self.shown_calls.add(call_id)
            case MessageCommitted(message) if message.role == "assistant" and not message.interrupted:
                last = self.first_sample[word := message.text.split()[-1]]
                played = self.next_to_play.get(word.partition("w")[0], 0)
                IN_ORDER.require(played > last, f"{word} is stored as heard, but was not played")

    def _check_sample(self, sample: int) -> None:
        word = self.word_of[sample]
        reply = word.partition("w")[0]
        self._check_output(word, reply)
        if reply in self.last_given:
            IN_ORDER.require(sample == self.last_given[reply] + 1, f"{word} is out of order")
        else:
            due = self.next_to_play.get(reply, self.first_sample[f"{reply}w0"])
            IN_ORDER.require(due - _WORD <= sample <= due, f"it went on from {sample}, not near {due}")
        self.last_given[reply], self.is_stopped = sample, False
        self.given.add(sample)
        self.buffer.append(sample)

    def _check_prompt(self, messages: list[dict[str, Any]]) -> None:
        written = json.dumps(messages)
        for word in re.findall(r"r\d+w\d+", written):
            NO_TRACE.require(
                self.first_sample[word] in self.given, f"{word} is in a prompt, but was never given"
            )
        for call_id in re.findall(r"r\d+c\d+", written):
            NO_TRACE.require(call_id in self.shown_calls, f"{call_id} is in a prompt, but was never shown")
        self.unanswered = {each for each in self.unanswered if each not in written}

    # Time, and the application.

    def moment(self) -> None:
        end = self.now + _MOMENT
        for _ in range(min(len(self.buffer), int(_MOMENT * _RATE))):
            sample = self.buffer.popleft()
            self.next_to_play[self.word_of[sample].partition("w")[0]] = sample + 1
        self.now = end
        if self.options.playback == "reported":
            self.conversation.played(self.mark - 2 * len(self.buffer))
        self.conversation.tick()

    def wait(self) -> None:
        # Nobody speaks for so long that it counts as a stall.
        if self.now > self.speech_began + 3 * STEP:
            self.stops()
        for _ in range(int(STEP / _MOMENT)):
            self.observe()
            self.moment()

    def type(self) -> None:
        self.waits_until = 0
        self.unanswered.add(text := f"typed{self.new_number()}.")
        self.conversation.send_text(text)

    def interrupt(self) -> None:
        self.unanswered.clear()
        self.conversation.interrupt()

    def notify(self, priority: Any) -> None:
        self.waits_until *= priority != "high"
        self.conversation.notify("news", priority=priority)

    def answer(self) -> None:
        self.conversation.answer_tool(self.calls.pop(0), "result")

    def _lose_socket(self) -> None:
        self.speaking, self.request, self.waits_until, self.item = False, None, 0, ""

    def drop(self) -> None:
        self._lose_socket()
        # A paused reply goes on, and may be stopped again at once.
        self.is_stopped = False
        self.conversation.set_connected(False)
        self.conversation.set_connected(True)

    def move(self) -> None:
        self._lose_socket()
        self.conversation = Conversation.from_snapshot(self.conversation.snapshot(), clock=lambda: self.now)
        self.core, self.is_stopped = core_of(self.conversation), False
        self.conversation.set_connected(True, restore=True)

    # The user.

    def starts(self, again: str = "") -> None:
        self.speaking, self.item = True, (again and self.item) or f"speech{self.new_number()}"
        self.speech_began, self.sounds = self.now, self.sounds + 1
        self.speech_ends = math.inf
        self.feed([{"type": "user_started", "item": self.item}])

    def stops(self, wait: str = "") -> None:
        if not (wait or self.speaking):
            return
        is_playing = not self.speaking and (self.buffer or (self.request and self.words))
        usual = self.options.answer_after
        seconds = float(wait) if wait else 0 if usual is None or callable(usual) else usual
        self.speaking, self.waits_until = False, 0 if is_playing or self._is_urgent() else self.now + seconds
        self.feed([{"type": "user_stopped", "wait": seconds if wait else None}])

    def stops_again(self) -> None:
        self.waits_until = 0
        self.feed([{"type": "user_stopped"}])

    def hear(self, kind: str, mode: str) -> None:
        self.text = self.text.upper() if kind == "same" else _TEXTS.get(kind, f"u{self.new_number()}.")
        # Nothing can revise a word that has no item.
        if mode == "unnamed" and kind == "word" and not self.item:
            self.unanswered.add(self.text)
        self.sounds += not self.speaking
        if self.speaking and mode in ("draft", "delta", "preview"):
            self.speech_ends = min(self.speech_ends, self.now + 5)
        item = None if mode == "unnamed" else self.item or None
        self.feed(self.wire.transcribes(self.text, "final" if mode == "unnamed" else mode, item))

    # The models.

    def _name(self, kind: str, number: int) -> str:
        self.reply_number = self.new_number() if not self.words else self.reply_number
        return f"r{self.reply_number}{kind}{number}"

    def say(self) -> None:
        word, start = self._name("w", len(self.words)), len(self.words) * _WORD / _RATE
        samples = range(self.samples + 1, self.samples + 1 + _WORD)
        self.words.append(word)
        self.samples, self.first_sample[word] = samples[-1], samples[0]
        self.word_of |= dict.fromkeys(samples, word)
        times = {"start": start, "end": start + _WORD / _RATE}
        self.feed([self.wire.says(f" {word}")[0] | times, *self.wire.audio(array("H", samples).tobytes())])

    def call(self) -> None:
        self.feed(self.wire.calls(self._name("c", self.new_number())))

    def tool_round(self) -> None:
        """The next reply is requested while the words before the call are still playing."""
        for step in (self.say, self.say, self.call, partial(self.end, "completed"), self.observe):
            step()
        if self.calls:
            self.answer()

    def end(self, outcome: str) -> None:
        self.request = None
        self.feed(self.wire.reply_ends(outcome))
