"""`make listen`: talks to docs/examples/local_agent.py at real speed, and judges its history by ear."""

import argparse
import asyncio
import io
import json
import random
import statistics
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy

sys.path.insert(0, str(Path(__file__).parents[2] / "docs" / "examples"))

from local_agent import TOOLS, Pipeline, listening, new_conversation, talk
from local_models import Chat, Piper, Silero, Whisper
from room import Ear, Room, for_microphone

from turnkeeper.cli.replay import replay
from turnkeeper.pipeline.completion import Completion
from turnkeeper.pipeline.streams import opened

QUESTIONS = ["When do you open?", "Where is my order?", "Tell me about trains.", "Wait, what was that?"]
REPLIES = [
    "We open at 9 on weekdays, and close at 5. On Sundays the shop is shut, but you can order online.",
    "Your order of 3 kettles comes to $42. It left our warehouse this morning, and should be with you soon.",
    "The next train leaves from platform 12 in about 20 minutes. Change at the junction for the coast.",
    "Well, that depends on the weather. If it rains, we move indoors; otherwise, we meet in the garden.",
    "Your booking number is 4 7 1 9. Please keep it somewhere safe, because you will need it at the door.",
    "I have found two rooms for you. The larger one looks over the river, and costs 15% more than the other.",
    "First unplug the router and count to 30. Then plug it in again, and wait until the light turns green.",
]
ONE_WORD = ["Stop!", "Wait!", "No.", "Sorry?", "What?", "Pardon?"]
HUMS = ["[[ˈmːhˈmː]]", "[[ˈmːhˈmː]]", "Uh-huh."]  # the voice would spell "mm-hm" out
RESULT = "Good news, your parcel has been found. It will come on Thursday, between 8 and 11 in the morning."
SPOKEN = {"$42": "dollar forty two", "15%": "fifteen percent", "20": "twenty", "30": "thirty"}
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
SPOKEN |= {str(number): word for number, word in enumerate(NUMBERS.split())}


@dataclass
class Reply:
    asked_at: float
    cause: dict
    text: str = ""
    played: list = field(default_factory=list)  # when each part began, and what reached the speaker


class Call:
    known = 0

    def __init__(self, models, think, silence_ms=200, **options):
        self.log, self.replies, self.think = io.StringIO(), [], think
        transcribe, self.voice = models
        self.began = time.monotonic()
        self.conversation = new_conversation(self.voice.rate, record=self.log, **options)
        self.room = Room(self.voice.rate, lambda: self.replies[-1])
        self.pipeline = Pipeline(listening(lambda: Silero(silence_ms), transcribe), self.answer, self.voice)

    async def answer(self, messages):
        self.replies.append(reply := Reply(time.monotonic(), messages[-1]))
        async with opened(self.think(messages)) as pieces:
            async for piece in pieces:
                reply.text += Completion().read(piece)[0]
                yield piece

    async def run(self, script):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(talk(self.conversation, self.pipeline, self.room, show=lambda line: None))
            await asyncio.sleep(1)
            await script(self)
            self.room.is_open = False
        return self

    async def until(self, done):
        try:
            async with asyncio.timeout(30):
                while not done():
                    await asyncio.sleep(0.01)
        except TimeoutError as error:
            error.add_note(f"{self.conversation!r}\nThe history ends with {self.conversation.history[-4:]}")
            raise

    async def plays(self, seconds):
        """Until a new reply has played for so long. It may have been requested while the caller spoke."""
        await self.until(lambda: self.replies[self.known :] and self.replies[-1].played)
        self.known = len(self.replies)
        await asyncio.sleep(self.replies[-1].played[0][0] + seconds - time.monotonic())

    async def asks(self, question):
        """Returns the seconds from its last sound to the first audio of its answer, once that plays."""
        known = len(self.replies)
        await self.room.says(question)
        await self.until(lambda: self.replies[known:] and self.replies[-1].played)
        return self.replies[-1].played[0][0] - self.room.speech_began - len(question) / 32_000

    async def rests(self):
        await self.until(lambda: self.conversation.status.agent == "listening")
        await asyncio.sleep(0.5)

    def stored(self, messages):
        """For each reply, its message, unless nothing of it was stored."""
        said = [each for each in messages if each.role == "assistant"]
        ends = [*(each.asked_at for each in self.replies[1:]), float("inf")]
        return [
            next((each for each in said if reply.asked_at <= self.began + each.start < end), None)
            for reply, end in zip(self.replies, ends, strict=True)
        ]

    def without_timing(self):
        """The history that the same inputs give, at the same moments, with the words' times left out."""
        lines = [json.loads(line) for line in self.log.getvalue().splitlines()]
        for line in lines:
            line.pop("committed", None)
            if "event" in line:
                line["event"] = [signal for signal in line["event"] if signal.get("mode") != "timing"]
        return replay(io.BytesIO("".join(json.dumps(line) + "\n" for line in lines).encode())).messages


