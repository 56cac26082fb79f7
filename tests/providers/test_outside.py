"""The two providers of docs/examples, on loopback: a tool call, and a result that is cut and told again."""

import ast
import asyncio
import base64
import io
import json
from itertools import count
from types import SimpleNamespace

import pytest
from deepgram.agent.v1 import types
from examples import EXAMPLES, example
from loopback import run
from rig import brief
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

import turnkeeper
from turnkeeper import Audio, Conversation, StopAudio, ToolCall, attach
from turnkeeper.cli.replay import replay
from turnkeeper.provider import Entry, Seed
from turnkeeper.testing import FakeClock, check_provider

LONG = "Your table is booked for Friday evening."
SECOND = bytes(48_000)


def typed(kind, **fields):
    return getattr(types, f"AgentV1{kind}")(**fields).dict()


class DeepgramScript:
    """Every event is built by the SDK's own types, and every frame is checked by them."""

    provider = staticmethod(lambda: example("deepgram_provider").Deepgram)

    def starts(self):
        return [typed("UserStartedSpeaking")]

    def asks(self, text):
        return [typed("ConversationText", role="user", content=text)]

    def says(self, text, audio):
        return [typed("ConversationText", role="assistant", content=text), audio, typed("AgentAudioDone")]

    def calls(self):
        call = {"id": "c1", "name": "find_table", "arguments": "{}", "client_side": True}
        return [typed("FunctionCallRequest", functions=[call])]

    def takes(self, frame):
        name = {"FunctionCallResponse": "SendFunctionCallResponse"}.get(frame["type"], frame["type"])
        assert getattr(types, f"AgentV1{name}").model_validate(frame).model_extra == {}
        return self.asks(frame["content"]) if name == "InjectUserMessage" else []

    def connect(self, url):
        return example("deepgram_provider").connect(None, url)

    def transport(self, socket):
        return socket


class NovaScript:
    provider = staticmethod(lambda: example("nova_provider").Nova)

    def __init__(self):
        self.ids, self.open = map(str, count()), None

    def block(self, kind, role, name, stop, stage=None, **fields):
        where = {"contentId": next(self.ids)}
        extra = {"additionalModelFields": json.dumps({"generationStage": stage})} if stage else {}
        events = [
            {"contentStart": {"type": kind, "role": role, **where, **extra}},
            {name: where | fields},
            {"contentEnd": {"type": kind, "stopReason": stop, **where}},
        ]
        return [{"event": each} for each in events]

    def starts(self):
        cut = '{ "interrupted" : true }'
        return [
            {"event": {"userSpeechStart": {}}},
            *self.block("TEXT", "ASSISTANT", "textOutput", "INTERRUPTED", "FINAL", content=cut),
        ]

    def asks(self, text):
        said = self.block("TEXT", "USER", "textOutput", "PARTIAL_TURN", "FINAL", content=text)
        return [*said, {"event": {"userSpeechEnd": {}}}]

    def says(self, text, audio):
        audio = base64.b64encode(audio).decode()
        return [
            *self.block("TEXT", "ASSISTANT", "textOutput", "PARTIAL_TURN", "SPECULATIVE", content=text),
            *self.block("AUDIO", "ASSISTANT", "audioOutput", "END_TURN", content=audio),
            *self.block("TEXT", "ASSISTANT", "textOutput", "END_TURN", "FINAL", content=text),
        ]

    def calls(self):
        return self.block(
            "TOOL", "TOOL", "toolUse", "TOOL_USE", toolUseId="c1", toolName="find_table", content="{}"
        )

    def takes(self, frame):
        [(name, fields)] = frame["event"].items()
        if name == "contentStart" and fields["type"] != "AUDIO":
            self.open = fields["contentName"]
        assert not (self.open and name == "audioInput"), "audio inside a block"
        self.open = None if name == "contentEnd" else self.open
        return []

    connect = staticmethod(connect)

    def transport(self, socket):
        """Its SDK needs Python 3.12 and HTTP/2, so a stand-in has the SDK's methods."""

        async def receive():
            async for message in socket:
                return SimpleNamespace(value=SimpleNamespace(bytes_=message))

        async def await_output():
            return None, SimpleNamespace(receive=receive)

        stream = SimpleNamespace(input_stream=socket, await_output=await_output)
        return example("nova_provider").NovaStream(stream, bytes.decode)


each_script = pytest.mark.parametrize("Script", [DeepgramScript, NovaScript])


