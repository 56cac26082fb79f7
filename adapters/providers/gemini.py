"""Gemini Live. Messages have no type tag and may hold several fields; turns have no ids."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from .. import checks
from ..audio import format_named
from ..errors import ArgumentTypeError, ArgumentValueError, EventError, LimitError, OversizeEventError
from ..events import ToolCall
from ..limits import MESSAGE_CHARACTERS
from ..options import Options
from ..shapes import Entry
from ..signals import Signal
from . import fields, signals
from .base import Deltas, Provider, Signals, Wire

_TEXT = {"text": None}
_LOGGED = {
    "setupComplete": {},
    "serverContent": {
        "inputTranscription": _TEXT,
        "interimInputTranscription": _TEXT,
        "outputTranscription": _TEXT,
        "modelTurn": {
            "parts": [{"text": None, "thought": None, "inlineData": {"mimeType": None, "data": fields.WHOLE}}]
        },
        "generationComplete": None,
        "interrupted": None,
        "turnComplete": None,
        "turnCompleteReason": None,
        "interactionStatus": None,
    },
    "voiceActivity": {"type": None, "voiceActivityType": None},
    "voiceActivityDetectionSignal": {"vadSignalType": None},
    "toolCall": {"functionCalls": [{"id": None, "name": None, "args": fields.WHOLE}]},
    "toolCallCancellation": {"ids": [None]},
    "goAway": {"timeLeft": None},
    "sessionResumptionUpdate": {"newHandle": fields.SECRET, "resumable": None},
    "usageMetadata": {},
}
_SNAKE_CASE = {re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", name) for name in _LOGGED}
_STARTED = ("ACTIVITY_START", "VAD_SIGNAL_TYPE_SOS")
_STOPPED = ("ACTIVITY_END", "VAD_SIGNAL_TYPE_EOS")
# Both from google/genai/types.py: REQUIRES_ACTION is the old name of IDLE, and other reasons are stops.
_IDLE = ("IDLE", "REQUIRES_ACTION")
_ORDINARY_REASONS = (None, "TURN_COMPLETE_REASON_UNSPECIFIED", "NEED_MORE_INPUT")
_CLIENT_FIELDS = ("setup", "clientContent", "realtimeInput", "toolResponse")
_USUAL_NOTICE = 10  # seconds, for a `goAway` that does not say
_ONLY_CONTENT, _ONLY_OUTPUT = {"server_content"}, {"output_transcription"}
_ONLY_TURN, _ONLY_DATA = {"model_turn"}, {"inline_data"}
_UNNAMED_CALL = "turnkeeper_call_"
_CONTROL_TOKEN = re.compile("<ctrl[0-9]+>")  # a transcript may have these, which are never spoken
_RESULT_KEYS = {"output", "error"}
_THINKS = "extended thinking"  # the only models that send `interactionStatus`; they refuse `scheduling`


def camel_case(value: object, shape: object) -> Any:
    """The SDK's `model_dump()` spells fields in snake_case, and people save logs with it."""
    if isinstance(shape, list) and isinstance(value, list):
        return [camel_case(each, shape[0]) for each in value]
    if not (isinstance(shape, dict) and isinstance(value, dict)):
        return value
    renamed = {re.sub("_(.)", lambda low: low[1].upper(), str(name)): each for name, each in value.items()}
    return {name: camel_case(each, shape.get(name)) for name, each in renamed.items()}


def _as_sent(event: Wire) -> Wire:
    wire: Wire = event if _SNAKE_CASE.isdisjoint(event) else camel_case(event, _LOGGED)
    return wire


def _speech_in(piece: Wire) -> str:
    return _CONTROL_TOKEN.sub("", fields.text(piece, "text"))


def _read_content(content: Wire, read_audio: Callable[[Wire], Iterator[Signal]]) -> Iterator[Signal]:
    if interim := fields.optional(content, "interimInputTranscription", dict):
        yield signals.UserPreview(fields.text(interim, "text"))
    if text := fields.text(fields.optional(content, "inputTranscription", dict) or {}, "text"):
        yield signals.UserText(None, text)
    for part in fields.objects(fields.optional(content, "modelTurn", dict) or {}, "parts"):
        text, audio = _speech_in(part), fields.optional(part, "inlineData", dict)
        if fields.optional(part, "thought", bool):
            yield signals.Thinking()
        elif text:
            yield signals.WrittenText(text)  # unspoken in an audio session: livekit/agents-js#2294
        elif audio is not None:
            yield from read_audio(audio)
    if text := _speech_in(fields.optional(content, "outputTranscription", dict) or {}):
        yield signals.ReplyText(text)


