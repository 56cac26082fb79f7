"""`BackgroundNotificationQueue`: keeps notifications back while the model is speaking."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from . import _checks as checks
from . import _limits as limits
from ._backlog import Backlog
from ._types import Priority, Turn

logger = logging.getLogger("turnkeeper")


@dataclass(slots=True, eq=False)
class _Content:
    turns: list[Turn]
    turn_complete: bool
    tool_call_id: str | None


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

    __slots__ = ("__weakref__", "_backlog", "_high_offer", "_log", "_send_content")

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
        self._high_offer = "offer_cutting_in" if message_truncation else "offer_high"
        self._backlog = Backlog(self._send)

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
        self._backlog.fire(self._high_offer if priority == "high" else "offer", content)
        if content in self._backlog.waiting:
            self._log(f"queued a {priority}-priority notification; {len(self._backlog.waiting)} waiting")

    def set_held(self, held: bool) -> None:
        """Hold or release delivery. Releasing sends nothing by itself; the next turn's end does."""
        checks.flag("held", held)
        self._backlog.fire("hold" if held else "release")

    def mark_audio_received(self) -> None:
        """The model has started to speak in this turn."""
        self._backlog.fire("audio_received")

    def mark_interrupted(self) -> None:
        """The user interrupted this turn, so its end lets nothing out."""
        self._backlog.fire("interrupt")

    def on_turn_complete(self) -> None:
        """End the turn, and send one queued notification unless it was interrupted or delivery is held."""
        self._backlog.fire("turn_complete")

    def reset_audio(self) -> None:
        """Treat the model as idle again, without sending anything."""
        self._backlog.fire("reset_audio")

    def clear(self) -> None:
        """Forget what is queued and the tool call ids, and nothing else."""
        self._backlog.clear()

    def _send(self, content: _Content) -> None:
        self._send_content(content.turns, content.turn_complete)
