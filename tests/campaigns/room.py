"""A microphone and a speaker at real speed, and an ear that shares nothing with turnkeeper or the agent."""

import asyncio
import re
import time

import numpy
import soxr
from local_models import samples_of
from rapidfuzz.distance import Levenshtein
from transformers import pipeline

CHUNK_SECONDS = 0.02
_CHUNK = int(32_000 * CHUNK_SECONDS)


def for_microphone(audio, rate):
    """At 16 kHz, and from its first sound to its last, so that the times of speech are known."""
    samples = soxr.resample(samples_of(audio), rate, 16_000)
    first, last = numpy.flatnonzero(abs(samples) > 0.02)[[0, -1]]
    return (samples[first : last + 1] * 20_000).astype(numpy.int16).tobytes()


class Room:
    """The agent's sound card. `current` says which reply the audio that it is given belongs to."""

    def __init__(self, rate, current):
        self.rate, self.current = rate, current
        self.queue, self.free_at, self.stops = [], 0, []
        self.speech, self.speech_began, self.is_open = b"", None, True

    async def microphone(self):
        due, noise = time.monotonic(), numpy.random.default_rng(0)
        while self.is_open:
            if self.speech and self.speech_began is None:
                self.speech_began = due
            chunk, self.speech = self.speech[:_CHUNK].ljust(_CHUNK, b"\0"), self.speech[_CHUNK:]
            due += CHUNK_SECONDS
            await asyncio.sleep(due - time.monotonic())  # a chunk exists only once it is over
            hiss = noise.normal(0, 30, _CHUNK // 2).astype(numpy.int16)
            yield (numpy.frombuffer(chunk, numpy.int16) + hiss).tobytes()

    async def says(self, speech):
        """Returns the seconds from its start until the speaker was stopped, if it was."""
        self.speech, self.speech_began, self.stops = speech, None, []
        while self.speech:
            await asyncio.sleep(CHUNK_SECONDS)
        await asyncio.sleep(0.5)
        return self.stops[0] - self.speech_began if self.stops else None

    def play(self, data):
        start = max(self.free_at, time.monotonic())
        self.free_at = start + len(data) / 2 / self.rate
        self.current().played.append(part := [start, data])
        self.queue.append(part)

    def stop(self):
        self.free_at = now = time.monotonic()
        for part in self.queue:
            part[1] = part[1][: 2 * max(int((now - part[0]) * self.rate), 0)]
        self.queue = []
        self.stops.append(now)


def _letters(text):
    return re.sub("[^a-z]", "", text.lower())


class Ear:
    """wav2vec 2.0 spells what it hears, and has no language model to finish a word for the speaker."""

    def __init__(self):
        self.model = pipeline("automatic-speech-recognition", "facebook/wav2vec2-base-960h")

    def transcribe(self, audio, rate):
        samples = soxr.resample(samples_of(audio), rate, 16_000)
        return self.model(numpy.pad(samples, 4_000))["text"]

    @staticmethod
    def words_heard(transcript, spoken):
        """How many of these words the transcript is closest to."""
        heard = _letters(transcript)
        return min(
            range(len(spoken) + 1),
            key=lambda count: Levenshtein.distance(heard, _letters("".join(spoken[:count]))),
        )
