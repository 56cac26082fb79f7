"""An OpenAI Realtime agent with a slow background tool.

arecord -q -f S16_LE -r 24000 -t raw | python openai_agent.py MODEL | aplay -q -f S16_LE -r 24000
"""

import asyncio
import base64
import sys

from openai import AsyncOpenAI
from openai.types.realtime import ResponseAudioDeltaEvent

import turnkeeper

SESSION = {
    "type": "realtime",
    "audio": {"input": {"transcription": {"model": "gpt-transcribe"}}},
    "tools": [{"type": "function", "name": "check_stock", "description": "Start a check of the warehouse."}],
}


async def check_stock():
    await asyncio.sleep(0.5)
    return {"blue kettles": 12}


async def send_audio(connection, microphone):
    while chunk := await microphone():
        await connection.input_audio_buffer.append(audio=base64.b64encode(chunk).decode())


async def main(client, model, microphone, play):
    conversation = turnkeeper.Conversation("openai")
    async with (
        client.realtime.connect(model=model) as connection,
        turnkeeper.attach(conversation, connection) as call,
    ):
        await connection.session.update(session=SESSION)
        sending = asyncio.create_task(send_audio(connection, microphone))
        try:
            async for event in call:
                match event:
                    case ResponseAudioDeltaEvent(delta=audio):
                        await play(base64.b64decode(audio))
                    case turnkeeper.ToolCall(call_id):
                        conversation.answer_tool(call_id, "Checking. The result will follow.")
                        call.run_in_background(check_stock(), name="The stock check", tool_call_id=call_id)
                    case turnkeeper.NotificationChanged(notification, state):
                        print(f"({state}: {notification.text})", file=sys.stderr)
                    case turnkeeper.MessageCommitted(message):
                        print(f"{message.role}: {message.text}", file=sys.stderr)
        finally:
            sending.cancel()


if __name__ == "__main__":
    with open(0, "rb", buffering=0) as heard, open(1, "wb", buffering=0) as spoken:
        asyncio.run(
            main(
                AsyncOpenAI(),
                sys.argv[1],
                lambda: asyncio.to_thread(heard.read, 4800),
                lambda audio: asyncio.to_thread(spoken.write, audio),
            )
        )
