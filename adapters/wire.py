"""Server events as each provider writes them. Each method returns the events of one happening."""

import base64
import json
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

from .providers.base import Wire

_SILENCE = bytes(6)


def whole(text: str) -> str:
    """Deltas may split a character, but a whole text does not."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


class GeminiWire:
    provider = "gemini"

    @staticmethod
    def content(**fields: Any) -> list[Wire]:
        return [{"serverContent": fields}]

    def speech_starts(self) -> list[Wire]:
        return [{"voiceActivity": {"type": "ACTIVITY_START"}}]

    def speech_stops(self) -> list[Wire]:
        return [{"voiceActivity": {"type": "ACTIVITY_END"}}]

    def hears(self, delta: str) -> list[Wire]:
        return self.content(inputTranscription={"text": delta})

    transcribes = hears

    def audio(self, data: bytes = _SILENCE) -> list[Wire]:
        chunk = {"inlineData": {"mimeType": "audio/pcm;rate=24000", "data": base64.b64encode(data).decode()}}
        return self.content(modelTurn={"parts": [chunk]})

    def reply_starts(self, request: Wire | None = None) -> list[Wire]:
        return self.audio()

    def thinks(self) -> list[Wire]:
        return self.content(modelTurn={"parts": [{"text": "Weighing it up.", "thought": True}]})

    def writes(self, text: str) -> list[Wire]:
        return self.content(modelTurn={"parts": [{"text": text}]})

    def is_stopped(self) -> list[Wire]:
        return self.content(turnComplete=True, turnCompleteReason="RESPONSE_REJECTED")

    def says(self, delta: str) -> list[Wire]:
        return self.content(outputTranscription={"text": delta})

    def calls(self, call_id: str, name: str = "lookup", arguments: Wire | None = None) -> list[Wire]:
        return [{"toolCall": {"functionCalls": [{"id": call_id, "name": name, "args": arguments or {}}]}}]

    def cancels_call(self, call_id: str) -> list[Wire]:
        return [{"toolCallCancellation": {"ids": [call_id]}}]

    def turn_completes(self, status: str | None = None) -> list[Wire]:
        return self.content(turnComplete=True, **{"interactionStatus": status} if status else {})

    def reply_ends(self) -> list[Wire]:
        return self.content(generationComplete=True) + self.turn_completes()

    def interrupts(self) -> list[Wire]:
        return self.content(interrupted=True)

    def reply_is_cut(self) -> list[Wire]:
        return self.interrupts() + self.turn_completes()


class OpenAIWire:
    provider = "openai"

    def __init__(self, beta: bool = False, numbers: Iterator[int] | None = None) -> None:
        self.beta, self.numbers = beta, numbers or count(1)
        self._audio = "audio" if beta else "output_audio"
        self.last_item: str | None = None
        self.utterance = ""
        self.response: Wire = {}
        self._message: Wire | None = None

    def new_id(self, kind: str) -> str:
        return f"{kind}_{next(self.numbers)}"

    def event(self, kind: str, **fields: Any) -> list[Wire]:
        return [{"type": kind, "event_id": self.new_id("event"), **fields}]

    def adds(self, item: Wire) -> list[Wire]:
        item = {"id": self.new_id("item"), **item}
        previous, self.last_item = self.last_item, item["id"]
        kind = "conversation.item.created" if self.beta else "conversation.item.added"
        return self.event(kind, previous_item_id=previous, item=item)

    def speech_starts(self) -> list[Wire]:
        self.utterance = self.new_id("item")
        return self.event("input_audio_buffer.speech_started", item_id=self.utterance, audio_start_ms=0)

    def speech_stops(self) -> list[Wire]:
        stopped = self.event("input_audio_buffer.speech_stopped", item_id=self.utterance, audio_end_ms=1000)
        return stopped + self.commits(self.utterance)

    def commits(self, item: str | None = None) -> list[Wire]:
        item = self.utterance = item or self.new_id("item")
        committed = self.event("input_audio_buffer.committed", item_id=item, previous_item_id=self.last_item)
        content = [{"type": "input_audio", "transcript": None}]
        return committed + self.adds({"id": item, "type": "message", "role": "user", "content": content})

    def _transcription(self, stage: str, item: str | None, **fields: Any) -> list[Wire]:
        kind = f"conversation.item.input_audio_transcription.{stage}"
        return self.event(kind, item_id=item or self.utterance, content_index=0, **fields)

    def hears(self, delta: str, item: str | None = None) -> list[Wire]:
        return self._transcription("delta", item, delta=delta)

    def transcribes(self, text: str, item: str | None = None) -> list[Wire]:
        return self._transcription(
            "completed", item, transcript=text, usage={"type": "duration", "seconds": 1}
        )

    def drafts(self, text: str, item: str | None = None) -> list[Wire]:
        return self._transcription("completed", item, transcript=text, status="in_progress")

    def fails_to_transcribe(self, item: str | None = None) -> list[Wire]:
        return self._transcription("failed", item, error={"code": "audio_unintelligible"})

    def reply_starts(self, request: Wire | None = None, in_band: bool = True) -> list[Wire]:
        """`request` is the client's `response.create`, whose metadata comes back."""
        metadata = (request or {}).get("response", {}).get("metadata")
        self.response = {"id": self.new_id("resp"), "conversation_id": "conv_1" if in_band else None}
        self.response |= {"metadata": metadata, "status": "in_progress", "output": []}
        self._message = None
        return self.event("response.created", response={**self.response, "output": []})

    def _output(self, stage: str, item: Wire) -> list[Wire]:
        where = {"response_id": self.response["id"], "output_index": self.response["output"].index(item)}
        return self.event(f"response.output_item.{stage}", item=dict(item), **where)

    def _opens(self, item: Wire) -> list[Wire]:
        item |= {"id": self.new_id("item"), "status": "in_progress"}
        self.response["output"].append(item)
        return self._output("added", item) + (self.adds(item) if self.response["conversation_id"] else [])

    def _part(self, kind: str, **fields: Any) -> list[Wire]:
        opening = []
        if self._message is None:
            self._message, self._text = {"type": "message", "role": "assistant", "content": []}, ""
            opening = self._opens(self._message)
        where = {"response_id": self.response["id"], "item_id": self._message["id"], "content_index": 0}
        index = self.response["output"].index(self._message)
        return opening + self.event(f"response.{self._audio}{kind}", output_index=index, **where, **fields)

    def audio(self, data: bytes = _SILENCE) -> list[Wire]:
        return self._part(".delta", delta=base64.b64encode(data).decode())

    def playback(self, stage: str) -> list[Wire]:
        return self.event(f"output_audio_buffer.{stage}", response_id=self.response.get("id"))

    def truncates(self, item: str, milliseconds: int) -> list[Wire]:
        return self.event(
            "conversation.item.truncated", item_id=item, content_index=0, audio_end_ms=milliseconds
        )

    def says(self, delta: str) -> list[Wire]:
        events = self._part("_transcript.delta", delta=delta)
        self._text += delta
        return events

    def message_ends(self, status: str = "completed") -> list[Wire]:
        if (message := self._message) is None:
            return []
        done = self._part("_transcript.done", transcript=whole(self._text))
        message |= {"status": status, "content": [{"type": self._audio, "transcript": whole(self._text)}]}
        self._message = None
        return done + self._output("done", message)

    def calls(self, call_id: str, name: str = "lookup", arguments: Wire | None = None) -> list[Wire]:
        item = {"type": "function_call", "call_id": call_id, "name": name, "arguments": ""}
        opening = self._opens(item)
        item |= {"status": "completed", "arguments": json.dumps(arguments or {})}
        return opening + self._output("done", item)

    def runs_tool(self, item: Wire) -> list[Wire]:
        """An MCP call, which the server runs itself. `item` gets its id."""
        item |= {"type": "mcp_call", "server_label": "server", "name": "search", "arguments": "{}"}
        return self._opens(item) + self.event(
            "response.mcp_call.in_progress", item_id=item["id"], output_index=0
        )

    def reply_ends(self, status: str = "completed") -> list[Wire]:
        closing = self.message_ends("completed" if status == "completed" else "incomplete")
        return closing + self.event("response.done", response={**self.response, "status": status})

    def reply_is_cut(self) -> list[Wire]:
        return self.reply_ends("cancelled")

    def refuses(self, request: Wire, code: str = "conversation_already_has_active_response") -> list[Wire]:
        error = {
            "type": "invalid_request_error",
            "code": code,
            "message": code,
            "event_id": request.get("event_id"),
        }
        return self.event("error", error=error)


