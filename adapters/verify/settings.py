"""An OpenAI session with no options, whose settings change, and whose server may name no request.

Its audio comes to us, or is played by the server, or never comes at all.
"""

import random
from functools import partial
from typing import Any, ClassVar

from ..audio import AudioFormat
from ..conversation.delivery.notification import NotificationChanged
from ..providers.base import Wire
from .model import STEP, ConversationModel
from .properties import HEARD, NOTIFICATIONS_END, SLOTS_SEAL

# The audio has this many bytes a second.
_RATE = 4


class SettingsModel(ConversationModel):
    checks = (HEARD, NOTIFICATIONS_END, SLOTS_SEAL)
    quiet = ("wait",)
    options_off: ClassVar[dict[str, Any]] = {}

    def __init__(self, only: tuple[str, ...], chance: random.Random) -> None:
        options: dict[str, Any] = {"reply_timeout": 3 * STEP, "stall_timeout": 5 * STEP, "max_history": None}
        features = frozenset(["unnamed replies"])
        super().__init__("openai", features, audio_format=AudioFormat("pcmu", _RATE), **options)
        self.server_plays, self.names_requests = chance.random() < 0.3, chance.random() < 0.5
        self._only = only
        self.is_replying = self.is_speaking = self.has_audio = self.reply_has_audio = self.writes = False
        self.request: Wire | None = None
        self.text: Wire | None = None
        self.may_be_heard = True
        """Whether the last whole reply had audio, or needed none."""

    def unfinished(self) -> str | None:
        left = {SLOTS_SEAL: self.core.history.slots, NOTIFICATIONS_END: self.conversation.notifications}
        return next((each.name for each, is_left in left.items() if is_left), None)

    def moves(self) -> list[str]:
        return [move for move in self._all_moves() if move.startswith(self._only)]

    def _all_moves(self) -> list[str]:
        if self.conversation.closed:
            return []
        moves = ["wait", "moment", "moment", "type", "interrupt", "other_code_types", "configure"]
        moves += ["stops" if self.is_speaking else "starts", *["close"] * (self.now > 5 * STEP)]
        moves += ["notify"] * (len(self.conversation.notifications) < 2)
        moves += ["play", "record"] * self.core.router.gives_audio * (not self.server_plays)
        moves += ["host_reconnects"] * ("host_reconnects" in self._only)
        moves += ["refuse"] * bool(self.request) + ["refuse_text"] * bool(self.text)
        if self.is_replying:
            return moves + ["host_runs_tools"] + ["say", "audio", "end completed", "end cancelled"] * 3
        return (
            moves
            + ["start", "start_and_finish", *["start named"] * bool(self.request and self.names_requests)] * 3
        )

    def observe(self) -> None:
        for frame in self.conversation.data_to_send():
            self.request = frame if frame["type"] == "response.create" else self.request
            self.text = frame if frame["type"] == "conversation.item.create" else self.text
        for event in self.conversation.events():
            if isinstance(event, NotificationChanged) and event.state == "delivered":
                is_recording = event.notification.text == "recorded"
                HEARD.require(is_recording or self.may_be_heard, "it is delivered, but had no audio")
            elif isinstance(event, NotificationChanged) and event.state == "sent":
                self.may_be_heard = False

    def moment(self) -> None:
        self.now += STEP / 4
        self.conversation.tick()

    def wait(self) -> None:
        self.feed(self.wire.playback("stopped") * self.server_plays)
        super().wait()

    # The application.

    def notify(self) -> None:
        self.conversation.notify("news")

    def record(self) -> None:
        self.conversation.notify("recorded", audio=bytes(_RATE))

    def type(self) -> None:
        self.conversation.send_text("typed")

    def interrupt(self) -> None:
        self.conversation.interrupt()

    def play(self) -> None:
        self.conversation.played(self.core.router.hearing.total)

    def close(self) -> None:
        self.conversation.close()

    # The server.

    def configure(self) -> None:
        """Each setting changes at its own pace."""
        number = self.new_number()
        self.writes = number % 3 == 0
        heard = {
            "turn_detection": {"create_response": number % 2 == 0},
            "transcription": number % 5 > 1 or None,
        }
        session = {"output_modalities": ["text" if self.writes else "audio"], "audio": {"input": heard}}
        self.feed(self.wire.event("session.updated", session=session))

    def other_code_types(self) -> None:
        content = [{"type": "input_text", "text": f"other{self.new_number()}"}]
        self.feed(self.wire.adds({"type": "message", "role": "user", "content": content}))

    def host_runs_tools(self) -> None:
        """The reply calls two tools. A host has each approved, and answers it."""
        calls = [f"call{self.new_number()}" for _ in range(2)]
        for call in calls:
            self.feed(self.wire.calls(call, "refund"))
            self.core.host_awaits(call)
        self.end("completed")
        for call in calls:
            self.core.host_result(call, "done", reply=True)

    def host_reconnects(self) -> None:
        self.is_replying = self.is_speaking = False
        self.core.set_host()
        self.conversation.set_connected(False)
        self.core.host_connected(resumed=True, asks=False, background_tools=[], realtime_text=False)

    def starts(self) -> None:
        self.is_speaking = True
        self.feed(self.wire.speech_starts())

    def stops(self) -> None:
        self.is_speaking = False
        self.feed(self.wire.speech_stops())

    def refuse(self) -> None:
        self.feed(self.wire.refuses(self.request))
        self.request = None

    def refuse_text(self) -> None:
        self.feed(self.wire.refuses(self.text, "invalid_value"))
        self.text = None

    def start(self, named: str = "") -> None:
        self.is_replying, self.reply_has_audio = True, False
        self.feed(self.wire.reply_starts(self.request if named else None) + self.wire.says(" Yes."))

    def start_and_finish(self) -> None:
        for step in (self.start, self.audio, partial(self.end, "completed"), self.observe, self.moment):
            step()

    def say(self) -> None:
        self.feed(self.wire.says(" More."))

    def audio(self) -> None:
        self.has_audio = self.reply_has_audio = self.may_be_heard = True
        self.feed(self.wire.playback("started") if self.server_plays else self.wire.audio(bytes(_RATE // 2)))

    def end(self, status: str) -> None:
        self.is_replying = False
        self.may_be_heard |= self.writes or not self.has_audio or self.server_plays
        self.feed(self.wire.reply_ends(status))
