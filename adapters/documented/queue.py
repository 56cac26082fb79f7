"""`BackgroundNotificationQueue`: keeps notifications back while the model is speaking."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from .. import checks, limits
from ..backlog import Backlog
from ..machines.documented import queue
from ..machines.runtime.machine import Machine, states_of
from ..shapes import Priority, Turn

logger = logging.getLogger("turnkeeper")


@dataclass(slots=True, eq=False)
class _Content:
    turns: list[Turn]
    turn_complete: bool
    tool_call_id: str | None


class Queue(Machine, chart=queue.QueueChart):
    """Its actions only decide. The queue sends afterwards, so that `send_content` may call any method."""

    def __init__(self, backlog: Backlog[_Content]) -> None:
        super().__init__()
        self._backlog = backlog

    def send_now(self, _: object) -> bool:
        return True

    make_one_due = send_now

    def push_back(self, content: _Content) -> None:
        self._backlog.admit(content, front=False)

    def push_front(self, content: _Content) -> None:
        self._backlog.admit(content, front=True)


def _check_turns(turns: object) -> None:
    if not isinstance(turns, list):
        raise checks.wrong_type("turns", "a list", turns)
    for turn in turns:
        if not isinstance(turn, Mapping):
            raise checks.wrong_type("each of turns", "a dict", turn)
        parts = turn.get("parts", [])
        if not isinstance(parts, list) or not all(isinstance(part, Mapping) for part in parts):
            raise checks.wrong_type("the parts of turns", "a list of dicts", parts)
        texts = [part.get("text", "") for part in parts]
        for text in texts:
            checks.text("the text of turns", text)
        if sum(map(len, texts)) > limits.MESSAGE_CHARACTERS:
            raise limits.too_long()


class BackgroundNotificationQueue:
    """Sends a notification at once if the model is idle, and otherwise one at each turn's end.

    `log` is told of each decision, never of the text; without it they go to `logging` at DEBUG.
    Set `message_truncation` for a transport that can cut a reply short for a high-priority message.
    """

    __slots__ = ("__weakref__", "_backlog", "_due", "_gate", "_high_offer", "_log", "_send_content")

    def __init__(
        self,
        send_content: Callable[[list[Turn], bool], object],
        log: Callable[[str], object] | None = None,
        message_truncation: bool = False,
    ) -> None:
        checks.function("send_content", send_content)
        checks.function("log", log, optional=True)
        checks.flag("message_truncation", message_truncation)
        self._send_content = send_content
        self._log = logger.debug if log is None else log
        self._high_offer = queue.OFFER_CUTTING_IN if message_truncation else queue.OFFER_HIGH
        self._backlog: Backlog[_Content] = Backlog()
        self._gate = Queue(self._backlog)
        self._due = 0

    @property
    def states(self) -> Mapping[str, tuple[str, ...]]:
        """The queue chart's active states. They are for people to read, and change when the chart does."""
        return states_of(self._machines())

    def _machines(self) -> list[Machine]:
        return [self._gate]

    def __repr__(self) -> str:
        return f"<BackgroundNotificationQueue {', '.join(self._gate.configuration)}>"

    def send_or_queue(
        self,
        turns: list[Turn],
        turn_complete: bool = True,
        *,
        priority: Priority = "normal",
        tool_call_id: str | None = None,
    ) -> None:
        """Send now, or queue: at the front if high priority. A known `tool_call_id` is skipped."""
        _check_turns(turns)
        checks.flag("turn_complete", turn_complete)
        checks.notification(priority, tool_call_id)
        if self._backlog.known(tool_call_id):
            self._log(f"skipped a second notification for tool call {tool_call_id!r}")
            return
        content = _Content(turns, turn_complete, tool_call_id)
        if self._gate.fire(self._high_offer if priority == "high" else queue.OFFER, content):
            self._send_now(content)
        else:
            self._log(f"queued a {priority}-priority notification; {len(self._backlog.waiting)} waiting")

    def set_held(self, held: bool) -> None:
        """Hold or release delivery. Releasing sends nothing by itself; the next turn's end does."""
        checks.flag("held", held)
        self._gate.fire(queue.HOLD if held else queue.RELEASE)

    def mark_audio_received(self) -> None:
        """The model has started to speak in this turn."""
        self._gate.fire(queue.AUDIO_RECEIVED)

    def mark_interrupted(self) -> None:
        """The user interrupted this turn, so its end lets nothing out."""
        self._gate.fire(queue.INTERRUPT)

    def on_turn_complete(self) -> None:
        """End the turn, and send one queued notification unless it was interrupted or delivery is held."""
        if self._gate.fire(queue.TURN_COMPLETE):
            self._send_due()

    def reset_audio(self) -> None:
        """Treat the model as idle again, without sending anything."""
        self._gate.fire(queue.RESET_AUDIO)

    def clear(self) -> None:
        """Forget what is queued and the tool call ids, and nothing else."""
        self._backlog.clear()

    def _send_now(self, content: _Content) -> None:
        # The id is remembered first, in case `send_content` offers the same id again.
        self._backlog.remember(content)
        try:
            checks.ran(self._send_content(content.turns, content.turn_complete))
        except BaseException:
            self._backlog.forget(content)
            raise

    def _send_due(self) -> None:
        self._due += 1
        if self._due > 1:
            # `send_content` completed a turn. The loop below takes that turn, so the stack stays flat.
            return
        try:
            while self._due:
                if self._gate.fire(queue.NEXT_DUE) and (front := self._backlog.front):
                    checks.ran(self._send_content(front.turns, front.turn_complete))
                    # The content is removed only now, so that a failure leaves it at the front.
                    self._backlog.remove(front)
                self._due -= 1
        finally:
            self._due = 0


def waiting_of(notifications: BackgroundNotificationQueue) -> tuple[object, ...]:
    """Its state, for `turnkeeper verify`. It is not public."""
    return notifications._gate.configuration, *(each.turn_complete for each in notifications._backlog.waiting)
