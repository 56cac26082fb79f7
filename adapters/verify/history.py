"""A model of a conversation's history. Text is one letter a source: provider, external or output."""

from collections.abc import Hashable
from typing import Any

from .._events import Message, MessageCommitted, ToolCall
from .._exchange import Exchange
from .._items import Items
from .._slots import ReplySlot, Slot, UserSlot
from .model import ConversationModel
from .properties import KEPT, RANK, SEALED_ONCE, SLOTS_SEAL


class HistoryModel(ConversationModel):
    checks = (SEALED_ONCE, RANK, KEPT, SLOTS_SEAL)
    quiet = ("ring",)

    def __init__(self, provider: str, slots: int, external_stt: bool, features: frozenset[str]) -> None:
        super().__init__(provider, external_stt=external_stt, background_tools=["tool"])
        self.bound, self.external_stt, self.features = slots, external_stt, features
        self.history = self.board.history
        self.before: dict[Slot, Message] = {}
        self.retired: list[Slot] = []
        self.history.on_commit = self.retired.append
        self.speaking: str | None = None  # the item that the server is hearing
        self.response = False

    def name_of(self, callback: Any, key: str) -> str | None:
        owner = callback.__self__
        if self.tagged and callback.__name__ == "debt_lapsed":
            return None  # where items have ids, the history does not depend on who owes a reply
        if isinstance(owner, Slot):
            return f"seal_timeout_{self.history.slots.index(owner)}"
        return f"{callback.__name__}_{key}".rstrip("_")

    def _slot(self, slot: Slot) -> Hashable:
        if isinstance(slot, UserSlot) and slot.sealed_at is None:
            waits = (slot in self.history.unanswered, slot in self.history.answering, slot.ended is None)
            sources = (frozenset(slot.awaited), slot.item is None)
            return slot.row.configuration, slot.utterance.row.configuration, waits, sources
        if isinstance(slot, ReplySlot) and slot.sealed_at is None:
            return slot.row.configuration, slot.reply.row.configuration
        awaited = frozenset(slot.awaited) if isinstance(slot, UserSlot) and self.external_stt else None
        return slot.row.configuration, slot.role, slot.item is None, awaited

    def _place(self, slot: UserSlot | None) -> Hashable:
        if slot is None:
            return None
        index = self.history.slots.index(slot) if slot in self.history.slots else None
        return (
            index,
            slot.heard,
            slot.item is None,
            slot.ended is None,
            slot.sealed_at is None,
            bool(slot.final),
        )

    def _hearing(self) -> Hashable:
        if self.speaking is None:
            return None
        slot = self.history.by_item.get(self.speaking)
        return self.history.knows(self.speaking), slot and self.history.slots.index(slot)

    def key(self) -> Hashable:
        board, placement, floor = self.board, self.board.placement, self.board.floor.row.configuration
        if isinstance(placement, Exchange):
            places: Hashable = (placement.row.configuration, self._place(placement.question))
        else:
            places = tuple(
                map(self._place, (placement.speaking, placement.uncommitted, placement.overlapping))
            )
        return (
            (places, tuple(map(self._slot, self.history.slots)), frozenset(self.alarms())),
            (
                floor[:3] if self.tagged else floor,
                board.provider_signals_speech,
                self._hearing(),
                self.response,
            ),
        )

    def unfinished(self) -> str | None:
        return SLOTS_SEAL.name if self.history.slots else None

    def moves(self) -> list[str]:
        if self.conversation.closed:
            return []
        placement, room = self.board.placement, len(self.history.slots) < self.bound
        moves = [*(f"ring {name}" for name in self.alarms()), "close", "drop_and_reconnect"]
        if "application speech" in self.features:
            moves += ["application_stops"] * bool(self.board.floor.speakers) + ["application_starts"] * room
        if "early application speech" in self.features and not self.board.provider_signals_speech:
            moves += ["application_hears_all"] * (not self.history.slots)
        for index, slot in enumerate(self.history.slots):
            if isinstance(slot, UserSlot) and slot.turn_id and self.external_stt:
                moves += [f"external {index} x", f"external {index}"]
            if isinstance(slot, UserSlot) and slot.item:
                moves += [f"delta {index}", f"transcript {index} p", f"transcript {index}"]
        signals = "provider speech" in self.features
        if isinstance(placement, Exchange):
            moves += ["speech_starts"] * (signals and room) + ["speech_stops"] * signals
            moves += ["text"] * (room or placement.question is not None)
            moves += ["output"] * (room or bool(self.history.replies))
            return [
                *moves,
                "interrupted",
                "turn_complete",
                *["call", "in_progress"] * ("tools" in self.features),
            ]
        if self.speaking:
            moves += ["speech_stops"] * (room or self.history.knows(self.speaking))
        else:
            moves += ["speech_starts" if signals else "commit"] * room
        if not self.response:
            return [*moves, "reply_starts", *["seed"] * (room and "tools" in self.features)]
        return [*moves, "turn_complete", *["output", "restate"] * (room or bool(self.history.replies))]

    def observe(self) -> None:
        self.settle_signals()
        events = self.conversation.events()
        before, retired = self.before, list(self.retired)
        self.retired.clear()
        now = {slot: slot.message() for slot in (*retired, *self.history.slots)}
        SEALED_ONCE.require([slot for slot in now if slot in before] == list(before), "slots changed places")
        sealed = 0
        for slot, message in now.items():
            earlier = before.get(slot, Message(slot.role, "", pending=True))
            SEALED_ONCE.require(earlier.pending or earlier == message, "a sealed message changed")
            KEPT.require(message.text or not earlier.text, "a message lost its text")
            sealed += earlier.pending and not message.pending and bool(message.text)
        finals = sum(isinstance(event, dict) and not event["partial"] for event in events)
        SEALED_ONCE.require(finals == sealed, f"{finals} final frames for {sealed} messages")
        commits = [event.message for event in events if type(event) is MessageCommitted]
        SEALED_ONCE.require(commits == [now[slot] for slot in retired if now[slot].text], "commits differ")
        SEALED_ONCE.require(not any(now[slot].pending for slot in retired), "an open slot was committed")
        self.before = {slot: now[slot] for slot in self.history.slots}

    def _letters(self, letter: str) -> int:
        return sum(slot.message().text.count(letter) for slot in (*self.retired, *self.history.slots))

    def close(self) -> None:
        self.conversation.close()
        SLOTS_SEAL.require(not self.history.slots, "a slot is open after close")

    def drop_and_reconnect(self) -> None:
        self.speaking, self.response = None, False
        self.conversation.set_connected(False)
        self.conversation.set_connected(True)

    def application_starts(self) -> None:
        self.conversation.set_user_speaking(True)

    def application_stops(self) -> None:
        self.conversation.set_user_speaking(False)

    def application_hears_all(self) -> None:
        self.application_starts()
        self.application_stops()

    def external(self, index: str, text: str = "") -> None:
        slot = self.history.slots[int(index)]
        assert isinstance(slot, UserSlot)
        due = text and slot.message().pending and "external" in slot.awaited
        self.conversation.transcribed(slot.turn_id or 0, text)
        RANK.require(not due or slot.message() == Message("user", text), "the transcript was not used")

    def speech_starts(self) -> None:
        self.speaking = self.new_id() if self.tagged else None
        self.board.speech_started(self.speaking)

    def speech_stops(self) -> None:
        item, self.speaking = self.speaking, None
        self.board.speech_stopped()
        if item:
            self.board.speech_committed(item)

    def commit(self) -> None:
        self.board.speech_committed(self.new_id())

    def text(self) -> None:
        known = self._letters("p")
        for delta in ("p", " "):
            self.board.user_text(None, delta)
        KEPT.require(self.external_stt or self._letters("p") == known + 1, "the user's text went nowhere")

    def delta(self, index: str) -> None:
        self.board.user_text(self.history.slots[int(index)].item, "p")

    def transcript(self, index: str, text: str = "") -> None:
        self.board.user_transcript(self.history.slots[int(index)].item or "", text)

    def _reply_item(self) -> str | None:
        return (
            next(iter(self.history.replies), self.new_id())
            if isinstance(self.board.placement, Items)
            else None
        )

    def output(self) -> None:
        item = self._reply_item()
        for delta in (" ", "o", " "):
            self.board.reply_text(item, delta)
        KEPT.require("o" in self.history.replies[item].draft(), "the reply's text went nowhere")

    def restate(self) -> None:
        self.board.reply_transcript(self._reply_item() or "", "o")

    def seed(self) -> None:
        self.board.message_added(self.new_id(), "assistant", "o")

    def reply_starts(self) -> None:
        self.response = True
        self.board.reply_started(None)

    def call(self) -> None:
        self.board.tool_called(ToolCall(self.new_id(), "tool", {}))

    def in_progress(self) -> None:
        self.board.message_ended()
        self.board.reply_thinking()

    def interrupted(self) -> None:
        self.board.interrupted()

    def turn_complete(self) -> None:
        self.response = False
        self.board.reply_ended("completed", False)
