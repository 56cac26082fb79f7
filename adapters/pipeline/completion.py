"""Puts a streamed Chat Completion together: its text, its tool calls and its usage."""

from typing import Any

from ..providers.fields import as_wire, within

_USAGE = {
    "input_tokens": ("prompt_tokens",),
    "output_tokens": ("completion_tokens",),
    "cached_tokens": ("prompt_tokens_details", "cached_tokens"),
}


class Completion:
    def __init__(self) -> None:
        self._calls: list[dict[str, Any]] = []
        self._by_index: dict[object, dict[str, Any]] = {}
        self.usage: dict[str, object] = {}
        """Some endpoints repeat the running total in every chunk, so only the latest counts."""

    def read(self, chunk: object) -> tuple[str, bool]:
        """Returns the chunk's text, and whether it has part of a tool call."""
        if isinstance(chunk, str):
            return chunk, False
        wire = as_wire(chunk)
        if wire.get("usage"):
            self.usage = {name: within(wire, "usage", *path) or 0 for name, path in _USAGE.items()}
        delta = (
            next((each.get("delta") for each in wire["choices"] or () if not each.get("index")), None) or {}
        )
        for part in delta.get("tool_calls") or ():
            self._add(part)
        return delta.get("content") or delta.get("refusal") or "", bool(delta.get("tool_calls"))

    def _add(self, part: dict[str, Any]) -> None:
        call, call_id = self._by_index.get(part.get("index")), part.get("id")
        name, arguments = (within(part, "function", field) for field in ("name", "arguments"))
        # Some endpoints give every call the same index, so a new id, or a name with no id, begins a new call.
        if call is None or (call_id != call["call_id"] if call_id else name and call["name"]):
            call = self._by_index[part.get("index")] = {
                "call_id": call_id or None,
                "name": "",
                "arguments": [],
            }
            self._calls.append(call)
        call["name"] = name or call["name"]
        call["arguments"].append(arguments or "")
        if part.get("extra_content"):
            call["extra_content"] = part["extra_content"]

    def calls(self) -> list[dict[str, Any]]:
        return [each | {"arguments": "".join(each["arguments"])} for each in self._calls]