def scripted(chance):
    async def think(messages):
        is_result = "Parcel" in messages[-1]["content"]
        for word in (RESULT if is_result else chance.choice(REPLIES)).split():
            await asyncio.sleep(0.03)
            yield f" {word}"

    return think


def cough(voice, seed):
    """One to three bursts of noise, each over a short grunt."""
    grunt = numpy.frombuffer(for_microphone(voice.run("Huh!")[0], voice.rate), numpy.int16)[:4_000]
    noise = numpy.convolve(numpy.random.default_rng(seed).normal(0, 5_000, len(grunt)), [0.5] * 4, "same")
    burst = grunt + noise * numpy.exp(-numpy.arange(len(grunt)) / 1_200)
    return (
        numpy.tile(numpy.pad(burst, (0, 1_000)), 1 + seed % 3)
        .clip(-30_000, 30_000)
        .astype(numpy.int16)
        .tobytes()
    )


def judged(call, ear):
    """For each reply that reached the speaker: it, its words, those heard, and its two stored forms."""
    forms = zip(call.stored(call.conversation.history), call.stored(call.without_timing()), strict=True)
    for reply, (timed, untimed) in zip(call.replies, forms, strict=True):
        if audio := b"".join(data for _, data in reply.played):
            spoken = [SPOKEN.get(word.strip(".,"), word) for word in reply.text.split()]
            heard = ear.words_heard(ear.transcribe(audio, call.voice.rate), spoken)
            yield reply, len(spoken), heard, timed, untimed


async def try_sound(call, sound, has_words):
    """Returns whether it came out right, the seconds of silence that it caused, and what was stored of it."""
    reply, known, said = call.replies[-1], len(call.replies), len(call.conversation.history)
    if await call.room.says(sound) is None:
        await asyncio.sleep(0.5)
    stops = call.room.stops
    if stops:
        await call.until(lambda: call.room.free_at > stops[0])
        await asyncio.sleep(0.3)
    starts = (start for each in call.replies[known - 1 :] for start, _ in each.played)
    silence = min(start for start in starts if start > stops[0]) - stops[0] if stops else 0
    was_cut = call.replies[-1] is not reply
    text = " ".join(each.text for each in call.conversation.history[said - 1 :] if each.role == "user")
    return was_cut == has_words and (not was_cut or bool(text)), silence, text


def in_ms(seconds):
    late = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"median {1000 * statistics.median(seconds):.0f} ms, 95th percentile {1000 * late:.0f} ms"


