"""A model of a conversation's history. Each piece of text is numbered, and must come out exactly."""

import math
from collections.abc import Hashable
from typing import Any

from ..conversation.history.slots import Slot, UserMessage
from ..conversation.user_turn import SIGNAL_LAG
from ..events import Message, MessageCommitted
from ..machines.call.owed_answer import ANSWERED
from .model import ConversationModel
from .properties import KEPT, ORDER, RANK, SEALED_ONCE, SLOTS_SEAL


class HistoryModel(ConversationModel):
    checks = (SEALED_ONCE, RANK, KEPT, ORDER, SLOTS_SEAL)
    quiet = ("wait",)

    def __init__(self, provider: str, slots: int, features: frozenset[str]) -> None:
        self.external_stt = "external STT" in features
        # Where items have ids, the history does not depend on whether a reply is due.
        options = {} if provider == "gemini" else {"reply_timeout": math.inf}
        super().__init__(
            provider, features, external_stt=self.external_stt, background_tools=["tool"], **options
        )
        self.bound, self.slots = slots, self.core.history.slots
        # These were the uncommitted messages after the last move.
        self.before: list[Message] = []
        # Each piece has the number at which its speech or reply began.
        self.began: dict[str, float] = {}
        # These say what the current move adds.
        self.piece, self.due, self.replaces = "", False, False
        # The server is hearing this item.
        self.speaking: str | None = None
        # The keys are items.
        self.began_at: dict[str | None, int] = {}
        # The reply under way began at this number.
        self.reply: int | None = None
        # This speech must take the next text that has no id.
        self.signalled: int | None = None
        self.has_spoken = False
        # This says whether the reply under way has met no speech or interruption.
        self.undisturbed = False

    def _slot(self, slot: Slot, timers: dict[object, Any]) -> Hashable:
        if slot.is_in("sealed"):
            return slot.role, bool(slot.text), slot.item is None
        return slot.configuration, timers.get(slot), bool(slot.text), slot.item is None

    def _place(self, slot: Slot | None) -> Hashable:
        if slot is None:
            return None
        place = self.slots.index(slot) if slot in self.slots else ("committed", bool(slot.text))
        return place, slot.item == self.speaking

    def key(self) -> Hashable:
        router, timers = self.core.router, self.timers()
        placement: Any = router.placement
        latest = None if placement.is_in("none") and not self.has_ids else placement.latest
        ended = latest.ended if latest and router.user_turn.is_in("application") else None
        hearing, floor = None, router.speakers.configuration
        if router.requested_reply:
            known = self.speaking and (placement.knows(self.speaking), placement.open.get(self.speaking))
            hearing = router.requested_reply.configuration, known and (known[0], self._place(known[1]))
            unused = placement.is_in("none") or placement.is_in("suspected")
            unused &= latest is None or latest.item is None or latest.item != self.speaking
            latest = None if unused and not placement.is_in("spoken_over") else latest
        return (
            (placement.configuration, router.user_turn.configuration, self._place(latest), hearing),
            (ended is not None and self.now - ended <= SIGNAL_LAG, floor[:2] if self.has_ids else floor),
            (tuple(self._slot(slot, timers) for slot in self.slots), timers.get(router.speakers)),
            (
                placement.spoken is None if not self.has_ids else None,
                self.has_spoken,
                self.conversation.closed,
            ),
            (self.reply is None, self.undisturbed, self.signalled and (self.reply or 0) > self.signalled),
        )

    def unfinished(self) -> str | None:
        return SLOTS_SEAL.name if self.slots else None

    def moves(self) -> list[str]:
        if self.conversation.closed:
            return []
        router: Any = self.core.router
        features, room = self.features, len(self.slots) < self.bound
        moves = ["wait", "drop_and_reconnect", *["close"] * ("close" in features)]
        if "application speech" in features:
            moves += ["application_stops", *["application_starts"] * room]
        for index, slot in enumerate(self.slots):
            if isinstance(slot, UserMessage) and slot.turn_id and self.external_stt:
                moves += [f"external {index} text", f"external {index}"]
            if isinstance(slot, UserMessage) and slot.item:
                moves += [f"delta {index}", f"transcript {index} text", f"transcript {index}"]
                moves += [f"draft {index}"] * ("early deltas" in features)
        signals, may_reply = "provider speech" in features, room or bool(self.core.history.replies)
        if not self.has_ids:
            moves += ["speech_starts"] * (signals and room) + ["speech_stops"] * signals
            moves += ["text"] * (room or router.placement.latest is not None) + ["output"] * may_reply
            moves += ["write", "audio"] * (may_reply and "text parts" in features)
            return [*moves, "interrupted", "turn_complete", *["call", "in_progress"] * ("tools" in features)]
        if self.speaking:
            moves += ["speech_stops", "commit"] * (room or self._slot_of(self.speaking) is not None)
        moves += ["speech_starts" if signals else "commit"] * (
            room and (not self.speaking or "repeats" in features)
        )
        moves += ["commit"] * (not self.speaking and "unnamed" in router.placement.configuration[0])
        moves += ["early_delta"] * (room and "early deltas" in features)
        if "repeats" in features:
            moves += ["reply_starts", "start_again"] * (self.reply is not None) + ["other_output"] * room
        if self.reply is None:
            moves += ["unseen_end"] * ("repeats" in features)
            return [*moves, "reply_starts", *["seed"] * (room and "tools" in features)]
        return [*moves, "turn_complete", *["output", "restate"] * may_reply]

    def _slot_of(self, item: str) -> Slot | None:
        return next((slot for slot in self.slots if slot.item == item), None)

    # The checks.

    def observe(self) -> None:
        # No debt may draw a request, since that is not this model's subject.
        self.core.router.owed_answer.fire(ANSWERED)
        events, history, before = self.conversation.events(), self.conversation.history, self.before
        commits = [event.message for event in events if type(event) is MessageCommitted]
        now = [*commits, *history]
        self._check_text(now)
        sealed = [message.text for message in now if not message.pending]
        earlier = [message.text for message in before if not message.pending]
        SEALED_ONCE.require(set(earlier) <= set(sealed), "a sealed message changed")
        SEALED_ONCE.require(not any(each.pending for each in commits), "an open slot was committed")
        SEALED_ONCE.require(not history or history[0].pending, "a sealed message was not committed")
        finals = [event["text"] for event in events if type(event) is dict and not event["partial"]]
        SEALED_ONCE.require(
            sorted(finals + earlier) == sorted(sealed), "final frames differ from the messages"
        )
        self.before, self.piece, self.due, self.replaces = history, "", False, False

    def _check_text(self, now: list[Message]) -> None:
        had = [piece for message in self.before for piece in message.text.split()]
        pieces = [piece for message in now for piece in message.text.split()]
        kept = [piece for piece in pieces if piece != self.piece]
        KEPT.require(not self.due or self.piece in pieces, f"{self.piece} went nowhere")
        KEPT.require(len(pieces) - len(kept) <= 1, f"{self.piece} is doubled")
        if self.replaces and self.piece in pieces:
            gone = (
                each.text.split() for each in self.before if each.text and each.text.split()[0] not in kept
            )
            replaced = next(gone, [])
            had = [piece for piece in had if piece not in replaced]
        KEPT.require(sorted(kept) == sorted(had), f"{had} became {pieces}")
        ORDER.require(kept == had, f"{had} became {pieces}")
        if self.piece in pieces:
            ORDER.require(
                any(each.text.split()[-1:] == [self.piece] for each in now), "text joined out of order"
            )
            latest_reply = 0.0
            for piece in pieces:
                if piece[0] == "a":
                    latest_reply = max(latest_reply, self.began[piece])
                else:
                    began = self.began[piece]
                    ORDER.require(latest_reply <= began, "a question is after a reply that began later")

    def _new(self, role: str, began: float | None, *, due: bool = False, replaces: bool = False) -> str:
        self.piece, self.due, self.replaces = f"{role}{self.new_number()}", due, replaces
        self.began[self.piece] = math.inf if began is None else began
        return f" {self.piece}"

    # The application's moves.

    def wait(self) -> None:
        self.signalled, self.undisturbed = None, False
        # Speech that outlasts its slot takes a new place.
        self.began_at.pop(self.speaking, None)
        super().wait()

    def close(self) -> None:
        self.conversation.close()
        SLOTS_SEAL.require(not any(each.pending for each in self.conversation.history), "open after close")

    def drop_and_reconnect(self) -> None:
        self.speaking = self.reply = self.signalled = None
        self.undisturbed = False
        self.conversation.set_connected(False)
        self.conversation.set_connected(True)

    def application_starts(self) -> None:
        self.undisturbed = False
        self.conversation.set_user_speaking(True)

    def application_stops(self) -> None:
        self.conversation.set_user_speaking(False)

    def external(self, index: str, text: str = "") -> None:
        slot = self.slots[int(index)]
        assert isinstance(slot, UserMessage)
        due = text and (slot.is_in("awaiting_both") or slot.is_in("awaiting_external"))
        used = self.conversation.transcribed(slot.turn_id or 0, text and self._new("x", None, replaces=True))
        RANK.require(not due or (used and slot.message().text == self.piece), "the transcript was not used")

    # The provider's moves.

    def _new_item(self) -> str:
        number = self.new_number()
        self.began_at[f"item_{number}_user"] = number
        return f"item_{number}_user"

    def speech_starts(self) -> None:
        if self.has_ids:
            self.speaking = self._new_item()
            self.feed(self.wire.event("input_audio_buffer.speech_started", item_id=self.speaking))
        else:
            self.signalled, self.undisturbed = self.new_number(), False
            self.feed(self.wire.speech_starts())

    def speech_stops(self) -> None:
        self.feed(self.wire.speech_stops()[:1])

    def commit(self) -> None:
        item, self.speaking = self.speaking or self._new_item(), None
        self.feed(self.wire.event("input_audio_buffer.committed", item_id=item))

    def text(self) -> None:
        began = self.reply - 1 if self.undisturbed and self.reply else self.signalled
        self.signalled = None
        self.feed(self.wire.hears(self._new("u", began, due=not self.external_stt)) + self.wire.hears(" "))

    def early_delta(self) -> None:
        """A streaming transcriber names the item before it is committed."""
        self.speaking = self._new_item()
        self.feed(self.wire.hears(self._new("u", self.began_at[self.speaking]), self.speaking))

    def delta(self, index: str) -> None:
        slot = self.slots[int(index)]
        piece = self._new("u", self.began_at.get(slot.item), due=slot.is_in("awaiting_provider"))
        self.feed(self.wire.hears(piece, slot.item))

    def transcript(self, index: str, text: str = "") -> None:
        item = self.slots[int(index)].item
        self.feed(
            self.wire.transcribes(text and self._new("u", self.began_at.get(item), replaces=True), item)
        )

    def draft(self, index: str) -> None:
        item = self.slots[int(index)].item
        self.feed(self.wire.drafts(self._new("u", self.began_at.get(item), replaces=True), item))

    def _begin_answer(self, *, spoken: bool) -> None:
        if not self.core.history.replies:
            self.reply, self.undisturbed = self.new_number(), True
        # The reply's text parts were never said.
        if spoken and not self.has_spoken and self.core.history.replies:
            self.before = [each for each in self.before if not (each.pending and each.role == "assistant")]
        self.has_spoken |= spoken

    def write(self) -> None:
        if not self.has_spoken:
            self._begin_answer(spoken=False)
        self.feed(self.wire.writes(" unspoken" if self.has_spoken else self._new("a", self.reply, due=True)))

    def audio(self) -> None:
        self._begin_answer(spoken=True)
        self.feed(self.wire.audio())

    def _reply_event(self, stage: str, **fields: str) -> None:
        item = next(iter(self.core.history.replies), None) or f"item_{self.new_number()}"
        where = {"response_id": self.wire.response["id"], "item_id": item}
        self.feed(self.wire.event(f"response.output_text.{stage}", **where, **fields))

    def output(self) -> None:
        if self.has_ids:
            restated = any(slot.is_in("restated") for slot in self.core.history.replies.values())
            for delta in (" ", self._new("a", self.reply, due=not restated), " "):
                self._reply_event("delta", delta=delta)
            return
        self._begin_answer(spoken=True)
        for delta in (" ", self._new("a", self.reply, due=True), " "):
            self.feed(self.wire.says(delta))

    def restate(self) -> None:
        """A whole text that is shorter than its deltas would not replace those of a cut reply."""
        self._reply_event("done", text=self._new("a" * 2_000, self.reply, due=True, replaces=True))

    def seed(self) -> None:
        content = [{"type": "output_text", "text": self._new("a", self.new_number(), due=True)}]
        item = {"id": f"item_{self.new_number()}", "role": "assistant", "content": content}
        self.feed(self.wire.event("conversation.item.added", item=item))

    def reply_starts(self) -> None:
        self.reply = self.new_number()
        self.feed(self.wire.reply_starts())

    def start_again(self) -> None:
        self.feed(self.wire.event("response.created", response=self.wire.response))

    def other_output(self) -> None:
        """Of a response whose start we never saw."""
        self.reply = self.reply or self.new_number()
        self.wire.reply_starts()
        self.output()

    def unseen_end(self) -> None:
        self.feed(self.wire.event("response.done", response={"id": f"resp_{self.new_number()}_unseen"}))

    def call(self) -> None:
        self.feed(self.wire.calls(f"call_{self.new_number()}", "tool"))

    def in_progress(self) -> None:
        self.reply, self.undisturbed = None, False
        self.feed(self.wire.turn_completes("IN_PROGRESS"))

    def interrupted(self) -> None:
        self.signalled, self.undisturbed = None, False
        self.feed(self.wire.interrupts())

    def turn_complete(self) -> None:
        self.reply, self.undisturbed = None, False
        if self.has_ids:
            self.feed(self.wire.event("response.done", response={"id": self.wire.response["id"]}))
        else:
            self.feed(self.wire.turn_completes())
