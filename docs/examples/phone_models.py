"""What phone_agent.py talks to: OpenAI Realtime, or Deepgram's STT and TTS around Chat Completions.

Each function returns a conversation and its attachment. The code follows the SDKs' source, and is tested
against mocks. No live service was used.
"""

import asyncio
from contextlib import asynccontextmanager
from itertools import count

from openai import AsyncOpenAI

from turnkeeper import Conversation, Pipeline, attach, stay_attached

INSTRUCTIONS = "You take bookings for a restaurant. Be brief."
TIME = {"type": "object", "properties": {"time": {"type": "string"}}, "required": ["time"]}
TOOLS = [
    {"name": "opening_hours", "description": "When we are open."},
    {"name": "find_table", "description": "Start a search.", "parameters": TIME},
    {"name": "ask_for_pin", "description": "Call it before you discuss a member's account."},
    {"name": "transfer", "description": "Call it when the caller wants a person."},
    {"name": "hang_up", "description": "Call it when the caller is done."},
]
OPTIONS = {"audio_format": "audio/pcmu", "idle_after": 10}


def on_openai():
    phone = {"format": {"type": "audio/pcmu"}}
    session = {
        "type": "realtime",
        "instructions": INSTRUCTIONS,
        "audio": {"input": {**phone, "transcription": {"model": "gpt-transcribe"}}, "output": phone},
        "tools": [{"type": "function", **each} for each in TOOLS],
    }

    @asynccontextmanager
    async def connect(handle):
        async with AsyncOpenAI() as client, client.realtime.connect(model="gpt-realtime-2.1") as connection:
            await connection.session.update(session=session)
            yield connection

    conversation = Conversation("openai", **OPTIONS)
    return conversation, stay_attached(conversation, connect)


async def utterances(messages):
    """Deepgram ends an utterance with `speech_final`, or on a noisy line only with `UtteranceEnd`."""
    numbers, item, parts = count(1), None, []
    async for message in messages:
        text = message.channel.alternatives[0].transcript if message.type == "Results" else ""
        if item is None and (text or message.type == "SpeechStarted"):
            item, parts = f"speech_{next(numbers)}", []
            yield {"type": "user_started", "item": item}
        if text:
            yield {"type": "user_text", "item": item, "mode": "draft", "text": " ".join([*parts, text])}
            parts += [text] if message.is_final else []
        if item and (message.type == "UtteranceEnd" or getattr(message, "speech_final", False)):
            yield {"type": "user_stopped", "item": item}
            yield {"type": "user_text", "item": item, "mode": "final", "text": " ".join(parts)}
            item = None


def on_a_pipeline(deepgram, chat, model):
    """`deepgram` is an `AsyncDeepgramClient`, and `chat` an `AsyncOpenAI`. All calls may share them."""
    phone = {"encoding": "mulaw", "sample_rate": 8_000}

    async def listen(microphone):
        async def send_audio():
            async for chunk in microphone:
                await socket.send_media(chunk)

        turns = {"interim_results": True, "vad_events": True, "endpointing": 200, "utterance_end_ms": 1_000}
        async with deepgram.listen.v1.connect(model="nova-3", punctuate=True, **turns, **phone) as socket:
            sending = asyncio.create_task(send_audio())
            try:
                async for event in utterances(socket):
                    yield event
            finally:
                sending.cancel()

    def think(messages):
        tools = [{"type": "function", "function": each} for each in TOOLS]
        return chat.chat.completions.create(
            model=model, messages=messages, tools=tools, stream=True, stream_options={"include_usage": True}
        )

    def speak(sentence):
        return deepgram.speak.v1.audio.generate(
            text=sentence, model="aura-2-thalia-en", container="none", **phone
        )

    conversation = Conversation("cascade", **OPTIONS)
    conversation.add_context(INSTRUCTIONS)
    return conversation, attach(conversation, Pipeline(listen, think, speak))
