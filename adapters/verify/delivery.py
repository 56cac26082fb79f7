"""A model of delivery. It keeps its own account of the floor, from the inputs alone."""

import math
from collections.abc import Hashable
from typing import Any

from ..conversation.delivery.notification import ENDED, Notification, NotificationChanged
from ..providers.base import Wire
from .model import STEP, ConversationModel
from .properties import (
    BUSY,
    CANCEL,
    CANCELLED,
    HEARD,
    HELD,
    HONEST,
    NOTIFICATIONS_END,
    ONE_IN_FLIGHT,
    OVER_USER,
    PROMPT,
)

_IN_FLIGHT = ("announcement",)


class DeliveryModel(ConversationModel):
    checks = (
        HELD,
        OVER_USER,
        BUSY,
        CANCEL,
        ONE_IN_FLIGHT,
        PROMPT,
        HONEST,
        NOTIFICATIONS_END,
        CANCELLED,
        HEARD,
    )
    quiet = ("wait", "send", "release", "reconnect", "playback_ends application")

    def __init__(
        self, provider: str, notifications: int, max_attempts: int, features: frozenset[str]
    ) -> None:
        options = {"max_attempts": max_attempts, "background_tools": ["background"], "seal_timeout": math.inf}
        self.batch = 2 if "batches" in features else 1
        super().__init__(provider, features, max_batch=self.batch, **options)
        self.unwanted: set[Notification] = set()
        # These are the texts of the notifications whose cancel succeeded.
        self.withdrawn: set[str] = set()
        # This says whether the server is playing an announcement that ended whole.
        self.playing_out = False
        self.hanging_up = self.stopping = self.called_off = False
        self.slow = "slow sends" in features
        self.bound, self.max_attempts = notifications, max_attempts
        # Each notification has its number of sends that count.
        self.alive: dict[Notification, int] = {}
        self.offline = self.closed = False
        self.speakers: frozenset[str] = frozenset()
        self.players: frozenset[str] = frozenset()
        # This has the steps until "speech", "reply", "tool" or "playback" has stalled.
        self.signs: dict[str, int] = {}
        # This is true only for certain. Like `owed` and `wanted`, it is given up at the first doubt.
        self.replying = False
        self.after_call = self.owed = self.wanted = False
        self.tool: str | None = None
        # This call belongs to an earlier session.
        self.forgotten: str | None = None
        # This says whether the reply under way began for the notification in flight.
        self.told = False
        self.ending_whole = False
        # This says whether a response is open on the server, stalled or not.
        self.response = False
        # With "slow sends", this frame is on its way.
        self.sending: Wire | None = None
        self.unechoed: list[Wire] = []
        # This is the text of the notification in flight, while the server may refuse it.
        self.text: Wire | None = None
        # The keys are "ours", for a notification, and "other".
        self.requests: dict[str, Wire] = {}

    def key(self) -> Hashable:
        core, timers = self.core, self.timers()
        router, announcer = core.router, core.router.announcer
        # Later moves meet only the chart's closed state.
        if self.closed:
            return core.session.configuration[0], len(self.alive), bool(timers)
        machines: list[Any] = [*self.floor(), announcer, router.playback, *core.delivery.tools.open.values()]
        if self.has_ids:
            machines += [router.requested_reply, router.requester]
        elif "application speech" in self.features:
            machines += [router.placement, router.user_turn]
        results = [
            (each.configuration, each.priority, each.attempts, max(each.expires_at - self.now, -1))
            for each in (*announcer.batch, *announcer.backlog.waiting)
        ]
        return (
            tuple((machine.configuration, timers.get(machine)) for machine in machines),
            self._answered(timers) if "link" in self.features else None,
            (tuple(results), tuple(sorted(self.alive.values())), self._unsent()),
            (self.held, self.offline, self.speakers, self.players, frozenset(self.signs.items())),
            (self.replying, self.after_call, self.owed, self.wanted, self.told, self.response),
            (self.playing_out, self.hanging_up, self.called_off, self.debt(), router.requester.id is None),
            (self.tool is None, frozenset(self.requests), bool(self.unechoed), bool(self.text)),
        )

    def _answered(self, timers: dict[object, Any]) -> Hashable:
        return tuple((call.configuration, timers.get(call)) for call in self.core.delivery.tools.answered)

    def _unsent(self) -> Hashable:
        commands = [type(outgoing.command).__name__ for outgoing in self.core.outbox.waiting]
        return str(self.sending and self.sending.get("type")), *commands[: 3 if self.slow else 1]

    def unfinished(self) -> str | None:
        return NOTIFICATIONS_END.name if self.alive else None

    def moves(self) -> list[str]:
        features = self.features
        moves = ["close"] if "close" in features else []
        if len(self.alive) < self.bound:
            moves += [f"notify {kind}" for kind in ("normal", "high", "expiring") if kind in features]
        if "cancel" in features:
            moves += [f"cancel {index}" for index in range(len(self.alive))]
        if "link" in features:
            moves.append("reconnect" if self.offline else "disconnect")
        if self.closed:
            return moves
        moves += ["restore" if self.offline else "reject"] * ("sessions" in features)
        unsent = self.slow and not self.offline and (self.sending or self.core.outbox.waiting)
        moves.append(
            "linger" if unsent or self.held or self.offline or "application" in self.players else "wait"
        )
        if unsent:
            moves.append("send")
        # The writer takes a frame before any timer can ring.
        if unsent and not self.sending:
            moves.remove("linger")
        if "hold" in features:
            moves.append("release" if self.held else "hold")
        for source in ("application",) if self.offline else ("application", "provider"):
            if f"{source} speech" in features:
                moves.append(f"speech_{'stops' if source in self.speakers else 'starts'} {source}")
                moves += [f"speech_starts {source}"] * ("repeats" in features and source in self.speakers)
            if f"{source} playback" in features:
                moves.append(f"playback_{'ends' if source in self.players else 'starts'} {source}")
                moves += [f"playback_starts {source}"] * ("repeats" in features and source in self.players)
        if "tools" in features:
            moves += ["answer"] * bool(self.tool)
        moves += ["type"] * ("typing" in features) + ["hang_up", "stop"] * ("hanging up" in features)
        moves += ["playback_is_cleared"] * ("clears" in features and "provider" in self.players)
        return moves if self.offline else moves + self._provider_moves()

    def _provider_moves(self) -> list[str]:
        # After a drop, an answer that has had no reply may become a notification, which needs room.
        room = "link" not in self.features or not (
            self.core.delivery.tools.answered or len(self.alive) > self.bound
        )
        calls = ["call"] * ("tools" in self.features and not self.tool and room)
        if "quick tools" in self.features and room and not (self.tool and "link" in self.features):
            calls += ["quick_call tool", "quick_call background"]
        if self.slow and self.core.outbox.waiting:
            # The server has yet to hear of the frame.
            return []
        if not self.has_ids:
            cancels = ["cancel_call"] * bool(self.tool)
            thoughts = ["think"] * ("thoughts" in self.features)
            return ["output", *thoughts, "interrupt", "end completed", *calls, *cancels]
        moves = [f"refuse {whose}" for whose in self.requests]
        moves += ["echo"] * bool(self.unechoed) + ["refuse_text"] * bool(self.text)
        if "server tools" in self.features:
            moves += ["server_call_ends" if self.tool else "server_call"]
        moves += ["discard_speech"] * ("repeats" in self.features and "provider" in self.speakers)
        if self.response:
            return [*moves, "output", "end completed", "end cancelled", "end failed", *calls]
        return [*moves, "start unasked", *(f"start {whose}" for whose in self.requests)]

    # The checks.

    def observe(self) -> None:
        for event in self.conversation.events():
            if type(event) is NotificationChanged:
                self._follow(event)
        self.ending_whole = False
        self.playing_out &= "provider" in self.players
        for frame in [] if self.slow else self.conversation.data_to_send():
            self._check_frame(frame)
        self.stopping = False
        ONE_IN_FLIGHT.require(
            sum(each.state == "sent" for each in self.alive) <= self.batch, "too many are in flight"
        )
        self.closed = self.conversation.closed
        true_now = {
            "hold": self.held or self.hanging_up,
            "connection": self.offline or self.sending,
            "user": self.speakers,
            "reply": "reply" in self.signs,
            "tool call": "tool" in self.signs,
            "playback": self.players,
            "another notification": len(self.alive) > 1,
        }
        for notification in self.alive:
            reasons = notification.waiting_for
            PROMPT.require(reasons, "it waits for nothing")
            for reason in reasons:
                PROMPT.require(true_now.get(reason, True), f"it waits for {reason}, and there is none")

    def _follow(self, event: NotificationChanged) -> None:
        notification = event.notification
        sends = self.alive.get(notification)
        if sends is None:
            self.alive[notification] = 0
        elif event.state == "sent":
            self.alive[notification] = sends + 1
            CANCELLED.require(notification not in self.unwanted, "sent after it was cancelled")
            HELD.require(not self.hanging_up, "sent after the goodbye")
            HONEST.require(sends < self.max_attempts, "sent too often")
            self._check_free()
            self.told = False
        elif event.state == "queued":
            self.alive[notification], self.text = min(sends, notification.attempts), None
            self.requests.pop("ours", None)
        elif event.state in ENDED:
            if event.state == "delivered":
                HONEST.require(self.ending_whole or self.playing_out, "no reply of its own ended whole")
                HEARD.require(
                    "provider" not in self.players or self.offline, "the server is still playing it"
                )
            del self.alive[notification]
            self.unwanted.discard(notification)
            if not any(each.state == "sent" for each in self.alive) and event.state != "expired":
                self.text = None
                self.requests.pop("ours", None)

    def _check_free(self) -> None:
        HELD.require(not self.held, "sent while held")
        OVER_USER.require(not self.speakers, "sent while the user speaks")
        BUSY.require(not self.offline, "sent while disconnected")
        BUSY.require(not self.replying, "sent during a reply")
        BUSY.require(not self.owed, "sent while a reply is owed")
        BUSY.require(not self.wanted, "sent before a reply to a tool result or typed text was requested")
        BUSY.require("tool" not in self.signs, "sent while a blocking call is open")
        BUSY.require(not self.players, "sent during playback")

    def _check_frame(self, frame: Wire) -> None:
        kind = frame.get("type")
        CANCELLED.require(not any(text in str(frame) for text in self.withdrawn), "its frame went out")
        if kind == "conversation.item.create" and frame["item"].get("role") == "system":
            self.text = frame if "refused text" in self.features else None
        elif kind == "conversation.item.create":
            self.unechoed += [frame["item"]] * ("echoes" in self.features)
        elif kind in ("output_audio_buffer.clear", "response.cancel") and self.stopping:
            pass
        elif kind == "output_audio_buffer.clear":
            CANCEL.require(any(each.priority == "high" for each in self.alive), "nothing is urgent")
        elif kind == "response.cancel":
            HELD.require(not self.held, "cancelled a reply while held")
            OVER_USER.require(not self.speakers, "cancelled a reply while the user speaks")
            CANCEL.require("tool" not in self.signs, "cancelled a reply whose blocking call is open")
            CANCEL.require(any(each.priority == "high" for each in self.alive), "nothing is urgent")
        elif kind == "response.create" and any(each.waiting_for == _IN_FLIGHT for each in self.alive):
            if not self.slow:
                self._check_free()
            self.requests["ours"], self.called_off = frame, False
        elif kind == "response.create":
            OVER_USER.require(not self.speakers, "requested a reply while the user speaks")
            self.owed, self.wanted = True, False
            if "refused tool replies" in self.features:
                self.requests["other"] = frame

    # The application's moves.

    def wait(self) -> None:
        self.signs = {what: steps - 1 for what, steps in self.signs.items() if steps > 1}
        self.speakers = self.speakers if "speech" in self.signs else frozenset()
        self.players = self.players if "playback" in self.signs else self.players - {"provider"}
        self.replying &= "reply" in self.signs and not self.after_call
        self.told &= "reply" in self.signs
        self.owed = False
        super().wait()

    # The application keeps the floor meanwhile, so time alone need not finish anything.
    linger = wait

    def send(self) -> None:
        """As `attach` does it: one frame at a time, and each takes a while."""
        if self.sending:
            self.sending = None
            self.core.end_send()
        elif frame := self.core.begin_send():
            assert isinstance(frame, dict)
            self.stopping = frame.get("type") == "response.cancel" and "high" not in self.features
            OVER_USER.require(self.stopping or not self.speakers, "a frame left while the user speaks")
            self.sending = frame
            self._check_frame(frame)

    def notify(self, kind: str) -> None:
        priority: Any = "high" if kind == "high" else "normal"
        self.conversation.notify(
            f"result {self.new_number()}.", priority=priority, expires_in=STEP if kind == "expiring" else None
        )

    def cancel(self, index: str) -> None:
        line = [*self.core.router.announcer.batch, *self.core.delivery.backlog.waiting]
        notification = line[int(index)].public
        self.unwanted.add(notification)
        if notification.cancel() and notification.attempts == 0:
            self.withdrawn.add(notification.text)

    def hang_up(self) -> None:
        self.hanging_up = True
        self.conversation.close(when_heard=True)

    def stop(self) -> None:
        self.told = self.hanging_up = self.playing_out = False
        self.stopping, self.called_off = True, "ours" in self.requests
        self.conversation.interrupt()

    def playback_is_cleared(self) -> None:
        self.players -= {"provider"}
        self.told = self.hanging_up = self.playing_out = False
        del self.signs["playback"]
        self.feed(self.wire.playback("cleared"))

    def reject(self) -> None:
        self.core.rejected()
        self.disconnect()

    def disconnect(self) -> None:
        self._end_reply()
        self.signs.pop("tool", None)
        self.speakers, self.players = self.speakers - {"provider"}, self.players - {"provider"}
        self.playing_out = False
        self.offline, self.owed, self.requests, self.sending = True, False, {}, None
        self.conversation.set_connected(False)

    def reconnect(self) -> None:
        self.offline = False
        self.conversation.set_connected(True)

    def restore(self) -> None:
        self.offline = self.wanted = False
        self.forgotten = self.tool
        self.conversation.set_connected(True, restore=True)

    def close(self) -> None:
        self.closed = True
        self.conversation.close()

    def _prompted(self) -> None:
        self.owed |= not self.has_ids and not self.offline
        self.wanted |= self.has_ids

    def answer(self) -> None:
        call_id, self.tool = self.tool, None
        self.signs.pop("tool", None)
        if call_id != self.forgotten:
            self._prompted()
        self.conversation.answer_tool(call_id or "", "result")

    def type(self) -> None:
        self._prompted()
        self.conversation.send_text("typed")

    # Moves of either side.

    def speech_starts(self, source: str) -> None:
        self.speakers |= {source}
        self.hanging_up = False
        self.signs["speech"] = self.stall_steps
        if source == "application":
            self.conversation.set_user_speaking(True)
        else:
            self.feed(self.wire.speech_starts())

    def speech_stops(self, source: str) -> None:
        self.speakers -= {source}
        if not self.speakers:
            del self.signs["speech"]
        if source == "application":
            self.conversation.set_user_speaking(False)
        else:
            # xAI may answer early.
            self.owed = not (self.response and self.wire.provider == "xai")
            self.feed(self.wire.speech_stops()[:1])

    def playback_starts(self, source: str) -> None:
        self.players |= {source}
        if source == "application":
            self.conversation.set_playing(True)
        else:
            self.signs["playback"] = self.stall_steps
            self.feed(self.wire.event("output_audio_buffer.started"))

    def playback_ends(self, source: str) -> None:
        self.players -= {source}
        if source == "application":
            self.conversation.set_playing(False)
        else:
            del self.signs["playback"]
            self.feed(self.wire.event("output_audio_buffer.stopped"))

    # The provider's moves.

    def _sign_of_reply(self) -> None:
        self.replying, self.after_call, self.signs["reply"] = True, False, self.stall_steps

    def _end_reply(self) -> None:
        self.response = self.replying = self.told = self.after_call = False
        self.signs.pop("reply", None)

    def start(self, whose: str) -> None:
        self._sign_of_reply()
        # The user's speech has crossed our request on the wire.
        crossed = whose == "ours" and bool(self.speakers)
        self.stopping = crossed or (whose == "ours" and self.called_off)
        self.response, self.owed, self.told = True, False, whose == "ours" and not self.stopping
        self.hanging_up &= not crossed or self.called_off
        self.called_off &= whose != "ours"
        self.feed(self.wire.reply_starts(self.requests.pop(whose, None)))

    def _produce(self) -> None:
        self._sign_of_reply()
        self.owed = False
        self.told |= not self.has_ids and any(each.state == "sent" for each in self.alive)

    def output(self) -> None:
        self._produce()
        self.feed(self.wire.audio()[-1:])

    def _call(self, name: str) -> str:
        self._produce()
        self.after_call = not self.has_ids
        self.feed(self.wire.calls(call_id := f"call_{self.new_number()}", name)[-1:])
        return call_id

    def call(self) -> None:
        self.signs["tool"] = self.stall_steps
        self.tool = self._call("tool")

    def quick_call(self, name: str) -> None:
        """A further call, answered at once."""
        call_id = self._call(name)
        self._prompted()
        self.conversation.answer_tool(call_id, "result")

    def cancel_call(self) -> None:
        call_id, self.tool = self.tool, None
        self.signs.pop("tool", None)
        self.feed(self.wire.cancels_call(call_id))

    def think(self) -> None:
        self._sign_of_reply()
        self.feed(self.wire.thinks())

    def interrupt(self) -> None:
        self.owed, self.told = True, False
        self.feed(self.wire.interrupts())

    def end(self, how: str) -> None:
        self.ending_whole = self.told and how == "completed"
        self.playing_out |= self.ending_whole
        self._end_reply()
        if self.has_ids:
            self.feed(
                self.wire.event("response.done", response={"id": self.wire.response["id"], "status": how})
            )
        else:
            self.feed(self.wire.turn_completes())

    def echo(self) -> None:
        # The next response may see to what was wanted.
        self.wanted = False
        while self.unechoed:
            self.feed(self.wire.adds(self.unechoed.pop()))

    def refuse_text(self) -> None:
        self.told = False
        self.feed(self.wire.refuses(self.text, "invalid_value"))

    def discard_speech(self) -> None:
        self.speakers -= {"provider"}
        if not self.speakers:
            del self.signs["speech"]
        self.feed(self.wire.event("input_audio_buffer.cleared"))

    def server_call(self) -> None:
        self.tool, self.signs["tool"] = f"item_{self.new_number()}_mcp", self.stall_steps
        self.feed(self.wire.event("response.mcp_call.in_progress", item_id=self.tool))

    def server_call_ends(self) -> None:
        item, self.tool = self.tool, None
        self.signs.pop("tool", None)
        self.feed(self.wire.event("response.mcp_call.completed", item_id=item))

    def refuse(self, whose: str) -> None:
        self.feed(self.wire.refuses(self.requests.pop(whose)))
