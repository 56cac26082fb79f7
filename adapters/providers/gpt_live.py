"""OpenAI's GPT-Live: full duplex, with no ids, speech signals or turn ends. A backend calls its tools."""

from collections.abc import Iterable, Iterator
from typing import Any

from pybase64 import b64encode_as_string

from .. import provider as terms
from ..audio import format_named
from ..provider import Command, Entry, Frame, Signal, Traits
from ..text.json_text import as_text, cut_short, line_of
from . import fields
from .base import DeltaRoutes, Service, Wire
from .openai import cause_of, read_fatal

_AUDIO = "session.output_audio.delta"
_HEARD, _SAID = "session.input_transcript.delta", "session.output_transcript.delta"
_OWN = (_AUDIO, _HEARD, _SAID, "session.started", "session.closed", "session.usage.", "session.delegation.")
_OWN_TOO = (
    "response.event",
    "session.commentary.",
    "session.thinking.",
    "session.instructions.",
    "session.input_audio.",
)
_CLIENT = (
    "session.start",
    "session.close",
    "response.item.create",
    "session.input_audio.mute",
    "session.input_audio.unmute",
)
_BACKEND_ENDS = ("response.completed", "response.failed", "response.incomplete")
# Some failures of the backend begin with these words, and bring no other event (pydantic-ai).
_HANDOFF = "Responses handoff"
_NO_BACKEND = "client delegation"
# Its limits are in tokens, and no token is shorter than a byte.
_APPEND_BYTES, _HISTORY_BYTES, _HISTORY_MESSAGES, _MESSAGE_OVERHEAD = 500, 8_192, 128, 8

_LOGGED = {
    **dict.fromkeys(["type", "start_ms", "end_ms", "reason", "delegation_id", "client_event_id"]),
    "session": {"audio": {"format": dict.fromkeys(["type", "rate"])}, "delegation": {"type": None}},
    "delegation": dict.fromkeys(["id", "target"]),
    "usage": {"seconds": None},
    "error": dict.fromkeys(["type", "code", "client_event_id"]),
    "event": {
        "type": None,
        "item": dict.fromkeys(["type", "status", "call_id", "name", "arguments"]),
        "response": {
            "usage": {
                "input_tokens": None,
                "output_tokens": None,
                "input_tokens_details": {"cached_tokens": None},
            }
        },
    },
}


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _appends(kind: str, text: str, event_id: str) -> Iterator[Frame]:
    done = 0
    while done < len(text):
        piece = (
            text[done : done + _APPEND_BYTES].encode(errors="replace")[:_APPEND_BYTES].decode(errors="ignore")
        )
        # A piece ends at a space, if there is one.
        if done + len(piece) < len(text):
            piece = piece[: piece.rfind(" ") + 1] or piece
        done += len(piece)
        yield {
            "type": f"session.{kind}.append",
            "event_id": event_id,
            "delegation_id": None,
            "content": piece,
        }


def _is_handoff(event: Wire) -> bool:
    return str(fields.within(event, "error", "message")).startswith(_HANDOFF)


