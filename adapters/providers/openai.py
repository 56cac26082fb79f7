"""OpenAI Realtime, by its GA and beta event names. Items and responses have ids."""

import json
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from .. import checks
from ..audio import AudioFormat, format_named
from ..errors import ArgumentValueError, LimitError
from ..events import ToolCall
from ..options import Options
from ..signals import Signal
from ..text.heard import Stamp
from . import fields, signals
from .base import Deltas, Signals, Wire
from .openai_frames import BETA, METADATA_KEY, OpenAIFrames

_BUSY = "conversation_already_has_active_response"
_LIMITS = {"session_expired", "max_duration"}
_FATAL = ("insufficient_quota", "invalid_api_key", "model_not_found")
_FAMILIES = (
    "session.",
    "conversation.",
    "response.",
    "input_audio_buffer.",
    "output_audio_buffer.",
    "rate_limits.",
    "mcp_list_tools.",
    "transcription_session.",
)
_CLIENT_EVENTS = (
    *("session.update", "response.create", "response.cancel", "output_audio_buffer.clear"),
    *(f"input_audio_buffer.{name}" for name in ("append", "commit", "clear")),
    *(f"conversation.item.{name}" for name in ("create", "truncate", "delete", "retrieve")),
)
_AUDIO_DELTAS = ("response.output_audio.delta", "response.audio.delta")
_SPOKEN = ("output_audio_transcript", "output_text", "audio_transcript", "text")
_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_DELTAS = (*_AUDIO_DELTAS[:1], f"response.{_SPOKEN[0]}.delta", f"{_TRANSCRIPTION}.delta")

_OUTCOMES: dict[str | None, signals.Outcome] = {
    None: "completed",
    "completed": "completed",
    "cancelled": "cancelled",
    "incomplete": "stopped",
}