@each_script
def test_a_tool_call_a_barge_in_and_a_retold_result(Script, monkeypatch):
    monkeypatch.setenv("DEEPGRAM_API_KEY", "fake")
    script, log, seen, errors, reached = Script(), io.StringIO(), [], [], asyncio.Event()
    conversation = Conversation(script.provider(), playback="reported", record=log)

    async def server(socket):
        async def send(*events):
            for event in events:
                await socket.send(event if isinstance(event, bytes) else json.dumps(event))

        async def expect(text):
            async for frame in socket:
                if isinstance(frame, str):
                    await send(*script.takes(json.loads(frame)))
                    if text in frame:
                        return

        try:
            if Script is DeepgramScript:
                await send(typed("Welcome", request_id="r1"))
                await expect("Settings")
                await send(typed("SettingsApplied"))
            await send(*script.starts()[:1], *script.asks("A table, please."), *script.calls())
            await expect("Started")
            await send(*script.says("Looking.", SECOND))
            await expect("BOOKED")
            await send(*script.says(LONG, SECOND * 3))
            await reached.wait()
            await send(*script.starts(), *script.asks("Sorry?"), *script.says("Of course.", SECOND))
            await expect("BOOKED")
            await send(*script.says("It is booked.", SECOND))
            await expect("the end")
        except Exception as error:
            errors.append(error)

    async def agent():
        async with serve(server, "127.0.0.1", 0) as listening:
            url = f"ws://127.0.0.1:{next(iter(listening.sockets)).getsockname()[1]}"
            async with script.connect(url) as socket, attach(conversation, script.transport(socket)) as call:
                async for event in call:
                    seen.append(event)
                    await call.send_audio(bytes(320))
                    if isinstance(event, ToolCall):
                        conversation.answer_tool(event.call_id, "Started")
                        result = conversation.notify("BOOKED")
                    elif isinstance(event, Audio) and len(event.data) > len(SECOND):
                        conversation.played(event.mark - len(event.data) // 2)
                        reached.set()
                    elif isinstance(event, Audio):
                        conversation.played(event.mark)
                    if len(conversation.history) == 6 and result.state == "delivered":
                        return result

    result = run(agent())
    lines = [
        "u:A table, please.",
        "a:Looking.",
        "a:Your table is/",
        "u:Sorry?",
        "a:Of course.",
        "a:It is booked.",
    ]
    assert (errors, [brief(each) for each in conversation.history]) == ([], lines)
    assert (result.attempts, sum(isinstance(each, StopAudio) for each in seen)) == (2, 1)
    replayed = replay(io.BytesIO(log.getvalue().encode()))
    assert ([brief(each) for each in replayed.messages], replayed.warnings) == (lines, [])


@each_script
def test_it_passes_check_provider_and_restores_a_snapshot(Script):
    script = Script()
    events = [*script.starts()[:1], *script.asks("Open?"), *script.calls(), *script.says("Yes.", SECOND)]
    [history] = check_provider(script.provider(), events)
    assert [brief(each) for each in history] == ["u:Open?", "a:Yes."]
    first = Conversation(script.provider(), clock=(clock := FakeClock()))
    for event in events:
        first.receive(event)
    clock.advance(2, first)
    second = Conversation.from_snapshot(json.loads(json.dumps(first.snapshot())), provider=script.provider())
    second.set_connected(True, restore=True)
    frames = second.data_to_send()
    assert [script.takes(frame) for frame in frames]
    assert json.dumps(frames).index("Open?") < json.dumps(frames).index("Yes.")
    with pytest.raises(ValueError, match="give its class"):
        Conversation.from_snapshot(first.snapshot())


def test_each_keeps_within_its_services_sizes():
    entries = [Entry("assistant", "RECORDED"), *[Entry("user", "é" * 9000)] * 4]
    deepgram, nova = DeepgramScript.provider()(), NovaScript.provider()()
    prompts = [each["prompt"] for _ in range(2) for each in deepgram.write(Seed(entries, "s", True))]
    assert [24_000 < len(each) <= 25_000 for each in prompts] == [True]
    inputs = [each["event"].get("textInput") for each in nova.write(Seed(entries, "s", True))]
    sizes = [len(each["content"].encode()) for each in inputs if each]
    assert (max(sizes), sum(sizes)) == (500, 36_000)
    assert "RECORDED" in json.dumps(list(nova.write(Seed(entries[:1], "s", False))))
    assert [list(each["event"]) for each in nova.closing()] == [["promptEnd"], ["sessionEnd"]]


@pytest.mark.structure
@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_examples_use_public_names_only(path):
    public = {"turnkeeper": [*turnkeeper.__all__, "provider"]}
    public |= {f"turnkeeper.{name}": getattr(turnkeeper, name).__all__ for name in ("provider", "testing")}
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("turnkeeper"):
            assert {each.name for each in node.names} <= set(public[node.module])
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("terms", "turnkeeper"):
            assert node.attr in public["turnkeeper.provider" if node.value.id == "terms" else "turnkeeper"]
