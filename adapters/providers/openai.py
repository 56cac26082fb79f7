"""OpenAI Realtime, by its GA and beta event names. Items and responses have ids."""

import inspect
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

from .. import _checks as checks
from .. import _limits as limits
from .._errors import ArgumentValueError, LimitError
from .._events import ToolCall
from .._options import Options
from . import _fields as fields
from ._base import Outcome, Provider, Signals, Wire

_METADATA_KEY = "turnkeeper_request"
_BUSY = "conversation_already_has_active_response"
_FAMILIES = (
    "session.",
    "conversation.",
    "response.",
    "input_audio_buffer.",
    "output_audio_buffer.",
    "rate_limits.",
)
_AUDIO_DELTAS = ("response.output_audio.delta", "response.audio.delta")
_SPOKEN = ("output_audio_transcript", "output_text", "audio_transcript", "text")
_TRANSCRIPTION = "conversation.item.input_audio_transcription"

_ITEM = dict.fromkeys(["id", "type", "role", "status", "call_id", "name", "arguments"]) | {
    "content": [dict.fromkeys(["type", "text", "transcript"])]
}
_LOGGED = {
    **dict.fromkeys(["type", "item_id", "previous_item_id", "response_id", "content_index"]),
    **dict.fromkeys(["delta", "text", "transcript"]),
    "item": _ITEM,
    "response": dict.fromkeys(["id", "status", "conversation_id"])
    | {"metadata": {_METADATA_KEY: None}, "output": [_ITEM]},
    "error": dict.fromkeys(["code", "event_id"]),
}


def _text_of(item: Wire) -> str:
    parts = (
        fields.text(part, "text") or fields.text(part, "transcript")
        for part in fields.objects(item, "content")
    )
    return fields.text({"content": " ".join(filter(None, map(str.strip, parts)))}, "content")


def _tool_call(item: Wire) -> ToolCall:
    call_id, name = fields.identifier(item, "call_id"), fields.identifier(item, "name")
    written = fields.text(item, "arguments")
    try:
        arguments = checks.json_copy("arguments", json.loads(written or "{}"))
    except (ValueError, RecursionError, LimitError):
        arguments = None  # the model's mistake, not the server's: the call still needs its answer
    return (
        ToolCall(call_id, name, arguments)
        if isinstance(arguments, dict)
        else ToolCall(call_id, name, {}, written)
    )


def _read_output_item(item: Wire, to: Signals, *, cut: bool) -> None:
    """A finished item of a response. `cut` stands in for a status that the item does not give."""
    kind, status = fields.optional(item, "type", str), fields.optional(item, "status", str)
    whole = not cut if status is None else status == "completed"
    if kind == "message":
        item_id = fields.identifier(item, "id")
        to.reply_transcript(item_id, _text_of(item))
        if not whole:
            to.message_cut(item_id)
    elif kind == "function_call" and whole:
        to.tool_called(_tool_call(item))


def _read_conversation_item(item: Wire, to: Signals) -> None:
    role = fields.optional(item, "role", str)
    if role not in ("user", "assistant"):
        return
    item_id, text = fields.identifier(item, "id"), _text_of(item)
    if role == "assistant":
        if text and fields.optional(item, "status", str) in (None, "completed"):
            to.message_added(item_id, "assistant", text)
    elif any(part.get("type") == "input_audio" for part in fields.objects(item, "content")):
        to.audio_added(item_id)
        if text:
            to.user_transcript(item_id, text)
    elif text:
        to.message_added(item_id, "user", text)


