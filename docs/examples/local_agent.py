"""A voice agent on your own models, with no key. Wear headphones.

pip install . -r docs/examples/local_requirements.txt
transformers serve &  # or any other Chat Completions server
python docs/examples/local_agent.py http://127.0.0.1:8000/v1 HuggingFaceTB/SmolLM2-135M-Instruct
"""

import asyncio
import base64
import logging
import re
import sys
from itertools import count

from turnkeeper import (
    Audio,
    AudioFormat,
    Conversation,
    MessageCommitted,
    ReplyFailed,
    StopAudio,
    ToolCall,
    attach,
)

INSTRUCTIONS = "You are a voice assistant. Answer in one or two short sentences, with no lists."
SECONDS = {"type": "object", "properties": {"seconds": {"type": "number"}}, "required": ["seconds"]}
TOOLS = [{"type": "function", "function": {"name": "set_timer", "parameters": SECONDS}}]
PATIENCE = {"seal_timeout": 10, "reply_timeout": 30, "resume_after": 3}  # for models on a CPU


class Pipeline:
    """A `Transport` whose other end is your models. turnkeeper says when to answer, and with what prompt."""

    def __init__(self, detect, transcribe, think, speak):
        self.detect, self.transcribe, self.think, self.speak = detect, transcribe, think, speak
        self.events, self.tasks, self.numbers = asyncio.Queue(), {}, count(1)

    async def __aiter__(self):
        try:
            while True:
                yield await self.events.get()
        finally:
            for task in self.tasks.values():
                task.cancel()

    def emit(self, kind, **fields):
        self.events.put_nowait({"type": kind, **fields})

    def start(self, name, work):
        self.tasks[name] = asyncio.create_task(work)
        self.tasks[name].add_done_callback(lambda _: self.tasks.pop(name))

    async def send(self, frame):
        match frame:
            case {"type": "microphone", "data": data}:
                for speech in self.detect(base64.b64decode(data)):
                    self.hear(speech)
            case {"type": "request_reply", "id": reply, "messages": messages}:
                self.start(reply, self.answer(reply, messages))
            case {"type": "cancel", "reply": reply} if reply in self.tasks:
                self.tasks[reply].cancel()

    def hear(self, speech):
        """`speech` is None when an utterance begins, and its audio when it ends."""
        if speech is None:
            self.item = f"speech_{next(self.numbers)}"
            self.emit("user_started", item=self.item)
        else:
            self.emit("user_stopped", item=self.item)
            self.start(self.item, self.write_down(self.item, speech))

    async def write_down(self, item, speech):
        self.emit("user_text", item=item, mode="final", text=await self.transcribe(speech))

    async def answer(self, reply, messages):
        text, seconds = "", 0
        try:
            async for piece in self.think(messages):
                if isinstance(piece, str):
                    *sentences, text = re.split(r"(?<=[.!?])\s+|\n", text + piece)
                    for sentence in sentences:
                        seconds += await self.say(reply, sentence, seconds)
                else:
                    seconds, text = seconds + await self.say(reply, text, seconds), ""
                    self.emit("tool_called", reply=reply, **piece)
            await self.say(reply, text, seconds)
            self.emit("reply_ended", reply=reply, outcome="completed")
        except Exception:
            logging.exception("a model failed")
            self.emit("reply_ended", reply=reply, outcome="failed")

    async def say(self, reply, sentence, offset):
        """Returns its seconds. Each word goes with its time in the reply's audio."""
        if not sentence.strip():
            return 0
        audio, seconds, words = await self.speak(sentence)
        for word, start, end in words:
            self.emit("reply_text", reply=reply, text=f" {word}", start=offset + start, end=offset + end)
        self.emit("reply_audio", reply=reply, data=audio)
        return seconds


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
    models = Pipeline(Silero(), Whisper(), Chat(*sys.argv[1:], TOOLS), voice)
    asyncio.run(talk(new_conversation(voice.rate), models, SoundCard(16_000, voice.rate)))