class XAIWire(OpenAIWire):
    provider = "xai"

    def adds(self, item: Wire) -> list[Wire]:
        """Its predecessors skip some items."""
        return [event | {"previous_item_id": None} for event in super().adds(item)]

    def reply_starts(self, request: Wire | None = None, in_band: bool = True) -> list[Wire]:
        return self._plainly(super().reply_starts(request))

    def reply_ends(self, status: str = "completed") -> list[Wire]:
        if status != "cancelled":
            return self._plainly(super().reply_ends(status))
        cut = {**self.response, "status": "completed", "output": []}
        return self._plainly(self.event("response.done", response=cut))

    @staticmethod
    def _plainly(events: list[Wire]) -> list[Wire]:
        events[-1]["response"] |= {"status_details": "unimplemented"}
        del events[-1]["response"]["conversation_id"]
        return events

    def refuses(self, request: Wire, code: str = "conversation_already_has_active_response") -> list[Wire]:
        message = code.replace("has_active", "has_an_active").replace("_", " ")
        error = {
            "type": "invalid_request_error",
            "code": code.removeprefix("conversation_"),
            "message": message,
            "event_id": self.new_id("event"),
        }
        return self.event("error", error=error)


class CascadeWire:
    provider = "cascade"
    reply = "turnkeeper_none"

    def speech_starts(self) -> list[Wire]:
        return [{"type": "user_started"}]

    def speech_stops(self) -> list[Wire]:
        return [{"type": "user_stopped"}]

    def transcribes(self, text: str, mode: str = "final", item: str | None = None) -> list[Wire]:
        return [{"type": "user_text", "text": text, "mode": mode, "item": item}]

    def hears(self, delta: str) -> list[Wire]:
        return self.transcribes(delta, "delta")

    def reply_starts(self, request: Wire | None) -> list[Wire]:
        self.reply = request["id"] if request else self.reply
        return []

    def says(self, delta: str) -> list[Wire]:
        return [{"type": "reply_text", "reply": self.reply, "text": delta}]

    def audio(self, data: bytes = _SILENCE) -> list[Wire]:
        return [{"type": "reply_audio", "reply": self.reply, "data": data}]

    def calls(self, call_id: str, name: str = "lookup", arguments: Wire | None = None) -> list[Wire]:
        return [
            {
                "type": "tool_called",
                "reply": self.reply,
                "call_id": call_id,
                "name": name,
                "arguments": arguments or {},
            }
        ]

    def reply_ends(self, outcome: str = "completed") -> list[Wire]:
        return [{"type": "reply_ended", "reply": self.reply, "outcome": outcome}]

    def reply_is_cut(self) -> list[Wire]:
        return self.reply_ends("failed")


