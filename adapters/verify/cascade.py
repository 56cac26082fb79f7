"""A model of a cascade, where turnkeeper decides when to answer."""

from collections.abc import Hashable
from typing import Any

from ..audio import AudioFormat
from ..conversation.delivery.notification import ENDED, Notification
from ..events import StopAudio
from .model import STEP, ConversationModel
from .properties import ANSWERED, HONEST, NOTIFICATIONS_END, OVER_USER, RESULT_KEPT


class CascadeModel(ConversationModel):
    checks = (ANSWERED, OVER_USER, HONEST, RESULT_KEPT, NOTIFICATIONS_END)
    quiet = ("wait",)

    def __init__(self, features: frozenset[str], max_attempts: int) -> None:
        options = (
            {"playback": "realtime", "audio_format": AudioFormat("pcmu", 1)} if "playback" in features else {}
        )
        unheld = {"barge_in_words": 0, "answer_after": 0, "portable_prompts": False}
        super().__init__("cascade", features, max_attempts=max_attempts, **unheld | options)
        self.speaking = self.voiced = self.in_doubt = self.has_failed = False
        # This request is under way.
        self.request: Any = None
        self.unfinished_speech = False
        # The next prompt must have this text. An empty text stands for anything.
        self.owed: str | None = None
        self.call_id: str | None = None
        self.notification: Notification | None = None

    def key(self) -> Hashable:
        router, timers = self.core.router, self.timers()
        placement: Any = router.placement
        lasts = [router.history.last_said(), *list(router.history.committed)[-1:]]
        machines: list[Any] = [*self.floor(), router.announcer, router.user_turn, router.requester, placement]
        machines += [
            router.requested_reply,
            router.reply_progress,
            *router.tools.open.values(),
            *router.tools.answered,
        ]
        machines += [slot for slot in router.history.slots if slot.sealed_at is None]
        if "playback" in self.features:
            machines += [router.hearing, *getattr(router.hearing, "clips", {}).values()]
        return (
            tuple((each.configuration, timers.get(each)) for each in machines),
            tuple(
                (each.sealed_at is None, bool(each.text), each.interrupted, each is placement.latest)
                for each in router.history.slots
            ),
            tuple((each.attempts, each.state) for each in router.delivery.in_line()),
            (self.speaking, self.unfinished_speech, self.voiced, self.in_doubt, self.request is None),
            (self.owed and True, self.debt(), *(each and (each.role, each.interrupted) for each in lasts)),
            (len(router.announcer.doubted), bool(self.call_id), bool(self.notification), self.has_failed),
        )

    def unfinished(self) -> str | None:
        return (
            ANSWERED.name if self.owed is not None else NOTIFICATIONS_END.name if self.notification else None
        )

    def moves(self) -> list[str]:
        features, room = self.features, len(self.core.history.slots) < 2
        moves = [
            "wait",
            *["stops"] * self.speaking,
            *["starts"] * (room and not self.speaking and not self.unfinished_speech),
        ]
        moves += ["starts suspected"] * ("starts" in moves and "text" in features)
        moves += ["final words", "final"] * self.unfinished_speech
        moves += ["coughs_twice"] * (self.in_doubt and self.unfinished_speech and not self.speaking and room)
        moves += ["unsignalled"] * ("text" in features and room and not self.unfinished_speech)
        moves += ["type"] * ("text" in features and room) + ["drop"] * ("notify" not in features and room)
        moves += ["notify"] * ("notify" in features and not self.core.delivery.unfinished)
        moves += ["answer"] * bool(self.call_id)
        if self.request:
            moves += ["end completed", "end failed", *["output"] * (room and not self.voiced)]
            moves += ["call"] * (
                "tools" in features
                and not (self.call_id or self.core.delivery.unfinished or self.core.delivery.tools.answered)
            )
        return moves

    def observe(self) -> None:
        cut = any(type(event) is StopAudio for event in self.conversation.events())
        while frames := self.conversation.data_to_send():
            for frame in frames:
                cut |= frame["type"] == "cancel"
                self._take(frame)
        # A reply that had failed need not go on, and one that has called a tool goes on with the result.
        self.in_doubt |= cut and self.speaking and not (self.has_failed or self.call_id)
        if self.notification and self.notification.state in ENDED:
            self.notification = None

    def _take(self, frame: Any) -> None:
        if frame["type"] == "cancel":
            ANSWERED.require(self.request and frame["reply"] == self.request["id"], "cancelled what is over")
            self.request = None
            return
        OVER_USER.require(not self.speaking, "requested a reply while the user speaks")
        ANSWERED.require(not self.unfinished_speech, "requested a reply before the words were in")
        ANSWERED.require(self.request is None, "requested a reply while one is under way")
        ANSWERED.require(
            frame["messages"][-1]["role"] != "assistant", "nothing in the prompt calls for a reply"
        )
        RESULT_KEPT.require(not self.owed or str(frame).count(self.owed) <= 1, "it is in the prompt twice")
        if (self.owed or "") in str(frame):
            self.owed = None
        self.request, self.voiced, self.has_failed = frame, False, False
        self.wire.reply_starts(frame)

    def _words(self) -> str:
        self.owed, self.in_doubt = f"words{self.new_number()}.", False
        return self.owed

    def wait(self) -> None:
        self.unfinished_speech, self.speaking = self.speaking and self.unfinished_speech, False
        self.in_doubt = False
        super().wait()

    def starts(self, suspected: str = "") -> None:
        self.speaking = self.unfinished_speech = True
        self.conversation.set_user_speaking(bool(suspected))
        self.feed(self.wire.speech_starts())
        self.conversation.set_user_speaking(False)

    def stops(self) -> None:
        self.speaking = False
        self.feed(self.wire.speech_stops())

    def final(self, words: str = "") -> None:
        if self.in_doubt and not words and self.owed is None:
            self.owed = ""
        self.unfinished_speech, self.in_doubt, told = False, False, self.notification
        self.feed(self.wire.transcribes(words and self._words()))
        if told and not words and not self.owed:
            HONEST.require(told.state != "failed", "blank speech cost a notification an attempt")

    def coughs_twice(self) -> None:
        """The second comes before the request to go on has left."""
        self.final()
        self.starts()

    def unsignalled(self) -> None:
        self.feed(self.wire.transcribes(self._words()))

    def type(self) -> None:
        self.conversation.send_text(self._words())

    def drop(self) -> None:
        self.speaking = self.unfinished_speech = self.in_doubt = False
        self.request = None
        self.conversation.set_connected(False)
        self.conversation.set_connected(True)

    def notify(self) -> None:
        self.notification = self.conversation.notify("news")

    def output(self) -> None:
        self.voiced = True
        self.feed(self.wire.says("aa") + self.wire.audio(bytes(STEP)))

    def call(self) -> None:
        self.call_id = f"call_{self.new_number()}"
        self.feed(self.wire.calls(self.call_id))

    def answer(self) -> None:
        call_id, self.call_id = self.call_id or "", None
        self.owed = self.owed or f"RESULT of {call_id}"
        self.conversation.answer_tool(call_id, f"RESULT of {call_id}")

    def end(self, outcome: str) -> None:
        self.request, self.has_failed = None, outcome == "failed" or not self.voiced
        self.feed(self.wire.reply_ends(outcome))
