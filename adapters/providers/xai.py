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
    dialects: ClassVar[dict[str, str | None]] = {}  # it mixes the names of both
    takes_system_messages = False  # it accepts them, but does not act on them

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
            return [Refused("busy")]  # its errors have codes and event ids of their own
        return () if any(map(_is_notification, found)) else found

    def _placed(self, item: str, event: Wire) -> list[Signal]:
        return [ItemPlaced(item)]  # its predecessors skip cut replies, so go by arrival

    def _transcribes(self, session: object) -> bool:
        return True  # xAI transcribes whatever the session says.

    def _is_aside(self, response: Wire, reply: str) -> bool:
        return False  # it names no conversation, which a dump makes null

    def _outcome(self, response: Wire) -> Any:
        outcome = super()._outcome(response)  # a reply that is cut ends as completed, with no output
        return "cancelled" if outcome == "completed" and not response.get("output") else outcome

    def for_log(self, event: Wire) -> Wire:
        kept = super().for_log(event)
        if event["type"] == "error" and _is_busy(event):
            kept["error"]["message"] = _BUSY
        return kept


PROVIDER = XAI
