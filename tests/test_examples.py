"""Runs docs/examples through the real SDK clients and the fake provider, with public names only."""

import asyncio
import base64
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from itertools import pairwise

import pytest
from examples import EXAMPLES, example
from google import genai
from hypothesis import given, settings
from openai import AsyncOpenAI
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from turnkeeper import Status
from turnkeeper.testing import FakeProvider, calls

LONG = "Let me tell you about everything that we have on offer today."


def test_the_phone_agent_takes_a_booking():
    fake, trial = FakeProvider("openai", strict=True), example("try_phone_agent")
    rows = trial.call(fake, trial.booking(fake))
    assert fake.caller.heard == [
        "Good evening! How can I help?",
        "We are open from five to eleven.",
        "I'm looking for a table at seven.",
        "Eight it is. One moment.",
        "I'm still looking.",
        "You have a table at eight,",
        "You're welcome.",
        "And your code is X42.",
        "Are you still there?",
        "Goodbye!",
    ]
    assert [text for *_, role, text, _ in rows if role == "assistant"] == fake.caller.heard
    assert [text for *_, text, interrupted in rows if interrupted] == ["You have a table at eight,"]
    assert len({row[0] for row in rows}) == len(rows) == 15
    assert all(row[1] < row[2] <= after[1] + 0.1 for row, after in pairwise(rows))
    assert not any("at seven, and its code" in text for text in fake.model.given)
    assert (len(fake.model.sessions), "When are you open?" in fake.model.sessions[1]) == (2, True)
    assert fake.model.audio_bytes > 50 * 8_000


def test_the_phone_agent_hangs_up_by_itself_after_the_goodbye_or_a_long_silence():
    for words in ("Bye", None):
        fake = FakeProvider("openai", strict=True)
        fake.model.calls("hang_up", to="Bye")

        async def script(fake=fake, words=words):
            await (fake.caller.says(words) if words else fake.caller.hears("still there"))
            async with asyncio.timeout(15):
                async for _ in fake.caller.microphone():  # until the phone leg is closed
                    pass

        example("try_phone_agent").call(fake, script)
        assert fake.caller.heard[-1] == ("Say goodbye." if words else "Ask if the caller is still there.")


def test_the_phone_agent_stores_what_was_heard_when_the_caller_hangs_up_on_it():
    fake = FakeProvider("openai", strict=True)
    fake.model.replies(LONG)

    async def script():
        await fake.caller.hears("Let me tell")
        fake.caller.hangs_up()

    [(*_, text, interrupted)] = example("try_phone_agent").call(fake, script)
    assert (text in ("Let me", "Let me tell"), interrupted) == (True, 1)


@settings(max_examples=15)
@given(calls("openai", max_acts=5))
def test_the_phone_agent_in_random_calls(scenario):
    tools = {"opening_hours": {}, "find_table": {"time": "seven"}, "unknown": {}}
    example("try_phone_agent").call(FakeProvider(scenario, tools=tools, strict=True))


