"""All that an application and a well-behaved provider can do in a call."""

import json
import math
import random
from typing import Any, ClassVar

from ...audio import AudioFormat
from ...conversation.conversation import Conversation, core_of
from ...provider import ReplyStarted
from .. import properties as must
from ..model import STEP
from .checks import Checks, as_it_stands

# The audio has this many bytes a second.
_RATE = 4
_CHOICES: dict[str, list[Any]] = {
    "playback": ["auto", "auto", None, "reported", "realtime"],
    "max_batch": [1, 3],
    "max_attempts": [1, 2, 3],
    "barge_in_after": [0, 0, STEP / 2, math.inf],
    "idle_after": [None, STEP],
    "stall_timeout": [STEP * 3, STEP * 8],
    **{name: [False, True] for name in ("status_events", "frame_ids")},
    "external_stt": [False, False, True],
}
# The provider's moves are repeated, or the application's many moves would leave them no room.
_OFTEN = 6
_NOTIFICATIONS = ("normal", "high", "protected", "expiring", "keyed", "once")


class WholeModel(Checks):
    quiet: ClassVar[tuple[str, ...]] = (
        "wait",
        "release",
        "connect",
        "leave",
        "speech_stops",
        "playing no",
        "suspect no",
    )

    def __init__(self, provider: str, only: tuple[str, ...], chance: random.Random) -> None:
        """It makes `only` the moves that begin with one of these."""
        options = {name: chance.choice(values) for name, values in _CHOICES.items()}
        options["realtime_text"] = provider == "gemini" and chance.random() < 0.2
        options["captions"] = chance.choice(["generated", "heard"]) if options["playback"] else "generated"
        # `HoldingModel` judges held replies.
        options |= {"barge_in_words": 0, "answer_after": 0}
        format = AudioFormat("pcmu", _RATE)
        super().__init__(
            provider,
            audio_format=format,
            speech_rate=3,
            background_tools=["slow"],
            max_history=None,
            **options,
        )
        # This reply is under way.
        self.reply: str | None = None
        self.replied_at, self.is_moving = 0.0, False
        self.calls: list[str] = []
        self.has_called: set[str | None] = set()
        self._item = "u"
        self.has_handle, self._only, self._names_speech = False, only, chance.random() < 0.5

    def moves(self) -> list[str]:
        return [move for move in self._all_moves() if move.startswith(self._only)]

    def _all_moves(self) -> list[str]:
        conversation = self.conversation
        if conversation.closed:
            return []
        moves = ["wait", "release" if self.held else "hold", "interrupt", "type", "playing no", "playing yes"]
        moves += [
            "renew",
            "renew now",
            "idle",
            "move",
            "job",
            "suspect no" if self.suspects else "suspect yes",
        ]
        moves += ["hang_up", "close"] * (self.now > 10 * STEP) + ["add_context"] * (len(self.contexts) < 3)
        moves += [f"notify {kind}" for kind in _NOTIFICATIONS] * (len(self.states) < 4)
        moves += ["notify recording", "notify protected recording"] * (
            self.options.gives_audio and len(self.states) < 4
        )
        moves += ["notify filler recording", "notify filler recording late"] * bool(
            self.options.gives_audio and self.calls and len(self.states) < 4
        )
        moves += ["cancel"] * bool(self.states) + ["answer", "answer quietly"] * bool(self.calls)
        moves += ["play"] * (self.options.playback in ("auto", "reported") and self.heard < self.mark)
        moves += ["condense"] * bool(self.core.history.committed)
        moves += ["transcribed"] * bool(self.options.external_stt and conversation.turn_id)
        if self.offline:
            return (
                moves + ["connect", *["connect resumed"] * (self.has_handle and not self.renewing)] * _OFTEN
            )
        leaves = ["leave"] * _OFTEN * (self.is_moving)
        return [*moves, "drop", *["wait", *leaves, *self._provider_moves()] * _OFTEN]

    def _provider_moves(self) -> list[str]:
        moves = ["speech_stops" if self.speaking else "speech_starts", "hear"]
        # A cascade's text needs no speech signal.
        if not (self.speech_began or self.provider == "cascade"):
            moves.pop()
        moves += ["speech_starts again"] * (self.provider == "cascade" and not self.speaking)
        moves += ["hear blank"] * (self.provider == "cascade") + ["give_handle"] * (self.provider == "gemini")
        if self.reply:
            moves += ["next_message", "start_again", "generate"] * (self.provider == "gemini")
            moves += ["say text", "say audio"]
            return [*moves, "say", "call tool", "call slow", "end completed", "end cancelled", "end failed"]
        asked = ["start asked", "refuse"][: 1 + (self.provider != "cascade")] * bool(self.request)
        return (
            moves
            + asked
            + ["start"] * (self.provider != "cascade")
            + ["start_thinking"] * (self.provider == "gemini")
        )

    def observe(self) -> None:
        super().observe()
        if self.move_made.startswith(("start", "say", "call", "next_message")):
            self.replied_at = self.now
        is_cascade = self.provider == "cascade"
        has_spoken = bool(self.words.get(self.reply or ""))
        patience = self.options.stall_timeout if has_spoken or not is_cascade else self.options.reply_timeout
        if self.now >= self.replied_at + patience or (is_cascade and (self.request or self.was_cancelled)):
            # The provider has let the reply stall, or has been told to stop.
            self.reply = None
        if self.moving_is_new():
            must.RENEWED.require(not self.speaking, "the session is left while the user speaks")
            is_replying = self.reply and has_spoken and self.reply not in self.has_called
            must.RENEWED.require(not is_replying, "the session is left in the middle of a reply")

    def moving_is_new(self) -> bool:
        """Whether the library has just told its shell to leave the session, and by its own choice."""
        was_moving, self.is_moving = self.is_moving, self.core.router.ready_to_move
        return self.is_moving and not (was_moving or self.offline or self.move_made in ("renew now", "close"))

    def _text(self, kind: str) -> str:
        text = f"{kind}{self.new_number()}"
        self.after_renewal |= {text} if self.renewing else set()
        return text

    # The application's moves.

    def wait(self) -> None:
        self.speaking &= self.now + STEP - self.speech_began < self.options.stall_timeout
        super().wait()

    def playing(self, word: str) -> None:
        self.conversation.set_playing(word == "yes")

    def suspect(self, word: str) -> None:
        self.suspects = word == "yes"
        self.conversation.set_user_speaking(self.suspects)

    def interrupt(self) -> None:
        self.was_interrupted = True
        self.conversation.interrupt()

    def type(self) -> None:
        self.was_interrupted &= self.provider != "gemini"
        self.conversation.send_text(self._text("typed"))

    def idle(self) -> None:
        self.conversation.set_idle_after(None if self.core.options.idle_after else STEP)

    def job(self) -> None:
        self.core.set_working(self.new_number() % 2 == 0)

    def hang_up(self) -> None:
        self.conversation.close(when_heard=True)

    def close(self) -> None:
        self.conversation.close()

    def add_context(self) -> None:
        self.contexts.append(self._text("context"))
        self.conversation.add_context(self.contexts[-1])

    def condense(self) -> None:
        self.conversation.condense("summary", through=self.core.history.committed[-1].id)

    def transcribed(self) -> None:
        self.conversation.transcribed(self.conversation.turn_id or 0, "exact")

    def notify(self, *kinds: str) -> None:
        text = self._text("recorded" if "recording" in kinds else "news")
        self.protected |= {text} if "protected" in kinds else set()
        self.fillers |= {text} if "filler" in kinds else set()
        self.allowed |= {text: 1} if "once" in kinds else {}
        self.conversation.notify(
            text,
            priority="high" if "high" in kinds else "normal",
            expires_in=STEP if "expiring" in kinds else None,
            key="key" if "keyed" in kinds else None,
            max_attempts=self.allowed.get(text),
            interruptible="protected" not in kinds,
            audio=bytes(2 * _RATE * STEP) if "recording" in kinds else None,
            during=self.calls[0] if "filler" in kinds else None,
            delay=STEP * ("late" in kinds),
        )

    def cancel(self) -> None:
        self.unwanted.add(first := next(iter(self.states)))
        first.cancel()

    def answer(self, quietly: str = "") -> None:
        if self.conversation.answer_tool(self.calls.pop(0), text := self._text("result"), reply=not quietly):
            self.owed |= set() if quietly else {text}

    def play(self) -> None:
        self.heard = min(self.heard + _RATE * STEP, self.mark)
        self.conversation.played(self.heard)

    def renew(self, now: str = "") -> None:
        self.renewing, self.has_handle = True, False
        self.core.renew(bool(now))

    def _lose_socket(self) -> None:
        self.offline, self.speaking, self.reply, self.request, self.speech_began = True, False, None, None, 0

    def drop(self) -> None:
        self._lose_socket()
        self.conversation.set_connected(False)

    # A renewal leaves its socket as a drop does.
    leave = drop

    def connect(self, resumed: str = "") -> None:
        self.given = self.at_handle.copy() if resumed else type(self.given)()
        self.offline = self.renewing = False
        self.has_handle &= bool(resumed)
        self.after_renewal.clear()
        self.core.carry_on(bool(resumed))

    def move(self) -> None:
        old, snapshot = self.conversation, json.loads(json.dumps(self.conversation.snapshot()))
        # What a goodbye waits for does not move.
        if snapshot["state"] != "open":
            return
        self.conversation = Conversation.from_snapshot(snapshot, clock=lambda: self.now)
        self.core, self.states, self.lines = core_of(self.conversation), {}, {}
        self.status, self.has_handle, self.renewing = (
            type(self.status)("listening", "quiet", True),
            False,
            False,
        )
        self.mark = self.heard = snapshot["mark"]
        self._lose_socket()
        old.set_connected(False)
        moved, dropped = as_it_stands(self.conversation), as_it_stands(old)
        must.SNAPSHOT.require(moved == dropped, f"{moved} is not {dropped}")

    # The provider's moves.

    def give_handle(self) -> None:
        """Not straight after a session's first frames, which a handle may not cover."""
        if self.final and not self.renewing and self.reply:
            self.has_handle, self.at_handle = True, self.given.copy()
            self.feed([{"sessionResumptionUpdate": {"newHandle": "handle"}}])

    def speech_starts(self, again: str = "") -> None:
        self.speaking, self.speech_began = True, self.now
        self._item = self._item if again else self._text("u")
        named = {"item": self._item} if self.provider == "cascade" and self._names_speech else {}
        self.feed([event | named for event in self.wire.speech_starts()])

    def speech_stops(self) -> None:
        self.speaking = False
        self.feed(self.wire.speech_stops())

    def hear(self, blank: str = "") -> None:
        self.feed(self.wire.transcribes("" if blank else self._text(" u")))

    def start(self, asked: str = "") -> None:
        self.reply = f"r{self.new_number()}"
        self.words[self.reply] = []
        self.feed(self.wire.reply_starts(self.request if asked else None))
        self.request, self.was_overtaken = None if asked else self.request, self.was_overtaken or not asked

    def start_thinking(self) -> None:
        self._new_words()
        self.feed(self.wire.thinks())

    def generate(self) -> None:
        """The reply has all come, but its end has not."""
        self.feed(self.wire.content(generationComplete=True))
        # A reply that the model then begins by itself joins this reply.
        self.reply, self.words = None, {}

    def refuse(self) -> None:
        self.may_unmute = True
        self.feed(self.wire.refuses(self.request))
        self.request = None

    def say(self, only: str = "") -> None:
        if only != "audio":
            words = self.words[self.reply or ""]
            words.append(f"{self.reply}w{len(words)}")
            self.feed(self.wire.says(f" {words[-1]}"))
        if only != "text":
            self.feed(self.wire.audio(bytes(_RATE * STEP)))

    def call(self, name: str) -> None:
        self.calls.append(f"call_{self.new_number()}")
        self.may_unmute = True
        self.feed(self.wire.calls(self.calls[-1], name))
        # Gemini's words may go on in another message.
        if self.provider == "gemini":
            self._new_words()
        self.has_called.add(self.reply)

    def _new_words(self) -> None:
        self.reply = f"r{self.new_number()}"
        self.words = {self.reply: []}

    def next_message(self) -> None:
        self.feed(self.wire.content(generationComplete=True) + self.wire.turn_completes("IN_PROGRESS"))
        self._new_words()

    def start_again(self) -> None:
        """Gemini has no such event, but another provider with its traits may."""
        with self.core.input("receive"):
            self.core.take([ReplyStarted()])

    def end(self, how: str) -> None:
        self.reply, wire = None, self.wire
        if how == "failed":
            self.feed(wire.is_stopped() if self.provider == "gemini" else wire.reply_ends("failed"))
        else:
            self.feed(wire.reply_ends() if how == "completed" else wire.reply_is_cut())


