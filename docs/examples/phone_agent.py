"""A phone agent for Twilio's media streams. Run it, and point `<Connect><Stream>` at port 8080."""

import asyncio
import json
import sqlite3
from base64 import b64decode, b64encode
from contextlib import asynccontextmanager, closing, suppress

from openai import AsyncOpenAI
from websockets import ConnectionClosed, serve

from turnkeeper import Audio, Conversation, Idle, MessageCommitted, StopAudio, ToolCall, stay_attached

PHONE = {"format": {"type": "audio/pcmu"}}
TIME = {"type": "object", "properties": {"time": {"type": "string"}}, "required": ["time"]}
SESSION = {
    "type": "realtime",
    "instructions": "You take bookings for a restaurant. Be brief.",
    "audio": {"input": {**PHONE, "transcription": {"model": "gpt-transcribe"}}, "output": PHONE},
    "tools": [
        {"type": "function", "name": "opening_hours", "description": "When we are open."},
        {"type": "function", "name": "find_table", "description": "Start a search.", "parameters": TIME},
        {"type": "function", "name": "hang_up", "description": "Call it when the caller is done."},
    ],
}


@asynccontextmanager
async def connect(handle):
    async with AsyncOpenAI() as client, client.realtime.connect(model="gpt-realtime-2.1") as connection:
        await connection.session.update(session=SESSION)
        yield connection


async def find_table(conversation, time):
    await asyncio.sleep(8)  # your booking system goes here
    conversation.notify(f"Say that you are still looking for {time}.", key="table", expires_in=5)
    await asyncio.sleep(8)
    return f"There is a table at {time}, and its code is X42."


async def listen(phone, conversation, call):
    with closing(conversation), suppress(ConnectionClosed):
        async for message in phone:
            match json.loads(message):
                case {"event": "media", "media": {"payload": audio}}:
                    await call.send_audio(b64decode(audio))
                case {"event": "mark", "mark": {"name": mark}}:
                    conversation.played(int(mark))
                case {"event": "stop"}:
                    break


async def answer(phone, database):
    while (start := json.loads(await phone.recv()))["event"] != "start":
        pass

    async def send(event, **fields):
        with suppress(ConnectionClosed):  # the last messages are still to be stored
            await phone.send(json.dumps({"event": event, "streamSid": start["streamSid"], **fields}))

    conversation = Conversation("openai", audio_format="audio/pcmu", idle_after=10)
    conversation.played(0)  # Twilio's marks, and not the clock, say what was heard from the start
    conversation.notify("Greet the caller.", max_attempts=1)
    async with stay_attached(conversation, connect) as call, asyncio.TaskGroup() as tasks:
        listening = tasks.create_task(listen(phone, conversation, call))
        async for event in call:
            match event:
                case Audio(data, mark):
                    await send("media", media={"payload": b64encode(data).decode()})
                    await send("mark", mark={"name": str(mark)})
                case StopAudio():
                    await send("clear")
                case ToolCall(call_id, "opening_hours"):
                    conversation.answer_tool(call_id, "From five to eleven.")
                case ToolCall(call_id, "find_table", {"time": time}):
                    conversation.answer_tool(call_id, "Searching. The result will follow.")
                    call.run_in_background(find_table(conversation, time), name="The search", key="table")
                case ToolCall(call_id, "hang_up"):
                    conversation.answer_tool(call_id, "Say goodbye.")
                    conversation.close(when_heard=True)
                case ToolCall(call_id):
                    conversation.answer_tool(call_id, "No such tool, or an argument is missing.")
                case Idle(1):
                    conversation.notify("Ask if the caller is still there.", expires_in=2)
                case Idle():
                    conversation.close()
                case MessageCommitted(said):
                    row = (
                        start["streamSid"],
                        said.id,
                        said.start,
                        said.end,
                        said.role,
                        said.text,
                        said.interrupted,
                    )
                    database.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        listening.cancel()


def server(database, port):
    database.execute("CREATE TABLE IF NOT EXISTS messages (call, id, start, end, role, text, interrupted)")
    return serve(lambda phone: answer(phone, database), "127.0.0.1", port)


async def main():
    await (await server(sqlite3.connect("calls.db", isolation_level=None), 8080)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
