"""The models of local_agent.py. The microphone gives 16 kHz PCM16."""

import asyncio
import os
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, pairwise

import numpy
import torch
from huggingface_hub import hf_hub_download
from openai import AsyncOpenAI
from piper import PiperVoice
from silero_vad import VADIterator, load_silero_vad
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging, pipeline

from turnkeeper import Word

logging.set_verbosity_error()
WINDOW = 1024  # bytes: the 32 ms that Silero takes
LEAD = 10 * WINDOW  # kept from before the detector was sure


def samples_of(audio):
    return numpy.frombuffer(audio, numpy.int16).astype(numpy.float32) / 32768


class Silero:
    def __init__(self, silence_ms=200):
        self.detector = VADIterator(load_silero_vad(onnx=True), min_silence_duration_ms=silence_ms)
        self.unread, self.speech = b"", bytearray()

    def __call__(self, chunk):
        """Yields None when speech begins, and its audio when it ends."""
        self.unread += chunk
        while len(self.unread) >= WINDOW:
            window, self.unread = self.unread[:WINDOW], self.unread[WINDOW:]
            self.speech += window
            if change := self.detector(torch.from_numpy(samples_of(window))):
                yield None if "start" in change else bytes(self.speech)
            if not self.detector.triggered:
                del self.speech[:-LEAD]


class Whisper:
    def __init__(self, name="openai/whisper-base"):
        self.model = WhisperForConditionalGeneration.from_pretrained(name)
        self.processor, self.thread = WhisperProcessor.from_pretrained(name), ThreadPoolExecutor(1)

    def run(self, speech):
        """It takes 30 s at a time."""
        return "".join(self.text_of(speech[at : at + 960_000]) for at in range(0, len(speech), 960_000))

    def text_of(self, speech):
        features = self.processor(samples_of(speech), sampling_rate=16_000, return_tensors="pt")
        settings = {"language": "en", "return_dict_in_generate": True, "output_scores": True}
        found = self.model.generate(**features, max_new_tokens=200, **settings)
        sureness = torch.stack(found.scores).log_softmax(-1).amax(-1).mean()
        if len(speech) < 64_000 and sureness < -0.6:  # it makes up words for a cough, but doubts them
            return ""
        text = self.processor.decode(found.sequences[0], skip_special_tokens=True)
        return re.sub(r"\[.*?\]|\(.*?\)|\*.*?\*", "", text)  # its notes, such as [coughs], are not speech

    async def __call__(self, speech):
        return await asyncio.wrap_future(self.thread.submit(self.run, speech))


class Chat:
    def __init__(self, url, model, tools):
        # Its own key, or the client would send OPENAI_API_KEY to this server.
        self.client = AsyncOpenAI(base_url=url, api_key=os.environ.get("CHAT_API_KEY", "none"))
        self.settings = {"model": model, "tools": tools, "max_completion_tokens": 150, "stream": True}

    async def __call__(self, messages):
        return await self.client.chat.completions.create(messages=messages, **self.settings)


class LocalChat:
    """A small model in this process, for when there is no server. It is given no tools."""

    def __init__(self, name):
        self.model, self.thread = pipeline("text-generation", name), ThreadPoolExecutor(1)

    def run(self, messages):
        return self.model(messages, max_new_tokens=60, do_sample=False)[0]["generated_text"][-1]["content"]

    async def __call__(self, messages):
        yield await asyncio.wrap_future(self.thread.submit(self.run, messages))


def is_sound(phoneme):
    return phoneme.isalpha() and phoneme not in "ˈˌ"


class Piper:
    def __init__(self, name="ljspeech"):
        path = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
        files = (hf_hub_download("rhasspy/piper-voices", path + end) for end in ("", ".json"))
        self.voice = PiperVoice.load(*files, include_alignments=True)
        self.rate, self.thread = self.voice.config.sample_rate, ThreadPoolExecutor(1)

    def run(self, sentence):
        chunks = list(self.voice.synthesize(sentence, include_alignments=True))
        audio = b"".join(chunk.audio_int16_bytes for chunk in chunks)
        phonemes = [each for chunk in chunks for each in chunk.phoneme_alignments]
        spans = pairwise(accumulate((int(each.num_samples) / self.rate for each in phonemes), initial=0))
        sounds = [span for span, each in zip(spans, phonemes, strict=True) if is_sound(each.phoneme)]
        return audio, list(self.timed(sentence.split(), sounds or [(0, 0)]))

    def timed(self, words, sounds):
        """Piper times phonemes. It joins some words and spells others out, so each takes its share."""
        sizes = (
            sum(is_sound(each) for part in self.voice.phonemize(word) for each in part) for word in words
        )
        ends = list(accumulate(sizes, initial=0))
        places = (round(end * len(sounds) / max(ends[-1], 1)) for end in ends)
        for word, (first, after) in zip(words, pairwise(places), strict=True):
            end = sounds[max(after - 1, 0)][1]
            yield Word(word, sounds[first][0] if first < after else end, end)

    async def __call__(self, sentence):
        audio, words = await asyncio.wrap_future(self.thread.submit(self.run, sentence))
        for piece in (*words, audio):
            yield piece