class OpenAI(Provider):
    names_items = True
    takes_requests = True

    def __init__(self, to: Signals, options: Options) -> None:
        super().__init__(to, options)
        if options.realtime_text:
            raise ArgumentValueError("realtime_text is an option for Gemini only")
        self._response: str | None = None
        self._last_to_output: str | None = None
        # Out-of-band responses, and finished ones, whose deltas can trail a cancel.
        self._ignored: limits.Recent[str, None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)

    @staticmethod
    def recognises(event: Wire) -> bool:
        kind = event.get("type")
        return isinstance(kind, str) and (kind.startswith(_FAMILIES) or kind == "error")

    def read(self, event: Wire) -> None:
        kind = event.get("type")
        if not isinstance(kind, str):
            raise fields.malformed("type", str, kind)
        if (read := _READERS.get(kind)) is not None:
            read(self, event)

    def _is_in_band(self, event: Wire) -> bool:
        """Whether this output belongs to the conversation. Call it last: it notes the response."""
        response = event.get("response_id")
        if response is None:
            response = self._response
        elif response != self._response:
            if fields.identifier(event, "response_id") in self._ignored:
                return False
            self._response = response
        self._last_to_output = response
        return True

    def _speech_started(self, event: Wire) -> None:
        self.to.speech_started(fields.identifier(event, "item_id"))

    def _speech_stopped(self, event: Wire) -> None:
        self.to.speech_stopped()

    def _committed(self, event: Wire) -> None:
        item, previous = (
            fields.identifier(event, "item_id"),
            fields.optional_identifier(event, "previous_item_id"),
        )
        self.to.speech_committed(item)
        self.to.item_placed(item, previous)

    def _item_added(self, event: Wire) -> None:
        item = fields.required("item", event.get("item"), dict)
        with fields.Deferred(self.to) as later:
            _read_conversation_item(item, later)
            later.item_placed(
                fields.identifier(item, "id"), fields.optional_identifier(event, "previous_item_id")
            )

    def _item_done(self, event: Wire) -> None:
        # Its `previous_item_id` can be null though the item has a predecessor.
        _read_conversation_item(fields.required("item", event.get("item"), dict), self.to)

    def _item_truncated(self, event: Wire) -> None:
        self.to.message_cut(fields.identifier(event, "item_id"))

    def _user_delta(self, event: Wire) -> None:
        self.to.user_text(fields.identifier(event, "item_id"), fields.text(event, "delta"))

    def _user_transcript(self, event: Wire) -> None:
        self.to.user_transcript(fields.identifier(event, "item_id"), fields.text(event, "transcript"))

    def _output_without_text(self, event: Wire) -> None:
        if self._is_in_band(event):
            self.to.reply_audio()

    def _reply_delta(self, event: Wire) -> None:
        item, delta = fields.identifier(event, "item_id"), fields.text(event, "delta")
        if self._is_in_band(event):
            self.to.reply_text(item, delta)

    def _reply_done(self, event: Wire) -> None:
        item = fields.identifier(event, "item_id")
        text = fields.text(event, "transcript") or fields.text(event, "text")
        # A later part is not the item's whole text; `output_item.done` has that.
        if not fields.optional(event, "content_index", int) and self._is_in_band(event):
            self.to.reply_transcript(item, text)

    def _output_added(self, event: Wire) -> None:
        item = fields.required("item", event.get("item"), dict)
        message = fields.identifier(item, "id") if fields.optional(item, "type", str) == "message" else None
        if self._is_in_band(event) and message is not None:
            self.to.reply_transcript(message, "")

    def _output_done(self, event: Wire) -> None:
        item = fields.required("item", event.get("item"), dict)
        if fields.optional_identifier(event, "response_id") not in self._ignored:
            with fields.Deferred(self.to) as later:
                _read_output_item(item, later, cut=False)
                self._is_in_band(event)

    def _response_of(self, event: Wire) -> tuple[Wire, str, bool]:
        response = fields.required("response", event.get("response"), dict)
        response_id = fields.identifier(response, "id")
        # Only an explicit null says out of band: some servers leave the field out.
        outside = fields.optional(response, "conversation_id", str) is None and "conversation_id" in response
        return (
            response,
            response_id,
            response_id in self._ignored or (outside and response_id != self._response),
        )

    def _response_created(self, event: Wire) -> None:
        response, response_id, ignored = self._response_of(event)
        request = fields.optional(fields.optional(response, "metadata", dict) or {}, _METADATA_KEY, str)
        if ignored:
            self._ignored.remember(response_id, None)
            return
        if self._response not in (None, response_id):  # only one can be under way, so we missed its end
            self.to.reply_ended("cancelled", False)
        self._response = response_id
        self.to.reply_started(request)

    def _response_done(self, event: Wire) -> None:
        response, response_id, ignored = self._response_of(event)
        status, output = fields.optional(response, "status", str), fields.objects(response, "output")
        outcome: Outcome = (
            "completed"
            if status in (None, "completed")
            else "cancelled"
            if status == "cancelled"
            else "failed"
        )
        if ignored or self._response not in (None, response_id):
            return
        with fields.Deferred(self.to) as later:
            for item in output:
                _read_output_item(item, later, cut=outcome != "completed")
            later.reply_ended(outcome, not output and self._last_to_output != response_id)
            self._response = None
            self._ignored.remember(response_id, None)

    def _playback(self, event: Wire) -> None:
        self.to.playback(event["type"].endswith("started"))

    def _error(self, event: Wire) -> None:
        error = fields.required("error", event.get("error"), dict)
        code, request = fields.optional(error, "code", str), fields.optional(error, "event_id", str)
        if code == _BUSY and request is not None:
            self.to.request_refused(request)

    def for_log(self, event: Wire) -> Wire:
        kind = event["type"]
        if kind in _AUDIO_DELTAS or kind not in _READERS:  # an unknown event's `delta` may be audio too
            event = {name: event[name] for name in ("type", "response_id") if name in event}
        pruned: Wire = fields.prune(event, _LOGGED)
        return pruned

    @staticmethod
    def _message_frame(role: str, text: str, item: str) -> Wire:
        content = [{"type": "input_text", "text": text}]
        message = {"id": item, "type": "message", "role": role, "content": content}
        return {"type": "conversation.item.create", "item": message}

    def notification_frame(self, text: str, item: str) -> Wire:
        return self._message_frame("system", text, item)

    def text_frame(self, text: str, item: str) -> Wire:
        return self._message_frame("user", text, item)

    def tool_frame(self, call_id: str, name: str, result: object) -> Wire:
        output = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        item = {"type": "function_call_output", "call_id": call_id, "output": output}
        return {"type": "conversation.item.create", "item": item}

    def request_frame(self, request: str) -> Wire:
        return {
            "type": "response.create",
            "event_id": request,
            "response": {"metadata": {_METADATA_KEY: request}},
        }

    def cancel_frame(self) -> Wire:
        # With the id, a cancel that arrives too late cannot stop the next response instead.
        return {"type": "response.cancel"} | ({"response_id": self._response} if self._response else {})

    @staticmethod
    def check_connection(connection: object) -> None:
        if not (
            hasattr(connection, "__aiter__")
            and inspect.iscoroutinefunction(getattr(connection, "send", None))
        ):
            raise checks.wrong_type("connection", "an open realtime connection of AsyncOpenAI", connection)

    @staticmethod
    def stream(connection: Any) -> AsyncIterator[object]:
        events: AsyncIterator[object] = aiter(connection)
        return events

    @staticmethod
    async def send(connection: Any, frame: Wire) -> None:
        await connection.send(frame)


