"""A microphone and a speaker for the example agents, through ALSA's arecord and aplay."""

import asyncio
import subprocess
from concurrent.futures import ThreadPoolExecutor

RAW = ["-q", "-t", "raw", "-f", "S16_LE", "-r"]


class SoundCard:
    """In a test, the fake provider's `caller` takes its place."""

    def __init__(self, input_rate, output_rate=24_000):
        self.input_rate, self.output_rate, self.player = input_rate, output_rate, None
        self.writer = ThreadPoolExecutor(1)  # aplay reads at the speed of speech

    async def microphone(self):
        with subprocess.Popen(["arecord", *RAW, str(self.input_rate)], stdout=subprocess.PIPE) as recorder:
            try:
                while chunk := await asyncio.to_thread(recorder.stdout.read, self.input_rate // 5):
                    yield chunk
            finally:
                recorder.kill()

    def play(self, data):
        self.player = self.player or subprocess.Popen(
            ["aplay", *RAW, str(self.output_rate)], stdin=subprocess.PIPE, bufsize=0
        )
        self.writer.submit(self.player.stdin.write, data)

    def stop(self):
        """Only killing aplay discards what it holds."""
        if player := self.player:
            self.player = None
            player.kill()
            self.writer.submit(player.communicate)
