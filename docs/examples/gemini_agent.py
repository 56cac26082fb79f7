"""A Gemini Live agent with a slow background tool. Wear headphones: python gemini_agent.py MODEL"""

import asyncio
import sys

from google import genai
from sound_card import SoundCard

import turnkeeper

CONFIG = {
    "response_modalities": ["AUDIO"],
    "input_audio_transcription": {},
    "output_audio_transcription": {},
    "tools": [
        {"function_declarations": [{"name": "find_flights", "description": "Start a search for flights."}]}
    ],
}


async def find_flights():
    await asyncio.sleep(5)
    return "One flight, at 9:15, for 180 euros."


async def send_audio(sound, call):
    async for chunk in sound.microphone():
        await call.send_audio(chunk)


async def main(model, sound):
    client = genai.Client()

    def connect(handle):
        return client.aio.live.connect(
            model=model, config={**CONFIG, "session_resumption": {"handle": handle}}
        )

    conversation = turnkeeper.Conversation("gemini")
    async with turnkeeper.stay_attached(conversation, connect) as call, asyncio.TaskGroup() as tasks:
        sending = tasks.create_task(send_audio(sound, call))
        async for event in call:
            match event:
                case turnkeeper.Audio(data):
                    sound.play(data)
                case turnkeeper.StopAudio():  # the caller broke in
                    sound.stop()
                case turnkeeper.ToolCall(call_id):
                    conversation.answer_tool(call_id, "Searching. The result will follow.")
                    call.run_in_background(find_flights(), name="The flight search", tool_call_id=call_id)
                case turnkeeper.MessageCommitted(message):
                    print(f"{message.role}: {message.text}")
        sending.cancel()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], SoundCard(input_rate=16_000)))
