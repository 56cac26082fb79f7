"""Runs docs/examples through the real SDK clients and the fake provider, with public names only."""

import asyncio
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

from turnkeeper.testing import FakeProvider, calls

LONG = "Let me tell you about everything that we have on offer today."


def test_the_phone_agent_takes_a_booking():
    fake, trial = FakeProvider("openai"), example("try_phone_agent")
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
        fake = FakeProvider("openai")
        fake.model.calls("hang_up", to="Bye")

        async def script(fake=fake, words=words):
            await (fake.caller.says(words) if words else fake.caller.hears("still there"))
            async with asyncio.timeout(15):
                async for _ in fake.caller.microphone():  # until the phone leg is closed
                    pass

        example("try_phone_agent").call(fake, script)
        assert fake.caller.heard[-1] == ("Say goodbye." if words else "Ask if the caller is still there.")


def test_the_phone_agent_stores_what_was_heard_when_the_caller_hangs_up_on_it():
    fake = FakeProvider("openai")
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
    example("try_phone_agent").call(FakeProvider(scenario, tools=tools))


@pytest.mark.structure
def test_one_command_prints_the_call(tmp_path):
    command = [sys.executable, EXAMPLES / "try_phone_agent.py"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path)
    assert ("You have a table at eight, [cut off]" in printed.stdout, printed.stderr) == (True, "")


def test_the_agent_is_cut_off_and_tells_its_slow_tools_result_after_a_drop(provider, capsys):
    fake = FakeProvider(provider)
    fake.model.replies(LONG)
    fake.model.calls("look")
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
    fake = FakeProvider(scenario)
    fake.run(partial(example(f"{scenario.provider}_agent").main, "test", fake.caller))


def test_an_external_stt_with_sqlite():
    fake, results = FakeProvider("openai"), ["A cab to O'Hare.", RuntimeError("down")]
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
            await example("external_stt_sqlite").keep_history(connection, transcribe, database, fake.caller)

    with closing(sqlite3.connect(":memory:")) as database:
        fake.run(agent, script)
        assert database.execute("SELECT * FROM messages").fetchall() == [
            ("user", "A cab to O'Hare.", 0),
            ("assistant", "Let me tell", 1),
            ("user", "thanks", 0),
            ("assistant", "Okay.", 0),
        ]


def test_the_documented_classes_on_their_own():
    fake = FakeProvider("gemini")
    fake.model.calls("export", saying="On it.")
    fake.model.replies("One moment.", to="Started")
    fake.model.replies(LONG, to="has finished")

    async def script():
        await fake.caller.says("Export")
        await fake.caller.hears("Let me")
        await fake.caller.breaks_in("Stop")

    async def agent():
        async with genai.Client().aio.live.connect(model="test") as session:
            return await example("documented_classes").run(session, fake.caller)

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
