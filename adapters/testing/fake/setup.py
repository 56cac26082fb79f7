"""What a session has asked the fake provider for, and which frames a real one would refuse."""

from collections.abc import Iterator

from ...providers.base import Wire
from ...providers.fields import within
from ...providers.gemini import Gemini
from ...providers.gpt_live import GPTLive
from ...providers.openai import OpenAI

_LONGEST_ID = 32
_PARTS = {"user": ("input_text", "input_audio", "input_image"), "system": ("input_text",)}


class Setup:
    def __init__(self) -> None:
        self.interrupts = True
        self.tools: set[str] = set()
        self._untranscribed = {"input", "output"}
        self._items: set[object] = set()

    def read_gemini(self, setup: Wire) -> None:
        self.interrupts = within(setup, "realtimeInputConfig", "activityHandling") != "NO_INTERRUPTION"
        tools = setup.get("tools") or ()
        self.tools = {each["name"] for tool in tools for each in tool.get("functionDeclarations") or ()}
        self._untranscribed = {
            side for side in ("input", "output") if setup.get(f"{side}AudioTranscription") is None
        }

    def read_openai(self, session: Wire) -> None:
        """An update changes only what it names. GA nests under `audio.input` what beta has at the top."""
        nested = within(session, "audio", "input")
        given = session | (nested if isinstance(nested, dict) else {})
        if "turn_detection" in given:
            self.interrupts = within(given, "turn_detection", "interrupt_response") is not False
        for name in {"transcription", "input_audio_transcription"} & given.keys():
            self._untranscribed = set() if given[name] else {"input"}
        if "tools" in given:
            self.tools = {each.get("name") for each in given["tools"]}

    def wants(self, event: Wire) -> bool:
        """Whether a real server would send it. Items are noted on the way."""
        self._items.add(within(event, "item", "id"))
        if "input_audio_transcription" in event.get("type", ""):
            return "input" not in self._untranscribed
        return not any(within(event, "serverContent", f"{side}Transcription") for side in self._untranscribed)

    def openai_faults(self, frame: Wire) -> Iterator[tuple[str, str]]:
        """Each with its error code."""
        item = frame.get("item", {})
        if OpenAI.answers_in(frame) is None:
            yield "invalid_value", f"unknown type {frame.get('type')!r}"
        if "item_id" in frame and frame["item_id"] not in self._items:
            yield "item_not_found", f"no item has the id {frame['item_id']!r}"
        if item.get("id") and item["id"] in self._items:
            yield "item_create_duplicate_item_id", "an item has that id already"
        if len(item.get("id", "")) > _LONGEST_ID or len(item.get("call_id", "")) > _LONGEST_ID:
            yield "string_above_max_length", f"an id has over {_LONGEST_ID} characters"
        if item.get("type") == "function_call_output" and not isinstance(item.get("output"), str):
            yield "invalid_type", "output must be a string"
        if item.get("type") == "message" and item.get("role") != "assistant":
            kinds = [within(part, "type") for part in item.get("content") or [None]]
            if not set(kinds) <= set(_PARTS.get(item.get("role"), ())):
                yield "invalid_value", f"a message of the role {item.get('role')!r} cannot hold {kinds}"

    @staticmethod
    def live_faults(frame: Wire) -> Iterator[tuple[str, str]]:
        if GPTLive.answers_in(frame) is None and frame.get("type") not in (
            "response.create",
            "session.update",
        ):
            yield "invalid_value", f"unknown type {frame.get('type')!r}"
        if "content" in frame and ("delegation_id" not in frame or len(frame["content"].split()) > 500):
            yield "invalid_value", "an append needs a delegation_id, and at most 500 tokens"

    @staticmethod
    def gemini_faults(frame: Wire, known_calls: set[str]) -> Iterator[str]:
        answers = Gemini.answers_in(frame)
        if answers is None or "setup" in frame or len(frame) > 1:
            yield "unknown message"
        if not known_calls.issuperset(answers or ()):
            yield "a function response names no call of this session"
        for turn in frame.get("clientContent", {}).get("turns") or ():
            if turn.get("role", "user") not in ("user", "model") or not turn.get("parts"):
                yield "a turn needs parts, and the role user or model"
