"""Models of what must carry over from one socket to the next: a tool's result, and the history."""

import math
from collections.abc import Hashable
from typing import Any

from ..conversation.conversation import Conversation, core_of
from ..conversation.delivery.notification import NotificationChanged
from ..events import MessageCommitted
from ..providers.base import Wire
from .model import ConversationModel
from .properties import GOODBYE, NO_DOUBLE, RESULT_KEPT

_SEEDS = (("user", "one"), ("user", "two"), ("assistant", "three"))


class ResultsModel(ConversationModel):
    """One tool call at a time. A notification is cancelled as soon as it is seen, since others model that."""

    checks = (RESULT_KEPT,)
    quiet = ("wait", "reconnect")

    def __init__(self, provider: str) -> None:
        super().__init__(provider, frozenset(), seal_timeout=0, stall_timeout=math.inf)
        self.conversation.set_held(True)
        self.call_id = ""
        # The stages are then "open", "answered" and "sent", until a reply has ended or the result is
        # notified.
        self.stage = "none"
        # The other values are "an earlier socket" and "an earlier session".
        self.made_on = "this socket"
        # This says whether, as things stand, the application must be told.
        self.owed = False
        self.offline = self.spoken_over = self.replying = self.echoed = False
        # These say whether the reply under way has seen the result, and whether it answers that.
        self.saw = self.counts = False
        self.answer_frame: Wire | None = None
        self.request: Wire | None = None
        # The reply to the result is overdue, so only the reply that we asked for counts.
        self.given_up = False

    def key(self) -> Hashable:
        router: Any = self.core.router
        if self.conversation.closed:
            return self.owed
        tools, timers = self.core.delivery.tools, self.timers()
        machines = [*self.floor(), *tools.open.values(), *tools.answered]
        machines += (
            [router.requested_reply, router.requester]
            if self.has_ids
            else [router.placement, *router.history.slots]
        )
        return (
            tuple((machine.configuration, timers.get(machine)) for machine in machines),
            (self.stage, self.made_on, self.owed, self.offline, self.spoken_over, self.replying),
            (
                self.debt(),
                self.given_up,
                self.saw,
                self.counts,
                self.echoed,
                bool(self.answer_frame),
                bool(self.request),
                self.has_ids and router.requester.id is None,
                len(self.core.outbox.waiting),
            ),
        )

    def unfinished(self) -> str | None:
        return RESULT_KEPT.name if self.owed else None

    def moves(self) -> list[str]:
        if self.conversation.closed:
            return []
        moves = ["close", *["answer", "answer_quietly"] * (self.stage == "open")]
        if self.offline:
            return [*moves, "linger", "reconnect", "restore"]
        moves += ["wait", "drop", *["speech"] * (not self.replying), "end" if self.replying else "start"]
        moves += ["call"] * (self.replying and self.stage == "none")
        if self.has_ids:
            return moves + ["refuse", "echo"] * bool(self.answer_frame)
        return moves + ["cancel_call"] * (self.stage == "sent" and not (self.counts or self.spoken_over))

    def observe(self) -> None:
        for frame in self.conversation.data_to_send():
            if (
                self.call_id
                and self.call_id in str(frame)
                and "RESULT" in str(frame)
                and self.stage == "answered"
            ):
                RESULT_KEPT.require(
                    self.made_on != "an earlier session", "it went to a session without the call"
                )
                self.stage, self.answer_frame = "sent", frame
            self.request = frame if frame.get("type") == "response.create" else self.request
        for event in self.conversation.events():
            if type(event) is NotificationChanged and event.state == "queued":
                RESULT_KEPT.require(self.stage in ("answered", "sent"), "a result was told twice")
                RESULT_KEPT.require("RESULT" in event.notification.text, "the notification lacks the result")
                self._settle()
                event.notification.cancel()
        RESULT_KEPT.require(not (self.owed and self.conversation.closed), "it was lost at the close")

    def _settle(self) -> None:
        self.stage, self.made_on, self.answer_frame = "none", "this socket", None
        self.owed = self.spoken_over = self.saw = self.counts = self.echoed = self.given_up = False

    # The application's moves.

    def wait(self) -> None:
        self.given_up |= self.has_ids and self.stage == "sent" and not (self.replying or self.offline)
        super().wait()

    def linger(self) -> None:
        """Offline, where time alone need not finish anything."""
        self.wait()

    def answer(self) -> None:
        self.stage, self.owed, self.spoken_over = "answered", self.made_on != "this socket", False
        # An earlier request has not seen this answer.
        self.request = None
        self.conversation.answer_tool(self.call_id, "RESULT")

    def answer_quietly(self) -> None:
        self._settle()
        self.conversation.answer_tool(self.call_id, "noted", reply=False)

    def drop(self) -> None:
        if self.counts:
            self._settle()
        if self.stage != "none" and self.made_on == "this socket":
            self.made_on = "an earlier socket"
        self.offline, self.replying, self.spoken_over = True, False, False
        self.request = self.answer_frame = None
        self.conversation.set_connected(False)

    def reconnect(self) -> None:
        self.offline = False
        self.conversation.set_connected(True)

    def restore(self) -> None:
        self.offline, self.made_on = False, "this socket" if self.stage == "none" else "an earlier session"
        self.conversation.set_connected(True, restore=True)

    def close(self) -> None:
        self.conversation.close()

    # The provider's moves.

    def call(self) -> None:
        self.call_id, self.stage = f"call_{self.new_number()}.", "open"
        self.feed(self.wire.calls(self.call_id)[-1:])

    def cancel_call(self) -> None:
        self._settle()
        self.feed(self.wire.cancels_call(self.call_id))

    def speech(self) -> None:
        self.spoken_over = self.stage == "sent" and self.made_on != "this socket"
        self.feed(self.wire.speech_starts() + self.wire.speech_stops()[:1])
        self.conversation.tick()

    def start(self) -> None:
        self.replying = True
        # Where replies are requested, one counts if it is ours, or began after the answer's echo.
        self.echoed |= self.stage == "sent" and (not self.has_ids or bool(self.request))
        self.saw = self.echoed and (bool(self.request) or not self.given_up)
        self.counts = self.saw and not self.spoken_over
        self.owed &= not self.counts
        self.feed(self.wire.reply_starts(self.request) + self.wire.audio()[-1:])
        self.request = None

    def end(self) -> None:
        self.replying = False
        self.feed(self.wire.reply_ends())
        # The result's one reply was to something else.
        self.echoed &= not (self.spoken_over and self.saw)
        # An echo comes before the reply that has seen the answer.
        self.answer_frame = None if self.saw else self.answer_frame
        if self.counts:
            self._settle()

    def echo(self) -> None:
        assert self.answer_frame is not None
        self.feed(self.wire.adds(self.answer_frame["item"]))
        self.answer_frame, self.echoed = None, True

    def refuse(self) -> None:
        self.owed = True
        self.feed(self.wire.refuses(self.answer_frame, "invalid_value"))
        self.answer_frame = None