_READERS: dict[str, Callable[[OpenAI, Wire], None]] = {
    "input_audio_buffer.speech_started": OpenAI._speech_started,
    "input_audio_buffer.speech_stopped": OpenAI._speech_stopped,
    "input_audio_buffer.committed": OpenAI._committed,
    "conversation.item.added": OpenAI._item_added,
    "conversation.item.created": OpenAI._item_added,
    "conversation.item.done": OpenAI._item_done,
    "conversation.item.truncated": OpenAI._item_truncated,
    f"{_TRANSCRIPTION}.delta": OpenAI._user_delta,
    f"{_TRANSCRIPTION}.completed": OpenAI._user_transcript,
    f"{_TRANSCRIPTION}.failed": OpenAI._user_transcript,
    "response.created": OpenAI._response_created,
    "response.done": OpenAI._response_done,
    "response.output_item.added": OpenAI._output_added,
    "response.output_item.done": OpenAI._output_done,
    "response.function_call_arguments.delta": OpenAI._output_without_text,
    **dict.fromkeys(_AUDIO_DELTAS, OpenAI._output_without_text),
    **{f"response.{name}.delta": OpenAI._reply_delta for name in _SPOKEN},
    **{f"response.{name}.done": OpenAI._reply_done for name in _SPOKEN},
    **{f"output_audio_buffer.{name}": OpenAI._playback for name in ("started", "stopped", "cleared")},
    "error": OpenAI._error,
}

PROVIDER = OpenAI
