"""The verbs of a phone line, crossed with drops, snapshots, tools and held replies."""

import io
import json
import random
import re
from typing import Any, ClassVar

from ..audio import AudioFormat
from ..conversation.conversation import Conversation, core_of
from ..conversation.delivery.notification import Notification, NotificationChanged
from ..events import Audio, KeysEntered, ToolCall
from ..providers.base import Wire
from .model import STEP, ConversationModel
from .properties import HANGS_UP, KEYS_PRIVATE, NOTIFICATIONS_END, ONLY_LISTENS, SLOTS_SEAL, SPOKEN_ONCE

_BYTES_A_SECOND = 4
_STALL = 6 * STEP
# Only private entries have the key D.
_LEAK = re.compile(r'Keypad: [0-9]*D|"keys?": ?"[0-9]*D')


class PhoneModel(ConversationModel):
    checks = (KEYS_PRIVATE, SPOKEN_ONCE, HANGS_UP, ONLY_LISTENS, NOTIFICATIONS_END, SLOTS_SEAL)
    quiet = ("wait", "connect", "answering on", "stops")
    options_off: ClassVar[dict[str, Any]] = {}

    def __init__(self, only: tuple[str, ...], chance: random.Random) -> None:
        self.provider, self._only, self.log = (
            chance.choice(["cascade", "cascade", "openai", "gemini"]),
            only,
            io.StringIO(),
        )
        options: dict[str, Any] = {"reply_timeout": 2 * STEP, "stall_timeout": _STALL, "max_history": None}
        super().__init__(
            self.provider,
            frozenset(),
            audio_format=AudioFormat("pcmu", _BYTES_A_SECOND),
            record=self.log,
            **options,
        )
        self.request: Wire | None = None
        self.is_replying = self.is_speaking = self.is_offline = self.is_listening = False
        self.hung_up_at: float | None = None
        self.calls: list[str] = []
        self.on_air: set[Notification] = set()
        self.played: set[Notification] = set()

    def unfinished(self) -> str | None:
        left = {
            HANGS_UP: self.hung_up_at is not None and not self.conversation.closed,
            SLOTS_SEAL: self.core.history.slots,
            NOTIFICATIONS_END: [each for each in self.conversation.notifications if each.text != "filler"],
        }
        return next((each.name for each, is_left in left.items() if is_left), None)

    def moves(self) -> list[str]:
        return [move for move in self._all_moves() if move.startswith(self._only)]

    def _all_moves(self) -> list[str]:
        if self.conversation.closed:
            return []
        is_own = self.provider == "cascade"
        moves = [
            "wait",
            "moment",
            "moment",
            "type",
            "interrupt",
            "press 1",
            "press #",
            "press D",
            "move",
            "when_heard",
        ]
        moves += ["hang_up", "hang_up goodbye"] * (self.now > 3 * STEP)
        moves += ["notify", "greet", "exact", "exact recorded"] * (len(self.conversation.notifications) < 3)
        moves += ["answering on" if self.is_listening else "answering off"] * is_own
        moves += ["answer", *["filler"] * (is_own and len(self.conversation.notifications) < 3)] * bool(
            self.calls
        )
        if self.is_offline:
            return [*moves, "connect"]
        moves += ["drop", *(["stops Hello.", "stops"] if self.is_speaking else ["starts"])]
        if self.is_replying:
            return moves + ["speak", "speak", "call", "end", "end", "fail", *["block"] * is_own] * 2
        return moves + ["start", "start", "start", "start unasked"] * (not is_own)

    def observe(self) -> None:
        frames = self.conversation.data_to_send()
        for frame in frames:
            if frame.get("type") in ("request_reply", "request_speech"):
                self.wire.reply_starts(frame)
                self.is_replying, self.request = True, frame
            self.request = frame if frame.get("type") == "response.create" else self.request
            ONLY_LISTENS.require(
                not self.is_listening or frame["type"] != "request_reply", "a reply was requested"
            )
        for event in (events := self.conversation.events()):
            self._check(event)
        shown = json.dumps([frames, repr(events), self.conversation.snapshot()]) + self.log.getvalue()
        KEYS_PRIVATE.require(not _LEAK.search(shown), "a private key was shown")
        self.log.seek(0)
        self.log.truncate()
        if self.hung_up_at is not None and not self.conversation.closed:
            HANGS_UP.require(self.conversation.muted, "it is not muted")
            HANGS_UP.require(self.now <= self.hung_up_at + _STALL, "it is still open")

    def _check(self, event: object) -> None:
        if isinstance(event, ToolCall):
            self.calls.append(event.call_id)
        elif isinstance(event, KeysEntered):
            KEYS_PRIVATE.require(event.private or "D" not in event.keys, "a private entry was made public")
        elif isinstance(event, Audio):
            self.played |= {each for each in self.on_air if each.text == "recorded"}
        elif isinstance(event, NotificationChanged) and event.state != "sent":
            self.on_air.discard(event.notification)
        elif isinstance(event, NotificationChanged):
            self.on_air.add(event.notification)
            SPOKEN_ONCE.require(event.notification not in self.played, "it was played again")
            may_start = event.notification.text not in ("news", "greeting")
            HANGS_UP.require(may_start or self.hung_up_at is None, "a notification began")
            ONLY_LISTENS.require(may_start or not self.is_listening, "a notification began")

    def moment(self) -> None:
        self.now += STEP / 4
        self.conversation.tick()

    # The application.

    def notify(self) -> None:
        self.conversation.notify("news")

    def greet(self) -> None:
        self.conversation.generate_reply("greeting")

    def exact(self, recorded: str = "") -> None:
        self.conversation.say(recorded or "exact words", audio=bytes(_BYTES_A_SECOND) if recorded else None)

    def filler(self) -> None:
        self.conversation.say("filler", during=self.calls[-1])

    def answer(self) -> None:
        self.conversation.answer_tool(self.calls.pop(0), "done")

    def type(self) -> None:
        self.conversation.send_text("typed")

    def press(self, key: str) -> None:
        self.conversation.press_key(key, private=key == "D")

    def interrupt(self) -> None:
        latest = self.conversation.history[-1:]
        self.conversation.interrupt(latest[0].id if latest and self.new_number() % 2 else None)

    def answering(self, switch: str) -> None:
        self.is_listening = switch == "off"
        self.conversation.set_answering(not self.is_listening)

    def when_heard(self) -> None:
        self.conversation.close(when_heard=True)

    def hang_up(self, goodbye: str | None = None) -> None:
        self.hung_up_at = self.now if self.hung_up_at is None else self.hung_up_at
        self.conversation.hang_up(goodbye)

    # The line.

    def drop(self) -> None:
        self.is_offline, self.is_replying, self.is_speaking, self.request = True, False, False, None
        self.conversation.set_connected(False)

    def connect(self) -> None:
        self.is_offline = False
        self.conversation.set_connected(True, restore=True)

    def move(self) -> None:
        snapshot = json.loads(json.dumps(self.conversation.snapshot()))
        self.conversation = Conversation.from_snapshot(snapshot, clock=lambda: self.now, record=self.log)
        self.core = core_of(self.conversation)
        self.drop()

    # The server.

    def starts(self) -> None:
        self.is_speaking = True
        self.feed(self.wire.speech_starts())

    def stops(self, words: str = "") -> None:
        self.is_speaking = False
        if self.provider == "gemini":
            self.feed(self.wire.hears(words) * bool(words) + self.wire.speech_stops())
        else:
            self.feed(self.wire.speech_stops() + self.wire.transcribes(words))

    def start(self, unasked: str = "") -> None:
        self.feed(self.wire.reply_starts(None if unasked else self.request))
        self.is_replying, self.request = True, self.request if unasked else None

    def speak(self) -> None:
        self.feed(self.wire.says(" Yes.") + self.wire.audio(bytes(_BYTES_A_SECOND // 2)))

    def call(self) -> None:
        self.feed(self.wire.calls(f"call{self.new_number()}"))

    def end(self) -> None:
        self.is_replying = False
        self.feed(self.wire.reply_ends())

    def fail(self) -> None:
        self.is_replying = False
        self.feed(self.wire.reply_is_cut())

    def block(self) -> None:
        self.is_replying = False
        self.feed(self.wire.reply_ends("blocked"))
