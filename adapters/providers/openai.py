"""OpenAI Realtime, by its GA and beta event names. Items and responses have ids."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

from .. import limits
from .. import provider as terms
from ..audio import AudioFormat, format_named
from ..provider import Signal, Traits
from ..text.json_text import cut_short
from . import fields
from .base import DeltaRoutes, Wire
from .openai_frames import BETA, METADATA_KEY, PREFIXED, OpenAIFrames

Signals = Iterable[Signal]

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
_SPOKEN = ("output_audio_transcript", "audio_transcript")
_WRITTEN = ("output_text", "text")
_WRITTEN_DELTAS = tuple(f"response.{name}.delta" for name in _WRITTEN)
_TRANSCRIPTION = "conversation.item.input_audio_transcription"
USER_TEXT, REPLY_TEXT, REPLY_AUDIO = range(3)
_DELTAS = {
    f"{_TRANSCRIPTION}.delta": USER_TEXT,
    **{f"response.{name}.delta": REPLY_TEXT for name in _SPOKEN},
    **dict.fromkeys(_AUDIO_DELTAS, REPLY_AUDIO),
}
_NOTHING: Wire = {}
_CHUNKS = (str, bytes, type(None))
_OUR_ID = re.compile(r"turnkeeper_\w+")

# A delta that is shorter than this, ids and all, is within every limit.
_LONGEST = limits.ID_CHARACTERS

_OUTCOMES: dict[str | None, Any] = {
    None: "completed",
    "completed": "completed",
    "cancelled": "cancelled",
    "incomplete": "stopped",
}

_ITEM = dict.fromkeys(["id", "type", "role", "status", "call_id", "name", "arguments"]) | {
    "content": [dict.fromkeys(["type", "text", "transcript"])]
}
_DETECTION = dict.fromkeys(["interrupt_response", "create_response"])
_USAGE = dict.fromkeys(["input_tokens", "output_tokens", "billable_audio_seconds"]) | {
    f"{side}_token_details": dict.fromkeys(["audio_tokens", "cached_tokens"])
    | {"cached_tokens_details": {"audio_tokens": None}}
    for side in ("input", "output")
}
_LOGGED = {
    "usage": _USAGE,
    **dict.fromkeys(["type", "item_id", "previous_item_id", "response_id", "content_index"]),
    **dict.fromkeys(["delta", "text", "transcript", "status"]),
    **dict.fromkeys(["audio_end_ms", "start_time", "audio_offset_ms", "audio_duration_ms"]),
    "session": {
        "type": None,
        "model": None,
        "modalities": [None],
        "output_modalities": [None],
        "input_audio_transcription": {},
        **dict.fromkeys(["input_audio_format", "output_audio_format"]),
        "turn_detection": _DETECTION,
        "audio": {
            "input": {
                "turn_detection": _DETECTION,
                "transcription": {},
                "format": dict.fromkeys(["type", "rate"]),
            },
            "output": {"format": dict.fromkeys(["type", "rate"])},
        },
    },
    "item": _ITEM,
    "response": dict.fromkeys(["id", "status", "conversation_id"])
    | {"metadata": {METADATA_KEY: None}, "output": [_ITEM], "usage": _USAGE},
    "error": dict.fromkeys(["type", "code", "event_id"]),
}
_LOGGED_ASIDE = {
    **dict.fromkeys(["type", "item_id", "response_id"]),
    "item": dict.fromkeys(["id"]),
    "response": {"id": None, "conversation_id": None, "usage": _USAGE},
}


def _text_of(item: Wire) -> str:
    parts = (
        fields.text(part, "text") or fields.text(part, "transcript")
        for part in fields.objects(item, "content")
    )
    return fields.text({"content": " ".join(filter(None, map(str.strip, parts)))}, "content")


def _read_output_item(item: Wire, reply: str | None, *, cut: bool) -> Iterator[Signal]:
    """A finished item of a response. `cut` stands in for a status that the item does not give."""
    kind, status = fields.optional(item, "type", str), fields.optional(item, "status", str)
    whole = not cut if status is None else status == "completed"
    if kind == "message":
        item_id = fields.identifier(item, "id")
        yield terms.ReplyText(_text_of(item), item_id, reply, "final")
        yield terms.MessageEnded("generated" if whole else "cut", item_id, reply)
    elif kind == "function_call" and whole:
        call_id, name = fields.identifier(item, "call_id"), fields.identifier(item, "name")
        yield terms.ToolCalled(name, fields.text(item, "arguments"), call_id, reply)
    elif kind == "mcp_call" and whole:
        # It runs on after `response.done`.
        yield terms.ServerToolStarted(fields.identifier(item, "id"), reply)
    else:
        yield terms.OtherOutput(reply)


def _read_conversation_item(item: Wire) -> Iterator[Signal]:
    role = fields.optional(item, "role", str)
    if item.get("type") == "function_call_output" and (
        call_id := fields.optional_identifier(item, "call_id")
    ):
        output = item.get("output")
        result = cut_short(output, limits.MESSAGE_CHARACTERS) if isinstance(output, str) else None
        yield terms.ToolEnded(call_id, "answered", result)
    if role not in ("user", "assistant"):
        return
    item_id, text = fields.identifier(item, "id"), _text_of(item)
    if role == "assistant":
        if text and fields.optional(item, "status", str) in (None, "completed"):
            yield terms.MessageAdded(item_id, "assistant", text)
    elif any(part.get("type") == "input_audio" for part in fields.objects(item, "content")):
        yield terms.UserText(text, "final" if text else "draft", item_id)
    elif text:
        yield terms.MessageAdded(item_id, "user", text)


def audio_format(session: object, side: str) -> AudioFormat | None:
    """GA nests a session's settings under `audio`; beta, Voice Live and xAI have them at the top."""
    named = fields.within(session, "audio", side, "format")
    format = format_named(fields.within(named, "type"), fields.within(named, "rate"))
    return format or format_named(fields.within(session, f"{side}_audio_format"))


