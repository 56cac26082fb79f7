"""The fake provider honours a session's settings, and with `strict=True` is no kinder than a real one."""

import asyncio
import json

import pytest
from google.genai.types import LiveServerMessage
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from small_agents import Agent, send
from websockets import ConnectionClosed
from websockets.asyncio.client import connect

from turnkeeper import Conversation, ToolCall, stay_attached
from turnkeeper.testing import FakeProvider, Scenario

EVENTS = TypeAdapter(RealtimeServerEvent)
LONG = "We are open from nine until five on every day but Sunday, and on holidays we close early."


@pytest.mark.parametrize("provider", ["gemini", "openai", "xai"])
def test_a_session_that_forbids_interruptions_talks_on(provider):
    agent = Agent(provider, interrupts=False, barge_in_after=float("inf"))
    agent.model.replies(LONG)

    async def script():
        await agent.caller.says("When?")
        await agent.caller.breaks_in("Mm-hm.")

    agent.run(script)
    assert (agent.caller.heard[0], agent.lines[:3]) == (LONG, ["u:When?", f"a:{LONG}", "u:Mm-hm."])
    usage = agent.conversation.usage
    assert (usage.input_tokens > 0, 100 < usage.output_audio_tokens == usage.output_tokens) == (True, True)


@pytest.mark.parametrize("sends_audio", [False, True])
def test_it_hears_only_the_microphone_and_does_nothing_unasked(provider, sends_audio):
    fake, conversation, seen = FakeProvider(provider, strict=True), [], []
    fake.model.calls("undeclared")

    async def opens(handle):
        socket = await connect(fake.url)
        await socket.send(
            json.dumps({"setup": {}} if provider == "gemini" else {"type": "session.update", "session": {}})
        )
        return socket

    async def agent():
        async def speak():
            async for chunk in fake.caller.microphone():
                await call.send_audio(chunk if sends_audio else bytes(len(chunk)))

        conversation.append(Conversation(provider))
        socket = await opens(None)
        async with stay_attached(conversation[0], lambda handle: socket) as call:
            speaking = asyncio.create_task(speak())
            seen.extend([event async for event in call])
            speaking.cancel()

    fake.run(agent, lambda: fake.caller.says("Hello there"))
    assert fake.model.given == ["Hello there"] * sends_audio
    assert [each.text for each in conversation[0].history] == ["Okay."] * (
        sends_audio and provider == "openai"
    )
    assert not any(isinstance(event, ToolCall) for event in seen)


def item(**fields):
    message = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]}
    return {"type": "conversation.item.create", "event_id": "mine", "item": message | fields}


@pytest.mark.parametrize(
    ("frames", "code"),
    [
        ([{"type": "response.craete"}], "invalid_value"),
        ([item(id="x" * 33)], "string_above_max_length"),
        ([item(id="a"), item(id="a")], "item_create_duplicate_item_id"),
        ([item(role="tool")], "invalid_value"),
        ([item(content=[{"type": "output_text", "text": "Hi"}])], "invalid_value"),
        ([item(type="function_call_output", call_id="c", output={})], "invalid_type"),
        ([{"type": "conversation.item.delete", "item_id": "none"}], "item_not_found"),
    ],
)
def test_openai_refuses_a_bad_frame(frames, code):
    agent = Agent("openai", "websockets")

    async def script():
        for frame in frames:
            await asyncio.sleep(1)
            await send(agent.call.connection, frame)

    agent.run(script)
    assert [each["error"]["code"] for each in agent.events if isinstance(each, dict) and "error" in each] == [
        code
    ]


@pytest.mark.parametrize(
    "frame",
    [
        {"clientContnet": {}},
        {"clientContent": {"turns": [{"role": "system", "parts": [{"text": "Hi"}]}]}},
        {"toolResponse": {"functionResponses": [{"id": "none", "name": "lookup", "response": {}}]}},
    ],
)
def test_gemini_closes_on_a_bad_frame(frame):
    fake = FakeProvider("gemini", strict=True)

    async def agent():
        async with connect(fake.url) as socket:
            for each in ({"setup": {}}, frame):
                await socket.send(json.dumps(each))
                await socket.recv()

    with pytest.raises(ConnectionClosed, match="1007"):
        fake.run(agent, lambda: asyncio.sleep(1))


def test_every_event_validates_against_the_sdks_own_types(provider):
    kinds, quirks = (
        set(),
        ("tool calls", "empty turns", "server stops", "missing transcripts", "server tools"),
    )
    for seed in range(12):
        acts = [*((gap, "speak") for gap in (0, 1.2, 5, 0.7, 3)), (3, "unprompted reply"), (3, "drop")]
        agent = Agent(Scenario(provider, tuple(acts), quirks, seed), "websockets")
        agent.run()
        for event in agent.events:
            if isinstance(event, dict) and event.get("type") != "transcript":
                kinds.add(event.get("type") or str([*event, *event.get("serverContent", ())]))
                if provider == "openai":
                    assert EVENTS.validate_python(event).type == event["type"]
                else:  # the SDK renames this one field as it reads
                    text = json.dumps(event).replace('{"type": "ACT', '{"voiceActivityType": "ACT')
                    LiveServerMessage.model_validate_json(text.replace("\\ud83d", "").replace("\\udc4d", ""))
    assert len(kinds) >= 12
