"""A model of delivery. It keeps its own account of the floor, from the inputs alone."""

from collections.abc import Hashable
from typing import Any

from .._events import NotificationChanged, ToolCall
from .._notification import ENDED, Life, Notification
from .._slots import UserSlot
from .model import ConversationModel
from .properties import BUSY, HELD, HONEST, NOTIFICATIONS_END, ONE_IN_FLIGHT, OVER_USER, PROMPT


class DeliveryModel(ConversationModel):
    checks = (HELD, OVER_USER, BUSY, ONE_IN_FLIGHT, PROMPT, HONEST, NOTIFICATIONS_END)
    quiet = ("ring", "release", "reconnect", "playback_ends application")

    def __init__(
        self, provider: str, notifications: int, max_attempts: int, features: frozenset[str]
    ) -> None:
        super().__init__(provider, max_attempts=max_attempts, background_tools=["background"])
        self.bound, self.max_attempts, self.features = notifications, max_attempts, features
        self.alive: dict[Notification, int] = {}  # with the sends that count
        self.held = self.offline = self.closed = False
        self.speakers: frozenset[str] = frozenset()
        self.players: frozenset[str] = frozenset()
        self.replying = False
        self.owed = False  # for certain: it is given up at the first doubt
        self.tool: str | None = None
        self.told = False  # whether the reply under way began for the notification in flight
        self.ending_whole = False
        self.response = False  # whether a response is open on the server, stalled or not
        self.other_request: str | None = None

    def name_of(self, callback: Any, key: str) -> str | None:
        owner = callback.__self__
        if isinstance(owner, UserSlot):
            return None  # delivery does not depend on the history
        if isinstance(owner, Life):
            return f"expiry_{list(self.board.announcer.backlog.waiting).index(owner)}"
        return "tool_stalled" if owner is self.board.tools else f"{callback.__name__}_{key}".rstrip("_")

    def _life(self, life: Life) -> Hashable:
        return (
            life.row.configuration,
            life.priority,
            life.attempts,
            life.expires_at,
            self.alive.get(life.public),
        )

    def key(self) -> Hashable:
        board, announcer = self.board, self.board.announcer
        current = announcer.current
        if self.closed:  # the chart's closed state is all that later moves meet
            return board.floor.row.configuration[0], len(self.alive), bool(board.timers.deadlines)
        return (
            (board.floor.row.configuration, announcer.backlog.row.configuration),
            tuple(map(self._life, announcer.backlog.waiting)),
            current and (self._life(current), current.request is None),
            (frozenset(self.alarms()), frozenset(board.floor.speakers), frozenset(board.floor.players)),
            (bool(board.outbox.waiting), self.tool is None, self.other_request is None, len(self.alive)),
            (self.held, self.offline, self.closed, self.speakers, self.players),
            (self.replying, self.owed, self.told, self.response),
            min(board.floor.refusals, 1),
        )

    def unfinished(self) -> str | None:
        return NOTIFICATIONS_END.name if self.alive else None

    def moves(self) -> list[str]:
        features = self.features
        moves = ["close"] if "close" in features else []
        if len(self.alive) < self.bound:
            moves += [f"notify {kind}" for kind in ("normal", "high", "expiring") if kind in features]
        if "link" in features:
            moves += ["disconnect", "reconnect" if self.offline else "stay_connected"]
        if self.closed:
            return moves
        moves += [f"ring {name}" for name in self.alarms()]
        if "hold" in features:
            moves.append("release" if self.held else "hold")
        for source in ("application",) if self.offline else ("application", "provider"):
            if f"{source} speech" in features:
                moves.append(f"speech_{'stops' if source in self.speakers else 'starts'} {source}")
            if f"{source} playback" in features:
                moves.append(f"playback_{'ends' if source in self.players else 'starts'} {source}")
        if "tools" in features:
            moves += ["answer", "type"] if self.tool else ["type"]
        return moves if self.offline else moves + self._provider_moves()

    def _provider_moves(self) -> list[str]:
        calls = ["call"] * ("tools" in self.features and not self.tool)
        if "quick tools" in self.features:
            calls += ["quick_call tool", "quick_call background"]
        if not self.tagged:
            cancels = ["cancel_call"] * bool(self.tool)
            return ["output", "think", "interrupt", "end completed", *calls, *cancels]
        current = self.board.announcer.current
        asked = bool(current and current.request)
        moves = ["refuse notification"] * asked + ["refuse other"] * bool(self.other_request)
        if self.response:
            return [*moves, "output", "end completed", "end cancelled", "end empty", *calls]
        return [*moves, "start other", *["start ours"] * asked]

    def observe(self) -> None:
        self.settle_signals()
        for event in self.conversation.events():
            if type(event) is NotificationChanged:
                self._follow(event)
        self.ending_whole = False
        for frame in self.conversation.data_to_send():
            self._check_frame(frame)
        ONE_IN_FLIGHT.require(sum(each.state == "sent" for each in self.alive) <= 1, "two are in flight")
        true_now = {
            "hold": self.held,
            "connection": self.offline,
            "user": self.speakers,
            "reply": self.replying,
            "tool call": self.tool,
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
        sends = self.alive.setdefault(notification, 0)
        if event.state == "sent":
            self.alive[notification] = sends + 1
            HONEST.require(sends < self.max_attempts, "sent too often")
            self._check_free()
            self.told = False
        elif event.state == "queued" and self.offline and sends > notification.attempts:
            self.alive[notification] = sends - 1
        elif event.state in ENDED:
            HONEST.require(event.state != "delivered" or self.ending_whole, "no reply of its own ended whole")
            del self.alive[notification]

    def _check_free(self) -> None:
        HELD.require(not self.held, "sent while held")
        OVER_USER.require(not self.speakers, "sent while the user speaks")
        BUSY.require(not self.offline, "sent while disconnected")
        BUSY.require(not self.replying, "sent during a reply")
        BUSY.require(not self.owed, "sent while a reply is owed")
        BUSY.require(not self.tool, "sent while a blocking call is open")
        BUSY.require(not self.players, "sent during playback")

    def _check_frame(self, frame: dict[str, Any]) -> None:
        kind, current = frame.get("type"), self.board.announcer.current
        if kind == "response.cancel":
            HELD.require(not self.held, "cancelled a reply while held")
            OVER_USER.require(not self.speakers, "cancelled a reply while the user speaks")
        elif kind == "response.create" and current and frame["event_id"] == current.request:
            self._check_free()
        elif kind == "response.create":
            OVER_USER.require(not self.speakers, "requested a reply while the user speaks")
            self.owed = True
            if "refused tool replies" in self.features:
                self.other_request = frame["event_id"]

    # The application's moves.

    def notify(self, kind: str) -> None:
        priority: Any = "high" if kind == "high" else "normal"
        self.conversation.notify("result", priority=priority, expires_in=0 if kind == "expiring" else None)

    def hold(self) -> None:
        self.held = True
        self.conversation.set_held(True)

    def release(self) -> None:
        self.held = False
        self.conversation.set_held(False)

    def disconnect(self) -> None:
        if not self.offline:
            self.replying = self.owed = self.response = self.told = False
            self.speakers, self.players = self.speakers - {"provider"}, self.players - {"provider"}
            self.offline, self.other_request = True, None
        self.conversation.set_connected(False)

    def reconnect(self) -> None:
        self.offline = False
        self.conversation.set_connected(True)

    stay_connected = reconnect

    def close(self) -> None:
        self.closed = True
        self.conversation.close()

    def answer(self) -> None:
        call_id, self.tool = self.tool, None
        self.owed |= not self.tagged
        self.conversation.answer_tool(call_id or "", "result")

    def type(self) -> None:
        self.owed |= not self.tagged
        self.conversation.send_text("typed")

    # Moves of either side.

    def speech_starts(self, source: str) -> None:
        self.speakers |= {source}
        if source == "application":
            self.conversation.set_user_speaking(True)
        else:
            self.board.speech_started(self.new_id() if self.tagged else None)

    def speech_stops(self, source: str) -> None:
        self.speakers -= {source}
        if source == "application":
            self.conversation.set_user_speaking(False)
        else:
            self.owed = True
            self.board.speech_stopped()

    def playback_starts(self, source: str) -> None:
        self.players |= {source}
        (self.conversation.set_playing if source == "application" else self.board.playback)(True)

    def playback_ends(self, source: str) -> None:
        self.players -= {source}
        (self.conversation.set_playing if source == "application" else self.board.playback)(False)

    def ring(self, name: str) -> None:
        kind, _, source = name.rpartition("_")
        if kind == "speech_stalled":
            self.speakers -= {source}
        elif kind == "playback_stalled":
            self.players -= {source}
        elif name == "tool_stalled":
            self.tool = None
        elif name == "debt_lapsed":
            self.owed = False
        super().ring(name)
        if name == "reply_stalled" or (name != "flight_lapsed" and self.board.floor.is_in("idle")):
            self.replying = self.told = (
                False  # a lapse also ends a reply that only waited for a tool's answer
            )

    # The provider's moves.

    def start(self, whose: str) -> None:
        current = self.board.announcer.current
        self.response = self.replying = True
        self.owed, self.told = False, whose == "ours"
        self.board.reply_started(current.request if current and self.told else None)

    def _produce(self) -> None:
        self.replying, self.owed = True, False
        self.told |= not self.tagged and any(each.state == "sent" for each in self.alive)

    def output(self) -> None:
        self._produce()
        self.board.reply_audio()

    def call(self) -> None:
        self._produce()
        self.tool = self.new_id()
        self.board.tool_called(ToolCall(self.tool, "tool", {}))

    def quick_call(self, name: str) -> None:
        """A further call, answered at once."""
        self._produce()
        self.board.tool_called(ToolCall(call_id := self.new_id(), name, {}))
        self.owed |= not self.tagged
        self.conversation.answer_tool(call_id, "result")

    def cancel_call(self) -> None:
        call_id, self.tool = self.tool, None
        self.board.tool_cancelled(call_id or "")

    def think(self) -> None:
        self.replying = True
        self.board.reply_thinking()

    def interrupt(self) -> None:
        self.owed, self.told = True, False
        self.board.interrupted()

    def end(self, how: str) -> None:
        self.ending_whole = self.told and how == "completed"
        self.response = self.replying = self.told = False
        self.board.reply_ended("cancelled" if how == "cancelled" else "completed", how == "empty")

    def refuse(self, whose: str) -> None:
        current, request = self.board.announcer.current, self.other_request
        if whose == "other":
            self.other_request = None
        elif current:
            request = current.request
        self.board.request_refused(request or "")
