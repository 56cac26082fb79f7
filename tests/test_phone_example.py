"""docs/examples/phone_agent.py: its signature check, keys, transfer and voicemail, and its pipeline."""

import asyncio
import json
import os
import socket
import sqlite3
import subprocess
import sys

import pytest
import uvicorn
from deepgram import AsyncDeepgramClient, DeepgramClientEnvironment
from examples import EXAMPLES, example
from openai import AsyncOpenAI
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from websockets import InvalidStatus, connect

from turnkeeper import Audio, ToolCall
from turnkeeper.testing import FakeProvider

trial, agent, models = map(example, ("try_phone_agent", "phone_agent", "phone_models"))


def test_a_pin_stays_private_and_okay_does_not_call_a_transfer_off():
    fake, keys, redirects = FakeProvider("openai", strict=True), [], []
    fake.model.replies("Hello.", to="Greet")
    fake.model.calls("ask_for_pin", to="account")
    fake.model.replies("Please key in your PIN.", to="key in")
    fake.model.replies("That is wrong.", to="wrong")
    fake.model.replies("Thank you.", to="is right")
    fake.model.calls("transfer", to="person")
    fake.model.replies("I am transferring you to the front desk now.", to="Transferring")

    async def redirect(call_sid, twiml):
        redirects.append((call_sid, "<Dial>" in twiml, fake.caller.heard[-1]))

    async def script():
        await fake.caller.says("About my account.")
        for pin, answer in (("7777#", "your PIN."), ("5821#", "is wrong.")):
            await fake.caller.hears(answer)
            keys.extend(pin)
        await fake.caller.hears("Thank you.")
        await fake.caller.says("A person, please.")
        await fake.caller.breaks_in("Okay.", after=0.5)
        await asyncio.sleep(5)

    rows = trial.call(fake, script, redirect, keys=keys)
    assert redirects == [("CA1", True, "I am transferring you to the front desk now.")]
    assert [row[4] for row in rows].count("Keypad: 4 keys, withheld") == 2
    assert not any(pin in repr(([row[4] for row in rows], fake.model.given)) for pin in ("7777", "5821"))


def test_a_machine_is_left_a_message_and_no_greeting():
    fake = FakeProvider("openai", strict=True)
    fake.model.replies("Please call us back.", to="call us back")
    trial.call(fake, lambda: asyncio.sleep(8), answeredBy="machine_end_beep")
    assert fake.caller.heard == ["Please call us back."]


@pytest.mark.parametrize("headers", [{}, {"X-Twilio-Signature": "forged"}])
def test_a_socket_without_twilios_signature_is_refused(headers):
    async def main():
        is_twilio = agent.signed_by(trial.TOKEN, trial.URL)
        async with agent.server(sqlite3.connect(":memory:"), 0, is_twilio=is_twilio, redirect=None) as server:
            with pytest.raises(InvalidStatus, match="403"):
                await connect(
                    f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", additional_headers=headers
                )

    asyncio.run(main())


@pytest.mark.structure
def test_it_refuses_to_start_without_a_token(tmp_path):
    command = [sys.executable, EXAMPLES / "phone_agent.py", "--url", trial.URL]
    environment = os.environ | {"TWILIO_AUTH_TOKEN": ""}
    ended = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=environment, timeout=60)
    assert (ended.returncode, "--local-trial" in ended.stderr) == (2, True)


def test_the_pipeline_runs_on_the_services_own_sdks():
    asked, spoken = [], []

    def result(text, **marks):
        return {"type": "Results", "channel": {"alternatives": [{"transcript": text}]}, **marks}

    async def listen(socket):
        await socket.accept()
        asked.append((socket.query_params["encoding"], await socket.receive_bytes()))
        await socket.send_json({"type": "SpeechStarted", "channel": [0], "timestamp": 0})
        for each in (result("Wen"), result("When are", is_final=True), result("you open?", is_final=True)):
            await socket.send_json(each)
        await socket.send_json({"type": "UtteranceEnd", "channel": [0], "last_word_end": 1})
        await socket.receive()

    async def complete(request):
        call = {
            "index": 0,
            "id": "c1",
            "type": "function",
            "function": {"name": "opening_hours", "arguments": "{}"},
        }
        has_result = (await request.json())["messages"][-1]["role"] == "tool"
        deltas = (
            [{"content": "From five. "}, {"content": "Welcome!"}] if has_result else [{"tool_calls": [call]}]
        )
        chunks = (json.dumps({"choices": [{"index": 0, "delta": each}]}) for each in deltas)
        return Response(
            "".join(f"data: {each}\n\n" for each in (*chunks, "[DONE]")), media_type="text/event-stream"
        )

    async def speak(request):
        spoken.append((request.query_params["container"], (await request.json())["text"]))
        return Response(b"\xff" * 800)

    async def main():
        routes = [
            Route("/v1/chat/completions", complete, methods=["POST"]),
            Route("/v1/speak", speak, methods=["POST"]),
        ]
        app = Starlette(routes=[*routes, WebSocketRoute("/v1/listen", listen)])
        server, listening = (
            uvicorn.Server(uvicorn.Config(app, log_level="error")),
            socket.create_server(("127.0.0.1", 0)),
        )
        serving, host = (
            asyncio.create_task(server.serve([listening])),
            f"127.0.0.1:{listening.getsockname()[1]}",
        )
        http, ws = f"http://{host}", f"ws://{host}"
        places = DeepgramClientEnvironment(base=http, production=ws, agent=ws, agent_rest=http)
        deepgram = AsyncDeepgramClient(api_key="none", environment=places)
        async with AsyncOpenAI(base_url=f"{http}/v1", api_key="none") as chat, asyncio.timeout(30):
            conversation, attachment = models.on_a_pipeline(deepgram, chat, "any")
            async with attachment as call:
                await call.send_audio(b"speech")
                async for event in call:
                    if isinstance(event, ToolCall):
                        conversation.answer_tool(event.call_id, "From five to eleven.")
                    elif isinstance(event, Audio):
                        conversation.hang_up()
        server.should_exit = True
        await serving
        return [each.text for each in conversation.history]

    assert asyncio.run(main()) == ["When are you open?", "From five. Welcome!"]
    assert (asked, spoken) == ([("mulaw", b"speech")], [("none", "From five."), ("none", "Welcome!")])
