"""xAI's Grok Voice: OpenAI's protocol, but for what its recordings and pydantic-ai's profile of it show."""

from typing import Any, ClassVar

from ..provider import ItemPlaced, MessageAdded, Refused, Signal
from ..text.tags import is_tagged
from . import fields
from .base import Wire
from .openai import OpenAI, Signals, is_grok

_BUSY = "already has an active response"


def _is_busy(event: Wire) -> bool:
    return _BUSY in str(fields.within(event, "error", "message"))


def _is_notification(signal: Signal) -> bool:
    return isinstance(signal, MessageAdded) and signal.role == "user" and is_tagged(signal.text)


class XAI(OpenAI):
    name = "xai"
    traits = OpenAI.traits._replace(answers_early=True)
    # xAI mixes the names of both dialects.
    dialects: ClassVar[dict[str, str | None]] = {}
    # xAI accepts system messages, but does not act on them.
    takes_system_messages = False

    @staticmethod
    def gives_itself_away(event: Wire) -> bool:
        return (
            is_grok(event.get("session"))
            or fields.within(event, "response", "status_details") == "unimplemented"
            or fields.within(event, "item", "replayed") is not None
        )

    def read(self, event: Any) -> Signals:
        found = super().read(event)
        if found and _is_busy(event := fields.as_wire(event)) and event["type"] == "error":
            # xAI's errors have codes and event ids of their own.
            return [Refused("busy")]
        return () if any(map(_is_notification, found)) else found

    def _placed(self, item: str, event: Wire) -> list[Signal]:
        # xAI's predecessors skip cut replies, so items go by arrival.
        return [ItemPlaced(item)]

    def _transcribes(self, session: object) -> bool:
        # xAI transcribes, whatever the session's settings say.
        return True

    def _is_aside(self, response: Wire, reply: str) -> bool:
        # xAI names no conversation, which a dump makes null.
        return False

    def _outcome(self, response: Wire) -> Any:
        # xAI ends a reply that is cut as completed, with no output.
        outcome = super()._outcome(response)
        return "cancelled" if outcome == "completed" and not response.get("output") else outcome

    def for_log(self, event: Wire) -> Wire:
        kept = super().for_log(event)
        if event["type"] == "error" and _is_busy(event):
            kept["error"]["message"] = _BUSY
        return kept


PROVIDER = XAI
