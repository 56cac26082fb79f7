"""An OpenAI Realtime agent with a slow background tool. Wear headphones: python openai_agent.py MODEL"""

import asyncio
import sys
from contextlib import asynccontextmanager

from openai import AsyncOpenAI
from sound_card import SoundCard

import turnkeeper

SESSION = {
    "type": "realtime",
    "audio": {"input": {"transcription": {"model": "gpt-transcribe"}}},
    "tools": [{"type": "function", "name": "check_stock", "description": "Start a check of the warehouse."}],
}


async def check_stock():
    await asyncio.sleep(5)
    return {"blue kettles": 12}


async def send_audio(sound, call):
    async for chunk in sound.microphone():
        await call.send_audio(chunk)


async def main(model, sound):
    client = AsyncOpenAI()

    @asynccontextmanager
    async def connect(handle):
        async with client.realtime.connect(model=model) as connection:
            await connection.session.update(session=SESSION)
            yield connection

    conversation = turnkeeper.Conversation("openai")
    async with turnkeeper.stay_attached(conversation, connect) as call, asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(send_audio(sound, call))
        async for event in call:
            match event:
                case turnkeeper.Audio(data):
                    sound.play(data)
                case turnkeeper.StopAudio():  # the caller broke in
                    sound.stop()
                case turnkeeper.ToolCall(call_id):
                    conversation.answer_tool(call_id, "Checking. The result will follow.")
                    call.run_in_background(check_stock(), name="The stock check", tool_call_id=call_id)
                case turnkeeper.MessageCommitted(message):
                    print(f"{message.role}: {message.text}")
        sending.cancel()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], SoundCard(input_rate=24_000)))
