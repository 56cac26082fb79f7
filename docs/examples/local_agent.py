"""A voice agent on your own models, with no key. Wear headphones.

pip install . -r docs/examples/local_requirements.txt
transformers serve &  # or any other Chat Completions server
python docs/examples/local_agent.py http://127.0.0.1:8000/v1 HuggingFaceTB/SmolLM2-135M-Instruct
"""

import asyncio
import sys
from itertools import count

from turnkeeper import (
    Audio,
    AudioFormat,
    Conversation,
    MessageCommitted,
    Pipeline,
    ReplyFailed,
    StopAudio,
    ToolCall,
    attach,
)

INSTRUCTIONS = "You are a voice assistant. Answer in one or two short sentences, with no lists."
SECONDS = {"type": "object", "properties": {"seconds": {"type": "number"}}, "required": ["seconds"]}
TOOLS = [{"type": "function", "function": {"name": "set_timer", "parameters": SECONDS}}]
PATIENCE = {"seal_timeout": 10, "reply_timeout": 30, "resume_after": 3}  # for models on a CPU


def listening(new_detector, transcribe):
    """Makes `listen` from a voice detector and a recogniser that takes whole utterances.

    The detector yields None when speech begins, and the speech's audio when it ends.
    """

    async def listen(microphone):
        events, detect, numbers = asyncio.Queue(), new_detector(), count(1)

        async def write_down(item, speech):
            text = await transcribe(speech)
            events.put_nowait({"type": "user_text", "item": item, "mode": "final", "text": text})

        async def hear():
            async with asyncio.TaskGroup() as tasks:
                async for chunk in microphone:
                    for speech in detect(chunk):
                        if speech is None:
                            item = f"speech_{next(numbers)}"
                        else:
                            tasks.create_task(write_down(item, speech))
                        kind = "user_started" if speech is None else "user_stopped"
                        events.put_nowait({"type": kind, "item": item})

        hearing = asyncio.create_task(hear())
        hearing.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            await hearing
        finally:
            hearing.cancel()

    return listen


def new_conversation(sample_rate, **options):
    conversation = Conversation(
        "cascade", **{"audio_format": AudioFormat("pcm16", sample_rate)} | PATIENCE | options
    )
    conversation.add_context(INSTRUCTIONS)
    return conversation


async def talk(conversation, pipeline, sound, show=print):
    """Until the microphone ends."""

    async def send_audio():
        async for chunk in sound.microphone():
            await call.send_audio(chunk)
        conversation.close()

    async with attach(conversation, pipeline) as call, asyncio.TaskGroup() as tasks:
        tasks.create_task(send_audio())
        async for event in call:
            match event:
                case Audio(data):
                    sound.play(data)
                case StopAudio():
                    sound.stop()
                case ToolCall(call_id, "set_timer", {"seconds": int(seconds) | float(seconds)}):
                    conversation.answer_tool(call_id, "It is set.")
                    call.run_in_background(asyncio.sleep(seconds), name="The timer")
                case ToolCall(call_id):
                    conversation.answer_tool(call_id, "No such tool, or wrong arguments.")
                case ReplyFailed(cause):
                    show(f"The models gave no answer: {cause}")
                case MessageCommitted(message):
                    show(f"{message.role}: {message.text}{' [cut off]' * message.interrupted}")


if __name__ == "__main__":
    from local_models import Chat, Piper, Silero, Whisper
    from sound_card import SoundCard

    if len(sys.argv) != 3:
        sys.exit(__doc__)
    voice = Piper()
    models = Pipeline(listening(Silero, Whisper()), Chat(*sys.argv[1:], TOOLS), voice)
    asyncio.run(talk(new_conversation(voice.rate), models, SoundCard(16_000, voice.rate)))