def _read_turn_end(content: Wire) -> Iterator[Signal]:
    complete = fields.optional(content, "turnComplete", bool)
    status = fields.optional(content, "interactionStatus", str)
    reason = fields.optional(content, "turnCompleteReason", str)
    if content.get("generationComplete") is True:
        yield signals.Generated(None)
    if fields.optional(content, "interrupted", bool):
        yield signals.Interrupted()
    if status == "IN_PROGRESS":
        if complete:
            yield signals.MessageEnded()
        yield signals.Thinking()
    elif complete or status in _IDLE:
        yield signals.TurnEnded("completed" if reason in _ORDINARY_REASONS else "stopped")


def _read_session(event: Wire) -> Iterator[Signal]:
    if isinstance(going := event.get("goAway"), dict):
        left = re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?)s", str(going.get("timeLeft")))
        yield signals.SessionEnding(float(left[1]) if left else _USUAL_NOTICE)
    # The handle is empty at points from which resuming would lose data (google/genai/types.py).
    handle = fields.within(event, "sessionResumptionUpdate", "newHandle")
    if isinstance(handle, str) and handle and event["sessionResumptionUpdate"].get("resumable") is not False:
        yield signals.Resumable(handle)


def _turn_of(entry: Entry) -> Wire:
    """Calls go as text: 2.5 rejects function parts, and 3.1 loses them when it resumes."""
    text = (
        f"[You called {entry.name}({entry.arguments}), and it returned: {entry.text}]"
        if entry.role == "tool"
        else entry.text
    )
    return {"role": "model" if entry.role == "assistant" else "user", "parts": [{"text": text}]}


def _speech_signals(event: Wire) -> set[str | None]:
    activity = fields.optional(event, "voiceActivity", dict) or {}
    detection = fields.optional(event, "voiceActivityDetectionSignal", dict) or {}
    return {
        fields.optional(activity, "type", str),
        fields.optional(activity, "voiceActivityType", str),  # the SDK's name for the same field
        fields.optional(detection, "vadSignalType", str),
    }


