"""Amazon Nova Sonic 2 as a provider, from its peers' source and reports. It has not met the real service.

Open the stream with aws-sdk-bedrock-runtime, and send its `sessionStart`, a `promptStart` named PROMPT and
your SYSTEM text. Then give `NovaStream(stream, chunk)` to `attach`, on `Conversation(Nova)`.
"""

import base64
import json
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import count
from typing import Any

from turnkeeper import provider as terms
from turnkeeper.provider import Command, Frame, Provider, Signal, Traits

PROMPT = "call"
PLAIN = {"textInputConfiguration": {"mediaType": "text/plain"}}
PCM = {"mediaType": "audio/lpcm", "sampleSizeBits": 16, "channelCount": 1, "encoding": "base64"}
HISTORY_BYTES = 40_000
PIECE = 250  # characters, so that a `textInput` is within 1 KB


class NovaStream:
    """A `Transport` over the SDK's stream. `chunk` wraps bytes in the SDK's input chunk."""

    def __init__(self, stream: Any, chunk: Callable[[bytes], object]) -> None:
        self.stream, self.chunk = stream, chunk

    async def send(self, frame: dict[str, Any]) -> None:
        await self.stream.input_stream.send(self.chunk(json.dumps(frame).encode()))

    async def __aiter__(self) -> AsyncIterator[dict[str, Any]]:
        _, output = await self.stream.await_output()
        event: dict[str, Any] = {"event": {}}
        while received := await output.receive():
            yield (event := json.loads(received.value.bytes_))
        if "completionEnd" not in event["event"]:  # the SDK gives None for a drop too
            raise ConnectionError("the stream broke")


def frame(name: str, block: str, **fields: Any) -> Frame:
    return {"event": {name: {"promptName": PROMPT, "contentName": block, **fields}}}


def line_of(entry: terms.Entry) -> tuple[str, str]:
    text = f"[{entry.name} returned: {entry.text}]" if entry.role == "tool" else entry.text
    return "ASSISTANT" if entry.role == "assistant" else "USER", text


class Nova(Provider):
    traits = Traits(spans_tools=True, reports_cuts=True, seeds_once=True)

    def __init__(self) -> None:
        self.names = (f"content_{number}" for number in count())
        self.connected()

    def connected(self) -> None:
        self.blocks: dict[str, str] = {}  # what each open one holds
        self.microphone: str | None = None

    def read(self, event: Any) -> Iterator[Signal]:
        match event["event"]:
            case {"userSpeechStart": _}:
                yield terms.UserStarted()
            case {"userSpeechEnd": _}:
                yield terms.UserStopped()
            case {"contentStart": {"contentId": block, "role": role, "type": kind} as start}:
                stage = json.loads(start.get("additionalModelFields") or "{}").get("generationStage")
                self.blocks[block] = role if role == "USER" else stage if kind == "TEXT" else kind
            case {"textOutput": {"contentId": block, "content": text}} if self.blocks.get(block) == "USER":
                yield terms.UserText(f" {text}", "delta")
            case {"textOutput": {"contentId": block, "content": text}}:
                if self.blocks.get(block) == "SPECULATIVE":  # FINAL repeats it later, or never
                    yield terms.ReplyText(f" {text.strip()}")
            case {"audioOutput": {"contentId": block, "content": audio}} if block in self.blocks:
                yield terms.ReplyAudio(audio)
            case {"toolUse": {"toolUseId": call_id, "toolName": name, "content": arguments}}:
                yield terms.ToolCalled(name, arguments, call_id)
            case {"contentEnd": {"stopReason": "INTERRUPTED"}}:
                self.blocks = {block: holds for block, holds in self.blocks.items() if holds == "USER"}
                yield terms.Interrupted()
                yield terms.ReplyEnded("cancelled")
            case {"contentEnd": {"contentId": block, "stopReason": reason}}:
                if (self.blocks.pop(block, None), reason) == ("AUDIO", "END_TURN"):
                    yield terms.ReplyEnded("completed")

    def write(self, command: Command) -> Iterator[Frame]:
        match command:
            case terms.Microphone(data, rate):
                if self.microphone is None:  # not sooner, since history must come before it
                    self.microphone = next(self.names)
                    audio = {
                        "audioInputConfiguration": PCM | {"sampleRateHertz": rate, "audioType": "SPEECH"}
                    }
                    yield frame(
                        "contentStart", self.microphone, type="AUDIO", role="USER", interactive=True, **audio
                    )
                yield frame("audioInput", self.microphone, content=base64.b64encode(data).decode())
            case terms.Say(_, text):
                yield from self.text("USER", text, interactive=True)
            case terms.RequestReply():  # a drop left a question open
                yield from self.text("USER", "Answer my last question.", interactive=True)
            case terms.AnswerCall(call_id, _, result):
                about = {"toolResultInputConfiguration": {"toolUseId": call_id, "type": "TEXT", **PLAIN}}
                content = json.dumps(result if isinstance(result, dict) else {"result": result})
                yield from self.block(
                    "toolResult", [content], type="TOOL", role="TOOL", interactive=False, **about
                )
            case terms.Seed(entries):
                lines = [line_of(entry) for entry in entries]
                while sum(len(text.encode()) for _, text in lines) > HISTORY_BYTES:
                    del lines[0]
                if lines and lines[0][0] == "ASSISTANT":  # the user must begin, even before a recording
                    lines[0] = ("USER", f"[You said: {lines[0][1]}]")
                for role, text in lines:
                    yield from self.text(role, text)

    def closing(self) -> Iterator[Frame]:
        if self.microphone:
            yield frame("contentEnd", self.microphone)
        yield {"event": {"promptEnd": {"promptName": PROMPT}}}
        yield {"event": {"sessionEnd": {}}}

    def text(self, role: str, text: str, *, interactive: bool = False) -> Iterator[Frame]:
        pieces = [text[at : at + PIECE] for at in range(0, len(text), PIECE)]
        return self.block("textInput", pieces, type="TEXT", role=role, interactive=interactive, **PLAIN)

    def block(self, name: str, pieces: list[str], **start: Any) -> Iterator[Frame]:
        """Audio inside a block can fail the session, and turnkeeper sends none amid a command's frames."""
        yield frame("contentStart", block := next(self.names), **start)
        yield from (frame(name, block, content=piece) for piece in pieces)
        yield frame("contentEnd", block)
