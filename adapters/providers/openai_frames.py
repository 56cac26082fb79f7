"""The client frames of OpenAI Realtime."""

from collections.abc import Iterator
from itertools import count

from pybase64 import b64encode_as_string

from .. import provider as terms
from ..provider import Command, Entry, Frame
from ..text.json_text import as_text
from ..text.tags import defused, tagged
from .base import Service, Wire

METADATA_KEY = "turnkeeper_request"
BETA = "beta"
# On Hugging Face's server, an item's id must say what the item is.
PREFIXED = "speech-to-speech"
_PREFIXES = {"message": "msg_", "function_call": "fc_", "function_call_output": "fco_"}
_LONGEST_ID = 32


class OpenAIFrames(Service):
    takes_system_messages = True

    def __init__(self) -> None:
        self._seeded = count(1)

    def _create(self, item: Wire, event_id: str) -> Wire:
        """An error names `event_id`."""
        if self.dialect == PREFIXED and "id" in item:
            item = item | {"id": _PREFIXES[item["type"]] + item["id"]}
        return {"type": "conversation.item.create", "event_id": event_id, "item": item}

    def _uses_tags(self) -> bool:
        # On speech-to-speech, a system message would replace the instructions.
        return self.dialect == PREFIXED or not self.takes_system_messages

    def _untrusted(self, text: str) -> str:
        return defused(text) if self._uses_tags() else text

    def message(self, role: str, text: str, item: str) -> Wire:
        if role == "system" and self._uses_tags():
            role, text = "user", tagged(text)
        else:
            text = self._untrusted(text)
        kind = "input_text" if role != "assistant" else "text" if self.dialect == BETA else "output_text"
        content = [{"type": kind, "text": text}]
        return self._create({"id": item, "type": "message", "role": role, "content": content}, item)

    def _seed(self, entries: list[Entry], prefix: str) -> Iterator[Wire]:
        ids, used = (f"{prefix}{number}" for number in self._seeded), set[str]()
        for entry in entries:
            if entry.role != "tool":
                yield self.message(entry.role, entry.text, next(ids))
                continue
            fits = len(entry.call_id) <= _LONGEST_ID and entry.call_id not in used
            used.add(call_id := entry.call_id if fits else next(ids))
            call = {
                "type": "function_call",
                "call_id": call_id,
                "name": entry.name,
                "arguments": entry.arguments,
            }
            output = self._untrusted(entry.text)
            for item in (call, {"type": "function_call_output", "call_id": call_id, "output": output}):
                yield self._create(item | {"id": (name := next(ids))}, name)

    def write(self, command: Command) -> Iterator[Frame]:
        match command:
            case terms.Microphone(data):
                yield {"type": "input_audio_buffer.append", "audio": b64encode_as_string(data)}
            case terms.Say(role, text, item):
                yield self.message(role, text, item)
            case terms.AnswerCall(call_id, _, result, event_id):
                output = self._untrusted(as_text(result))
                yield self._create(
                    {"type": "function_call_output", "call_id": call_id, "output": output}, event_id
                )
            case terms.RequestReply(request):
                response = {"metadata": {METADATA_KEY: request}}
                yield {"type": "response.create", "event_id": request, "response": response}
            case terms.Cancel(reply):
                # A cancel that names its reply cannot stop the next reply by arriving late.
                yield {"type": "response.cancel"} | ({"response_id": reply} if reply else {})
            case terms.Truncate(item, None):
                yield {"type": "conversation.item.delete", "item_id": item}
            case terms.Truncate(item, milliseconds):
                where = {"item_id": item, "content_index": 0, "audio_end_ms": milliseconds}
                yield {"type": "conversation.item.truncate", **where}
            case terms.ClearAudio():
                yield {"type": "output_audio_buffer.clear"}
            case terms.Seed(entries, prefix):
                yield from self._seed(entries, prefix)