@pytest.mark.structure
def test_one_command_prints_the_call(tmp_path):
    command = [sys.executable, EXAMPLES / "try_phone_agent.py"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert ("You have a table at eight, [cut off]" in printed.stdout, printed.stderr) == (True, "")


def test_the_agent_is_cut_off_and_tells_its_slow_tools_result_after_a_drop(provider, capsys):
    fake = FakeProvider(provider, strict=True)
    fake.model.replies(LONG)
    fake.model.calls("find_flights" if provider == "gemini" else "check_stock")
    fake.model.replies("Looking.", to="will follow")
    fake.model.replies("Found it.", to="finished")

    async def script():
        await fake.caller.says("Hello")
        await fake.caller.breaks_in("Please look", after=0.8)
        await fake.caller.listens()
        fake.drop()
        await fake.caller.hears("Found it.")

    fake.run(partial(example(f"{provider}_agent").main, "test", fake.caller), script)
    assert fake.caller.heard == ["Let me tell", "Looking.", "Found it."]
    assert capsys.readouterr().out.splitlines() == [
        "user: Hello",
        "assistant: Let me tell",
        "user: Please look",
        "assistant: Looking.",
        "assistant: Found it.",
    ]
    assert fake.model.audio_bytes > 0


@settings(max_examples=20)
@given(calls(max_acts=5))
def test_the_agents_in_random_calls(scenario):
    fake = FakeProvider(scenario, tools={"find_flights": {}, "check_stock": {}}, strict=True)
    fake.run(partial(example(f"{scenario.provider}_agent").main, "test", fake.caller))


async def send_microphone(caller, connection):
    async for chunk in caller.microphone():
        if hasattr(connection, "send_realtime_input"):
            await connection.send_realtime_input(audio={"data": chunk, "mime_type": "audio/pcm"})
        else:
            await connection.input_audio_buffer.append(audio=base64.b64encode(chunk).decode())


def test_an_external_stt_with_sqlite():
    fake, results = FakeProvider("openai", strict=True), ["A cab to O'Hare.", RuntimeError("down")]
    fake.model.replies(LONG)

    async def script():
        await fake.caller.says("a cap to oh hair")
        await fake.caller.breaks_in("thanks", after=0.8)

    async def transcribe(start_ms, end_ms):
        await asyncio.sleep(2)
        if isinstance(result := results.pop(0), Exception):
            raise result
        return result

    async def agent():
        async with AsyncOpenAI().realtime.connect(model="test") as connection:
            await connection.session.update(session=example("openai_agent").SESSION)
            sending = asyncio.create_task(send_microphone(fake.caller, connection))
            await example("external_stt_sqlite").keep_history(connection, transcribe, database, fake.caller)
            sending.cancel()

    with closing(sqlite3.connect(":memory:")) as database:
        fake.run(agent, script)
        assert database.execute("SELECT * FROM messages").fetchall() == [
            ("user", "A cab to O'Hare.", 0),
            ("assistant", "Let me tell", 1),
            ("user", "thanks", 0),
            ("assistant", "Okay.", 0),
        ]


def test_the_documented_classes_on_their_own():
    fake = FakeProvider("gemini", strict=True)
    fake.model.calls("export", saying="On it.")
    fake.model.replies("One moment.", to="Started")
    fake.model.replies(LONG, to="has finished")

    async def script():
        await fake.caller.says("Export")
        await fake.caller.hears("Let me")
        await fake.caller.breaks_in("Stop")

    async def agent():
        config = example("gemini_agent").CONFIG | {"tools": [{"function_declarations": [{"name": "export"}]}]}
        async with genai.Client().aio.live.connect(model="test", config=config) as session:
            sending = asyncio.create_task(send_microphone(fake.caller, session))
            try:
                return await example("documented_classes").run(session, fake.caller)
            finally:
                sending.cancel()

    history = fake.run(agent, script)
    assert history[:2] == [("user", "Export"), ("assistant", "On it. One moment.")]
    assert LONG not in fake.caller.heard


def test_the_sound_card_with_programs_in_place_of_alsas(tmp_path, monkeypatch):
    for name, line in {"arecord": "printf voice", "aplay": f"exec cat > {tmp_path}/$$.raw"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    card = example("sound_card").SoundCard(16_000)

    async def record():
        return [chunk async for chunk in card.microphone()]

    for count, data in enumerate([b"one", b"two"], 1):
        card.play(data)
        for _ in range(1000):
            if sum(each.stat().st_size for each in tmp_path.glob("*.raw")) < 3 * count:
                time.sleep(0.01)
        card.stop()
    card.writer.shutdown()
    assert {each.read_bytes() for each in tmp_path.glob("*.raw")} == {b"one", b"two"}
    assert asyncio.run(record()) == [b"voice"]


@pytest.mark.structure
def test_the_clinic_takes_a_long_call(provider):
    fake, conversation, page = example("try_clinic_agent").call(provider, minutes=45)
    history, sessions = conversation.history, fake.model.sessions
    said = [message.text for message in history]
    assert said[:3] == [
        example("clinic_agent").DISCLAIMER,
        "Hello again. How is the knee?",
        "Better. I am allergic to penicillin.",
    ]
    assert said[7:10] == ["Putting you through.", "Billing here.", "Your insurance covers it."]
    assert (said[-1], fake.caller.heard[-1]) == ("Goodbye. At night, go to the hospital.",) * 2
    assert (history[-1].end > 45 * 60, [each for each in history if each.interrupted]) == (True, [])
    assert not any("I know" in text or "Wait" in text for text in fake.model.given)
    assert ["taken over" in str(session) for session in sessions[:2]] == [False, True]
    assert len(sessions) == 2 + len(history) // 40
    assert all(session.count("My knee hurts.") == 1 for session in sessions)
    assert (str(sessions[-1]).count("allergic to penicillin"), len(sessions[-1]) < 60) == (1, True)
    assert {each.agent for each in page if isinstance(each, Status)} == {"listening", "thinking", "speaking"}
    captions = [each["text"] for each in page if isinstance(each, dict)]
    assert captions[:3] == ["This", "This call", "This call is"]
    assert conversation.usage.output_tokens > len(history)


def test_a_trace_has_a_span_for_the_call_each_message_and_each_tool_call(openai):
    exporter, tracers = InMemorySpanExporter(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(exporter))
    traced = example("tracing").CallTrace(openai.conversation, tracers.get_tracer("test"))
    openai.reply_starts()
    openai.calls("c1", "weather")
    openai.reply_ends()
    openai.asks("Well?")
    openai.wait(0.5)
    openai.reply_starts()
    openai.says("Fog.")
    openai.wait(2)
    openai.wire.response["usage"] = {"input_tokens": 7, "output_tokens": 3}
    openai.reply_ends()
    for event in openai.seen:
        traced.see(event)
    traced.answered("c1")
    traced.close()
    user, reply, tool, call = spans = exporter.get_finished_spans()
    assert [each.name for each in spans] == ["user", "assistant", "execute_tool weather", "invoke_agent"]
    assert {each.parent.span_id for each in (user, reply, tool)} == {call.context.span_id}
    assert (reply.attributes["turnkeeper.latency"], reply.end_time - reply.start_time) == (
        0.5,
        2e9,
    )
    assert call.attributes["gen_ai.provider.name"] == "openai"
    assert (call.attributes["gen_ai.usage.input_tokens"], tool.attributes["gen_ai.tool.call.id"]) == (7, "c1")