_ITEM = dict.fromkeys(["id", "type", "role", "status", "call_id", "name", "arguments"]) | {
    "content": [dict.fromkeys(["type", "text", "transcript"])]
}
_DETECTION = {"interrupt_response": None}
_LOGGED = {
    **dict.fromkeys(["type", "item_id", "previous_item_id", "response_id", "content_index"]),
    **dict.fromkeys(["delta", "text", "transcript", "status"]),
    **dict.fromkeys(["audio_end_ms", "start_time", "audio_offset_ms", "audio_duration_ms"]),
    "session": {
        "type": None,
        "modalities": [None],
        "output_audio_format": None,
        "turn_detection": _DETECTION,
        "audio": {
            "input": {"turn_detection": _DETECTION},
            "output": {"format": dict.fromkeys(["type", "rate"])},
        },
    },
    "item": _ITEM,
    "response": dict.fromkeys(["id", "status", "conversation_id"])
    | {"metadata": {METADATA_KEY: None}, "output": [_ITEM]},
    "error": dict.fromkeys(["type", "code", "event_id"]),
}
_LOGGED_ASIDE = {
    **dict.fromkeys(["type", "item_id", "response_id"]),
    "item": dict.fromkeys(["id"]),
    "response": dict.fromkeys(["id", "conversation_id"]),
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


def _read_output_item(item: Wire, *, cut: bool) -> Iterator[Signal]:
    """A finished item of a response. `cut` stands in for a status that the item does not give."""
    kind, status = fields.optional(item, "type", str), fields.optional(item, "status", str)
    whole = not cut if status is None else status == "completed"
    if kind == "message":
        item_id = fields.identifier(item, "id")
        yield signals.ReplyTranscript(item_id, _text_of(item))
        if not whole:
            yield signals.MessageCut(item_id)
        else:
            yield signals.Generated(item_id)
    elif kind == "function_call" and whole:
        yield signals.ToolCalled(_tool_call(item))
    elif kind == "mcp_call" and whole:
        yield signals.ServerCallStarted(fields.identifier(item, "id"))  # it runs on after `response.done`


def _read_conversation_item(item: Wire) -> Iterator[Signal]:
    role = fields.optional(item, "role", str)
    if item.get("type") == "function_call_output" and (
        call_id := fields.optional_identifier(item, "call_id")
    ):
        yield signals.AnswerEchoed(call_id)
    if role not in ("user", "assistant"):
        return
    item_id, text = fields.identifier(item, "id"), _text_of(item)
    if role == "assistant":
        if text and fields.optional(item, "status", str) in (None, "completed"):
            yield signals.MessageAdded(item_id, "assistant", text)
    elif any(part.get("type") == "input_audio" for part in fields.objects(item, "content")):
        yield signals.AudioAdded(item_id)
        if text:
            yield signals.UserTranscript(item_id, text)
    elif text:
        yield signals.MessageAdded(item_id, "user", text)


def _response_of(event: Wire) -> tuple[Wire, str, bool]:
    response = fields.required("response", event.get("response"), dict)
    # Some servers leave the field out, so only a null suggests out of band. `model_dump()` adds one too.
    outside = fields.optional(response, "conversation_id", str) is None and "conversation_id" in response
    return response, fields.identifier(response, "id"), outside


def output_format(session: object) -> AudioFormat | None:
    """GA nests a session's settings under `audio`; beta, Voice Live and xAI have them at the top."""
    named = fields.within(session, "audio", "output", "format")
    format = format_named(fields.within(named, "type"), fields.within(named, "rate"))
    return format or format_named(fields.within(session, "output_audio_format"))


def _read_session(session: object) -> Iterator[Signal]:
    if format := output_format(session):
        yield signals.FormatKnown(format)
    for parent in (fields.within(session, "audio", "input"), session):
        if isinstance(detection := fields.within(parent, "turn_detection"), dict):
            yield signals.BargeInAllowed(detection.get("interrupt_response") is not False)


def _read_fatal(error: object) -> list[Signal]:
    names = (fields.within(error, "code"), fields.within(error, "type"))
    return [signals.Fatal(name) for name in _FATAL if name in names]


def _output(event: Wire, *parts: Signal) -> Signals:
    return [signals.Output(fields.optional_identifier(event, "response_id"), parts)]


class OpenAI(OpenAIFrames):
    name, routing = "openai", "by id"
    readers: ClassVar[dict[str, Callable[[Any, Wire], Signals]]]
    dialects: ClassVar[dict[str, str | None]] = {
        **dict.fromkeys(["conversation.item.created", _AUDIO_DELTAS[1]], BETA),
        **dict.fromkeys([f"response.{name}.delta" for name in _SPOKEN[2:]], BETA),
        "conversation.item.added": None,
    }
    """The events that only one form of the protocol has."""

    def __init__(self, to: Deltas, options: Options) -> None:
        super().__init__(to, options)
        if options.realtime_text:
            raise ArgumentValueError("realtime_text is an option for Gemini only")

    @staticmethod
    def recognises(event: Wire) -> bool:
        kind = event.get("type")
        return isinstance(kind, str) and (kind.startswith(_FAMILIES) or kind in ("error", "warning", "ping"))

    @staticmethod
    def answers_in(frame: Wire) -> list[object] | None:
        if frame.get("type") not in _CLIENT_EVENTS:
            return None
        item = fields.optional(frame, "item", dict) or {}
        return [item.get("call_id")] if item.get("type") == "function_call_output" else []

    def wire_of(self, event: Any) -> Wire:
        # A delta is flat, and null means absent in it, so the object's own fields will do.
        own: Wire = event.__dict__ if getattr(event, "__pydantic_extra__", None) == {} else {}
        return own if own.get("type") in _DELTAS else fields.as_wire(event)

    def read(self, event: Wire) -> Signals:
        kind = event.get("type")
        if not isinstance(kind, str):
            raise fields.malformed("type", str, kind)
        read = self.readers.get(kind)
        found = read(self, event) if read else None
        self.events_read += 1
        self.dialect = self.dialects.get(kind, self.dialect)
        return found

    def _session_created(self, event: Wire) -> Signals:
        # The SDK can reconnect by itself (`on_reconnecting`), and this is the only sign.
        return [*[signals.SessionReplaced()] * bool(self.events_read), *self._session(event)]

    def _session(self, event: Wire) -> list[Signal]:
        session = event.get("session")
        if self.dialects and fields.within(session, "modalities") and not fields.within(session, "type"):
            self.dialect = BETA  # GA has `output_modalities`
        return list(_read_session(session))

    def _speech_started(self, event: Wire) -> Signals:
        return [signals.SpeechStarted(fields.identifier(event, "item_id"))]

    def _speech_stopped(self, event: Wire) -> Signals:
        return [signals.SpeechStopped()]

    def _cleared(self, event: Wire) -> Signals:
        return [signals.SpeechDiscarded()]

    def _committed(self, event: Wire) -> Signals:
        item = fields.identifier(event, "item_id")
        previous = fields.optional_identifier(event, "previous_item_id")
        return [signals.SpeechCommitted(item), signals.ItemPlaced(item, previous)]

    def _item_added(self, event: Wire) -> Signals:
        item = fields.required("item", event.get("item"), dict)
        previous = fields.optional_identifier(event, "previous_item_id")
        return [*_read_conversation_item(item), signals.ItemPlaced(fields.identifier(item, "id"), previous)]

    def _item_done(self, event: Wire) -> Signals:
        # Its `previous_item_id` can be null though the item has a predecessor.
        return list(_read_conversation_item(fields.required("item", event.get("item"), dict)))

    def _item_truncated(self, event: Wire) -> Signals:
        return [
            signals.Truncated(
                fields.identifier(event, "item_id"), fields.seconds(event, "audio_end_ms", 1000)
            )
        ]

    def _user_delta(self, event: Wire) -> None:
        self.to.user_text(fields.identifier(event, "item_id"), fields.text(event, "delta"))

    def _user_transcript(self, event: Wire) -> Signals:
        if event.get("status") == "in_progress":
            return self._user_draft(event)
        return [signals.UserTranscript(fields.identifier(event, "item_id"), fields.text(event, "transcript"))]

    def _user_draft(self, event: Wire) -> Signals:
        return [signals.UserDraft(fields.identifier(event, "item_id"), fields.text(event, "transcript"))]

    def _arguments_delta(self, event: Wire) -> None:
        self.to.reply_audio(fields.optional_identifier(event, "response_id"), None, "")

    def _audio_delta(self, event: Wire) -> None:
        self.to.reply_audio(
            fields.optional_identifier(event, "response_id"),
            fields.optional_identifier(event, "item_id"),
            fields.audio(event, "delta") if self.decodes else fields.chunk(event, "delta"),
        )

    def _word_timed(self, event: Wire) -> Signals:
        """Voice Live: azure/ai/voicelive/models, ServerEventResponseAudioTimestampDelta."""
        start, length = (fields.seconds(event, f"audio_{name}_ms", 1000) for name in ("offset", "duration"))
        if start is None or not self.options.playback:
            return None
        stamp = Stamp(fields.text(event, "text"), start, None if length is None else start + length)
        return [signals.Timed(fields.identifier(event, "item_id"), stamp)]

    def _server_call_ended(self, event: Wire) -> Signals:
        return [signals.ServerCallEnded(fields.identifier(event, "item_id"))]

    def _server_call_started(self, event: Wire) -> Signals:
        return [signals.ServerCallStarted(fields.identifier(event, "item_id"))]

    def _reply_delta(self, event: Wire) -> Signals:
        item, delta = fields.identifier(event, "item_id"), fields.text(event, "delta")
        self.to.reply_text(fields.optional_identifier(event, "response_id"), item, delta)
        if "start_time" in event and (start := fields.seconds(event, "start_time")) is not None:  # from xAI
            return [signals.Timed(item, Stamp(delta, start, None))]
        return None

    def _reply_done(self, event: Wire) -> Signals:
        item = fields.identifier(event, "item_id")
        text = fields.text(event, "transcript") or fields.text(event, "text")
        if fields.optional(event, "content_index", int):
            return None  # a later part is not the item's whole text; `output_item.done` has that
        return _output(event, signals.ReplyTranscript(item, text))

    def _output_added(self, event: Wire) -> Signals:
        item = fields.required("item", event.get("item"), dict)
        kind, response = fields.optional(item, "type", str), fields.optional_identifier(event, "response_id")
        parts: list[Signal] = []
        if kind == "message":
            parts.append(signals.ReplyTranscript(fields.identifier(item, "id"), ""))
        return [
            signals.OutputAdded(response, fields.optional_identifier(item, "id")),
            signals.Output(response, parts),
        ]

    def _output_done(self, event: Wire) -> Signals:
        return _output(event, *_read_output_item(fields.required("item", event.get("item"), dict), cut=False))

    def _response_created(self, event: Wire) -> Signals:
        response, response_id, outside = _response_of(event)
        request = fields.optional(fields.optional(response, "metadata", dict) or {}, METADATA_KEY, str)
        return [signals.ResponseCreated(response_id, outside and request is None, request)]

    def _response_done(self, event: Wire) -> Signals:
        response, response_id, outside = _response_of(event)
        outcome = _OUTCOMES.get(fields.optional(response, "status", str), "failed")
        output = fields.objects(response, "output")
        parts = [part for item in output for part in _read_output_item(item, cut=outcome != "completed")]
        done = signals.ResponseDone(response_id, outside, outcome, bool(output), parts)
        failure = fields.within(response, "status_details", "error") if outcome == "failed" else None
        return [done, *_read_fatal(failure)] if failure else [done]

    def _playback(self, event: Wire) -> Signals:
        return [signals.ServerPlayback(event["type"].rpartition(".")[2])]

    def _error(self, event: Wire) -> Signals:
        error = fields.required("error", event.get("error"), dict)
        code, request = fields.optional(error, "code", str), fields.optional(error, "event_id", str)
        if {code, fields.optional(error, "type", str)} & _LIMITS:
            return [signals.SessionEnding(0)]
        if code == "invalid_tool_call_id":  # livekit/agents#3344
            return [signals.AnswerRefused(request)]
        if request is None:
            return _read_fatal(error)
        refused = signals.RequestRefused(request) if code == _BUSY else signals.FrameRefused(request)
        return [refused] if code == "model_not_found" else [refused, *_read_fatal(error)]  # of one frame

    def for_log(self, event: Wire, is_aside: Callable[[object], bool]) -> Wire:
        kind = event["type"]
        if kind not in self.readers:  # an unknown event's `delta` may be audio
            return {"type": kind}
        pruned: Wire = fields.prune(event, _LOGGED)
        if is_aside(pruned.get("response_id") or (pruned.get("response") or {}).get("id")):
            pruned = fields.prune(event, _LOGGED_ASIDE)
        elif kind in _AUDIO_DELTAS:
            pruned["delta"] = event.get("delta")
        if (item := pruned.get("item")) and item.get("role") not in ("user", "assistant"):
            item.pop("content", None)
        return pruned

    @staticmethod
    def audio_in(event: Wire) -> list[tuple[Wire, str]]:
        return [(event, "delta")] if event.get("type") in _AUDIO_DELTAS else []


OpenAI.readers = {
    "session.created": OpenAI._session_created,
    "session.updated": OpenAI._session,
    "response.audio_timestamp.delta": OpenAI._word_timed,
    "input_audio_buffer.speech_started": OpenAI._speech_started,
    "input_audio_buffer.speech_stopped": OpenAI._speech_stopped,
    "input_audio_buffer.committed": OpenAI._committed,
    "input_audio_buffer.cleared": OpenAI._cleared,
    f"{_TRANSCRIPTION}.updated": OpenAI._user_draft,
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
    "response.function_call_arguments.delta": OpenAI._arguments_delta,
    "response.mcp_call.in_progress": OpenAI._server_call_started,
    "response.mcp_call.completed": OpenAI._server_call_ended,
    "response.mcp_call.failed": OpenAI._server_call_ended,
    **dict.fromkeys(_AUDIO_DELTAS, OpenAI._audio_delta),
    **{f"response.{name}.delta": OpenAI._reply_delta for name in _SPOKEN},
    **{f"response.{name}.done": OpenAI._reply_done for name in _SPOKEN},
    **{f"output_audio_buffer.{name}": OpenAI._playback for name in ("started", "stopped", "cleared")},
    "error": OpenAI._error,
}

PROVIDER = OpenAI