def is_grok(session: object) -> bool:
    return str(fields.within(session, "model")).startswith("grok")


def _speaks(session: object) -> bool | None:
    modalities = fields.within(session, "output_modalities") or fields.within(session, "modalities")
    return "audio" in modalities if isinstance(modalities, list) else None


def _read_usage(usage: object) -> list[Signal]:
    if not (usage and isinstance(usage, dict)):
        return []
    return [
        terms.Usage(
            fields.count(usage, "input_tokens"),
            fields.count(usage, "output_tokens"),
            fields.count(usage, "input_token_details", "audio_tokens"),
            fields.count(usage, "output_token_details", "audio_tokens"),
            fields.count(usage, "input_token_details", "cached_tokens"),
            fields.seconds(usage, "billable_audio_seconds") or 0,
            fields.count(usage, "input_token_details", "cached_tokens_details", "audio_tokens"),
        )
    ]


def _refused_id(error: Wire) -> str | None:
    """Some servers only quote it."""
    quoted = _OUR_ID.search(str(error.get("message")))
    return fields.optional(error, "event_id", str) or (quoted and quoted[0])


def _is_unset(settings: object) -> bool:
    return isinstance(settings, dict) and not any(settings.values())


def cause_of(error: object) -> str | None:
    """Its code or type. Its message may quote the call, so that is never logged."""
    names = (fields.within(error, "code"), fields.within(error, "type"))
    return next((name[:100] for name in names if isinstance(name, str) and name), None)


def read_fatal(error: object) -> list[Signal]:
    names = (fields.within(error, "code"), fields.within(error, "type"))
    return [terms.Fatal(name) for name in _FATAL if name in names]