class LiveWire:
    """GPT-Live. `now` is the session's time, and a word lasts `seconds`."""

    provider = "gpt-live"

    def __init__(self, now: Callable[[], float] = float) -> None:
        self.now, self.numbers, self.delegation = now, count(1), ""

    def event(self, kind: str, **fields: Any) -> list[Wire]:
        return [{"type": kind, "event_id": f"event_{next(self.numbers)}", **fields}]

    def _word(self, side: str, delta: str, seconds: float) -> list[Wire]:
        times = {"start_ms": round(self.now() * 1000), "end_ms": round((self.now() + seconds) * 1000)}
        return self.event(f"session.{side}_transcript.delta", delta=delta, **times)

    def hears(self, delta: str, seconds: float = 0.2) -> list[Wire]:
        return self._word("input", delta, seconds)

    def says(self, delta: str, seconds: float = 0.2) -> list[Wire]:
        return self._word("output", delta, seconds)

    def audio(self, data: bytes = _SILENCE) -> list[Wire]:
        return [{"type": "session.output_audio.delta", "delta": base64.b64encode(data).decode()}]

    def delegates(self, target: str = "responses") -> list[Wire]:
        self.delegation = f"item_{next(self.numbers)}"
        delegation = {"id": self.delegation, "type": "delegation", "target": target}
        return self.event("session.delegation.created", offset_ms=0, delegation=delegation)

    def backend(self, stage: str, **fields: Any) -> list[Wire]:
        nested = {"type": f"response.{stage}", **fields}
        return self.event("response.event", delegation_id=self.delegation, event=nested)

    def calls(self, call_id: str, name: str = "lookup", arguments: Wire | None = None) -> list[Wire]:
        item = {"type": "function_call", "call_id": call_id, "name": name, "status": "completed"}
        return self.backend("output_item.done", item=item | {"arguments": json.dumps(arguments or {})})

    def refuses(self, frame: Wire, code: str = "invalid_value") -> list[Wire]:
        error = {"type": "invalid_request_error", "code": code, "message": code}
        return self.event("error", error=error | {"client_event_id": frame.get("event_id")})

    def session(self, stage: str, given: Wire | None = None, **fields: Any) -> list[Wire]:
        session = {"id": "live_1", "expires_at": 2**31, "model": "gpt-live-1", "status": "active"}
        return self.event(f"session.{stage}", session=session | (given or {}), **fields)


def wire_for(provider: str) -> Any:
    wires: list[Any] = [GeminiWire, OpenAIWire, XAIWire, CascadeWire, LiveWire]
    return {wire.provider: wire for wire in wires}[provider]()
