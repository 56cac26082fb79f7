"""A model of playback. Each word has one step's worth of audio, so what was heard is known exactly."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ..audio import AudioFormat
from ..conversation.delivery.notification import ENDED, Notification
from ..events import Audio, Idle, MessageCommitted, StopAudio
from .model import STEP, ConversationModel
from .properties import BUSY, HEARD, NOTIFICATIONS_END, ONLY_HEARD, SLOTS_SEAL, STOPS

_WORDS = ("aa", "bb")
# The audio has this many bytes a second.
_RATE = 4
_CHUNK = _RATE * STEP


@dataclass(eq=False)
class _Reply:
    """Counts of its words: written, given audio, and heard."""

    tells: bool = False
    item: str = ""
    written: int = 0
    voiced: int = 0
    heard: int = 0
    # The later stages are "generated", "whole" and "broken".
    stage: str = "generating"
    cut: bool = False


class HearingModel(ConversationModel):
    checks = (HEARD, ONLY_HEARD, STOPS, BUSY, SLOTS_SEAL, NOTIFICATIONS_END)
    quiet = ("wait",)

    def __init__(
        self, provider: str, source: str, replies: int, words: int, features: frozenset[str]
    ) -> None:
        super().__init__(
            provider,
            features,
            playback=source,
            audio_format=AudioFormat("pcmu", _RATE),
            speech_rate=3 / STEP,
            max_attempts=1,
            background_tools=["tool"],
            idle_after=STEP if "idle" in features else None,
            seal_timeout=0,
            stall_timeout=STEP if "stalls" in features else math.inf,
        )
        self.source, self.bound, self.words = source, replies, words
        # A reply stays here until it is over, and heard or cut.
        self.replies: list[_Reply] = []
        # This reply is under way.
        self.reply: _Reply | None = None
        self.notification: Notification | None = None
        self.request: Any = None
        self.mark = self.stops_due = self.chunks = 0
        self.barge_in, self.server_playing, self.offline = True, False, False

    def key(self) -> Hashable:
        core, timers = self.core, self.timers()
        hearing: Any = core.router.hearing
        placement: Any = core.router.placement
        machines = [*self.floor(), core.router.announcer, core.router.playback, hearing]
        machines += [*hearing.clips.values(), *core.history.slots, core.router.requested_reply]
        machines.append(generation := core.router.reply_progress)
        # The audio ends at this time at the latest.
        audio_ends = generation.audio_ends + STEP * (len(_WORDS) - self.chunks)
        return (
            self.has_ids
            or (self.chunks, max(round(audio_ends - self.now, 6), -2 * STEP), generation.new_audio),
            tuple(each and (each.configuration, timers.get(each)) for each in machines),
            tuple(
                (each.tells, each.written, each.voiced, each.heard, each.stage, each.cut)
                for each in self.replies
            ),
            tuple(
                (each.item is None, each.played, each.message.interrupted) for each in hearing.clips.values()
            ),
            tuple(
                (hearing.played_of(slot), slot.text, slot.interrupted)
                for slot in core.history.slots
                if slot.role == "assistant"
            ),
            (
                self.notification and self.notification.state,
                bool(self.request),
                self.reply is None,
                bool(core.history.replies),
            ),
            (
                self.barge_in,
                self.server_playing,
                self.conversation.closed,
                placement.configuration,
            ),
        )

    def unfinished(self) -> str | None:
        if self.reply or ("stalls" not in self.features and self.source != "realtime"):
            # With no timeout, only the provider or the player can move the call on.
            return None
        return (
            SLOTS_SEAL.name
            if self.core.history.slots
            else NOTIFICATIONS_END.name
            if self.notification
            else None
        )

    def moves(self) -> list[str]:
        if self.conversation.closed:
            return []
        features, reply = self.features, self.reply
        moves: list[str] = [each for each in ("interrupt", "close", "drop", "toggle") if each in features]
        moves += ["wait"] * (not self.server_playing or bool(self._unheard()))
        moves += ["speech"] * ("speech" in features and len(self.core.history.slots) < 2)
        moves += [
            f"notify {each}" for each in ("normal", "high") if each in features and not self.notification
        ]
        moves += ["job"] * ("idle" in features)
        moves += ["play"] * (self.source == "reported" and bool(self._unheard()))
        moves += ["interrupt_at_end"] * (
            self.source == "reported" and "interrupt" in features and bool(self._unheard())
        )
        moves += ["server_stops"] * (self.server_playing and not self._unheard())
        moves += ["truncate"] * (
            self.source == "provider"
            and any(each.voiced for each in self.replies)
            and (self.server_playing or not reply)
        )
        if reply is None:
            crosses = "crossing" in features and self.notification and self.notification.state == "sent"
            return moves + ["start", *["cross"] * bool(crosses and not self.replies)] * (
                len(self.replies) < self.bound
            )
        generating = reply.stage == "generating"
        moves += ["say"] * (generating and reply.written < self.words) + ["end failed"]
        moves += ["voice"] * (reply.voiced < reply.written and self.chunks < len(_WORDS))
        moves += ["stray_audio"] * (not generating and "stray" in features and self.chunks < len(_WORDS))
        if reply.written == reply.voiced > 0:
            moves += ["end completed"] + ["generate"] * generating
        if not self.has_ids:
            moves += ["interrupted"] + ["call"] * (generating and "tools" in features)
        return moves + ["end cancelled"] * self.has_ids

    def _unheard(self) -> list[_Reply]:
        return [each for each in self.replies if each.heard < each.voiced and not each.cut]

    # The checks.

    def observe(self) -> None:
        frames, events = self.conversation.data_to_send(), self.conversation.events()
        if self.notification and self.notification.priority == "high" and StopAudio in map(type, events):
            self._cut()
        self.request = next(
            (frame for frame in frames if frame.get("type") == "response.create"), self.request
        )
        stops = 0
        for event in events:
            stops += type(event) is StopAudio
            if type(event) is Audio:
                STOPS.require(self.reply and not self.reply.cut, "audio of a cut reply was passed on")
            elif type(event) is MessageCommitted:
                self._check_words(event.message.text.split())
            elif type(event) is Idle:
                BUSY.require(not (self._unheard() or self.notification), "idle, with something open")
        due, self.stops_due = self.stops_due * (self.source != "provider"), 0
        STOPS.require(stops == due, f"{stops} stops for {due} cuts")
        self._check_notification()
        history = self.core.history
        waiting = bool(history.slots) and self.source == "provider"
        for each in list(self.replies):
            if each is not self.reply and each not in self._unheard() and not waiting:
                ONLY_HEARD.require(
                    each.heard == 0 or history.slots or "no transcripts" in self.features,
                    "words that were heard are not committed",
                )
                if not history.slots:
                    self.replies.remove(each)

    def _check_words(self, words: list[str]) -> None:
        reply = next((each for each in self.replies if each.heard > 0), None)
        ONLY_HEARD.require(reply, f"{words} is committed, and nothing was heard")
        assert reply is not None
        ONLY_HEARD.require(
            words == list(_WORDS[: reply.heard]), f"{words}, of which {reply.heard} were heard"
        )
        self._check_notification()
        reply.written = reply.voiced = reply.heard = 0

    def _check_notification(self) -> None:
        notification = self.notification
        if notification and notification.state == "delivered":
            told = [each for each in self.replies if each.tells and each.stage in ("generated", "whole")]
            HEARD.require(
                any(each.heard == each.voiced > 0 for each in told), "its reply was not heard whole"
            )
        if notification and notification.state in ENDED:
            self.notification = self.request = None
            for each in self.replies:
                each.tells = False

    def _cut(self) -> None:
        if self._unheard() or (self.reply and not self.reply.cut):
            self.stops_due = 1
            for each in self.replies:
                each.cut |= each is self.reply or each.heard < each.voiced

    # The application's moves.

    def wait(self) -> None:
        if "stalls" in self.features:
            # A player that stays silent is cut at its last mark.
            if self._unheard():
                self._cut()
            self._reply_is_over("whole" if self.reply and self.reply.stage == "generated" else "broken")
        elif self.source != "reported" and self._unheard():
            self._hear()
        super().wait()
        self._ends_by_itself()

    def _ends_by_itself(self) -> None:
        """Its end never came, or it was given up after a tool call."""
        if self.reply and self.core.router.speakers.is_in("idle"):
            self._reply_is_over("whole" if self.reply.stage == "generated" else "broken")

    def _hear(self) -> None:
        self._unheard()[0].heard += 1

    def play(self) -> None:
        self._hear()
        self.conversation.played(
            self.mark - _CHUNK * sum(each.voiced - each.heard for each in self._unheard())
        )

    def notify(self, priority: Any) -> None:
        self.notification = self.conversation.notify("result", priority=priority)

    def job(self) -> None:
        self.core.set_working(True)
        self.core.set_working(False)

    def interrupt(self) -> None:
        self._cut()
        self.conversation.interrupt()

    def interrupt_at_end(self) -> None:
        self._cut()
        for each in self.replies:
            each.heard = each.voiced
        self.conversation.played(self.mark - 1)
        self.conversation.interrupt()

    def close(self) -> None:
        self._cut()
        self._reply_is_over("broken")
        self.conversation.close()

    def drop(self) -> None:
        if self.source == "provider":
            self._cut()
        self.request, self.server_playing = None, False
        self.wire.response = {}
        self.conversation.set_connected(False)
        self._ends_by_itself()
        self.conversation.set_connected(True)

    # The provider's moves.

    def _reply_is_over(self, stage: str) -> None:
        if self.reply is not None:
            self.chunks = 0
            kept = self.reply.cut and self.reply.stage == "generated"
            self.reply.stage, self.reply = "generated" if kept else stage, None

    def speech(self) -> None:
        if self.barge_in and (self.has_ids or not (self.reply and self.reply.stage == "generating")):
            self._cut()
        self.feed(self.wire.speech_starts() + self.wire.speech_stops()[:1])
        if self.has_ids:
            self.feed(self.wire.fails_to_transcribe())
        self.conversation.tick()
        self._ends_by_itself()

    def cross(self) -> None:
        """The user begins to speak while the notification is on the wire, and its reply does not wait."""
        self.feed(self.wire.speech_starts())
        self.start()
        self._cut()
        self.feed(self.wire.speech_stops()[:1])
        self.conversation.tick()

    def toggle(self) -> None:
        self.barge_in = not self.barge_in
        self.feed(
            self.wire.event(
                "session.updated", session={"turn_detection": {"interrupt_response": self.barge_in}}
            )
        )

    def start(self) -> None:
        sent = self.notification is not None and self.notification.state == "sent"
        self.reply = _Reply(tells=sent and (bool(self.request) or not self.has_ids))
        self.replies.append(self.reply)
        self.feed(self.wire.reply_starts(self.request) if self.has_ids else self.wire.audio(b""))
        self.request = None

    def say(self) -> None:
        assert self.reply is not None
        self.reply.written += 1
        events = self.wire.says(f" {_WORDS[self.reply.written - 1]}")
        self.reply.item = events[-1].get("item_id", "")
        self.feed([] if "no transcripts" in self.features else events)

    def voice(self) -> None:
        assert self.reply is not None
        self.reply.voiced, self.chunks = self.reply.voiced + 1, self.chunks + (not self.has_ids)
        self.mark += _CHUNK * (not self.reply.cut)
        if self.source != "provider":
            self.feed(self.wire.audio(bytes(_CHUNK)))
        else:
            self.server_playing = True
            self.feed(self.wire.playback("started"))

    def stray_audio(self) -> None:
        assert self.reply is not None
        self.reply.stage = "generating"
        self.words = len(_WORDS)
        if self.reply.written < self.words:
            self.say()
            self.voice()
        else:
            self.reply.stage = "generated"

    def generate(self) -> None:
        assert self.reply is not None
        self.reply.stage = "generated"
        self.feed(self.wire.message_ends() if self.has_ids else self.wire.content(generationComplete=True))

    def call(self) -> None:
        self.feed(self.wire.calls(f"call_{self.new_number()}", "tool"))

    def interrupted(self) -> None:
        self._cut()
        self.feed(self.wire.interrupts())

    def end(self, how: str) -> None:
        assert self.reply is not None
        if how == "cancelled" and self.reply.written:
            self._cut()
        self._reply_is_over("whole" if how == "completed" else "broken")
        if self.has_ids:
            self.feed(
                self.wire.event("response.done", response={"id": self.wire.response["id"], "status": how})
            )
        else:
            self.feed(self.wire.turn_completes() if how == "completed" else self.wire.is_stopped())

    def server_stops(self) -> None:
        self.server_playing = False
        self.feed(self.wire.playback("stopped"))

    def truncate(self) -> None:
        voiced = [each for each in self.replies if each.voiced]
        reply = next((each for each in voiced if each.heard < each.voiced), voiced[-1])
        self._cut()
        self.server_playing = False
        self.feed(self.wire.playback("cleared") + self.wire.truncates(reply.item, reply.heard * STEP * 1000))
        # A server that clears its audio makes no more of it.
        if self.reply:
            self.end("cancelled")
