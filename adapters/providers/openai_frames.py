"""The client frames of OpenAI Realtime."""

from collections.abc import Callable

from ..shapes import Entry
from ..text.json_text import as_text
from .base import Provider, Wire

METADATA_KEY = "turnkeeper_request"
BETA = "beta"
_LONGEST_ID = 32


def _create(item: Wire, event_id: str) -> Wire:
    return {"type": "conversation.item.create", "event_id": event_id, "item": item}  # an error names that id


def message_frame(role: str, text: str, item: str, kind: str = "input_text") -> Wire:
    content = [{"type": kind, "text": text}]
    return _create({"id": item, "type": "message", "role": role, "content": content}, item)


class OpenAIFrames(Provider):
    def notification_frame(self, text: str, item: str) -> Wire:
        return message_frame("system", text, item)

    def text_frame(self, text: str, item: str) -> Wire:
        return message_frame("user", text, item)

    def tool_frame(self, call_id: str, name: str, result: object, event_id: str, *, silent: bool) -> Wire:
        return _create(
            {"type": "function_call_output", "call_id": call_id, "output": as_text(result)}, event_id
        )

    def history_frames(self, entries: list[Entry], new_id: Callable[[], str]) -> list[Wire]:
        made, used = [], set[str]()
        for entry in entries:
            if entry.role == "tool":
                call_id = (
                    entry.call_id
                    if len(entry.call_id) <= _LONGEST_ID and entry.call_id not in used
                    else new_id()
                )
                used.add(call_id)
                call = {
                    "type": "function_call",
                    "call_id": call_id,
                    "name": entry.name,
                    "arguments": entry.arguments,
                }
                output = {"type": "function_call_output", "call_id": call_id, "output": entry.text}
                made += [_create(item | {"id": (name := new_id())}, name) for item in (call, output)]
            elif entry.role == "system":
                made.append(self.notification_frame(entry.text, new_id()))
            elif entry.role == "user":
                made.append(self.text_frame(entry.text, new_id()))
            else:
                kind = "text" if self.dialect == BETA else "output_text"
                made.append(message_frame("assistant", entry.text, new_id(), kind))
        return made

    def microphone_frame(self, audio: str, sample_rate: int) -> Wire:
        return {"type": "input_audio_buffer.append", "audio": audio}

    def request_frame(self, request: str) -> Wire:
        return {
            "type": "response.create",
            "event_id": request,
            "response": {"metadata": {METADATA_KEY: request}},
        }

    def cancel_frame(self, response: str | None) -> Wire:
        # With the id, a cancel that arrives too late cannot stop the next response instead.
        return {"type": "response.cancel"} | ({"response_id": response} if response else {})

    def truncate_frame(self, item: str, milliseconds: int) -> Wire:
        return {
            "type": "conversation.item.truncate",
            "item_id": item,
            "content_index": 0,
            "audio_end_ms": milliseconds,
        }

    def delete_frame(self, item: str) -> Wire:
        return {"type": "conversation.item.delete", "item_id": item}

    def clear_frame(self) -> Wire:
        return {"type": "output_audio_buffer.clear"}