class GoodbyeModel(ConversationModel):
    """One notification, which the application says goodbye with, and any number of snapshots."""

    checks = (GOODBYE,)
    quiet = ("connect", "reply")

    def __init__(self) -> None:
        super().__init__("gemini", frozenset(), seal_timeout=0)
        self.told = self.hanging_up = self.offline = False
        self.conversation.notify("Goodbye.")

    def key(self) -> Hashable:
        machines = *self.floor(), self.core.router.announcer
        return tuple(each.configuration for each in machines), self.told, self.hanging_up

    def unfinished(self) -> str | None:
        return GOODBYE.name if self.hanging_up and not self.conversation.closed else None

    def moves(self) -> list[str]:
        if self.conversation.closed:
            return []
        in_flight = bool(self.core.router.announcer.batch)
        moves = ["move", "interrupt", "connect" if self.offline else "reply"]
        return moves + ["hang_up"] * (in_flight or self.told)

    def observe(self) -> None:
        self.conversation.data_to_send()
        self.conversation.events()
        GOODBYE.require(not self.conversation.closed or (self.told and self.hanging_up), "it closed too soon")

    def move(self) -> None:
        self.conversation = Conversation.from_snapshot(self.conversation.snapshot(), clock=lambda: self.now)
        self.core, self.offline = core_of(self.conversation), True

    def connect(self) -> None:
        self.offline = False
        self.conversation.set_connected(True, restore=True)

    def hang_up(self) -> None:
        self.hanging_up = True
        # Otherwise the call would close before it could move.
        self.conversation.set_playing(self.told)
        self.conversation.close(when_heard=True)

    def interrupt(self) -> None:
        self.hanging_up = False
        self.conversation.interrupt()

    def reply(self) -> None:
        self.told = True
        self.feed(self.wire.audio() + self.wire.turn_completes())
        self.conversation.set_playing(False)