class DuplexModel(WholeModel):
    """Words from either side at any time, and a backend that calls the tools."""

    quiet = (*WholeModel.quiet, "backend_ends")
    is_delegating, skipped = False, 0

    def _provider_moves(self) -> list[str]:
        self.wire.now = lambda: self.now + self.skipped
        words = [f"{side} {kind}" for side in ("hears", "says") for kind in ("short", "long", "last")]
        tools = ["delegate tool", "delegate slow", *["backend_ends"] * self.is_delegating]
        return [*words, *tools, "silence", "skip"]

    def skip(self) -> None:
        """The session's time runs ahead of ours, as when events come in a burst."""
        self.skipped += 2 * STEP

    def _word(self, side: str, kind: str) -> tuple[str, float]:
        return self._text(side) + "." * (kind == "last"), STEP * (0.6 if kind == "long" else 0.1)

    def hears(self, kind: str) -> None:
        self.feed(self.wire.hears(*self._word(" u", kind)))

    def says(self, kind: str) -> None:
        self.feed(self.wire.says(*self._word(" a", kind)))
        self.silence()

    def silence(self) -> None:
        self.feed(self.wire.audio(bytes(_RATE)))

    def delegate(self, name: str) -> None:
        self.feed([] if self.is_delegating else self.wire.delegates())
        self.is_delegating = True
        self.call(name)

    def backend_ends(self) -> None:
        self.is_delegating = False
        self.feed(self.wire.backend("completed"))
