"""Gemini Live. Messages have no type tag and may hold several fields; turns have no ids."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from pybase64 import b64encode_as_string

from .. import provider as terms
from ..audio import DEFAULT_FORMAT, format_named
from ..limits import MESSAGE_CHARACTERS
from ..provider import Command, Entry, Frame, Signal, Traits
from ..provider.json_form import checked_object
from . import fields
from .base import DeltaRoutes, Service, Wire

_TEXT = {"text": None}
_DETAIL = {"modality": None, "tokenCount": None}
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
    "usageMetadata": {
        **{
            f"{name}TokenCount": None
            for name in ("prompt", "response", "candidates", "thoughts", "cachedContent", "toolUsePrompt")
        },
        **{
            f"{name}TokensDetails": [_DETAIL]
            for name in ("prompt", "response", "candidates", "toolUsePrompt", "cache")
        },
    },
}
_SNAKE_CASE = {re.sub("[A-Z]", lambda upper: f"_{upper[0].lower()}", name) for name in _LOGGED}
_STARTED = ("ACTIVITY_START", "VAD_SIGNAL_TYPE_SOS")
_STOPPED = ("ACTIVITY_END", "VAD_SIGNAL_TYPE_EOS")
# Both from google/genai/types.py: REQUIRES_ACTION is the old name of IDLE, and other reasons are stops.
_IDLE = ("IDLE", "REQUIRES_ACTION")
_ORDINARY_REASONS = (None, "TURN_COMPLETE_REASON_UNSPECIFIED", "NEED_MORE_INPUT")
_CLIENT_FIELDS = ("setup", "clientContent", "realtimeInput", "toolResponse")
_USUAL_MIME_TYPE = "audio/pcm;rate=24000"
# A `goAway` that gives no time is taken to give this many seconds.
_USUAL_NOTICE = 10
_ONLY_CONTENT, _ONLY_OUTPUT, _ONLY_INPUT = (
    {"server_content"},
    {"output_transcription"},
    {"input_transcription"},
)
_ONLY_TURN, _ONLY_DATA = {"model_turn"}, {"inline_data"}
# A transcript may have these tokens, which are never spoken.
_CONTROL_TOKEN = re.compile("<ctrl[0-9]+>")
_TURN_COMPLETE = {"serverContent": {"turnComplete": True}}
_COMPLETED = (terms.ReplyEnded("completed"),)
_RESULT_KEYS = {"output", "error"}
# Only these models send `interactionStatus`, and they refuse `scheduling`.
_THINKS = "extended thinking"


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


def _read_content(content: Wire) -> Iterator[Signal]:
    if interim := fields.optional(content, "interimInputTranscription", dict):
        yield terms.UserText(fields.text(interim, "text"), "preview")
    if text := fields.text(fields.optional(content, "inputTranscription", dict) or {}, "text"):
        yield terms.UserText(text, "delta")
    for part in fields.objects(fields.optional(content, "modelTurn", dict) or {}, "parts"):
        text, audio = _speech_in(part), fields.optional(part, "inlineData", dict)
        if fields.optional(part, "thought", bool):
            yield terms.Thinking()
        elif text:
            # It is unspoken in an audio session: livekit/agents-js#2294.
            yield terms.ReplyText(text, mode="written")
        elif audio is not None:
            yield terms.ReplyAudio(fields.chunk(audio, "data"), format=format_named(audio.get("mimeType")))
    if text := _speech_in(fields.optional(content, "outputTranscription", dict) or {}):
        yield terms.ReplyText(text)


def _read_turn_end(content: Wire) -> Iterator[Signal]:
    complete = fields.optional(content, "turnComplete", bool)
    status = fields.optional(content, "interactionStatus", str)
    reason = fields.optional(content, "turnCompleteReason", str)
    if content.get("generationComplete") is True:
        yield terms.MessageEnded("generated")
    if fields.optional(content, "interrupted", bool):
        yield terms.Interrupted()
    if status == "IN_PROGRESS":
        if complete:
            yield terms.MessageEnded("ended")
        yield terms.Thinking()
    elif complete or status in _IDLE:
        yield terms.ReplyEnded("completed" if reason in _ORDINARY_REASONS else "stopped")


def _read_usage(usage: Wire) -> terms.Usage:
    def audio(name: str) -> int:
        details = found if isinstance(found := usage.get(f"{name}TokensDetails"), list) else []
        return sum(
            fields.count(each, "tokenCount") for each in details if fields.within(each, "modality") == "AUDIO"
        )

    # Vertex says "candidates" where the Developer API says "response".
    side = "response" if fields.count(usage, "responseTokenCount") else "candidates"
    output = fields.count(usage, f"{side}TokenCount") + fields.count(usage, "thoughtsTokenCount")
    cached = fields.count(usage, "cachedContentTokenCount")
    given = fields.count(usage, "promptTokenCount") + fields.count(usage, "toolUsePromptTokenCount")
    given_audio = audio("prompt") + audio("toolUsePrompt")
    return terms.Usage(given, output, given_audio, audio(side), cached, cached_audio_tokens=audio("cache"))


def _read_session(event: Wire) -> Iterator[Signal]:
    if isinstance(usage := event.get("usageMetadata"), dict):
        yield _read_usage(usage)
    if isinstance(going := event.get("goAway"), dict):
        left = re.fullmatch(r"([0-9]{1,9}(\.[0-9]+)?)s", str(going.get("timeLeft")))
        yield terms.SessionEnding(float(left[1]) if left else _USUAL_NOTICE)
    # The handle is empty at points from which resuming would lose data (google/genai/types.py).
    handle = fields.within(event, "sessionResumptionUpdate", "newHandle")
    if isinstance(handle, str) and handle and event["sessionResumptionUpdate"].get("resumable") is not False:
        yield terms.Resumable(handle)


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
        # The SDK has another name for the same field.
        fields.optional(activity, "voiceActivityType", str),
        fields.optional(detection, "vadSignalType", str),
    }


def _read_in_order(event: Wire) -> Iterator[Signal]:
    content = fields.optional(event, "serverContent", dict) or {}
    speech = _speech_signals(event)
    if not speech.isdisjoint(_STARTED):
        yield terms.UserStarted()
    yield from _read_content(content)
    if not speech.isdisjoint(_STOPPED):
        yield terms.UserStopped()
    for call in fields.objects(fields.optional(event, "toolCall", dict) or {}, "functionCalls"):
        # Only the Developer API insists on ids.
        call_id = fields.optional_identifier(call, "id")
        arguments = checked_object("args", fields.optional(call, "args", dict) or {})
        yield terms.ToolCalled(fields.identifier(call, "name"), arguments, call_id or None)
    cancellation = fields.optional(event, "toolCallCancellation", dict) or {}
    for call_id in fields.optional(cancellation, "ids", list) or ():
        yield terms.ToolEnded(fields.required("each of ids", call_id, str), "cancelled")
    yield from _read_turn_end(content)
    yield from _read_session(event)


_format_of = lru_cache(maxsize=8)(format_named)


def _pass_delta_of_object(event: Any, to: DeltaRoutes) -> bool:
    """Of the SDK's message. These few attributes are all that a delta has, so it need not become a dict."""
    if getattr(event, "__pydantic_fields_set__", None) != _ONLY_CONTENT or not event.server_content:
        return False
    content = event.server_content
    given = content.__pydantic_fields_set__
    if given == _ONLY_OUTPUT and (piece := content.output_transcription):
        if type(text := piece.text) is str and 0 < len(text) <= MESSAGE_CHARACTERS and "<" not in text:
            to.reply_delta(text, None, None)
            return True
    elif given == _ONLY_TURN and content.model_turn and len(parts := content.model_turn.parts or []) == 1:
        blob = parts[0].__pydantic_fields_set__ == _ONLY_DATA and parts[0].inline_data
        if blob and type(blob.data) is bytes:
            to.reply_audio(blob.data, None, None, _format_of(blob.mime_type))
            return True
    elif given == _ONLY_INPUT and (piece := content.input_transcription):
        text = piece.text
        if type(text) is str and 0 < len(text) <= MESSAGE_CHARACTERS:
            to.user_delta(text, None)
            return True
    return False


