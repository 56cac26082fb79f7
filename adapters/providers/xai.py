"""xAI's Grok Voice: OpenAI's protocol, but for what its recordings and pydantic-ai's profile of it show."""

from collections.abc import Callable
from typing import ClassVar

from . import fields, signals
from .base import Signals, Wire
from .openai import OpenAI
from .openai_frames import message_frame

_OPEN, _CLOSE = "<system>", "</system>"
_BUSY = "already has an active response"


class XAI(OpenAI):
    name, responds_early = "xai", True
    dialects: ClassVar[dict[str, str | None]] = {}  # it mixes the names of both

    @staticmethod
    def gives_itself_away(event: Wire) -> bool:
        return (
            str(fields.within(event, "session", "model")).startswith("grok")
            or fields.within(event, "response", "status_details") == "unimplemented"
            or fields.within(event, "item", "replayed") is not None
        )

    def read(self, event: Wire) -> Signals:
        found = super().read(event)
        for signal in found or ():
            match signal:
                case signals.ItemPlaced():  # its predecessors skip cut replies, so go by arrival
                    signal.previous = None
                case signals.ResponseCreated():  # it names no conversation, which a dump makes null
                    signal.out_of_band = False
                case signals.ResponseDone():  # a reply that is cut ends as completed, with no output
                    signal.out_of_band = False
                    signal.outcome = (
                        "cancelled"
                        if signal.outcome == "completed" and not signal.has_output
                        else signal.outcome
                    )
                case signals.MessageAdded(_, "user", text) if text.startswith(_OPEN) and text.endswith(
                    _CLOSE
                ):
                    return None
        if event["type"] == "error" and _BUSY in str(event["error"].get("message")):
            return [signals.RequestRefused(None)]  # its errors have codes and event ids of their own
        return found

    def for_log(self, event: Wire, is_aside: Callable[[object], bool]) -> Wire:
        kept = super().for_log(event, is_aside)
        if event["type"] == "error" and _BUSY in str(event["error"].get("message")):
            kept["error"]["message"] = _BUSY
        return kept

    def notification_frame(self, text: str, item: str) -> Wire:
        """It accepts system messages, but does not act on them."""
        return message_frame("user", f"{_OPEN}{text}{_CLOSE}", item)


PROVIDER = XAI