class Gemini(Provider):
    name, routing = "gemini", "by order"
    _mime_type: object = None  # of the latest audio

    def __init__(self, to: Deltas, options: Options) -> None:
        super().__init__(to, options)
        if options.playback == "provider":
            raise ArgumentValueError(
                'playback="provider" is for OpenAI over WebRTC or SIP; Gemini plays no audio'
            )

    @staticmethod
    def recognises(event: Wire) -> bool:
        return not _as_sent(event).keys().isdisjoint(_LOGGED)

    @staticmethod
    def answers_in(frame: Wire) -> list[object] | None:
        frame = camel_case(frame, {"toolResponse": {}})
        if frame.keys().isdisjoint(_CLIENT_FIELDS):
            return None
        answers = fields.objects(fields.optional(frame, "toolResponse", dict) or {}, "functionResponses")
        return [answer.get("id") for answer in answers]

    def wire_of(self, event: Any) -> Wire:
        # Nearly every message is one delta or one chunk, and these few attributes are all that it has.
        if getattr(event, "__pydantic_fields_set__", None) != _ONLY_CONTENT or not event.server_content:
            return fields.as_wire(event)
        content = event.server_content
        given = content.__pydantic_fields_set__
        if given == _ONLY_OUTPUT and (piece := content.output_transcription):
            return {"serverContent": {"outputTranscription": {"text": piece.text}}}
        parts = given == _ONLY_TURN and content.model_turn and content.model_turn.parts
        if (
            parts
            and len(parts) == 1
            and parts[0].__pydantic_fields_set__ == _ONLY_DATA
            and (blob := parts[0].inline_data)
        ):
            part = {"inlineData": {"mimeType": blob.mime_type, "data": blob.data}}
            return {"serverContent": {"modelTurn": {"parts": [part]}}}
        return fields.as_wire(event)

    def read(self, event: Wire) -> Signals:
        content = event.get("serverContent")
        # Nearly every message is one well-formed field, which needs no ordering and no second look.
        if type(content) is dict and len(content) == 1 == len(event):
            if "outputTranscription" in content:
                text = piece.get("text") if type(piece := content["outputTranscription"]) is dict else None
                if type(text) is str and 0 < len(text) <= MESSAGE_CHARACTERS and "<" not in text:
                    self.to.reply_text(None, None, text)
                    return None
            elif "modelTurn" in content:
                parts = piece.get("parts") if type(piece := content["modelTurn"]) is dict else None
                part = parts[0] if type(parts) is list and len(parts) == 1 else None
                if type(part) is dict and len(part) == 1 and type(audio := part.get("inlineData")) is dict:
                    if not self.decodes:
                        self.to.reply_audio(None, None, fields.chunk(audio, "data"))
                        return None
                    if audio.get("mimeType") == self._mime_type:
                        self.to.reply_audio(None, None, fields.audio(audio, "data"))
                        return None
            elif "inputTranscription" in content:
                text = piece.get("text") if type(piece := content["inputTranscription"]) is dict else None
                if type(text) is str and 0 < len(text) <= MESSAGE_CHARACTERS:
                    self.to.user_text(None, text)
                    return None
            elif content.get("turnComplete") is True:
                return [signals.TurnEnded("completed")]
        return self._read_whole(event)

    def _read_whole(self, event: Wire) -> Signals:
        before = self.unnamed_calls, self._mime_type
        try:
            return list(self._read_in_order(_as_sent(event)))
        except EventError:
            self.unnamed_calls, self._mime_type = before
            raise

    def _read_audio(self, audio: Wire) -> Iterator[Signal]:
        if self.decodes and (mime_type := audio.get("mimeType")) != self._mime_type:
            self._mime_type = mime_type
            if format := format_named(mime_type):
                yield signals.FormatKnown(format)
        yield signals.ReplyAudio((fields.audio if self.decodes else fields.chunk)(audio, "data"))

    def _read_in_order(self, event: Wire) -> Iterator[Signal]:
        content = fields.optional(event, "serverContent", dict) or {}
        speech = _speech_signals(event)
        if not speech.isdisjoint(_STARTED):
            yield signals.SpeechStarted(None)
        yield from _read_content(content, self._read_audio)
        if not speech.isdisjoint(_STOPPED):
            yield signals.SpeechStopped()
        for call in fields.objects(fields.optional(event, "toolCall", dict) or {}, "functionCalls"):
            yield signals.ToolCalled(self._tool_call(call))
        cancellation = fields.optional(event, "toolCallCancellation", dict) or {}
        for call_id in fields.optional(cancellation, "ids", list) or ():
            yield signals.ToolCancelled(fields.required("each of ids", call_id, str))
        yield from _read_turn_end(content)
        yield from _read_session(event)
        if content.get("interactionStatus"):
            self.dialect = _THINKS

    def _tool_call(self, call: Wire) -> ToolCall:
        call_id = fields.optional_identifier(call, "id")
        if not call_id:  # only the Developer API insists on ids
            self.unnamed_calls += 1
            call_id = f"{_UNNAMED_CALL}{self.unnamed_calls}"
        try:
            arguments = checks.json_copy("args", fields.optional(call, "args", dict) or {})
        except LimitError as error:
            raise OversizeEventError(error) from error
        except (ArgumentTypeError, ArgumentValueError) as error:
            raise EventError(f"malformed event: {error}") from error
        return ToolCall(call_id, fields.identifier(call, "name"), arguments)

    def for_log(self, event: Wire, is_aside: Callable[[object], bool]) -> Wire:
        pruned: Wire = fields.prune(_as_sent(event), _LOGGED)
        for part in ((pruned.get("serverContent") or {}).get("modelTurn") or {}).get("parts") or ():
            if part.get("thought"):
                part.pop("text", None)
        if fields.within(_as_sent(event), "sessionResumptionUpdate", "newHandle"):
            pruned["sessionResumptionUpdate"]["newHandle"] = "withheld"  # when it came matters
        return pruned

    @staticmethod
    def audio_in(event: Wire) -> list[tuple[Wire, str]]:
        parts = fields.within(event, "serverContent", "modelTurn", "parts")
        found = [fields.within(part, "inlineData") for part in parts] if isinstance(parts, list) else []
        return [(each, "data") for each in found if isinstance(each, dict)]

    def text_frame(self, text: str, item: str) -> Wire:
        if self.options.realtime_text:
            return {"realtimeInput": {"text": text}}
        return {
            "clientContent": {"turns": [{"role": "user", "parts": [{"text": text}]}], "turnComplete": True}
        }

    notification_frame = text_frame

    def request_frame(self, request: str) -> Wire:
        """With no turns, it answers those that it has been given."""
        realtime = self.options.realtime_text
        return self.text_frame(" ", request) if realtime else {"clientContent": {"turnComplete": True}}

    def history_frames(self, entries: list[Entry], new_id: Callable[[], str]) -> list[Wire]:
        return [{"clientContent": {"turns": list(map(_turn_of, entries)), "turnComplete": False}}] * bool(
            entries
        )

    def microphone_frame(self, audio: str, sample_rate: int) -> Wire:
        return {"realtimeInput": {"audio": {"data": audio, "mimeType": f"audio/pcm;rate={sample_rate}"}}}

    def tool_frame(self, call_id: str, name: str, result: object, event_id: str, *, silent: bool) -> Wire:
        # Beside "output" or "error", other keys would be ignored (google/genai/types.py).
        as_it_is = isinstance(result, dict) and (
            _RESULT_KEYS.isdisjoint(result) or _RESULT_KEYS.issuperset(result)
        )
        response: Wire = {"name": name, "response": result if as_it_is else {"output": result}}
        # Otherwise no `scheduling`: the default is to speak when idle, and some models refuse the field.
        if silent and name in self.options.background_tools and self.dialect != _THINKS:
            response["scheduling"] = "SILENT"
        if not call_id.startswith(_UNNAMED_CALL):
            response["id"] = call_id
        return {"toolResponse": {"functionResponses": [response]}}


PROVIDER = Gemini
