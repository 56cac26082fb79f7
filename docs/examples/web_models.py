"""What web_agent.py talks to. Each `new_call` returns a conversation, and its attachment."""

import asyncio
import math
import os
from array import array
from collections.abc import Callable
from contextlib import asynccontextmanager
from itertools import cycle
from typing import NamedTuple

from local_agent import INSTRUCTIONS, TOOLS, listening, new_conversation

from turnkeeper import Conversation, Pipeline, Word, attach, stay_attached

TIMER = TOOLS[0]["function"]


class Models(NamedTuple):
    name: str
    rate: int  # of the microphone
    new_call: Callable
    voice_rate: int = 24_000
    hint: str = "Start, and ask something. Then break in, or just say “mm-hm”."


def choose(scripted, model):
    if scripted:
        return scripted_models()
    if os.environ.get("OPENAI_API_KEY"):
        return openai_models(model or "gpt-realtime-2.1")
    if os.environ.get("GEMINI_API_KEY"):
        return gemini_models(model or "gemini-2.5-flash-native-audio-latest")
    return local_models(model or "HuggingFaceTB/SmolLM2-135M-Instruct")


def on_a_service(provider, connect):
    def new_call(**options):
        conversation = Conversation(provider, **options)
        return conversation, stay_attached(conversation, connect, grace=0, max_failures=3)

    return new_call


def openai_models(model):
    from openai import AsyncOpenAI

    audio = {"input": {"transcription": {"model": "gpt-transcribe"}}}
    session = {"type": "realtime", "instructions": INSTRUCTIONS, "audio": audio}

    @asynccontextmanager
    async def connect(handle):
        async with AsyncOpenAI().realtime.connect(model=model) as connection:
            await connection.session.update(session=session | {"tools": [{"type": "function", **TIMER}]})
            yield connection

    return Models("OpenAI Realtime", 24_000, on_a_service("openai", connect))


def gemini_models(model):
    from google import genai

    config = {"response_modalities": ["AUDIO"], "system_instruction": INSTRUCTIONS}
    config |= {"input_audio_transcription": {}, "output_audio_transcription": {}}
    config |= {"tools": [{"function_declarations": [TIMER]}]}

    @asynccontextmanager
    async def connect(handle):
        client, resumed = genai.Client(), config | {"session_resumption": {"handle": handle}}
        async with client.aio.live.connect(model=model, config=resumed) as session:
            yield session

    return Models("Gemini Live", 16_000, on_a_service("gemini", connect))


def in_a_cascade(rate, new_pipeline):
    def new_call(**options):
        conversation = new_conversation(rate, **options)
        return conversation, attach(conversation, new_pipeline(), grace=0)

    return new_call


def local_models(model):
    from local_models import LocalChat, Piper, Silero, Whisper

    print("No key is set, so the models run here. The first time, each is downloaded from Hugging Face.")
    print("  Speech to text: openai/whisper-base, 290 MB", flush=True)
    transcribe = Whisper()
    print("  Voice: rhasspy/piper-voices, 65 MB", flush=True)
    voice = Piper()
    print(f"  Language model: {model}; the default is 270 MB", flush=True)
    think = LocalChat(model)
    new_call = in_a_cascade(voice.rate, lambda: Pipeline(listening(Silero, transcribe), think, voice))
    return Models("Local models", 16_000, new_call, voice.rate)


# Stand-ins. They hear only how long you spoke, and hum a tone for each word.

SCRIPT = {
    "What do you stock?": "We stock road bikes, gravel bikes, folding bikes, a few cargo bikes for families, "
    "and all the helmets, lights and locks that go with them.",
    "Are you open on Sunday?": "Yes, until four.",
    "Sorry, what was that?": "One moment.",
}
TIME_IS_UP = "Your timer has finished, so whatever you were waiting for should be ready by now."
RATE, WORD_SECONDS = 24_000, 0.3


class Loudness:
    """Yields None when a sound begins, and its seconds 0.2 s after it ends."""

    loud = quiet = 0

    def __call__(self, chunk):
        samples = array("h", chunk[: len(chunk) // 2 * 2])
        if max(samples, default=0) > 1_500:
            if not self.loud:
                yield None
            self.loud, self.quiet = self.loud + len(samples) / 16_000, 0
        elif self.loud:
            self.quiet += len(samples) / 16_000
            if self.quiet >= 0.2:
                yield self.loud
                self.loud = 0


async def recite(messages):
    last = messages[-1]["content"].splitlines()[-1]
    if "fail" in last:  # type that word to see what a failed model looks like
        raise RuntimeError("the scripted model was asked to fail")
    yield TIME_IS_UP if "timer" in last else SCRIPT.get(last, "I only know my script.")


async def hum(sentence):
    words, samples = sentence.split(), round(RATE * WORD_SECONDS)
    audio = array("h")
    for word in words:
        step = 2 * math.pi * (180 + 12 * len(word)) / RATE
        audio.extend(
            int(4_000 * math.sin(math.pi * at / samples) * math.sin(step * at)) for at in range(samples)
        )
    for at, word in enumerate(words):
        yield Word(word, at * WORD_SECONDS, (at + 1) * WORD_SECONDS)
    yield audio.tobytes()


def scripted_models():
    def new_pipeline():
        lines = cycle(SCRIPT)

        async def transcribe(seconds):
            await asyncio.sleep(0.1)
            return "Mm-hm." if seconds < 0.35 else next(lines)

        return Pipeline(listening(Loudness, transcribe), recite, hum)

    questions = " ".join(f"“{each}”" for each in SCRIPT)
    hint = f"These stand-ins take whatever you say as the next of these, which you can also type: {questions}"
    return Models("Scripted models", 16_000, in_a_cascade(RATE, new_pipeline), RATE, hint)
