"""Runs docs/examples through the real SDK clients."""

import asyncio
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

from loopback import run, server

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_the_agent_tells_the_caller_of_its_slow_tools_result(provider, capsys):
    played, chunks = [], [b"", b"voice!"]

    async def script(peer):
        await peer.expect("dm9pY2Uh")
        await peer.asks("Please look")
        await peer.reply_starts()
        await peer.calls("c1")
        await peer.reply_ends()
        await peer.replies("Looking.", await peer.expect_prompt("The result will follow"))
        await peer.replies("Found it.", await peer.expect_prompt("finished: "))

    async def microphone():
        return chunks.pop()

    async def play(audio):
        played.append(audio)

    async def main():
        async with server(provider, script) as loopback:
            await example(f"{provider}_agent")["main"](loopback.client, "test", microphone, play)

    run(main())
    said = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("(")]
    assert said == ["user: Please look", "assistant: Looking.", "assistant: Found it."]
    assert set(played) == {bytes(6)}


def test_an_external_stt_with_sqlite():
    results = ["A cab to O'Hare.", RuntimeError("down")]

    async def script(peer):
        await peer.asks("a cap to oh hair")
        await peer.replies("Booked.")
        await peer.asks("thanks")
        await peer.reply_starts()
        await peer.says("You are wel")

    async def transcribe(start_ms, end_ms):
        result = results.pop(0)
        await asyncio.sleep(0.05)
        if isinstance(result, Exception):
            raise result
        return result

    async def main(database):
        async with server("openai", script) as loopback, loopback.connect() as connection:
            await example("external_stt_sqlite")["keep_history"](connection, transcribe, database)

    with closing(sqlite3.connect(":memory:")) as database:
        run(main(database))
        assert database.execute("SELECT * FROM messages").fetchall() == [
            ("user", "A cab to O'Hare.", 0),
            ("assistant", "Booked.", 0),
            ("user", "thanks", 0),
            ("assistant", "You are wel", 1),
        ]


def test_the_documented_classes_on_their_own():
    async def script(peer):
        await peer.hears("Export it")
        await peer.send(peer.wire.audio() + peer.wire.says("On it.") + peer.wire.calls("c1", "export"))
        await peer.expect("Started.")
        await peer.replies("On it. One moment.")
        await peer.expect("export has finished.")
        await peer.replies("Exported.")

    async def main():
        async with server("gemini", script) as loopback, loopback.connect() as session:
            return await example("documented_classes")["run"](session)

    assert run(main()) == [
        ("user", "Export it"),
        ("assistant", "On it. One moment."),
        ("assistant", "Exported."),
    ]