class ReplaysModel(ConversationModel):
    """A history of three messages, any of which a new session may be given again, in order."""

    checks = (NO_DOUBLE,)
    quiet = ("wait",)

    def __init__(self) -> None:
        super().__init__("openai", frozenset(), seal_timeout=0, reply_timeout=math.inf)
        # This says whether the session has had no speech or reply.
        self.fresh = False
        self.next_seed = self.items = 0
        # This is the session's only item so far, if that is the user's.
        self.lone: str | None = None
        self.expected: list[str] = []
        for role, text in _SEEDS:
            self._add(role, text)
        self.conversation.events()

    def key(self) -> Hashable:
        router: Any = self.core.router
        return router.replays.configuration, self.fresh, self.next_seed, min(self.items, 1), self.lone

    def unfinished(self) -> None:
        return None

    def moves(self) -> list[str]:
        again = [f"again {index}" for index in range(self.next_seed, len(_SEEDS))]
        return ["drop", "replace", "new_item", "speech", "reply ours", "reply other", *again]

    def observe(self) -> None:
        events = self.conversation.events()
        stored = [event.message.text for event in events if type(event) is MessageCommitted]
        NO_DOUBLE.require(stored == self.expected, f"{stored} joined the history, not {self.expected}")
        self.expected = []

    def _add(self, role: str, text: str) -> None:
        content = [{"type": "input_text" if role == "user" else "output_text", "text": text}]
        self.feed(self.wire.adds({"type": "message", "role": role, "content": content}))

    def drop(self) -> None:
        self.fresh, self.next_seed, self.items, self.lone = True, 0, 0, None
        self.conversation.set_connected(False)
        self.conversation.set_connected(True)

    def replace(self) -> None:
        """The SDK reconnects by itself."""
        self.fresh, self.next_seed, self.items, self.lone = True, 0, 0, None
        self.feed(
            self.wire.event("session.updated", session={}) + self.wire.event("session.created", session={})
        )

    def again(self, index: str) -> None:
        role, text = _SEEDS[int(index)]
        self.lone = text if self.fresh and role == "user" and not self.items else None
        self.next_seed, self.items, self.expected = int(index) + 1, self.items + 1, [text] * (not self.fresh)
        self._add(role, text)

    def new_item(self) -> None:
        self.items, self.lone, self.expected = self.items + 1, None, [f"new {self.new_number()}"]
        self._add("user", self.expected[0])

    def speech(self) -> None:
        self.fresh, self.lone = False, None
        self.feed(self.wire.speech_starts() + self.wire.speech_stops() + self.wire.fails_to_transcribe())
        self.feed(self.wire.reply_starts() + self.wire.audio() + self.wire.reply_ends())

    def reply(self, whose: str) -> None:
        self.expected = [self.lone] if self.lone and whose == "other" else []
        self.fresh, self.lone, request = False, None, None
        if whose == "ours":
            self.conversation.notify("result", max_attempts=1)
            request = self.conversation.data_to_send()[-1]
        self.feed(self.wire.reply_starts(request) + self.wire.audio() + self.wire.reply_ends())