class GPTLive(Service):
    name = "gpt-live"
    traits = Traits(marks_turns=False, spans_tools=True, batches_results=True, seeds_once=True)

    def __init__(self) -> None:
        self._responses = 0
        self.connected()

    def connected(self) -> None:
        # This maps each delegation to our name for its backend's response.
        self._running: dict[str | None, str] = {}
        self._seconds = 0.0
        self._has_results = False

    @staticmethod
    def recognises(event: Wire) -> bool:
        return str(event.get("type")).startswith(_OWN + _OWN_TOO)

    @staticmethod
    def answers_in(frame: Wire) -> list[object] | None:
        kind = str(frame.get("type"))
        if kind not in _CLIENT and not (kind.startswith("session.") and kind.endswith(".append")):
            return None
        item = fields.optional(frame, "item", dict) or {}
        return [item.get("call_id")] if item.get("type") == "function_call_output" else []

    def pass_delta(self, event: Any, to: DeltaRoutes) -> bool:
        """Only audio, since words need their times."""
        given = event if type(event) is dict else getattr(event, "__dict__", {})
        if given.get("type") == _AUDIO and isinstance(data := given.get("delta", ""), (str, bytes)):
            to.reply_audio(data, None, None, None)
            return True
        return False

    def read(self, event: Any) -> Iterable[Signal]:
        event = event if type(event) is dict else fields.as_wire(event)
        kind = fields.required("type", event.get("type"), str)
        if kind == _AUDIO:
            return self.just_reply_audio(fields.chunk(event, "delta"))
        if kind not in (_HEARD, _SAID):
            return list(self._read_other(kind, event))
        text, start, end = (
            fields.text(event, "delta"),
            *(fields.seconds(event, f"{name}_ms", 1000) for name in ("start", "end")),
        )
        return [
            (terms.UserText if kind == _HEARD else terms.ReplyText)(text, mode="delta", start=start, end=end)
        ]

    def _read_other(self, kind: str, event: Wire) -> Iterator[Signal]:
        match kind:
            case "session.started":
                self.connected()
                delegation = fields.within(event, "session", "delegation", "type")
                self.dialect = None if delegation == "responses" else _NO_BACKEND
                named = fields.within(event, "session", "audio", "format")
                format = format_named(fields.within(named, "type"), fields.within(named, "rate"))
                yield from (terms.SessionStarted(), terms.Configured(format, format))
            case "session.delegation.created" if fields.within(event, "delegation", "target") == "responses":
                yield from self._begin(fields.identifier(event["delegation"], "id"))
            case "response.event":
                nested = fields.required("event", event.get("event"), dict)
                yield from self._read_backend(fields.optional_identifier(event, "delegation_id"), nested)
            case "session.usage.updated" | "session.closed":
                usage = event.get("usage")
                total = max(
                    (isinstance(usage, dict) and fields.seconds(usage, "seconds")) or 0, self._seconds
                )
                yield terms.Usage(seconds=total - self._seconds)
                self._seconds = total
                if kind == "session.closed":
                    goes_on = event.get("reason") in ("expired", "connection_lost")
                    yield terms.SessionEnding(0) if goes_on else terms.HungUp()
            case "error":
                error = fields.required("error", event.get("error"), dict)
                ours = (fields.optional_identifier(each, "client_event_id") for each in (error, event))
                yield terms.Refused("invalid", next(filter(None, ours), None), cause_of(error))
                yield from read_fatal(error)
                for delegation_id in list(self._running) * _is_handoff(event):
                    yield terms.ToolEnded(self._running.pop(delegation_id), "ran")

    def _begin(self, delegation: str | None) -> Iterator[Signal]:
        if delegation not in self._running:
            self._responses += 1
            self._running[delegation] = name = f"response_{self._responses}"
            yield terms.ServerToolStarted(name, name)

    def _read_backend(self, delegation: str | None, event: Wire) -> Iterator[Signal]:
        """Its text is not speech."""
        kind, item = event.get("type"), fields.optional(event, "item", dict) or {}
        if kind == "response.created":
            yield from self._begin(delegation)
        elif kind == "response.output_item.done" and item.get("type") == "function_call":
            call = (
                fields.identifier(item, "name"),
                fields.text(item, "arguments"),
                fields.identifier(item, "call_id"),
            )
            if item.get("status") != "incomplete":
                yield from self._begin(delegation)
                yield terms.ToolCalled(*call, self._running[delegation])
        elif kind in _BACKEND_ENDS:
            usage = fields.within(event, "response", "usage")
            cached = fields.count(usage, "input_tokens_details", "cached_tokens")
            yield terms.Usage(
                fields.count(usage, "input_tokens"), fields.count(usage, "output_tokens"), 0, 0, cached
            )
            if name := self._running.pop(delegation, None):
                yield terms.ToolEnded(name, "ran")

    def write(self, command: Command) -> Iterator[Frame]:
        match command:
            case terms.Microphone(data):
                yield {"type": "session.input_audio.append", "audio": b64encode_as_string(data)}
            case terms.Say("system", text, event_id):
                yield from _appends("commentary", text, event_id)
            case terms.Say(_, text, event_id) if self.dialect == _NO_BACKEND:
                yield from _appends("commentary", f"Answer what the user has typed: {text}", event_id)
            case terms.Say(_, text, event_id):
                yield from _appends("thinking", f"The user has typed: {text}", event_id)
                item = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]}
                yield {"type": "response.item.create", "event_id": event_id, "item": item}
                yield {"type": "response.create"}
            case terms.AnswerCall(call_id, _, result, event_id, reply):
                self._has_results |= reply
                item = {"type": "function_call_output", "call_id": call_id or "", "output": as_text(result)}
                yield {"type": "response.item.create", "event_id": event_id, "item": item}
            case terms.RequestReply(event_id) if self._has_results:
                self._has_results = False
                yield {"type": "response.create", "event_id": event_id}
            case terms.RequestReply(event_id):
                yield from _appends("commentary", "Answer what the user last said.", event_id)
            case terms.Seed(entries, event_id, opening) if not opening:
                yield from _appends("thinking", "\n".join(map(line_of, entries)), event_id)

    def closing(self) -> list[Frame]:
        """Its final usage comes only in the answer to this."""
        return [{"type": "session.close"}]

    def history_in_setup(self, entries: list[Entry]) -> list[Wire]:
        """The latest that fit, after the first if that may be a summary."""
        first = entries[:1] if entries and entries[0].role == "system" else []
        items: list[Wire] = []
        room = _HISTORY_BYTES
        for entry in [*first, *reversed(entries[len(first) :])][:_HISTORY_MESSAGES]:
            spoken = entry.role in ("user", "assistant")
            text = entry.text if spoken else line_of(entry)
            while _size(text) > _HISTORY_BYTES // 2:
                text = cut_short(text, min(len(text) * 3 // 4, _HISTORY_BYTES // 2))
            if (room := room - _size(text) - _MESSAGE_OVERHEAD) < 0:
                break
            content = [{"type": "output_text" if entry.role == "assistant" else "input_text", "text": text}]
            items.insert(
                min(len(first), len(items)),
                {"role": entry.role if spoken else "developer", "content": content},
            )
        return items

    def for_log(self, event: Wire) -> Wire:
        kept: Wire = fields.prune(event, _LOGGED)
        if event["type"] in (_AUDIO, _HEARD, _SAID):
            kept["delta"] = event.get("delta")
        if _is_handoff(event):
            kept["error"]["message"] = _HANDOFF
        return kept

    @staticmethod
    def audio_in(event: Wire) -> list[tuple[Wire, str]]:
        return [(event, "delta")] if event.get("type") == _AUDIO else []


PROVIDER = GPTLive