class Gemini(Service):
    name = "gemini"
    traits = Traits(reports_cuts=True, spans_tools=True, loses_ends=True, seeds_interrupt=True)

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

    def pass_delta(self, event: Any, to: DeltaRoutes) -> bool:
        if type(event) is not dict:
            return _pass_delta_of_object(event, to)
        content = event.get("serverContent")
        if type(content) is not dict or len(content) != 1 or len(event) != 1:
            return False
        if "outputTranscription" in content:
            text = piece.get("text") if type(piece := content["outputTranscription"]) is dict else None
            if type(text) is str and 0 < len(text) <= MESSAGE_CHARACTERS and "<" not in text:
                to.reply_delta(text, None, None)
                return True
        elif "modelTurn" in content:
            parts = piece.get("parts") if type(piece := content["modelTurn"]) is dict else None
            part = parts[0] if type(parts) is list and len(parts) == 1 else None
            audio = part.get("inlineData") if type(part) is dict and len(part) == 1 else None
            if type(audio) is dict and isinstance(data := audio.get("data"), (str, bytes)):
                if (mime_type := audio.get("mimeType")) == _USUAL_MIME_TYPE:
                    to.reply_audio(data, None, None, DEFAULT_FORMAT)
                    return True
                to.reply_audio(data, None, None, _format_of(mime_type) if type(mime_type) is str else None)
                return True
        elif "inputTranscription" in content:
            text = piece.get("text") if type(piece := content["inputTranscription"]) is dict else None
            if type(text) is str and 0 < len(text) <= MESSAGE_CHARACTERS:
                to.user_delta(text, None)
                return True
        return False

    def read(self, event: Any) -> Iterable[Signal]:
        event = event if type(event) is dict else fields.as_wire(event)
        if event == _TURN_COMPLETE and event["serverContent"]["turnComplete"] is True:
            # Every turn has such an event, and it needs no ordering.
            return _COMPLETED
        signals = list(_read_in_order(event := _as_sent(event)))
        if fields.within(event, "serverContent", "interactionStatus"):
            self.dialect = _THINKS
        return signals

    def for_log(self, event: Wire) -> Wire:
        pruned: Wire = fields.prune(_as_sent(event), _LOGGED)
        for part in ((pruned.get("serverContent") or {}).get("modelTurn") or {}).get("parts") or ():
            if part.get("thought"):
                part.pop("text", None)
        if fields.within(_as_sent(event), "sessionResumptionUpdate", "newHandle"):
            # The log keeps the time at which a handle came, but not the handle.
            pruned["sessionResumptionUpdate"]["newHandle"] = "withheld"
        return pruned

    @staticmethod
    def audio_in(event: Wire) -> list[tuple[Wire, str]]:
        parts = fields.within(event, "serverContent", "modelTurn", "parts")
        found = [fields.within(part, "inlineData") for part in parts] if isinstance(parts, list) else []
        return [(each, "data") for each in found if isinstance(each, dict)]

    def write(self, command: Command) -> Iterator[Frame]:
        match command:
            case terms.Microphone(data, rate):
                audio = {"data": b64encode_as_string(data), "mimeType": f"audio/pcm;rate={rate}"}
                yield {"realtimeInput": {"audio": audio}}
            case terms.Say(_, text):
                yield {"clientContent": {"turns": [_turn_of(Entry("user", text))], "turnComplete": True}}
            case terms.RequestReply():
                # With no turns, Gemini answers those that it has been given.
                yield {"clientContent": {"turnComplete": True}}
            case terms.Seed(entries):
                yield {"clientContent": {"turns": list(map(_turn_of, entries)), "turnComplete": False}}
            case terms.AnswerCall():
                yield {"toolResponse": {"functionResponses": [self._response(command)]}}

    def _response(self, answer: terms.AnswerCall) -> Wire:
        # Beside "output" or "error", other keys would be ignored (google/genai/types.py).
        result = answer.result
        as_it_is = isinstance(result, dict) and (
            _RESULT_KEYS.isdisjoint(result) or _RESULT_KEYS.issuperset(result)
        )
        response: Wire = {"name": answer.name, "response": result if as_it_is else {"output": result}}
        # Otherwise no `scheduling`: the default is to speak when idle, and some models refuse the field.
        if answer.background and not answer.reply and self.dialect != _THINKS:
            response["scheduling"] = "SILENT"
        return response if answer.call_id is None else response | {"id": answer.call_id}


class RealtimeText(Gemini):
    """With `realtime_text=True`, for models that take client content only at the start."""

    name = "gemini"
    traits = Gemini.traits._replace(seeds_once=True)

    def write(self, command: Command) -> Iterator[Frame]:
        if isinstance(command, terms.Say | terms.RequestReply):
            yield {"realtimeInput": {"text": command.text if isinstance(command, terms.Say) else " "}}
        else:
            yield from super().write(command)


PROVIDER = Gemini
