"""A Gemini Live agent with a slow background tool.

arecord -q -f S16_LE -r 16000 -t raw | python gemini_agent.py MODEL | aplay -q -f S16_LE -r 24000
"""

import asyncio
import sys

from google import genai
from google.genai import types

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
    await asyncio.sleep(0.5)
    return "One flight, at 9:15, for 180 euros."


async def send_audio(session, microphone):
    while chunk := await microphone():
        await session.send_realtime_input(audio={"data": chunk, "mime_type": "audio/pcm;rate=16000"})


async def main(client, model, microphone, play):
    conversation = turnkeeper.Conversation("gemini")
    async with (
        client.aio.live.connect(model=model, config=CONFIG) as session,
        turnkeeper.attach(conversation, session) as call,
    ):
        sending = asyncio.create_task(send_audio(session, microphone))
        try:
            async for event in call:
                match event:
                    case types.LiveServerMessage(server_content=types.LiveServerContent(model_turn=turn)) if (
                        turn
                    ):
                        await play(
                            b"".join(part.inline_data.data for part in turn.parts or [] if part.inline_data)
                        )
                    case turnkeeper.ToolCall(call_id):
                        conversation.answer_tool(call_id, "Searching. The result will follow.")
                        call.run_in_background(find_flights(), name="The flight search", tool_call_id=call_id)
                    case turnkeeper.MessageCommitted(message):
                        print(f"{message.role}: {message.text}", file=sys.stderr)
        finally:
            sending.cancel()


if __name__ == "__main__":
    with open(0, "rb", buffering=0) as heard, open(1, "wb", buffering=0) as spoken:
        asyncio.run(
            main(
                genai.Client(),
                sys.argv[1],
                lambda: asyncio.to_thread(heard.read, 3200),
                lambda audio: asyncio.to_thread(spoken.write, audio),
            )
        )