class OpenAI(OpenAIFrames):
    name = "openai"
    traits = Traits(ids=True, requests=True, cancels=True, truncates=True, plays_audio=True)
    readers: ClassVar[dict[str, Callable[[Any, Wire], Signals]]]
    dialects: ClassVar[dict[str, str | None]] = {
        **dict.fromkeys(["conversation.item.created", _AUDIO_DELTAS[1]], BETA),
        **dict.fromkeys(["response.audio_transcript.delta", "response.text.delta"], BETA),
        "conversation.item.added": None,
    }
    """The events that only one form of the protocol has."""

    def __init__(self) -> None:
        super().__init__()
        self._under_way: str | None = None
        # `response.done` will give this item again.
        self._last_done: Wire | None = None
        # The pair is an item, and its transcript so far.
        self._said = ("", "")
        # Out-of-band responses, which are no part of the call; and their items, with whose each is.
        self._aside: limits.Recent[str | None, None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)
        self._items_aside: limits.Recent[str, str | None] = limits.Recent(limits.REMEMBERED_PROVIDER_IDS)

    def connected(self) -> None:
        self._under_way = None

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

    def pass_delta(self, event: Any, to: DeltaRoutes) -> bool:
        # A delta is flat, and null means absent in it, so an SDK object's own fields will do.
        given = event if type(event) is dict else getattr(event, "__dict__", _NOTHING)
        try:
            kind = _DELTAS[name := given["type"]]
        except (KeyError, TypeError):
            return False
        data: Any = given.get("delta")
        # Early logs name no item for audio.
        item: Any = given.get("item_id", "" if kind == REPLY_AUDIO else None)
        if kind == USER_TEXT:
            if well_formed := type(data) is type(item) is str and len(data) + len(item) < _LONGEST:
                to.user_delta(data, item)
            return well_formed
        reply = given.get("response_id")
        if (
            not (type(item) is type(reply) is str and len(item) + len(reply) < _LONGEST)
            or reply in self._aside
        ):
            return False
        if name in self.dialects and self.dialect not in (self.dialects[name], PREFIXED):
            # `read` has yet to learn the dialect from this event.
            return False
        if kind == REPLY_AUDIO:
            if well_formed := type(data) in _CHUNKS:
                to.reply_audio(data or "", item or None, reply, None)
            return well_formed
        is_timed = "start_time" in (
            event if given is event else getattr(event, "__pydantic_extra__", None) or ()
        )
        if plain := type(data) is str and len(data) < _LONGEST and not is_timed:
            to.reply_delta(data, item, reply)
        return plain

    def read(self, event: Any) -> Signals:
        event = event if type(event) is dict else fields.as_wire(event)
        kind = event.get("type")
        if not isinstance(kind, str):
            raise fields.malformed("type", str, kind)
        read = self.readers.get(kind)
        found = read(self, event) if read else ()
        if kind in self.dialects and self.dialect != PREFIXED:
            self.dialect = self.dialects[kind]
        return found

    def _session_created(self, event: Wire) -> Signals:
        if all(_is_unset(fields.within(event, "session", "audio", side)) for side in ("input", "output")):
            # Every other server has defaults to show.
            self.dialect = PREFIXED
        return [terms.SessionStarted(), *self._session(event)]

    def _session(self, event: Wire) -> Signals:
        session, barge_in, answers_speech = event.get("session"), None, None
        if is_grok(session):
            self.takes_system_messages = False
        if self.dialects and fields.within(session, "modalities") and not fields.within(session, "type"):
            # GA has `output_modalities` instead.
            self.dialect = BETA
        for parent in (fields.within(session, "audio", "input"), session):
            if isinstance(detection := fields.within(parent, "turn_detection"), dict):
                barge_in = detection.get("interrupt_response") is not False
                answers_speech = detection.get("create_response") is not False
        formats = audio_format(session, "output"), audio_format(session, "input")
        return [
            terms.Configured(*formats, barge_in, answers_speech, self._transcribes(session), _speaks(session))
        ]

    def _transcribes(self, session: object) -> bool:
        """Only an explicit null turns transcripts off, and some servers transcribe in spite of one."""
        places = (
            (fields.within(session, "audio", "input"), "transcription"),
            (session, "input_audio_transcription"),
        )
        given = [parent[name] for parent, name in places if isinstance(parent, dict) and name in parent]
        return not given or any(each is not None for each in given) or self._uses_tags()

    def _speech_started(self, event: Wire) -> Signals:
        return [terms.UserStarted(fields.identifier(event, "item_id"))]

    def _speech_stopped(self, event: Wire) -> Signals:
        return [terms.UserStopped()]

    def _cleared(self, event: Wire) -> Signals:
        return [terms.UserStopped(how="discarded")]

    def _placed(self, item: str, event: Wire) -> list[Signal]:
        placed = terms.ItemPlaced(item, fields.optional_identifier(event, "previous_item_id"))
        if item not in self._items_aside or (reply := self._items_aside.pop(item)) not in self._aside:
            return [placed]
        # The reply only seemed out of band, since its item has joined the conversation.
        del self._aside[reply]
        self._under_way = reply
        return [terms.ReplyStarted(reply), placed]

    def _committed(self, event: Wire) -> Signals:
        item = fields.identifier(event, "item_id")
        return [terms.UserStopped(item, "committed"), *self._placed(item, event)]

    def _item_added(self, event: Wire) -> Signals:
        item = fields.required("item", event.get("item"), dict)
        if self.dialect == PREFIXED and (ours := _OUR_ID.search(str(item.get("id")))):
            item = item | {"id": ours[0]}
        return [*_read_conversation_item(item), *self._placed(fields.identifier(item, "id"), event)]

    def _item_done(self, event: Wire) -> Signals:
        # Its `previous_item_id` can be null though the item has a predecessor.
        return list(_read_conversation_item(fields.required("item", event.get("item"), dict)))

    def _item_truncated(self, event: Wire) -> Signals:
        seconds = fields.seconds(event, "audio_end_ms", 1000)
        return [terms.MessageEnded("truncated", fields.identifier(event, "item_id"), seconds=seconds)]

    def _user_delta(self, event: Wire) -> Signals:
        return self.just_user_text(fields.text(event, "delta"), fields.identifier(event, "item_id"))

    def _user_transcript(self, event: Wire) -> Signals:
        is_draft = event.get("status") == "in_progress" or event["type"].endswith("updated")
        item, text = fields.identifier(event, "item_id"), fields.text(event, "transcript")
        return [terms.UserText(text, "draft" if is_draft else "final", item)]

    def _arguments_delta(self, event: Wire) -> Signals:
        reply = fields.optional_identifier(event, "response_id")
        return () if reply in self._aside else [terms.OtherOutput(reply)]

    def _audio_delta(self, event: Wire) -> Signals:
        item, reply = (fields.optional_identifier(event, name) for name in ("item_id", "response_id"))
        data = fields.chunk(event, "delta")
        return () if reply in self._aside else self.just_reply_audio(data, item, reply)

    def _reply_delta(self, event: Wire) -> Signals:
        item, text = fields.identifier(event, "item_id"), fields.text(event, "delta")
        reply = fields.optional_identifier(event, "response_id")
        # Only xAI gives this field.
        start = fields.seconds(event, "start_time")
        mode: Any = "written" if event["type"] in _WRITTEN_DELTAS else "delta"
        return () if reply in self._aside else [terms.ReplyText(text, item, reply, mode, start)]

    def _word_timed(self, event: Wire) -> Signals:
        """Voice Live: azure/ai/voicelive/models, ServerEventResponseAudioTimestampDelta."""
        start, length = (fields.seconds(event, f"audio_{name}_ms", 1000) for name in ("offset", "duration"))
        if start is None:
            return ()
        text, item = fields.text(event, "text"), fields.identifier(event, "item_id")
        return [
            terms.ReplyText(text, item, None, "timing", start, None if length is None else start + length)
        ]

    def _server_call_ended(self, event: Wire) -> Signals:
        return [terms.ToolEnded(fields.identifier(event, "item_id"), "ran")]

    def _server_call_started(self, event: Wire) -> Signals:
        return [terms.ServerToolStarted(fields.identifier(event, "item_id"))]

    def _reply_done(self, event: Wire) -> Signals:
        item, reply = fields.identifier(event, "item_id"), fields.optional_identifier(event, "response_id")
        text = fields.text(event, "transcript") or fields.text(event, "text")
        # This server sends such an event for every few sentences.
        if self.dialect == PREFIXED:
            text = f"{self._said[1]} {text}" if self._said[0] == item else text
            self._said = item, fields.text({"transcript": text}, "transcript")
        # A later part is not the item's whole text; `output_item.done` has that.
        is_later = fields.optional(event, "content_index", int)
        return () if is_later or reply in self._aside else [terms.ReplyText(text, item, reply, "final")]

    def _output_added(self, event: Wire) -> Signals:
        item = fields.required("item", event.get("item"), dict)
        is_message = fields.optional(item, "type", str) == "message"
        item_id = (fields.identifier if is_message else fields.optional_identifier)(item, "id")
        if (reply := fields.optional_identifier(event, "response_id")) in self._aside:
            self._items_aside.remember(item_id or "", reply)
            return ()
        self._under_way = self._under_way or reply
        opened = [terms.ReplyText("", item_id, reply, "final")] if is_message else []
        return [*opened, terms.OtherOutput(reply)]

    def _output_done(self, event: Wire) -> Signals:
        item = fields.required("item", event.get("item"), dict)
        reply = fields.optional_identifier(event, "response_id")
        if reply in self._aside:
            return ()
        signals = list(_read_output_item(item, reply, cut=False))
        self._last_done = item if item.get("status") else None
        return signals

    def _is_aside(self, response: Wire, reply: str) -> bool:
        # Some servers leave the field out, so only a null suggests out of band. `model_dump()` adds one too.
        outside = fields.optional(response, "conversation_id", str) is None and "conversation_id" in response
        return reply in self._aside or (outside and reply != self._under_way)

    def _response_created(self, event: Wire) -> Signals:
        response = fields.required("response", event.get("response"), dict)
        reply = fields.identifier(response, "id")
        request = fields.optional(fields.optional(response, "metadata", dict) or {}, METADATA_KEY, str)
        if self._is_aside(response, reply) and request is None:
            self._aside.remember(reply, None)
            return ()
        self._under_way = reply
        return [terms.ReplyStarted(reply, request)]

    def _outcome(self, response: Wire) -> Any:
        return _OUTCOMES.get(fields.optional(response, "status", str), "failed")

    def _response_done(self, event: Wire) -> Signals:
        response = fields.required("response", event.get("response"), dict)
        reply, outcome = fields.identifier(response, "id"), self._outcome(response)
        error = fields.within(response, "status_details", "error")
        ended = terms.ReplyEnded(outcome, reply, cause_of(error))
        output, cut = fields.objects(response, "output"), outcome != "completed"
        unread = (item for item in output if item != self._last_done)
        signals = [each for item in unread for each in _read_output_item(item, reply, cut=cut)]
        if self._is_aside(response, reply):
            signals = []
        elif self._under_way in (None, reply):
            signals, self._under_way = [*signals, ended], None
        else:
            # A later response has begun, and must not be given this response's output.
            signals = [ended]
        if outcome == "failed":
            signals += read_fatal(error)
        # xAI has the usage at the top of the event.
        return signals + _read_usage(response.get("usage") or event.get("usage"))

    def _playback(self, event: Wire) -> Signals:
        return [terms.ServerPlayback(event["type"].rpartition(".")[2])]

    def _error(self, event: Wire) -> Signals:
        error = fields.required("error", event.get("error"), dict)
        code, request = fields.optional(error, "code", str), _refused_id(error)
        if {code, fields.optional(error, "type", str)} & _LIMITS:
            return [terms.SessionEnding(0)]
        # This code is reported in livekit/agents#3344.
        if code == "invalid_tool_call_id":
            return [terms.Refused("unknown_call", request)]
        if request is None:
            return read_fatal(error)
        refused = terms.Refused("busy" if code == _BUSY else "invalid", request)
        # A missing model is the fault of one frame here, and not of the session.
        return [refused] if code == "model_not_found" else [refused, *read_fatal(error)]

    def for_log(self, event: Wire) -> Wire:
        kind = event["type"]
        # An unknown event's `delta` may be audio.
        if kind not in self.readers:
            return {"type": kind}
        pruned: Wire = fields.prune(event, _LOGGED)
        if kind in _AUDIO_DELTAS:
            pruned["delta"] = event.get("delta")
        elif kind == "error" and (refused := _refused_id(event["error"])):
            pruned["error"]["event_id"] = refused
        if (pruned.get("response_id") or (pruned.get("response") or {}).get("id")) in self._aside:
            pruned = fields.prune(event, _LOGGED_ASIDE)
        elif kind != "response.done":
            # This usage is a transcription's, which is billed apart.
            pruned.pop("usage", None)
        if (item := pruned.get("item")) and item.get("role") not in ("user", "assistant"):
            item.pop("content", None)
            if item.get("type") == "function_call_output" and not _OUR_ID.match(str(item.get("id"))):
                # Other code may have given the output.
                item["output"] = event["item"].get("output")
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
    f"{_TRANSCRIPTION}.updated": OpenAI._user_transcript,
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
    **{f"response.{name}.delta": OpenAI._reply_delta for name in _SPOKEN + _WRITTEN},
    **{f"response.{name}.done": OpenAI._reply_done for name in _SPOKEN + _WRITTEN},
    **{f"output_audio_buffer.{name}": OpenAI._playback for name in ("started", "stopped", "cleared")},
    "error": OpenAI._error,
}

PROVIDER = OpenAI