def report(call, ear, delays, results):
    """Returns whether it met the targets."""
    replies = list(judged(call, ear))
    cuts = [each for each in replies if each[3] is None or each[3].interrupted or each[2] < each[1] - 1]
    shares = []
    for label, index in (("with", 3), ("without", 4)):
        ahead = Counter((len(each[index].text.split()) if each[index] else 0) - each[2] for each in cuts)
        shares.append(sum(ahead[each] for each in (-1, 0, 1)) / len(cuts))
        print(f"{len(cuts)} cuts, {label} the voice's timing: {shares[-1]:.0%} within a word")
        print(f"  words stored less words heard: {dict(sorted(ahead.items()))}")
    whole = {reply.cause["content"] for reply, words, heard, *_ in replies if heard >= words - 1}
    unheard = [
        each
        for each in results
        if each.state == "delivered" and not any(each.text in cause for cause in whole)
    ]
    print(f"results, by state and attempts: {dict(Counter((each.state, each.attempts) for each in results))}")
    print(f"  delivered but not heard: {len(unheard)}")
    print(f"speech to StopAudio: {in_ms(delays)}")
    return shares[0] >= 0.95 and not unheard


async def campaign(cuts, sounds, seed, server):
    chance, caller, models = random.Random(seed), Piper("john"), (Whisper("openai/whisper-tiny"), Piper())
    questions = [for_microphone(caller.run(text)[0], caller.rate) for text in QUESTIONS]
    kinds = {
        "coughs": lambda number: cough(caller, number),
        "mm-hm": lambda number: for_microphone(caller.run(HUMS[number % 3])[0], caller.rate),
        "one word": lambda number: for_microphone(caller.run(ONE_WORD[number % 6])[0], caller.rate),
    }
    think = Chat(*server, TOOLS) if server else scripted(chance)
    delays, results, ear = [], [], Ear()
    await models[0](questions[0])  # the first run is slow

    async def barges_in(call):
        await call.room.says(questions[0])
        while len(delays) < cuts:
            if len(delays) % 12 == 3 and len(results) <= len(delays) // 12:
                results.append(call.conversation.notify(f"Parcel {len(results)} has been found."))
                # The answer comes first. The result is then cut off once, and heard out the second time.
                await call.plays(0)
                await call.plays(chance.uniform(0.2, 3))
                await call.room.says(chance.choice(questions))
                await call.until(lambda: results[-1].state not in ("queued", "sent"))
                call.known = len(call.replies)
            else:
                await call.plays(chance.uniform(0.2, 5.5))
            delay = await call.room.says(chance.choice(questions))
            delays.extend([delay] * (delay is not None))
        await call.rests()

    async def makes_sounds(call):
        for kind, make in kinds.items():
            trials = []
            for sound in list(map(make, range(sounds))):
                await call.asks(questions[0])
                await asyncio.sleep(chance.uniform(0.5, 1.5))
                trials.append(await try_sound(call, sound, kind == "one word"))
            silences = [silence for _, silence, _ in trials if silence]
            print(f"{kind}: {sum(each[0] for each in trials)} of {sounds} right; {len(silences)} paused it")
            print(f"  silence: {in_ms(silences) if silences[1:] else silences}")
            print(f"  stored when wrong: {[text for right, _, text in trials if not right]}", flush=True)

    async def times_answers(call):
        waits = []
        for number in range(sounds):
            waits.append(await call.asks(questions[number % 3]))
            call.conversation.interrupt()
        print(f"  end of speech to first audio: {in_ms(waits)}", flush=True)

    if sounds:
        await Call(models, think).run(makes_sounds)
    for silence_ms, answer_after in ((500, 0), (200, 0.3)) if sounds else ():
        print(f"{silence_ms} ms of silence in the detector, answer_after={answer_after}")
        await Call(models, think, silence_ms, answer_after=answer_after).run(times_answers)
    call = await Call(models, think).run(barges_in)
    return report(call, ear, delays, results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cuts", type=int, default=100)
    parser.add_argument("--sounds", type=int, default=30, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--server", nargs=2, metavar=("URL", "MODEL"), help="in place of the scripted model")
    sys.exit(not asyncio.run(campaign(**vars(parser.parse_args()))))
