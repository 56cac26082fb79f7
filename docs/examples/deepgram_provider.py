"""Deepgram's Voice Agent as a provider, from the types in deepgram-sdk. It has not met the real service.

conversation = Conversation(Deepgram)
async with stay_attached(conversation, connect) as call: ...
"""

import json
import os
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import Any

from websockets.asyncio import client

from turnkeeper import provider as terms
from turnkeeper.provider import Command, Frame, Provider, Signal, Traits

URL = "wss://agent.deepgram.com/v1/agent/converse"
INSTRUCTIONS = "You take bookings. Text in <system> tags is news for the caller."
FUNCTIONS = [{"name": "find_table", "description": "Start a search for a table.", "parameters": {}}]
AUDIO = {"encoding": "linear16", "sample_rate": 24_000}
SETTINGS = {
    "type": "Settings",
    "audio": {"input": AUDIO, "output": AUDIO | {"container": "none"}},
    "agent": {
        "listen": {"provider": {"type": "deepgram", "version": "v1", "model": "nova-3"}},
        "think": {
            "provider": {"type": "open_ai", "model": "gpt-5-mini"},
            "prompt": INSTRUCTIONS,
            "functions": FUNCTIONS,
        },
        "speak": {"provider": {"type": "deepgram", "model": "aura-2-thalia-en"}},
    },
}


async def expect(socket: client.ClientConnection, kind: str) -> None:
    """Nothing may be sent before `Welcome`, and nothing but the settings before `SettingsApplied`."""
    while (event := json.loads(await socket.recv()))["type"] != kind:
        if event["type"] == "Error":
            raise ConnectionError(f"Deepgram refused the session: {event.get('description')}")


@asynccontextmanager
async def connect(handle: str | None, url: str = URL) -> AsyncIterator[client.ClientConnection]:
    headers = {"Authorization": f"Token {os.environ['DEEPGRAM_API_KEY']}"}
    async with client.connect(url, additional_headers=headers) as socket:
        await expect(socket, "Welcome")
        await socket.send(json.dumps(SETTINGS))
        await expect(socket, "SettingsApplied")
        yield socket


class Deepgram(Provider):
    traits = Traits(spans_tools=True)

    def __init__(self) -> None:
        self.connected()

    def connected(self) -> None:
        self.replying = False
        self.injected: deque[str] = deque(maxlen=100)  # which come back as if the user had said them
        self.room = 25_000 - len(INSTRUCTIONS)  # characters that the prompt may grow by

    def read(self, event: Any) -> Iterator[Signal]:
        match event:
            case bytes() if self.replying:  # audio can trail a barge-in
                yield terms.ReplyAudio(event)
            case {"type": "UserStartedSpeaking"}:
                yield terms.UserStarted()
                yield from self.end_reply("cancelled")
            case {"type": "ConversationText", "role": "user", "content": text} if text in self.injected:
                self.injected.remove(text)
            case {"type": "ConversationText", "role": "user", "content": text}:
                yield terms.UserText(text, "final")
                yield terms.UserStopped()
            case {"type": "ConversationText", "role": "assistant", "content": sentence}:
                self.replying = True
                yield terms.ReplyText(f" {sentence}")
            case {"type": "AgentStartedSpeaking"}:
                self.replying = True
            case {"type": "AgentAudioDone"}:
                yield from self.end_reply("completed")
            case {"type": "FunctionCallRequest", "functions": calls}:
                for call in calls:
                    if call["client_side"]:
                        self.replying = True
                        yield terms.ToolCalled(call["name"], call["arguments"], call["id"])
            case {"type": "FunctionCallCancelled", "functions": calls}:
                yield from (terms.ToolEnded(call["id"], "cancelled") for call in calls)
            case {"type": "InjectionRefused"}:
                yield terms.Refused("invalid")

    def end_reply(self, outcome: Any) -> Iterator[Signal]:
        if self.replying:
            self.replying = False
            yield terms.ReplyEnded(outcome)

    def write(self, command: Command) -> Iterator[Frame]:
        match command:
            case terms.Microphone(data):
                yield data
            case terms.Say(role, text):
                yield self.inject(text if role == "user" else f"<system>{text}</system>")
            case terms.RequestReply():  # a drop left a question open
                yield self.inject("<system>Answer the caller's last question.</system>")
            case terms.AnswerCall(call_id, name, result):
                content = result if isinstance(result, str) else json.dumps(result)
                yield {"type": "FunctionCallResponse", "id": call_id, "name": name, "content": content}
            case terms.Seed(entries):  # the only silent way in appends to the prompt
                lines = "".join(f"\n{entry.name or entry.role}: {entry.text}" for entry in entries)
                if latest := lines[max(len(lines) - self.room, 0) :]:
                    self.room -= len(latest)
                    yield {"type": "UpdatePrompt", "prompt": latest}

    def inject(self, text: str) -> Frame:
        self.injected.append(text)
        return {"type": "InjectUserMessage", "content": text}
